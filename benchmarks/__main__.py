"""Runs suites on a fresh server, and prints a Markdown table of their results."""

import argparse
import importlib
import pkgutil

from benchmarks import suites
from benchmarks.harness import Bench
from tests.support.servers import RedisServer


def times(ratio):
    return f"1/{1 / ratio:.1f}" if 0 < ratio < 0.5 else f"{ratio:.2f}"


def figure(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def row(result):
    target = ""
    if result.most is not None:
        target = f"≤ {times(result.most)}" + ("" if result.ratio <= result.most else " **missed**")
    ours, theirs = (f"{figure(cost)} {result.unit}" for cost in (result.ours, result.theirs))
    cells = result.name, ours, f"{theirs} ({result.against})", times(result.ratio), target
    return f"| {' | '.join(cells)} |"


def main():
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of: {' '.join(known)}")
    parser.add_argument("--scale", type=float, default=1, help="multiplies every size")
    arguments = parser.parse_args()
    print("| Cost of | dulynoted | Compared with | Ratio | Target |\n|---|--:|--:|--:|---|")
    for name in arguments.suites or known:
        with RedisServer() as server:
            suite = importlib.import_module(f"benchmarks.suites.{name}")
            for result in suite.run(Bench(server, arguments.scale)):
                print(row(result), flush=True)


if __name__ == "__main__":
    main()
