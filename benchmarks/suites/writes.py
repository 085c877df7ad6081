"""Writing events: time and memory, beside the baseline and other libraries."""

import importlib.util
import time
from datetime import UTC, datetime

from benchmarks import workloads
from benchmarks.baseline import PIPELINE
from benchmarks.harness import Result, once, race

EVENT = {"for_": "home", "meta": {"browser": "firefox", "country": "DE", "ms": 120}}


def run(bench):
    yield from _single(bench)
    size = bench.size(200_000)
    dense = workloads.dense(size)
    yield from _batch(bench, "dense", dense, 1 / 10, 1 / 4)
    yield from _beside_xadd(bench, dense)
    yield from _batch(bench, "sparse", workloads.sparse(size), 1 / 3, 1 / 2)
    yield from _batch(bench, "shuffled", workloads.shuffled(size), 1 / 1.7, 1 / 2)
    if log := workloads.access_log():
        yield from _batch(bench, "access log", log, 1 / 4, 1 / 6)
    size //= 4
    yield from _batch(bench, "100 events a user", workloads.sparse(size, per_user=100))
    yield from _batch(bench, "30 fields", workloads.wide(size))
    yield from _batch(bench, "contexts 6 deep", workloads.deep(size))
    yield from _batch(bench, "newest first", dense[:size][::-1])


def _single(bench):
    dn, calls = bench.client(), bench.size(1000)

    def track():
        dn.track("m", **EVENT)

    def by_hand():
        bench.baseline.track("m", **EVENT)

    yield Result("one `track`", *race(track, by_hand, calls=calls), most=1.2)
    for name, write in _other_libraries(bench):
        yield Result("one `track`", *race(track, write, calls=calls), against=name)

    id, key = dn.track("edited", **EVENT), "base:event:1"
    dn.track_many("edited", [EVENT] * 100)
    edits = lambda: dn.update(id, meta={"ms": 5}), lambda: bench.redis.hset(key, "ms", 5)
    yield Result("`update` of a sealed event", *race(*edits, calls=calls))


def _other_libraries(bench):
    if importlib.util.find_spec("bitmapist"):
        import bitmapist

        bitmapist.SYSTEMS["default"] = bench.redis
        yield "bitmapist", lambda: bitmapist.mark_event("active", 123, now=datetime.now(UTC))
    if importlib.util.find_spec("redis_timeseries"):
        import redis_timeseries

        series = redis_timeseries.TimeSeries(bench.redis)
        yield "redis-timeseries", lambda: series.record_hit("hits")


def _stored(bench, write, count):
    """Return the median microseconds an event of three runs of *write*, and the bytes an event."""
    times = []
    for _ in range(3):
        bench.reset()
        before = bench.memory()
        times.append(once(write, per=count))
    time.sleep(0.3)  # Redis finishes resizing its tables in the background
    return sorted(times)[1], (bench.memory() - before) / count


def _ours(bench, events):
    def write():
        with bench.client() as dn:
            dn.track_many("m", events)

    return _stored(bench, write, len(events))


def _batch(bench, name, events, most_time=None, most_memory=None):
    ours = _ours(bench, events)
    theirs = _stored(bench, lambda: bench.baseline.track_many("m", events), len(events))
    yield Result(f"`track_many`, {name}", ours[0], theirs[0], "µs/event", most_time)
    yield Result(f"memory, {name}", ours[1], theirs[1], "B/event", most_memory)


def _beside_xadd(bench, events):
    def xadd():
        pipeline = bench.redis.pipeline(transaction=False)
        for count, event in enumerate(events, 1):
            pipeline.xadd(
                "stream", {"for": event["for_"], "at": event["generated_at"], **event["meta"]}
            )
            if count % PIPELINE == 0:
                pipeline.execute()
        pipeline.execute()

    ours, theirs = _ours(bench, events), _stored(bench, xadd, len(events))
    against = "pipelined XADD, no index"
    yield Result("`track_many`, dense", ours[0], theirs[0], "µs/event", against=against)
    yield Result("memory, dense", ours[1], theirs[1], "B/event", against=against)
