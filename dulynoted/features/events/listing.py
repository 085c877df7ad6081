"""`query` and `events`: the events themselves, in order of time."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple, TypeVar, Unpack

from dulynoted.core.errors import InvalidId, shown
from dulynoted.core.names import Context
from dulynoted.core.options import check_whole_number
from dulynoted.core.values import Meta
from dulynoted.features.events.entries import nonce_of
from dulynoted.features.events.ids import make_id, parse_id
from dulynoted.features.events.index import Cursor
from dulynoted.features.events.pages import Decoder, Record, partial_records, whole_records
from dulynoted.features.events.rollups import refuse_if_decayed
from dulynoted.features.events.scans import STRETCH, find_entry, read_matching
from dulynoted.features.events.selection import Filters, Selection, field_names, select
from dulynoted.features.session import Session
from dulynoted.transport.calls import Emit, Feed, Op
from dulynoted.transport.relays import collect

T = TypeVar("T")


class Event(NamedTuple):
    id: str
    time: datetime
    context: Context
    meta: Meta


def query(
    session: Session,
    metric: str,
    id: str | None = None,
    *,
    meta_fields: str | Sequence[str] | None = None,
    limit: int | None = None,
    reverse: bool = False,
    **filters: Unpack[Filters],
) -> Op[list[Meta]]:
    """Return the meta of each matching event, oldest first.

    With *meta_fields*, each dict has just those keys, and None for one that is missing.

    >>> _ = dn.track("visits", meta={"browser": "firefox", "ms": 31})
    >>> dn.query("visits", meta_fields=["ms"])
    [{'ms': 31}]
    """
    selection, decoder, fields = select(session, metric, filters), whole_records, None
    if meta_fields is not None:
        fields = field_names(meta_fields)
        decoder = partial_records(selection.fields.union(fields), False)
    if id is None:
        records = yield from collect(walk(selection, decoder, _records, limit, reverse))
    else:
        records = yield from _by_id(selection, id, decoder)
    if fields is None:
        return [record.meta for record in records]
    return [{field: record.meta.get(field) for field in fields} for record in records]


def _records(entries: list[bytes], records: list[Record]) -> list[Record]:
    return records


def _by_id(selection: Selection, id: str, decoder: Decoder) -> Op[list[Record]]:
    parsed = parse_id(id)
    if parsed.metric != selection.metric.name:
        raise wrong_metric(id, parsed.metric, selection.metric.name)
    entry = yield from find_entry(selection, parsed)
    _, records = yield from read_matching(selection, [entry] if entry else [], decoder)
    return records


def wrong_metric(id: str, actual: str, expected: str) -> InvalidId:
    return InvalidId(f"the id {shown(id)} belongs to {shown(actual)}, not to {shown(expected)}.")


def events(
    session: Session,
    metric: str,
    *,
    limit: int | None = None,
    reverse: bool = False,
    **filters: Unpack[Filters],
) -> Feed[Event]:
    """Iterate over the matching events, oldest first, in constant memory.

    >>> _ = dn.track("logins", for_=["team", 7], generated_at="2025-03-01T09:30")
    >>> [(event.time.isoformat(), event.context) for event in dn.events("logins")]
    [('2025-03-01T09:30:00+00:00', ('team', '7'))]
    """
    selection = select(session, metric, filters)
    suffix, shown_at = selection.metric.id_suffix, selection.zone.fixed

    def as_events(entries: list[bytes], records: list[Record]) -> Iterable[Event]:
        return (
            Event(make_id(r.time, nonce_of(entry), suffix), shown_at(r.time), r.context, r.meta)
            for entry, r in zip(entries, records, strict=True)
        )

    return walk(selection, whole_records, as_events, limit, reverse)


def walk(
    selection: Selection,
    decoder: Decoder,
    present: Callable[[list[bytes], list[Record]], Iterable[T]],
    limit: int | None = None,
    reverse: bool = False,
) -> Feed[T]:
    """Emit what *present* makes of each stretch of matching entries and their records."""
    if limit is not None:
        check_whole_number("limit", limit)
    cursor, wanted = Cursor(selection, reverse=reverse), limit
    size = STRETCH // 8 if limit is None else max(1, min(limit, STRETCH // 8))
    entries = yield from cursor.read(size)
    yield from refuse_if_decayed(selection, cursor.head)
    while wanted != 0:
        entries, records = yield from read_matching(selection, entries, decoder)
        if wanted is not None:
            entries, records = entries[:wanted], records[:wanted]
            wanted -= len(records)
        yield Emit(present(entries, records))
        if cursor.done or wanted == 0:
            return
        size = min(4 * size, STRETCH)
        entries = yield from cursor.read(size)
