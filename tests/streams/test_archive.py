import json

import pytest

from dulynoted import InvalidOptions, InvalidValue
from dulynoted.features.streams import archive
from dulynoted.features.streams.definitions import KINDS
from dulynoted.transport.relays import collect


def dump(dn):
    records = dn._blocking.run(collect(archive.dump(dn._subject)))
    return json.loads(json.dumps(records))


def restore(dn, records):
    return dn._blocking.run(archive.restore(dn._subject, records))


@pytest.fixture
def other(connect, namespace):
    return connect(namespace=f"{namespace}-other")


def counting(dn, records):
    stream = dn.stream("s")
    stream.track("n", "count.alltime")
    stream.push_many(range(records))
    return stream


def test_every_kind_comes_back_once_and_goes_on_rolling(dn, connect, cluster, clock):
    stream = dn.stream("s")
    for kind in KINDS:
        stream.track(kind, kind)
    stream.track("idle", "min.alltime", field="absent")
    for second in range(40):
        stream.push_many([second, 0.1, 7])
        clock.advance(1)
    stream.push(1000, at=clock() + 30)
    copy = connect(cluster.url)

    records = dump(dn)

    assert restore(copy, records) == len(records) == len(KINDS) + 1
    assert restore(copy, records) == restore(copy, dump(dn)) == restore(dn, records) == 0
    assert copy.stream("s").definitions() == stream.definitions()
    assert copy.stream("s").values() == stream.values()
    clock.advance(45)
    assert copy.stream("s").values() == stream.values()
    assert copy.stream("s").value("max.timeboxed") == 1000


def test_a_backup_is_added_to_what_arrived_since_the_loss(dn, other):
    counting(dn, 5)
    live = counting(other, 2)

    restore(other, dump(dn))

    assert live.value("n") == 7


def test_backups_that_overlap_are_refused_rather_than_doubled(dn, other, connect, namespace):
    stream, first = counting(dn, 5), dump(dn)
    restore(other, first)
    stream.push("one more")
    third = connect(namespace=f"{namespace}-third")
    restore(third, dump(other))

    for target, records in [(other, dump(dn)), (dn, dump(other)), (third, first)]:
        with pytest.raises(InvalidValue, match="count that twice"):
            restore(target, records)

    assert [c.stream("s").value("n") for c in (dn, other, third)] == [6, 5, 5]


def test_a_live_aggregator_of_another_kind_is_left_alone(dn, other):
    counting(dn, 5)
    other.stream("s").track("n", "sum.alltime")

    with pytest.raises(InvalidOptions, match="cannot be mixed"):
        restore(other, dump(dn))


def test_large_summaries_are_cut_into_small_records(dn, other):
    stream = dn.stream("s")
    stream.track("all", "distinct.alltime")
    stream.track("top", "popular.timeboxed", limit=1500)
    stream.track("last", "recent.limited", count=1800)
    stream.push_many([f"{n % 1900:01000}" for n in range(2000)])

    records = dump(dn)

    assert max(len(json.dumps(record)) for record in records) < 1_000_000
    with pytest.raises(InvalidValue, match="lacks some"):
        restore(other, records[1:])
    assert sum(restore(other, [record]) for record in records) == len(records)
    assert other.stream("s").values() == stream.values()
    assert other.stream("s").value("top").error == stream.value("top").error == 1


def test_functions_must_be_given_again_after_a_restore(dn, other):
    dn.stream("s").track("n", "sum.alltime", field=len)
    dn.stream("s").push("abc")
    restore(other, dump(dn))

    with pytest.raises(InvalidOptions, match="Python function"):
        other.stream("s").push("de")
    other.stream("s").track("n", "sum.alltime", field=len)
    other.stream("s").push("de")

    assert other.stream("s").value("n") == 5


@pytest.mark.parametrize(
    "damage",
    [
        {"stream": ""},
        {"number": -1},
        {"lines": [[None, "five"]]},
        {"lines": [[3, 5]]},
        {"definition": {"name": "n", "kind": "median.alltime"}},
        {"definition": {"name": "n", "kind": "count.timeboxed"}},
        {"definition": {"name": "n", "kind": "unique.alltime"}, "lines": [[None, "AAAA"]]},
        {"definition": {"name": "n", "kind": "sum.alltime"}, "lines": [[None, [2, "NaN", 1, 1]]]},
    ],
)
def test_a_malformed_record_is_refused(dn, other, damage):
    counting(dn, 5)

    with pytest.raises(InvalidValue):
        restore(other, [dump(dn)[0] | damage])

    assert dump(other) == []
