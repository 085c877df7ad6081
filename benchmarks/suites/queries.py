"""Standing queries: working through a backlog, against the baseline writing those events."""

import asyncio
import subprocess
import sys
import time

from benchmarks import workloads
from benchmarks.harness import Result, once
from dulynoted import AsyncDulyNoted

GROUP_BY = "SELECT browser, country, COUNT(*) AS n, AVG(ms) AS ms FROM hits GROUP BY 1, 2"


def backlog(bench, events, per_window, sql=GROUP_BY, **options):
    """Store *events* as if they had come in while no worker ran."""
    bench.reset()
    now = time.time() - 60 * (len(events) // per_window + 2)
    with bench.client(clock=lambda: now) as dn:
        dn.queries.add("q", sql, keep=10**7, **options)
        for first in range(0, len(events), per_window):
            dn.track_many("hits", events[first : first + per_window])
            now += 60


def blocking_worker(bench):
    with bench.client() as dn:
        dn.queries.run_due()


def asyncio_worker(bench):
    async def work():
        async with AsyncDulyNoted(bench.url) as dn:
            await dn.queries.run_due()

    asyncio.run(work())


def command_line_worker(bench):
    command = [sys.executable, "-m", "dulynoted", "--redis", bench.url, "queries", "run", "--once"]
    subprocess.run(command, check=True)


def writing_cost(bench, events):
    bench.reset()
    return once(lambda: bench.baseline.track_many("hits", events), per=len(events))


def run(bench):
    def result(name, events, written, per_window, worker=blocking_worker, most=1 / 3, **options):
        backlog(bench, events, per_window, **options)
        ours = once(lambda: worker(bench), per=len(events))
        with bench.client() as dn:
            rows = dn.query("copy") if options else [row for _, row in dn.queries.see("q")]
        assert sum(row["n"] for row in rows) == len(events)
        return Result(f"GROUP BY per event, {name}", ours, written, "µs", most, "baseline writing")

    dense, wide = workloads.dense(bench.size(200_000)), workloads.wide(bench.size(30_000))
    written = writing_cost(bench, dense)
    yield result("one window", dense, written, len(dense))
    yield result("windows of 1,000", dense, written, 1000)
    yield result("windows of 20", dense[: len(dense) // 4], written, 20)
    yield result("asyncio", dense, written, 1000, asyncio_worker)
    yield result("command line", dense, written, 1000, command_line_worker)
    yield result("into LOOPBACK", dense, written, 1000, group="LOOPBACK(copy)")
    yield result("30 fields", wide, writing_cost(bench, wide), 1000)
