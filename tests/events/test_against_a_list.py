"""A stateful property test: the store must always agree with a plain list of events."""

import random
import uuid
from collections import Counter
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from dulynoted import FOREVER, InvalidId, gte
from tests.support.clients import Clock

HOUR, DAY = 3600, 86_400
NOW = int(Clock().seconds)
CONTEXTS = [(), ("a",), ("ab",), ("a", "x"), ("a", "y"), ("a", "x", "1"), ("b", "x"), ("rare",)]

contexts = st.sampled_from(CONTEXTS)
ages = st.integers(0, 12 * DAY)
whole_days = st.integers(-1, 13).map(lambda days: NOW // DAY * DAY - days * DAY)


@dataclass
class Modelled:
    time: int
    context: tuple
    meta: dict
    id: str | None = None
    bucket: int | None = None  # its start, once the event has decayed


class Store(RuleBasedStateMachine):
    def __init__(self, connect):
        super().__init__()
        self.dn = connect(namespace=uuid.uuid4().hex, strict=False, editable_for=FOREVER)
        self.events = []
        self.cutoff = 0

    def selected(self, context=(), start=0, end=2 * NOW, least=0):
        return [
            event
            for event in self.events
            if event.context[: len(context)] == context
            and max(start, self.cutoff) <= (event.bucket or event.time) < end
            and event.meta["n"] >= least
        ]

    @rule(age=ages, context=contexts, n=st.integers(0, 9), times=st.sampled_from([1, 1, 40]))
    def track(self, age, context, n, times):
        for _ in range(times):
            event = Modelled(NOW - age, context, {"n": n})
            event.id = self.dn.track("m", context, meta=event.meta, generated_at=event.time)
            self.events.append(event)

    @rule(
        age=ages,
        count=st.sampled_from([5, 31, 32, 33, 200, 700]),
        spread=st.sampled_from([1, 50, 3 * DAY]),
        order=st.sampled_from(["oldest first", "newest first", "shuffled"]),
        seed=st.integers(0, 99),
    )
    def track_many(self, age, count, spread, order, seed):
        rng = random.Random(seed)
        times = [NOW - age - rng.randrange(spread) for _ in range(count)]
        if order != "shuffled":
            times.sort(reverse=order == "newest first")
        places = rng.choices(CONTEXTS, [9, 9, 5, 20, 3, 9, 5, 1], k=count)
        batch = [
            Modelled(t, c, {"n": rng.randrange(10)}) for t, c in zip(times, places, strict=True)
        ]
        given = ({"for_": e.context, "meta": e.meta, "generated_at": e.time} for e in batch)
        assert self.dn.track_many("m", given) == count
        self.events += batch

    @precondition(lambda self: any(event.id for event in self.events))
    @rule(pick=st.integers(0, 999), n=st.integers(0, 9))
    def update(self, pick, n):
        known = [event for event in self.events if event.id]
        event = known[pick % len(known)]
        if event.bucket or event.time < self.cutoff:
            with pytest.raises(InvalidId):
                self.dn.update(event.id, meta={"n": n})
        else:
            self.dn.update(event.id, meta={"n": n})
            event.meta["n"] = n
            assert self.dn.query("m", id=event.id) == [event.meta]

    @rule(context=contexts, days=st.tuples(whole_days, whole_days), least=st.integers(0, 9))
    def delete(self, context, days, least):
        start, end = sorted(days)
        doomed = set(map(id, self.selected(context, start, end, least)))
        filters = {"for_": context} if context else {}
        deleted = self.dn.delete("m", where={"n": gte(least)}, time_range=(start, end), **filters)
        assert deleted == len(doomed)
        self.events = [event for event in self.events if id(event) not in doomed]

    @rule(days=st.integers(8, 14))
    def expire(self, days):
        if NOW // DAY * DAY - days * DAY > self.cutoff:
            self.cutoff = NOW // DAY * DAY - days * DAY
            self.dn.expire("m", after=NOW - self.cutoff)

    @rule()
    def decay(self):
        self.dn.set_decay("m", {"5d": "hour", "8d": "day"})
        self.dn.decay()
        for event in self.events:
            for age, size in ((5 * DAY, HOUR), (8 * DAY, DAY)):
                if event.time < (NOW - age) // size * size:
                    event.bucket = event.time // size * size

    @rule(context=contexts, ends=st.tuples(ages, ages), least=st.sampled_from([0, 4]))
    def questions_agree(self, context, ends, least):
        start, end = sorted(NOW - age for age in ends)
        events, depth = self.selected(context, start, end, least), len(context)
        filters = {
            "for_": context,
            "time_range": (start, end),
            "where": {"n": gte(4)} if least else None,
        }
        numbers = [event.meta["n"] for event in events]
        children = Counter(e.context[depth] for e in events if len(e.context) > depth)
        assert self.dn.count("m", **filters) == len(events)
        assert self.dn.count_by("m", "n", **filters) == Counter(numbers)
        assert self.dn.count_by_context("m", **filters) == children
        assert self.dn.count_unique("m", "n", **filters) == len(set(numbers))
        stats = self.dn.stats("m", "n", **filters)
        assert (stats.sum, stats.max) == (sum(numbers), max(numbers, default=None))

    @rule(context=contexts, reverse=st.booleans(), limit=st.sampled_from([None, 1, 33, 300]))
    def listing_agrees(self, context, reverse, limit):
        raw = sorted((e for e in self.selected(context) if not e.bucket), key=lambda e: e.time)
        expected = [(e.time, e.context, e.meta) for e in raw][:: -1 if reverse else 1][:limit]
        found = self.dn.events("m", for_=context, reverse=reverse, limit=limit)
        assert [(e.time.timestamp(), e.context, e.meta) for e in found] == expected

    @invariant()
    def charts_agree(self):
        for context in CONTEXTS:
            days = Counter(event.time // DAY * DAY for event in self.selected(context))
            chart = self.dn.chart("m", step="day", for_=context)
            assert {day.timestamp(): n for day, n in chart.items() if n} == days


def test_the_store_agrees_with_a_plain_list(connect):
    quick = settings(
        max_examples=25, stateful_step_count=30, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(lambda: Store(connect), settings=quick)
