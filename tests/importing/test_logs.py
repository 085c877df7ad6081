import gzip

import pytest

START = "198.18.0.1 - - [17/May/2015:12:05:03 +0200] "
LINE = START + '"GET /a?b=1 HTTP/1.1" 200 512 "http://example.com/" "curl/8"'
BASE = {"ip": "198.18.0.1", "method": "GET", "path": "/", "status": 200}


def test_the_real_log_gives_its_known_figures(cli, connect, access_log):
    assert "10,000 events" in cli("import", "hits", access_log).out
    dn = connect()
    statuses = {200: 9126, 304: 445, 404: 213, 301: 164, 206: 45, 500: 3, 403: 2, 416: 2}
    days = {"UTC": [1632, 2893, 2896, 2579], "Asia/Kolkata": [1030, 2908, 2867, 2866, 329]}

    assert dn.count_by("hits", "status") == statuses
    assert cli("count", "hits", "--by", "status", "--json").json == {
        str(status): count for status, count in statuses.items()
    }
    for zone, counts in days.items():
        points = cli("--tz", zone, "chart", "hits", "--step", "day", "--json").json["points"]
        assert [point["value"] for point in points] == counts
        assert dn.chart("hits", step="day", tz=zone).values() == counts
    assert cli("count", "hits", "--unique", "ip").json == 1753
    assert cli("stats", "hits", "bytes", "--json").json["sum"] == 2_747_282_740
    assert cli("top", "hits", "path", "-n", 1, "--json").json == {"/favicon.ico": 807}


def test_a_combined_line_gives_seven_fields(read):
    meta = BASE | {"path": "/a?b=1", "bytes": 512, "referrer": "http://example.com/"}

    assert read(LINE, "--for", "method", "--for", "status") == [
        ("2015-05-17T10:05:03+00:00", ("GET", "200"), meta | {"agent": "curl/8"})
    ]


@pytest.mark.parametrize(
    ("rest", "meta"),
    [
        ('"GET / HTTP/1.0" 200 7', BASE | {"bytes": 7}),
        ('"GET / HTTP/1.0" 200 - "-" "-"', BASE),
        ('"GET / HTTP/1.0" 200 - "-" "Bot (cut sh', BASE | {"agent": "Bot (cut sh"}),
        ('"GET / HTTP/1.0" 200 - "-" "a" "203.0.113.9" 0.02', BASE | {"agent": "a"}),
        (r'"GET / HTTP/1.0" 200 - "-" "say \"hi\" \\"', BASE | {"agent": 'say "hi" \\'}),
        ('"GET /a b HTTP/1.0" 200 -', BASE | {"path": "/a b"}),
        ('"GET /" 200 -', BASE),
        ('"-" 408 -', {"ip": "198.18.0.1", "status": 408}),
        (r'"\x16\x03" 400 -', {"ip": "198.18.0.1", "path": r"\x16\x03", "status": 400}),
    ],
)
def test_odd_lines_that_servers_write(read, rest, meta):
    assert read(START + rest)[0][2] == meta


def test_bytes_that_are_not_text_are_spelt_out(read):
    assert read(LINE.encode().replace(b"curl", b"\xe4"))[0][2]["agent"] == r"\xe4/8"


def test_a_bad_line_is_named_and_the_rest_are_stored(load, store):
    result = load(f"{LINE}\n\noops\n{LINE.replace('17/May', '32/May')}\n{LINE}\n")

    assert result.status == 1
    assert "line 3: 'oops'" in result.err
    assert "line 4: '32/May" in result.err
    assert store.count("m") == 2


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input(cli, store, pack):
    content = pack(f"{LINE}\r\n".encode() * 3000)

    assert cli.process("import", "m", stdin=content).status == 0
    assert "nothing was added" in cli.process("import", "m", "-", stdin=content).out
    assert store.count("m") == 3000


@pytest.mark.parametrize(
    ("start", "fields"),
    [
        ("2001:db8::1", {"ip": "2001:db8::1"}),
        ("shop.example:443 198.18.0.1", {"host": "shop.example:443"}),
        ("shop.example ::1", {"host": "shop.example", "ip": "::1"}),
        ("198.18.0.1, 10.0.0.1, 10.0.0.2", {}),
    ],
)
def test_a_site_or_proxies_may_stand_beside_the_address(read, start, fields):
    line = start + ' - - [17/May/2015:12:05:03 +0200] "GET / HTTP/1.1" 200 -'

    assert read(line) == [("2015-05-17T10:05:03+00:00", (), BASE | fields)]


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('127.0.0.1 - - [10/Oct/2024 13:55:36] "GET / HTTP/1.1" 200 -', "combined log format"),
        ("Oct 10 13:55:36 box sshd[1]: hello", "does not look like the names of columns"),
    ],
)
def test_a_log_of_another_kind_is_not_taken_for_a_table(load, store, line, complaint):
    result = load(f"{line}\n{line}\n")

    assert (result.status, store.count("m")) == (1, 0)
    assert complaint in result.err


def test_a_table_may_quote_a_log(read):
    line = '::1 - - [17/May/2015:12:05:03 +0200] "GET /" 200 -'
    quoted = line.replace('"', '""')

    assert read(f'ts,line\n2025-03-01,"{quoted}"\n')[0][2] == {"line": line}
