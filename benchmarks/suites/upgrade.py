"""Bringing in a database of the Ruby gem, against writing the same events by hand."""

import asyncio
import subprocess
import sys

from benchmarks import workloads
from benchmarks.harness import Result, once
from dulynoted import AsyncDulyNoted
from tests.upgrades.gem import Gem


def run(bench):
    count = bench.size(110_000)
    for shape in (workloads.dense, workloads.sparse):
        events, name = shape(count), shape.__name__
        bench.reset()
        baseline = once(lambda e=events: bench.baseline.track_many("m", e), count)
        ways = {"sync": _sync}
        if shape is workloads.dense:
            ways |= {"asyncio": _asyncio, "command line": _command}

        bench.reset()
        empty = _memory(bench)
        Gem(bench.redis).track_many("m", events)
        gem = _memory(bench) - empty
        for way, upgrade in ways.items():
            _forget_upgrade(bench)
            cost = once(lambda u=upgrade: u(bench), count)
            with bench.client() as dn:
                assert dn.count("m") == count
            yield Result(f"Upgrade, {name}, {way}", cost, baseline, most=1)
        yield Result(f"Upgrade, {name}, nothing new", once(lambda: _sync(bench), count), baseline)
        ours = _memory(bench) - empty - gem
        yield Result(f"Memory after it, {name}", ours / count, gem / count, "B", 1 / 5, "the gem")


def _memory(bench):
    bench.redis.config_resetstat()  # frees the histogram that Redis keeps for each kind of command
    return bench.memory()


def _forget_upgrade(bench):
    for key in bench.redis.scan_iter("dulynoted:*", count=10_000):
        bench.redis.delete(key)


def _sync(bench):
    with bench.client() as dn:
        dn.upgrade()


def _asyncio(bench):
    async def upgrade():
        async with AsyncDulyNoted(bench.url) as dn:
            await dn.upgrade()

    asyncio.run(upgrade())


def _command(bench):
    command = [sys.executable, "-m", "dulynoted", "--redis", bench.url, "upgrade"]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
