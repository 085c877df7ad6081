"""The HTTP interface, beside the library call that it makes plus an empty Starlette endpoint."""

import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

from benchmarks import workloads
from benchmarks.harness import Result, once, race
from benchmarks.workloads import START, YEAR
from tests.support.servers import free_port, wait_until

AGAINST = "the call + an empty endpoint"
MONTH = (START + YEAR // 3, START + YEAR // 3 + 30 * 86_400)


async def _nothing(request):
    return JSONResponse({})


empty_app = Starlette(routes=[Route("/", _nothing)])


def run(bench):
    dn, size = bench.client(), bench.size(1_000_000)
    dn.track_many("m", workloads.dense(size))
    with (
        _server("dulynoted", "--redis", bench.url, "serve") as connect,
        _server("uvicorn", f"{__name__}:empty_app", "--no-access-log") as connect_to_empty,
    ):
        get, get_empty = connect(), connect_to_empty()

        def against_the_call(name, path, call, calls, most=None):
            ours, alone, empty = race(lambda: get(path), call, lambda: get_empty("/"), calls=calls)
            return Result(name, ours, alone + empty, most=most, against=AGAINST)

        count = f"/api/count?metric=m&from={MONTH[0]}&to={MONTH[1]}"
        yield against_the_call(
            "HTTP count", count, lambda: dn.count("m", time_range=MONTH), 300, 1.5
        )
        yield against_the_call(
            "HTTP chart, 365 points",
            f"/api/chart?metric=m&step=day&from={START}&to={START + YEAR}",
            lambda: dn.chart("m", step="day", time_range=(START, START + YEAR)),
            30,
            1.5,
        )
        scan = "/api/breakdown?metric=m&by=country"
        yield against_the_call("HTTP breakdown", scan, lambda: dn.count_by("m", "country"), 1)

        def first_chart():
            get("/api/metric?metric=m")
            get("/api/chart?metric=m&step=week")

        one_scan = once(lambda: get(scan))
        with _repeating(connect(), scan):
            during = race(lambda: get(count), first_chart, calls=3)
        for name, cost in zip(("HTTP count", "A page's first chart"), during, strict=True):
            yield Result(f"{name}, during a scan", cost, one_scan, against="the scan")

        def overview_with(metrics):
            for number in range(metrics):
                dn.track_many(f"metric_{number}", workloads.dense(50))
            return race(lambda: get("/api/overview"))[0]

        few, many = overview_with(24), overview_with(1000)
        yield Result("The overview of 1,000 metrics", many, few, against="24 metrics")


@contextmanager
def _server(*command):
    """Run a server in a process of its own. Gives a function that gives a connection's `get`."""
    port = free_port()
    arguments = [sys.executable, "-m", *command, "--port", str(port)]
    with subprocess.Popen(arguments, stderr=subprocess.DEVNULL) as process, ExitStack() as stack:
        stack.callback(process.terminate)
        wait_until(lambda: _is_listening(port))

        def connect():
            connection = stack.enter_context(closing(HTTPConnection("127.0.0.1", port)))

            def get(path):
                try:
                    connection.request("GET", path)
                    reply = connection.getresponse()
                except ConnectionError:  # it was idle for too long
                    connection.close()
                    connection.request("GET", path)
                    reply = connection.getresponse()
                body = reply.read()
                assert reply.status == 200, body

            return get

        yield connect


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def _repeating(get, path):
    done = threading.Event()

    def repeat():
        while not done.is_set():
            get(path)

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
