"""Ten times the events should cost the same for each, in time and in memory."""

import compileall
import subprocess
import sys
import tracemalloc
from functools import partial

import dulynoted
from benchmarks import workloads
from benchmarks.harness import Result, once, race
from benchmarks.suites.reads import MONTH


def run(bench):
    dn, sizes = bench.client(), {"large": bench.size(2_000_000), "small": bench.size(200_000)}
    against = f"{sizes['small']:,} events"
    at_scale = partial(Result, most=1.2, against=against)
    title = f"at {sizes['large']:,} events"
    writing, memory = [], []
    for metric, size in sizes.items():
        events = workloads.dense(size)
        for event in events[:: size // 100]:
            event["for_"] = "rare"
        before = bench.memory()
        writing.append(once(partial(dn.track_many, metric, events), per=size))
        memory.append((bench.memory() - before) / size)
        del events
    yield at_scale(f"`track_many` {title}", *writing, "µs/event")
    yield at_scale(f"memory {title}", *memory, "B/event")

    for name, read, calls in (
        ("`count`", partial(dn.count, for_="page_3", time_range=MONTH), 500),
        ("`chart`", partial(dn.chart, step="day", time_range=("2025-01-01", "2025-12-31")), 20),
        ("`query`", partial(dn.query, for_="rare"), 20),
        ("`track`", partial(dn.track, for_="page_3", meta={"ms": 1}), 500),
    ):
        yield at_scale(f"{name} {title}", *race(*(partial(read, m) for m in sizes), calls=calls))
    scans = race(*(partial(dn.count_by, metric, "browser") for metric in sizes), rounds=3)
    each = [cost / size for cost, size in zip(scans, sizes.values(), strict=True)]
    yield at_scale(f"`count_by` {title}", *each, "µs/event")

    def stream(metric):
        events = ({"for_": n % 50, "meta": {"n": n}} for n in range(sizes[metric]))
        dn.track_many(f"{metric}-streamed", events)

    for name, work in (
        ("`track_many`", stream),
        ("`events`", lambda metric: sum(1 for _ in dn.events(metric))),
        ("`count_by`", lambda metric: dn.count_by(metric, "browser")),
    ):
        yield at_scale(f"client memory of {name} {title}", *(_peak(work, m) for m in sizes), "kB")

    compileall.compile_dir(dulynoted.__path__[0], quiet=1)  # as pip has done for redis
    imports = (
        partial(subprocess.check_call, [sys.executable, "-c", f"import {m}"])
        for m in ("dulynoted", "redis")
    )
    yield Result("`import dulynoted`", *race(*imports, per=1000), "ms", 1.5, "`import redis`")


def _peak(work, metric):
    tracemalloc.start()
    work(metric)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1000
