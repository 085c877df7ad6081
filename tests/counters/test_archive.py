import io
from decimal import Decimal

import pytest

from dulynoted import DulyNoted, InvalidValue
from dulynoted.features.counters import archive
from dulynoted.transport.binding import blocking

RECORD = {
    "label": "p",
    "interval": "day",
    "tz": "UTC",
    "expire_after": None,
    "readings": [["2025-03-01", "2.5", "1", "3", "-0.5"]],
}


def exported(dn):
    dn.export(file := io.BytesIO())
    return file.getvalue()


def restored(dn, content):
    return dn.restore(io.BytesIO(content)).records_added["counters"]


def test_values_aggregates_and_settings_survive(connect, cluster):
    dn, copy = connect(), connect(cluster.url, tz="Asia/Tokyo")
    dn.counters.configure("unused", "hour", tz="+05:30", expire_after="1d")
    dn.counters.configure("long", "minute", tz="Europe/London")
    for minute in range(2500):
        dn.buffered.counters.increment("long", minute, at=1445700000 + 60 * minute)
    for amount in (2**53, Decimal("1e-12"), -7):
        dn.counters.increment("exact", amount)
    content = exported(dn)

    assert restored(copy, content) >= 7
    assert restored(copy, content) == 0

    assert sorted(copy.counters.select(), key=str) == sorted(dn.counters.select(), key=str)
    for label in dn.counters.labels():
        assert copy.counters.describe(label) == dn.counters.describe(label)
    assert copy.counters.decrement("exact", 2**53 - 7) == 1e-12


def test_live_intervals_are_kept_with_a_warning(connect, namespace, caplog):
    dn, live = connect(), connect(namespace=f"{namespace}-live")
    for day in ("2025-03-01", "2025-03-02"):
        dn.counters.increment("p", 5, at=day)
        dn.counters.increment("hourly", at=day)
    live.counters.increment("p", 9, at="2025-03-02")
    live.counters.configure("hourly", "hour")

    restored(live, exported(dn))

    assert [reading.value for reading in live.counters.select()] == [5, 9]
    assert "'p' differs from the archive" in caplog.text
    assert "'hourly' differs from the archive" in caplog.text


@pytest.mark.parametrize(
    "fault",
    [
        {"label": ""},
        {"interval": "week"},
        {"tz": "Mars"},
        {"expire_after": -1},
        {"readings": None},
        {"readings": [["2025-03-01", "NaN", "1", "3", "1"]]},
        {"readings": [["2025-03-01", "4", "1", "3", "1"]]},
        {"readings": [["2025-03-01T09:00", "2", "1", "3", "1"]]},
    ],
)
def test_a_malformed_record_stops_its_batch(server, namespace, fault):
    with DulyNoted(server.url, namespace) as dn:
        with pytest.raises(InvalidValue, match="malformed"):
            blocking(archive.restore)(dn, [RECORD, RECORD | fault])

        assert blocking(archive.restore)(dn, [RECORD]) == 1
        assert dn.counters.read("p", "2025-03-01")[2:] == (2.5, 1, 3, 3, -0.5)
