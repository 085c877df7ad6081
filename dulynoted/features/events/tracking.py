"""`track` and `track_many`."""

from collections.abc import AsyncIterable, Iterable, Mapping
from functools import cache, partial
from typing import Any

from dulynoted.core.durations import DurationLike
from dulynoted.core.errors import InvalidValue, Unavailable, shown
from dulynoted.core.names import ContextLike, ContextPart
from dulynoted.core.times import TimeLike
from dulynoted.features.events.batches import fitting, store, store_all
from dulynoted.features.events.drafts import Draft, NewEvent, draft, draft_many
from dulynoted.features.events.ids import make_id
from dulynoted.features.events.metric import Metric
from dulynoted.features.session import Session
from dulynoted.transport.buffer import Lane
from dulynoted.transport.calls import Op, Take


def track(
    session: Session,
    metric: str,
    for_: ContextLike | None = None,
    *,
    meta: Mapping[str, Any] | None = None,
    generated_at: TimeLike | None = None,
    editable_for: DurationLike | None = None,
    once: ContextPart | None = None,
) -> Op[str]:
    """Store one event, and return its id.

    *for_* is its context, which nests as a list. *generated_at* backdates it. With *once*, it is
    stored only if that key is new to the metric; otherwise the first event's id is returned.

    >>> first = dn.track("orders", meta={"total": 12}, once="order-42")
    >>> dn.track("orders", meta={"total": 12}, once="order-42") == first
    True
    """
    target = session.handle(Metric, metric)
    event = draft(session, session.now(), for_, meta, generated_at, editable_for, once)
    if session.buffer:
        session.buffer.add(target.lane or _open_lane(target), event)
    elif repeats := (yield from store(target, [event])):
        return make_id(*repeats[0], target.id_suffix)
    return make_id(event[0], event[1], target.id_suffix)


def _open_lane(metric: Metric) -> Lane:
    metric.lane = Lane(metric.session.keys.home("metric", metric.name), partial(store_all, metric))
    return metric.lane


def track_many(
    session: Session,
    metric: str,
    events: Iterable[NewEvent | Mapping[str, Any]] | AsyncIterable[NewEvent | Mapping[str, Any]],
) -> Op[int]:
    """Store any number of events, each a dict of `track`'s keywords, and return how many.

    They are read and sent in batches, never through the buffer. A bad event stops the call: all
    those before it are stored, and the error's `index` and `stored` say which and how many.

    >>> dn.track_many("plays", ({"for_": ["user_1", video]} for video in range(3)))
    3
    """
    target = session.handle(Metric, metric)
    if isinstance(events, (str, Mapping)) or not isinstance(events, (Iterable, AsyncIterable)):
        raise InvalidValue(f"events must be an iterable of dicts, not {shown(events)}.")
    source = aiter(events) if isinstance(events, AsyncIterable) else iter(events)
    drafts: list[Draft] = []
    stored = drafted = 0
    failure: Exception | None = None
    has_more = True
    while has_more or drafts:
        taken: list[Any] = []
        if has_more and len(drafts) < 2 * (wanted := target.write_pace.size):
            try:
                yield Take(source, wanted, taken)
            except Exception as error:
                failure = error
            has_more = len(taken) == wanted
        # The next events are drafted while Redis stores these.
        upcoming = cache(partial(draft_many, session, session.now(), taken))
        if drafts:
            batch = fitting(target, drafts)
            try:
                stored += len(batch) - len((yield from store(target, batch, meanwhile=upcoming)))
            except Unavailable as error:
                error.add_note(f"{stored:,} events were stored; the next {len(batch):,} may be.")
                raise
            del drafts[: len(batch)]
        if taken:
            more, bad = upcoming()
            drafts += more
            drafted += len(more)
            if bad:
                failure, has_more = _Rejected(bad), False
    if isinstance(failure, _Rejected):
        raise failure.located(drafted, stored) from None
    if failure:
        failure.add_note(f"The {stored:,} events before this were stored.")
        raise failure
    return stored


class _Rejected(Exception):
    def __init__(self, error: Exception) -> None:
        self._error = error

    def located(self, index: int, stored: int) -> Exception:
        error = type(self._error)(
            f"event {index} (counting from 0): {self._error} The {stored} before it were stored."
        )
        vars(error).update(index=index, stored=stored)
        return error
