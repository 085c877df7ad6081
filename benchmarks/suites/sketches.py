"""Sketches, beside a count-min sketch written by hand as a pipeline of HINCRBY."""

import asyncio
import random
import subprocess
import sys
import uuid
import zlib
from functools import partial

from benchmarks.harness import Result, once, race
from dulynoted import AsyncDulyNoted

SHAPES = ((2000, 5), (2000, 9), (8192, 8), (200_000, 5))
BY_HAND = "`HINCRBY` pipeline"


def by_hand(redis, width, depth, items):
    """Add 1 for each of *items*, and return their estimates."""
    pipeline = redis.pipeline(transaction=False)
    for item in items:
        encoded = item.encode()
        for row in range(depth):
            pipeline.hincrby("bare", row * width + zlib.crc32(encoded, row) % width, 1)
    cells = pipeline.execute()
    return [min(cells[at : at + depth]) for at in range(0, len(cells), depth)]


def skewed(count):
    """Words by Zipf's law, from a vocabulary of 10,000."""
    ranks = range(1, 10_001)
    return random.Random(1).choices([f"word{n}" for n in ranks], [1 / n for n in ranks], k=count)


def run(bench):
    with bench.client() as dn:
        for shape in SHAPES:
            yield from _batches(bench, dn, *shape)
        yield from _other_interfaces(bench, dn)
        yield from _queries(bench, dn)
    for shape in SHAPES:
        yield _memory(bench, *shape)


def _fresh(dn, width, depth):
    sketch = dn.sketch("words")
    sketch.delete()
    sketch.init_by_dim(width, depth)
    return sketch


def _batches(bench, dn, width, depth):
    sketch = _fresh(dn, width, depth)
    for count in (1000, 10_000):
        distinct = dict.fromkeys((f"item{n}" for n in range(count)), 1)
        for kind, items, most in (("distinct", distinct, 1 / 5), ("skewed", skewed(count), 1 / 15)):
            theirs = partial(by_hand, bench.redis, width, depth, items)
            costs = race(partial(sketch.incrby, items), theirs, rounds=bench.size(7), per=count)
            name = f"`incrby` of {count:,} {kind} items, {width} × {depth}"
            yield Result(name, *costs, most=most, against=BY_HAND)


def _other_interfaces(bench, dn):
    sketch, items = _fresh(dn, 2000, 5), skewed(bench.size(500_000))
    sample = items[:10_000]
    theirs = partial(by_hand, bench.redis, 2000, 5, sample)

    def buffered():
        incrby = dn.buffered.sketch("words").incrby
        for item in sample:
            incrby({item: 1})
        dn.flush()

    costs = race(buffered, theirs, rounds=5, per=len(sample))
    yield Result("Buffered `incrby`, skewed, one at a time", *costs, most=1 / 15, against=BY_HAND)

    awaited = AsyncDulyNoted(bench.url)
    with asyncio.Runner() as runner:
        incrby = awaited.sketch(sketch.name).incrby
        costs = race(lambda: runner.run(incrby(sample)), theirs, rounds=5, per=len(sample))
        runner.run(awaited.close())
    yield Result("`incrby` of skewed items, asyncio", *costs, most=1 / 15, against=BY_HAND)

    command = [sys.executable, "-m", "dulynoted", "--redis", bench.url, "sketch", "feed", "words"]
    feed = partial(subprocess.check_output, command, input="\n".join(items).encode())
    ours = once(feed, per=len(items))
    yield Result("`dulynoted sketch feed`, skewed", ours, costs[1], most=1 / 15, against=BY_HAND)


def _queries(bench, dn):
    sketch, calls = _fresh(dn, 2000, 9), bench.size(2000)
    query, incr = partial(sketch.query, "word1"), partial(bench.redis.incr, "one")
    yield Result("One `query`", *race(query, incr, calls=calls), most=2, against="`INCR`")
    one = partial(sketch.incrby, {"word1": 1})
    yield Result("`incrby` of one item", *race(one, incr, calls=calls), against="`INCR`")
    for n in range(1, 201):
        dn.sketch("words", uuid.UUID(int=n)).incrby({"word1": 1})
    costs = race(query, incr, calls=calls)
    yield Result("One `query`, with 200 replicas", *costs, most=2, against="`INCR`")


def _memory(bench, width, depth):
    with bench.client(namespace=f"memory-{width}-{depth}") as dn:
        sketch = _fresh(dn, width, depth)
        for count in (20_000, 100):
            sketch.incrby(skewed(count))
        keys = bench.redis.scan_iter(f"memory-{width}-{depth}:*", count=10_000)
        used = sum(bench.redis.memory_usage(key, samples=0) for key in keys)
    name = f"Memory, {width} × {depth}, receipts included"
    return Result(name, used, 8 * width * depth, "bytes", 1.2, "8 × width × depth")
