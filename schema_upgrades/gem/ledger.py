"""Which of the gem's events have been brought in, at eight bytes each.

The store itself cannot say, since those events may have decayed or been deleted since. The ledger
has a *page* for each batch: a field of its metric and span of time, whose value is its nonces.
"""

import struct
from collections.abc import Iterable
from typing import Any

from dulynoted.features.events.drafts import Draft
from dulynoted.features.session import Session
from dulynoted.features.upgrading import gem_key
from dulynoted.transport.calls import Call, Op

from .layout import GemEvent, on_key

_LABEL = struct.Struct(">qq8s")  # the first and last time, and the first nonce


def page_of(drafts: list[Draft]) -> bytes:
    nonces = [draft[1] for draft in drafts]
    return _LABEL.pack(drafts[0][0], drafts[-1][0], nonces[0]) + b"".join(nonces)


def enter(session: Session, metric: str, page: bytes) -> Call:
    label, nonces = page[: _LABEL.size], page[_LABEL.size :]
    return on_key("HSET", gem_key(session), label + metric.encode(), nonces)


def read_labels(session: Session) -> Op[dict[str, list[bytes]]]:
    """Return the fields of each metric's pages."""
    labels: dict[str, list[bytes]] = {}
    for label in (yield on_key("HKEYS", gem_key(session))):
        if len(label) > _LABEL.size:
            labels.setdefault(label[_LABEL.size :].decode(), []).append(label)
    return labels


class Ledger:
    """Looks up one metric's events, in order of time, holding only the pages for that time."""

    def __init__(self, session: Session, labels: Iterable[bytes]) -> None:
        self._key = gem_key(session)
        spans: list[Any] = [(*_LABEL.unpack_from(label)[:2], label) for label in labels]
        self._unread = sorted(spans, reverse=True)
        self._open: list[tuple[int, set[bytes]]] = []
        self._nonces: set[bytes] = set()

    def unknown(self, events: list[GemEvent]) -> Op[list[GemEvent]]:
        if not events:
            return []
        for last, nonces in self._open:
            if last < events[0][0]:
                self._nonces -= nonces
        self._open = [page for page in self._open if page[0] >= events[0][0]]
        while self._unread and self._unread[-1][0] <= events[-1][0]:
            _, last, label = self._unread.pop()
            page = (yield on_key("HGET", self._key, label)) or b""
            nonces = {page[at : at + 8] for at in range(0, len(page), 8)}
            self._open.append((last, nonces))
            self._nonces |= nonces
        return [event for event in events if event[5] not in self._nonces]
