"""Lists of names, such as the metrics, so that nothing has to scan the keyspace.

A list lives in another slot than the things that it names, so it can only be a superset: writers
enlist a name before they first use it and again now and then, and readers check what they find.
"""

from dulynoted.features.session import Session
from dulynoted.transport.calls import Call, Op, command

_PAGE = 2000


def enlist(session: Session, kind: str, name: str) -> Call:
    key = session.keys.shared(kind)
    return command("ZADD", key, 0, name, key=key)


def delist(session: Session, kind: str, name: str) -> Call:
    key = session.keys.shared(kind)
    return command("ZREM", key, name, key=key)


def names(session: Session, kind: str) -> Op[list[str]]:
    """Return the listed names of one *kind*, sorted."""
    return [name.decode() for name in (yield from members(session.keys.shared(kind)))]


def members(key: bytes, prefix: bytes = b"") -> Op[list[bytes]]:
    """Return what follows *prefix* in each member of a sorted set of text, a page at a time."""
    found: list[bytes] = []
    start, end = b"[" + prefix, b"(" + prefix + b"\xff"
    while True:
        page = yield command("ZRANGEBYLEX", key, start, end, "LIMIT", 0, _PAGE, key=key)
        found += [member[len(prefix) :] for member in page]
        if len(page) < _PAGE:
            return found
        start = b"(" + page[-1]
