"""Pages: up to 32 records in order of arrival, one line of JSON each.

A record is `[time, editable until, context, meta]`. A removed one leaves an empty line, so slots
never move. A page is plain while it fills, and a zstd frame once sealed; the frame's magic number
tells the two apart, as another codec's would.
"""

import hashlib
import threading
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, TypedDict

import msgspec
import zstandard

from dulynoted.core.names import PART_END, Context
from dulynoted.core.values import Meta
from dulynoted.features.events.metric import Metric
from dulynoted.transport.calls import Argument, Op
from dulynoted.transport.scripts import Script

PAGE = 32
PAGES_PER_CALL = 256

NEVER, ALWAYS = 0, -1  # as `editable_until`, which is otherwise in epoch milliseconds

_PAGES = Script(__file__, "pages")


class Record(msgspec.Struct, array_like=True, gc=False):
    time: int
    editable_until: int
    context: Context
    meta: Meta


Decoder = msgspec.json.Decoder[Record]

whole_records: Decoder = msgspec.json.Decoder(Record)


@lru_cache(maxsize=256)
def partial_records(fields: frozenset[str], with_context: bool) -> Decoder:
    """Return a decoder that may skip over all the meta but *fields*, and maybe the context."""
    some = TypedDict("some", dict.fromkeys(fields, Any), total=False)  # type: ignore[misc]
    # msgspec can fail to find the keys of a TypedDict that are not ASCII.
    meta = some if all(map(str.isascii, fields)) else Meta
    context = Context if with_context else msgspec.Raw
    layout = [("time", int), ("editable_until", int), ("context", context), ("meta", meta)]
    return msgspec.json.Decoder(msgspec.defstruct("Record", layout, array_like=True, gc=False))


class _Codec(threading.local):
    def __init__(self) -> None:
        self.compress = zstandard.ZstdCompressor(level=1).compress
        self.decompress = zstandard.ZstdDecompressor().decompress


codec = _Codec()


def unsealed(stored: bytes | None) -> bytes:
    """Return a page's lines, each ended by a newline."""
    if stored and stored.startswith(zstandard.FRAME_HEADER):
        return codec.decompress(stored)
    return stored or b""


def joined(lines: Iterable[bytes]) -> bytes:
    return b"\n".join(lines) + b"\n"


def field_list(names: Collection[str]) -> bytes:
    """Return field names as the writing scripts take them."""
    return PART_END.join(map(str.encode, names)) + PART_END if names else b""


class Pages(NamedTuple):
    """Some pages as they are stored, and the positions that the metric's records lie between."""

    stored: dict[int, bytes | None]
    first_page: int
    next_position: int


def fetch_pages(metric: Metric, numbers: Sequence[int]) -> Op[Pages | None]:
    """Return the numbered pages, or None for an untracked metric."""
    stored: dict[int, bytes | None] = {}
    while True:
        wanted = numbers[len(stored) : len(stored) + PAGES_PER_CALL]
        reply = yield _PAGES(metric.keys, *wanted)
        if reply is None:
            return None
        stored.update(zip(wanted, reply[2], strict=False))
        if len(stored) == len(numbers):
            return Pages(stored, reply[0], reply[1])


@dataclass(slots=True)
class PageEdit:
    """Changes to one page's lines, for a script that includes swap.lua."""

    number: int
    stored: bytes
    lines: list[bytes]
    is_open: bool

    @classmethod
    def of(cls, pages: Pages, number: int) -> "PageEdit":
        stored = pages.stored[number] or b""
        lines = unsealed(stored).split(b"\n")[:-1]
        return cls(number, stored, lines, is_open=number == pages.next_position // PAGE)

    def record(self, slot: int) -> Record | None:
        line = self.lines[slot] if slot < len(self.lines) else b""
        return whole_records.decode(line) if line else None

    def arguments(self) -> tuple[Argument, ...]:
        page = joined(self.lines)
        if not self.is_open:
            page = codec.compress(page) if any(self.lines) else b""
        return swap_arguments(self.number, self.stored, page)


def swap_arguments(number: int, stored: bytes, replacement: bytes) -> tuple[Argument, ...]:
    digest = hashlib.sha1(stored, usedforsecurity=False).hexdigest()
    return number, len(stored), digest, replacement
