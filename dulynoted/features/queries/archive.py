"""Standing queries in an archive: each definition, then its waiting rows.

Restore queries after events. Restored events arrive as new ones, so a query that is already there
would evaluate all of history again.
"""

from functools import partial
from typing import Annotated, Any

import msgspec

from dulynoted.core.errors import InvalidValue, shown
from dulynoted.features.queries import limits
from dulynoted.features.queries.chunks import encode_chunks
from dulynoted.features.queries.definitions import Definition, checked_query
from dulynoted.features.queries.output import read_some, rows_kept
from dulynoted.features.queries.registry import install, read_queries
from dulynoted.features.queries.states import amend, keys_of, read_states
from dulynoted.features.session import Session
from dulynoted.transport.calls import Emit, Feed, Offload, Op
from dulynoted.transport.scripts import Script

_RESTORE = Script(__file__, "restore")

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**53)]


class _Query(msgspec.Struct, tag_field="kind", tag="query"):
    definition: Definition
    dropped: _Count = 0
    failed: _Count = 0


class _Rows(msgspec.Struct, tag_field="kind", tag="rows"):
    query: str
    window_end: Annotated[int, msgspec.Meta(ge=0, lt=10**11)]
    offset: Annotated[int, msgspec.Meta(ge=0, lt=2**31)]
    columns: list[str]
    rows: list[list[str | int | float | None]]

    def __post_init__(self) -> None:
        if any(len(row) != len(self.columns) for row in self.rows):
            raise ValueError("a row must have one value for each column")


def dump(session: Session) -> Feed[dict[str, Any]]:
    queries = list((yield from read_queries(session)).values())
    for query, state in zip(queries, (yield from read_states(session, queries)), strict=True):
        counts = (state.dropped, state.failed) if state else ()
        yield Emit([msgspec.to_builtins(_Query(Definition(**query.definition), *counts))])
        first = 0
        while (
            some := (yield from read_some(session, query.name, query.id, first))
        ) and some.chunks:
            for chunk in some.chunks:
                rows = _Rows(query.name, chunk.window_end, chunk.offset, *chunk.table())
                yield Emit([msgspec.to_builtins(rows)])
            first = some.chunks[-1].stop


def restore(session: Session, records: list[dict[str, Any]]) -> Op[int]:
    """Add what is new of *records*. A query that differs from the one of its name is an error."""
    try:
        parsed: list[_Query | _Rows] = msgspec.convert(records, list[_Query | _Rows])
    except msgspec.ValidationError as error:
        raise InvalidValue(f"a record of standing queries is malformed: {error}.") from None
    added = 0
    for record in parsed:
        if isinstance(record, _Query):
            added += yield from _restore_query(session, record)
    queries = yield from read_queries(session)
    for record in parsed:
        if isinstance(record, _Rows):
            if not (query := queries.get(record.query)):
                raise InvalidValue(f"the rows of {shown(record.query)} come before their query.")
            restoring = partial(_RESTORE, keys_of(session, query.name), query.id, rows_kept(query))
            is_new = False
            for chunk in encode_chunks(
                record.window_end, record.columns, record.rows, record.offset
            ):
                is_new |= bool((yield restoring(limits.OUTPUT_BYTES, chunk)))
            added += is_new
    return added


def _restore_query(session: Session, record: _Query) -> Op[int]:
    query = yield Offload(partial(checked_query, record.definition, session.zone.name))
    added = yield from install(session, [query])
    if added:
        yield amend(session, query, dropped=record.dropped, failed=record.failed)
    return added
