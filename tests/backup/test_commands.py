"""`dulynoted export` and `dulynoted restore`."""

import json
import sys

from tests.backup.samples import decay, hourly


def test_an_archive_goes_through_a_file(cli, blocking, clock, tmp_path):
    dn, path = blocking(), tmp_path / "backup.jsonl.gz"
    hourly(dn, clock, 10)

    assert cli("export", "-o", path).out == f"Exported 30 events to {path}.\n"
    dn.delete("m", everything=True)
    assert cli("restore", path, "--dry-run").out == "The archive is whole, with 30 events.\n"
    assert "Added 30 events" in cli("restore", path).out
    assert cli("restore", path, "--json").json["added"] == 0


def test_an_archive_goes_through_a_pipe(cli, blocking, clock):
    dn = blocking()
    hourly(dn, clock, 10)
    archive = cli("export").out
    dn.delete("m", everything=True)

    cut = cli.process("restore", "-", stdin=archive[:-100])
    assert (cut.status, cut.err.count("\n"), dn.count("m")) == (1, 1, 0)
    assert "truncated" in cut.err

    assert cli.process("restore", "-", stdin=archive).status == 0
    assert dn.count("m") == 30


def test_a_metric_takes_filters_and_a_format(cli, blocking, clock):
    hourly(blocking(), clock, 2)

    lines = cli("export", "m", "--format", "jsonl", "--where", "n=1").out.splitlines()

    assert [json.loads(line)["context"] for line in lines] == [["site", "1"]] * 2


def test_decayed_events_are_mentioned(cli, blocking):
    dn = blocking()
    dn.track("m", generated_at="2020-01-01")
    decay(dn)

    done = cli("export", "m")

    assert (done.status, done.out) == (0, "id,time,context\n")
    assert "1 more events have decayed" in done.err


def test_a_terminal_gets_no_control_codes_and_no_archive(cli, blocking, monkeypatch):
    blocking().track("m", meta={"text": "\x1b[2J"})
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)

    assert cli("export", "m").out.endswith(",\\x1b[2J\n")
    assert "--output" in cli("export").err


def test_a_missing_file_or_folder_is_named(cli, tmp_path):
    path = tmp_path / "nowhere" / "backup.jsonl"

    for done in (cli("restore", path), cli("export", "-o", path)):
        assert (done.status, done.err.count("\n")) == (1, 1)
        assert str(path) in done.err
