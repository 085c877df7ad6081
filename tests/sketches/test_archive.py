import io
import json
import uuid

import pytest

from dulynoted import DulyNoted, InvalidValue
from dulynoted.features.sketches import archive
from dulynoted.transport.binding import blocking, blocking_iterator
from tests.sketches.model import batch_of, estimated, expected

NODE = uuid.UUID(int=1)

dump, restore = blocking_iterator(archive.dump), blocking(archive.restore)


@pytest.fixture
def stores(server, namespace):
    """A store with a sketch of two parts, and an empty one."""
    with DulyNoted(server.url, namespace) as dn, DulyNoted(server.url, f"{namespace}-2") as empty:
        dn.sketch("s").init_by_dim(20_000, 4)
        dn.sketch("s").incrby({"a": 5})
        yield dn, empty


def test_counts_replicas_and_expiry_survive(connect, cluster, namespace):
    dn, copy = connect(), connect(cluster.url)
    shared, own = batch_of(300, 2**52), batch_of(500, -3)
    dn.sketch("empty").init_by_dim(5, 2)
    dn.sketch("s").init_by_dim(20_000, 4)
    dn.sketch("s").incrby(shared)
    dn.sketch("s", NODE).incrby(own)
    dn.sketch("s").expire("1h")
    dn.export(file := io.BytesIO())

    reports = [copy.restore(io.BytesIO(file.getvalue())) for _ in range(2)]

    assert [report.records_added["sketches"] for report in reports] == [6, 0]
    for name in ("empty", "s"):
        assert copy.sketch(name).info() == dn.sketch(name).info()
    assert estimated(copy.sketch("s"), own) == expected(20_000, 4, shared, own)
    copy.sketch("s").clear_replica(NODE)
    assert estimated(copy.sketch("s"), shared) == expected(20_000, 4, shared)
    pattern = f"{namespace}:{{sketch:s}}:*:[12]"
    lives = [s.redis.ttl(key) for s in cluster.shards for key in s.redis.keys(pattern)]
    assert len(lives) == 2
    assert min(lives) > 3500


def test_an_interrupted_restore_shows_nothing_and_can_be_repeated(stores):
    dn, empty = stores
    records = json.loads(json.dumps(list(dump(dn))))

    restore(empty, records[:-1])
    assert empty.sketch("s").info().count == empty.sketch("s").query("a") == 0
    for record in records:
        restore(empty, [record])

    assert empty.sketch("s").query("a") == 5


def test_a_dump_carries_on_when_a_replica_is_cleared_under_it(stores):
    dn, empty = stores
    dn.sketch("s", NODE).incrby({"a": 100})
    records = dump(dn)
    started = [next(records), next(records)]

    dn.sketch("s").clear_replica(NODE)
    restore(empty, [*started, *records])

    assert empty.sketch("s").query("a") == empty.sketch("s").info().count == 5


@pytest.mark.parametrize(("width", "warning"), [(20_000, "other counts"), (9, "other dimensions")])
def test_live_counts_are_kept_with_a_warning(stores, caplog, width, warning):
    dn, live = stores
    live.sketch("s").init_by_dim(width, 4)
    live.sketch("s").incrby({"a": 7})

    assert restore(live, list(dump(dn))) == 0

    assert live.sketch("s").query("a") == 7
    assert warning in caplog.text


def test_a_sketch_that_has_since_expired_stays_away(stores):
    dn, empty = stores

    assert restore(empty, [record | {"expires_at": 1000} for record in dump(dn)]) == 0
    assert not empty.sketch("s").exists()


def test_malformed_and_missing_records_are_refused(stores):
    dn, empty = stores
    header, first, last = dump(dn)
    faults = [{"cells": "AAAA"}, {"cells": last["part"]["cells"]}, {"first": 1}, {"added": 4}]

    for records in (
        [first],
        [header | {"width": 2**40}],
        [{"sketch": "s"}],
        [header, last],
        *([first | {"part": first["part"] | fault}] for fault in faults),
    ):
        with pytest.raises(InvalidValue):
            restore(empty, records)

    assert empty.sketch("s").info().count == 0
