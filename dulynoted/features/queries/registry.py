"""The namespace's queries: reading them, and putting them in and taking them out.

A query has keys in three slots: its definition, its metric's readers, and its own state. The
definition is written first and removed last, so what a crash leaves half done is always listed,
and doing it again completes it.
"""

import dataclasses
import logging
from collections.abc import Iterable, Mapping
from functools import partial

import msgspec

from dulynoted.core.errors import InvalidOptions, shown
from dulynoted.core.names import nearest_hint
from dulynoted.features.events.archive import read_fields
from dulynoted.features.events.arrivals import unwatch, watch
from dulynoted.features.events.metric import Metric
from dulynoted.features.queries import limits, states
from dulynoted.features.queries.columns import Columns
from dulynoted.features.queries.definitions import Query, check_no_cycle
from dulynoted.features.queries.statements import parse_statement
from dulynoted.features.session import Session
from dulynoted.transport.calls import Offload, Op, command
from dulynoted.transport.scripts import Script

log = logging.getLogger("dulynoted")

_REGISTER = Script(__file__, "register")

_decode = msgspec.json.Decoder(Query).decode


def read_queries(session: Session) -> Op[dict[str, Query]]:
    """Return every query, sorted by name."""
    _, queries = yield from _read(session)
    return queries


def was_ever_used(session: Session) -> Op[bool]:
    """Whether Redis remembers a query being added. It does even after the last is removed."""
    key = session.keys.shared("queries")
    return bool((yield command("EXISTS", key, key=key)))


def _read(session: Session) -> Op[tuple[bytes, dict[str, Query]]]:
    key = session.keys.shared("queries")
    reply = yield command("HGETALL", key, key=key)
    stored = dict(zip(reply[::2], reply[1::2], strict=True))
    version = stored.pop(b"", b"0")
    return version, {name.decode(): _decode(stored[name]) for name in sorted(stored)}


def _write(session: Session, version: bytes, changes: Mapping[str, bytes]) -> Op[bool]:
    key = session.keys.shared("queries")
    pairs = [part for name, stored in changes.items() for part in (name.encode(), stored)]
    return bool((yield _REGISTER((key,), version, *pairs)))


def unknown(name: str, known: Iterable[str]) -> InvalidOptions:
    return InvalidOptions(f"there is no query {shown(name)}.{nearest_hint(name, known)}")


def install(session: Session, wanted: list[Query], *, replace: bool = False) -> Op[int]:
    """Add all the *wanted* queries or none, and return how many are new or changed."""
    while True:
        version, live = yield from _read(session)
        queries = {query.name: _successor(live.get(query.name), query, replace) for query in wanted}
        changed = {name: query for name, query in queries.items() if query != live.get(name)}
        if (count := len(live | changed)) > limits.QUERIES:
            raise InvalidOptions(
                f"that would make {count:,} queries, and the limit is {limits.QUERIES:,}. "
                "Remove some."
            )
        check_no_cycle((live | changed).values())
        for name, query in changed.items():
            if name in live or not query.origin:  # one that was held up is restored as it was
                yield from _check_fields(session, query)
        encoded = {name: msgspec.json.encode(query) for name, query in changed.items()}
        if not changed or (yield from _write(session, version, encoded)):
            break
    for name, query in queries.items():
        place = yield from watch(session.handle(Metric, query.metric), query.id)
        yield states.start(session, query, place)
        if name in changed and name in live:
            yield states.amend(session, query, failure="", stalled="")
    # One that was removed meanwhile would otherwise hold back its metric's decay for ever.
    remaining = {query.id for query in (yield from read_queries(session)).values()}
    for query in queries.values():
        if query.id not in remaining:
            yield from _stop(session, query)
    return len(changed)


def _check_fields(session: Session, query: Query) -> Op[None]:
    """Raise if the metric's fields are ambiguous, and warn of what may be a slip."""
    fields = yield from read_fields(session.handle(Metric, query.metric))
    columns = Columns((yield Offload(partial(parse_statement, query.sql))), fields)
    for name in columns.unknown if fields else ():
        log.warning(
            "no event of %s has had the field %s, so the query %s reads it as NULL.%s",
            *map(shown, (query.metric, name, query.name)),
            nearest_hint(name, fields) or " If it is meant as text, put it in single quotes.",
        )


def _successor(live: Query | None, query: Query, replace: bool) -> Query:
    """Return *query*, set to carry on from the *live* one of its name."""
    if live is None:
        return query
    ours, theirs = query.definition, live.definition
    if not replace and (field := next((f for f in ours if ours[f] != theirs[f]), None)):
        raise InvalidOptions(
            f"the query {shown(live.name)} exists, with {field}={shown(theirs[field])}. "
            "Remove it first, or replace it with replace=True (--replace)."
        )
    if live.metric != query.metric:
        raise InvalidOptions(
            f"the query {shown(live.name)} reads {shown(live.metric)}, and cannot carry on with "
            f"{shown(query.metric)}. Remove it first."
        )
    return dataclasses.replace(query, id=live.id, origin=live.origin)


def uninstall(session: Session, name: str) -> Op[None]:
    version, live = yield from _read(session)
    if not (query := live.get(name)):
        raise unknown(name, live)
    yield from _stop(session, query)
    while name in live and live[name].id == query.id:
        if (yield from _write(session, version, {name: b""})):
            break
        version, live = yield from _read(session)
    yield from _stop(session, query)  # in case it was being added again meanwhile


def _stop(session: Session, query: Query) -> Op[None]:
    yield states.amend(session, query)
    yield from unwatch(session.handle(Metric, query.metric), query.id)
