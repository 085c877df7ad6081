"""Counters, beside bare Redis commands and redis-timeseries."""

import asyncio
import random
import subprocess
import sys
from contextlib import suppress
from datetime import date
from functools import partial

import redis.asyncio

from benchmarks.baseline import PIPELINE
from benchmarks.harness import Result, race
from dulynoted import AsyncDulyNoted, between

MARCH = [date(2025, 3, day) for day in range(1, 32)]


def run(bench):
    with bench.client() as dn:
        yield from _one_at_a_time(bench, dn)
        yield from _buffered(bench, dn)
    yield _awaited(bench)
    yield from _selects(bench)
    yield _command_line(bench)


def _one_at_a_time(bench, dn):
    calls, incr = bench.size(2000), partial(bench.redis.incr, "bare")
    for name, work, most in (
        ("One `increment`", partial(dn.counters.increment, "points"), 1.8),
        ("One `increment` by a decimal", partial(dn.counters.increment, "sales", 10.43), 1.8),
        ("One `get`", partial(dn.counters.get, "points"), None),
    ):
        yield Result(name, *race(work, incr, calls=calls), most=most, against="`INCR`")
    with suppress(ModuleNotFoundError):
        from redis_timeseries import TimeSeries

        ours = partial(dn.counters.increment, "points")
        theirs = partial(TimeSeries(bench.redis).record_hit, "points")
        costs = race(ours, theirs, calls=calls)
        yield Result("One `increment`", *costs, most=1 / 2, against="redis-timeseries")


def _buffered(bench, dn):
    def ours(labels):
        increment = dn.buffered.counters.increment
        for label in labels:
            increment(label)
        dn.flush()

    def theirs(labels):
        for first in range(0, len(labels), PIPELINE):
            pipeline = bench.redis.pipeline(transaction=False)
            for label in labels[first : first + PIPELINE]:
                pipeline.hincrby("bare:2025-03-01", label, 1)
            pipeline.execute()

    count = bench.size(200_000)
    for distinct in (1, 100, 10_000):
        labels = random.Random(1).choices([f"user:{n}" for n in range(distinct)], k=count)
        costs = race(partial(ours, labels), partial(theirs, labels), rounds=3, per=count)
        name = f"Buffered `increment`, {distinct:,} label{'s' * (distinct > 1)}"
        yield Result(name, *costs, most=1 / 5, against="`HINCRBY` pipeline")


def _awaited(bench):
    calls = bench.size(2000)

    async def repeat(work):
        for _ in range(calls):
            await work()

    dn, bare = AsyncDulyNoted(bench.url), redis.asyncio.Redis.from_url(bench.url)
    with asyncio.Runner() as runner:
        costs = race(
            lambda: runner.run(repeat(partial(dn.counters.increment, "points"))),
            lambda: runner.run(repeat(partial(bare.incr, "bare"))),
            per=calls,
        )
        runner.run(dn.close())
        runner.run(bare.aclose())
    return Result("One `increment`, asyncio", *costs, most=1.8, against="`INCR`, asyncio")


def _selects(bench):
    many = max(10, bench.size(10_000))
    with bench.client(namespace="many") as large, bench.client(namespace="few") as small:
        for dn, labels in ((large, many), (small, 10)):
            for day in MARCH:
                for n in range(labels):
                    dn.buffered.counters.increment(f"user:{n}", n, at=day)
                dn.flush(timeout=60)
        month = {"interval": between(MARCH[0], MARCH[-1]), "label": "user:7"}
        selects = (partial(dn.counters.select, **month) for dn in (large, small))
        name = f"`select` of one label's month, among {many:,} labels"
        # The two do the same work, so only noise can separate them.
        yield Result(name, *race(*selects, calls=bench.size(500)), most=1.05, against="among 10")

        bench.redis.hset("bare:day", mapping={f"user:{n}": n for n in range(many)})
        day = partial(large.counters.select, MARCH[0])
        costs = race(day, partial(bench.redis.hgetall, "bare:day"), rounds=3, per=many)
        yield Result("`select` of every label's day, for each", *costs, against="`HGETALL`")


def _command_line(bench):
    ours = ["-m", "dulynoted", "--redis", bench.url, "counter", "increment", "points"]
    theirs = ["-c", f"import redis; redis.Redis.from_url({bench.url!r}).incr('bare')"]
    commands = (partial(subprocess.check_output, [sys.executable, *c]) for c in (ours, theirs))
    costs = race(*commands, rounds=3, per=1000)
    return Result("`dulynoted counter increment`", *costs, "ms", against="a script with `INCR`")
