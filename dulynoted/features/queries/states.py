"""A query's state: how far it has read, what is waiting, and what went wrong."""

from itertools import chain
from typing import NamedTuple

from dulynoted.features.events.arrivals import Place
from dulynoted.features.queries.definitions import Query
from dulynoted.features.session import Session
from dulynoted.transport.calls import Argument, Call, Op, command
from dulynoted.transport.scripts import Script

_START = Script(__file__, "start")
_AMEND = Script(__file__, "amend")

_NUMBERS = ("second", "position", "head", "tail", "dropped", "failed")

NO_STATE = "it was only partly added or removed, or has lost its keys. Add or remove it again."


class State(NamedTuple):
    place: Place
    waiting: int
    dropped: int
    failed: int
    failure: str  # why the last window to fail did
    stalled: str  # why it cannot go on for now


def keys_of(session: Session, name: str, *more: str) -> tuple[bytes, ...]:
    return session.keys.of("query", name, "state", "output", *more)


def start(session: Session, query: Query, place: Place) -> Call:
    return _START(keys_of(session, query.name), query.id, *place)


def amend(session: Session, query: Query, **fields: Argument) -> Call:
    """Set *fields* of the state. With none, delete it and the output."""
    return _AMEND(keys_of(session, query.name), query.id, *chain.from_iterable(fields.items()))


def read_states(session: Session, queries: list[Query]) -> Op[list[State | None]]:
    keys = [keys_of(session, query.name)[0] for query in queries]
    replies = yield [
        command("HMGET", key, "id", "failure", "stalled", *_NUMBERS, key=key) for key in keys
    ]
    return [
        _state(*reply[1:]) if reply[0] == query.id.encode() else None
        for query, reply in zip(queries, replies, strict=True)
    ]


def _state(failure: bytes | None, stalled: bytes | None, *numbers: bytes | None) -> State:
    second, position, head, tail, dropped, failed = (int(number or 0) for number in numbers)
    errors = ((text or b"").decode() for text in (failure, stalled))
    return State(Place(second, position), tail - head, dropped, failed, *errors)
