"""Export and restore, against writing the same events by hand."""

import asyncio
import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

from benchmarks import workloads
from benchmarks.harness import Result, once
from dulynoted import AsyncDulyNoted


def run(bench):
    with tempfile.TemporaryDirectory() as folder:
        for shape in (workloads.dense, workloads.sparse):
            yield from _speed(bench, shape, Path(folder))
        yield from _memory(bench, Path(folder) / "archive.jsonl")


def _speed(bench, shape, folder):
    count = bench.size(200_000)
    events, archive = shape(count), folder / "archive.jsonl.gz"
    bench.reset()
    baseline = once(lambda: bench.baseline.track_many("m", events), count)
    bench.reset()
    _sync(bench, "source", "track_many", "m", events)

    def timed(name, work, *arguments):
        cost = once(partial(work, bench, *arguments), count)
        return Result(f"{name}, {shape.__name__}", cost, baseline, most=1)

    yield timed("Export as CSV", _sync, "source", "export", folder / "m.csv", "m")
    yield timed("Export as JSON Lines", _sync, "source", "export", folder / "m.jsonl", "m")
    ways = {"sync": _sync}
    if shape is workloads.dense:
        ways |= {"asyncio": _asyncio, "command line": _command}
    for way, work in ways.items():
        yield timed(f"Export an archive, {way}", work, "source", "export", archive)
        yield timed(f"Restore, {way}", work, way, "restore", archive)
        assert _sync(bench, way, "count", "m") == count
    yield timed("Restore again", _sync, "sync", "restore", archive)


def _memory(bench, archive):
    """Four times the events should take the client no more memory."""
    peaks = {"export": [], "restore": []}
    for count in (bench.size(50_000), 4 * bench.size(50_000)):
        bench.reset()
        _sync(bench, "export", "track_many", "m", workloads.dense(count))
        for verb, found in peaks.items():
            tracemalloc.start()
            _sync(bench, verb, verb, archive)
            found.append(tracemalloc.get_traced_memory()[1] / 1000)
            tracemalloc.stop()
    for verb, (small, large) in peaks.items():
        yield Result(f"Peak memory to {verb}", large, small, "kB", 1.25, "a quarter of the events")


def _sync(bench, namespace, verb, *arguments):
    with bench.client(namespace=namespace) as dn:
        return getattr(dn, verb)(*arguments)


def _asyncio(bench, namespace, verb, archive):
    async def call():
        async with AsyncDulyNoted(bench.url, namespace) as dn:
            await getattr(dn, verb)(archive)

    asyncio.run(call())


def _command(bench, namespace, verb, archive):
    command = [sys.executable, "-m", "dulynoted", "--redis", bench.url, "--namespace", namespace]
    arguments = ["--output", archive] if verb == "export" else [archive]
    subprocess.run([*command, verb, *arguments], check=True, stdout=subprocess.DEVNULL)
