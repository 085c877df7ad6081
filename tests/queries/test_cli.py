import json
import os
import signal
import subprocess
from contextlib import contextmanager

import pytest

from dulynoted import DulyNoted
from tests.queries.test_output import IDS
from tests.support.cli import Command
from tests.support.servers import RedisServer, wait_until


@pytest.fixture
def past(server, namespace, clock):
    """A client whose windows have long closed, by the command line's clock."""
    clock.seconds = 1_600_000_020
    with DulyNoted(server.url, namespace, clock=clock) as dn:
        yield dn


@contextmanager
def worker(cli, *options):
    with subprocess.Popen(
        cli.argv("queries", "run", *options), stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def names_in(path):
    return path.exists() and [query["name"] for query in json.loads(path.read_bytes())["queries"]]


def test_add_list_and_remove(cli):
    assert cli("queries", "add", "q", IDS, "--every", "300", "--group", "g").status == 0

    (query,) = cli("queries", "list", "--json").json
    assert query.items() >= {"name": "q", "metric": "hits", "every": "5m", "group": "g"}.items()
    assert cli("queries", "list").out.splitlines()[1].split()[:4] == ["q", "hits", "5m", "g"]
    assert cli("queries", "remove", "q").status == 0
    assert cli("queries", "list", "--json").json == []


def test_see_fetch_and_sweep(cli, past):
    for name in "ab":
        past.queries.add(name, IDS, group="g")
    past.queries.add("bad", "SELECT json(id) FROM hits")
    past.track("hits", meta={"id": "\x1b[2J"})
    assert cli("queries", "run", "--once").status == 0

    output = [["2020-09-13T12:28:00+00:00", {"id": "\x1b[2J"}]]
    assert cli("queries", "see", "a").out.split() == ["window_end", "id", output[0][0], r"\x1b[2J"]
    assert cli("queries", "fetch", "a", "--json").json == output
    assert cli("queries", "sweep", "g", "--json").json == {"a": [], "b": output}
    assert cli("queries", "sweep", "g").out == ""
    assert "malformed JSON" in cli("queries", "list").out


def test_dump_and_load(cli, tmp_path):
    cli("queries", "add", "q", IDS)
    cli("queries", "dump", path := tmp_path / "q.json")
    cli("queries", "remove", "q")

    assert cli("queries", "load", path).out == "1 query added or changed.\n"
    assert cli("queries", "dump").json == json.loads(path.read_bytes())


@pytest.mark.parametrize(
    "arguments",
    [
        ["add", "q", "DROP TABLE hits"],
        ["see", "unknown"],
        ["load", "missing.json"],
        ["dump", "missing/q.json"],
        ["run", "--dump-stat-interval", "5"],
        ["run", "--listener", "A=no.such:thing"],
        ["run", "--stats", "missing/q.json"],
    ],
)
def test_bad_input_is_one_line(cli, arguments):
    result = cli("queries", *arguments)

    assert result.status != 0
    assert len(result.err.splitlines()) == 1


def test_a_damaged_stats_file_is_an_error_and_is_kept(cli, tmp_path):
    (path := tmp_path / "stats.json").write_text('{"queries": [')
    result = cli("queries", "run", "--stats", path)

    assert (result.status, path.read_text()) == (1, '{"queries": [')
    assert "stats.json" in result.err


def test_a_listener_by_flag(cli, past):
    past.queries.add("q", IDS, group="COPY(copy)")
    past.track("hits", meta={"id": 1})
    factory = "dulynoted.features.queries.listeners:Loopback"
    cli("queries", "run", "--once", "--listener", f"COPY={factory}")

    assert past.query("copy") == [{"id": 1}]


def test_the_worker_prints_and_writes_its_file_on_signals(cli, past, tmp_path):
    path = tmp_path / "stats.json"
    cli("queries", "add", "q", IDS, "--every", "1s", "--group", "STDOUT()")
    with worker(cli, "--stats", path) as process:
        for id in (1, 2):
            cli("track", "hits", f"id={id}")
            assert json.loads(process.stdout.readline())["row"] == {"id": id}
        assert not path.exists()

        process.send_signal(signal.SIGUSR2)
        assert wait_until(lambda: names_in(path)) == ["q"]
        past.queries.add("r", IDS)
        process.terminate()
        assert process.wait(20) == 0
        assert names_in(path) == ["q", "r"]


def test_the_worker_loads_its_file_and_writes_it_at_intervals(cli, past, tmp_path):
    path = tmp_path / "stats.json"
    path.write_text(json.dumps({"queries": [{"name": "q", "sql": IDS}]}))
    with worker(cli, "--stats", path, "--dump-stat-interval", "0.05") as process:
        past.queries.add("r", IDS)
        wait_until(lambda: names_in(path) == ["q", "r"])
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 0


def test_a_redis_that_lost_everything_does_not_empty_the_file(
    cli, past, server, namespace, tmp_path
):
    path = tmp_path / "stats.json"
    path.write_text(json.dumps({"queries": [{"name": "q", "sql": IDS}]}))
    with worker(cli, "--stats", path) as process:
        wait_until(lambda: [q for q in past.queries.list() if not q.error])
        server.redis.delete(*server.redis.keys(f"{namespace}:*"))
        process.terminate()

        assert process.wait(20) == 0
        assert names_in(path) == [query.name for query in past.queries.list()] == ["q"]


def test_the_write_at_shutdown_can_be_suppressed(cli, tmp_path):
    path = tmp_path / "stats.json"
    assert cli("queries", "run", "--once", "--stats", path, "--suppress-dump-stat").status == 0
    assert not path.exists()
    assert cli("queries", "run", "--once", "--stats", path).status == 0
    assert names_in(path) == []


def test_the_worker_outlasts_a_restart_of_redis(capsys):
    with RedisServer(appendonly="yes", appendfsync="always") as server:
        cli = Command(server.url, "shop", capsys)
        cli("queries", "add", "q", IDS, "--every", "1s", "--group", "STDOUT()")
        cli("track", "hits", "id=1")
        with worker(cli) as process:
            process.stdout.readline()
            wait_until(lambda: cli("queries", "see", "q", "--json").json == [])
            server.kill()
            assert b"keeps trying" in process.stderr.readline()
            server.start()
            cli("track", "hits", "id=2")

            assert json.loads(process.stdout.readline())["row"] == {"id": 2}


@pytest.mark.parametrize("arguments", [["fetch", "q"], ["sweep"]])
def test_rows_that_cannot_be_written_go_to_standard_error(cli, past, arguments):
    past.queries.add("q", IDS)
    past.track("hits", meta={"id": 7})
    cli("queries", "run", "--once")
    gone, pipe = os.pipe()
    os.close(gone)

    with os.fdopen(pipe, "wb") as out:
        done = subprocess.run(cli.argv("queries", *arguments), stdout=out, stderr=subprocess.PIPE)

    assert (done.returncode, b'{"id": 7}' in done.stderr) == (1, True)
