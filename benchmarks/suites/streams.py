"""Streams with 24 mixed aggregators, beside a pipeline that sends each record's commands."""

import asyncio
import json
import random
import subprocess
import sys
import tempfile
import time

import redis.asyncio

from benchmarks import workloads
from benchmarks.harness import Result, once, race
from dulynoted import AsyncDulyNoted

MIX = [
    ("count", "browser"),
    ("sum", "ms"),
    ("sum", "price"),
    ("min", "ms"),
    ("max", "ms"),
    ("mean", "price"),
    ("distinct", "country"),
    ("popular", "browser"),
    ("popular", "path"),
    ("popular", "tags"),
    ("unique", "user"),
]
AGGREGATORS = {
    f"{statistic}-{field}-{span}": (statistic, span, field)
    for statistic, field, span in [
        *((*pair, span) for pair in MIX for span in ("alltime", "timeboxed")),
        ("recent", "path", "limited"),
        ("recent", "user", "limited"),
    ]
}


def run(bench):
    records = _records(bench.size(200_000))
    few = records[: max(1, len(records) // 50)]
    lines = [json.dumps(record) for record in records]
    theirs = once(
        lambda: [_by_hand(bench.redis, json.loads(x)) for x in lines[: len(few)]], len(few)
    )

    yield Result("a JSON line through `dulynoted stream`", _command(bench, lines), theirs, most=0.1)
    with bench.client() as dn:
        stream, buffered = dn.stream("s"), dn.buffered.stream("s")
        ours = once(lambda: stream.push_many(records), len(records))
        yield Result("a record in `push_many`", ours, theirs)
        yield Result("one `push`", once(lambda: list(map(stream.push, few)), len(few)), theirs)
        some = records[:50_000]
        ours = once(lambda: (list(map(buffered.push, some)), dn.flush(60)), len(some))
        yield Result("a buffered `push`, sending included", ours, theirs)
        yield from _window(bench, dn, records)
    yield from asyncio.run(_with_asyncio(bench, records, few))


def _records(count):
    rng = random.Random(6)
    return [
        event["meta"]
        | {
            "user": f"user_{rng.randrange(1_000_000)}",
            "path": f"/articles/{int(rng.paretovariate(0.3))}",
            "price": rng.randrange(10_000) / 100,
            "tags": rng.sample(workloads.PAGES, 2),
        }
        for event in workloads.dense(count)
    ]


def _by_hand(client, record):
    pipeline, second = client.pipeline(transaction=False), int(time.time())
    for name, (statistic, span, field) in AGGREGATORS.items():
        key = f"base:{name}:{second}" if span == "timeboxed" else f"base:{name}"
        for value in record[field] if field == "tags" else [record[field]]:
            if statistic in ("count", "mean"):
                pipeline.hincrby(key, "count", 1)
            if statistic in ("sum", "mean"):
                pipeline.hincrbyfloat(key, "sum", value)
            elif statistic in ("min", "max"):
                pipeline.zadd(key, {"": value}, lt=statistic == "min", gt=statistic == "max")
            elif statistic == "distinct":
                pipeline.sadd(key, value)
            elif statistic == "popular":
                pipeline.zincrby(key, 1, value)
            elif statistic == "unique":
                pipeline.pfadd(key, value)
            elif statistic == "recent":
                pipeline.lpush(key, value).ltrim(key, 0, 9)
        if span == "timeboxed":
            pipeline.expire(key, 61)
    return pipeline.execute()


def _command(bench, lines):
    """Return the microseconds for each line, from a pipe, with the command's start included."""
    command = [sys.executable, "-m", "dulynoted", "--redis", bench.url, "stream", "s", "--json"]
    for name, (statistic, span, field) in AGGREGATORS.items():
        command += ["--track", f"{name}={statistic}.{span},field={field}"]
    with tempfile.NamedTemporaryFile("w") as file:
        print(*lines, sep="\n", file=file, flush=True)
        with subprocess.Popen(["cat", file.name], stdout=subprocess.PIPE) as cat:
            printed = []
            cost = once(lambda: printed.append(subprocess.check_output(command, stdin=cat.stdout)))
    assert json.loads(printed[0])["count-browser-alltime"] == len(lines)
    return cost / len(lines)


def _window(bench, dn, records):
    stream, now = dn.stream("window"), time.time()
    window = {"period": "1h", "precision": "1m"}
    stream.track("count", "count.timeboxed", **window)
    stream.track("popular", "popular.timeboxed", field="path", **window)
    counts, paths = ([f"base:{name}:{n}" for n in range(60)] for name in ("count", "paths"))
    for age in range(60):
        batch = records[age::60][:500]
        stream.push_many(batch, at=now - 60 * age)
        pipeline = bench.redis.pipeline().set(counts[age], len(batch))
        for record in batch:
            pipeline.zincrby(paths[age], 1, record["path"])
        pipeline.execute()

    def top():
        pipeline = bench.redis.pipeline().zunionstore("base:top", paths)
        return pipeline.zrevrange("base:top", 0, 9, withscores=True).delete("base:top").execute()

    by_hand = {"count": lambda: sum(map(int, bench.redis.mget(counts))), "popular": top}
    for name, theirs in by_hand.items():
        costs = race(lambda name=name: stream.value(name), theirs, calls=20)
        yield Result(f"reading `{name}` over 60 slices", *costs)
    before = bench.redis.info("stats")["total_writes_processed"]
    stream.value("count")
    replies = bench.redis.info("stats")["total_writes_processed"] - before - 1
    yield Result("reading a window of 60 slices", replies, 1, "round trips", 1, "one `MGET`")


async def _with_asyncio(bench, records, few):
    async def each(work, items):
        started = time.perf_counter()
        for item in items:
            await work(item)
        return (time.perf_counter() - started) * 1e6 / len(items)

    async with AsyncDulyNoted(bench.url) as dn, redis.asyncio.from_url(bench.url) as bare:
        stream = dn.stream("s")
        theirs = await each(lambda record: _by_hand(bare, record), few)
        many = await each(stream.push_many, [records]) / len(records)
        return [
            Result("one `push`, asyncio", await each(stream.push, few), theirs, most=1.3),
            Result("a record in `push_many`, asyncio", many, theirs),
        ]
