"""Reads the index: counts of raw events, and their entries in order of time."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from dulynoted.core.names import context_path
from dulynoted.features.events.entries import (
    CHUNK,
    ENTRY_SIZE,
    encode_time,
    encode_times,
    pocket_entries,
    split_members,
)
from dulynoted.features.events.metric import Head, parse_head, untracked
from dulynoted.features.events.selection import Selection
from dulynoted.transport.calls import Op
from dulynoted.transport.scripts import Script

_COUNT = Script(__file__, "count")
_ENTRIES = Script(__file__, "entries")
_CHILDREN = Script(__file__, "children")

BUCKETS_PER_CALL = 750
_CHILDREN_PER_CALL = 250


def count_between(selection: Selection, edges: Sequence[int]) -> Op[tuple[Head, list[int]]]:
    """Count raw events in the context between each of *edges* and the next."""
    counts: list[int] = []
    head, path = None, context_path(selection.context)
    for first in range(0, len(edges) - 1, BUCKETS_PER_CALL):
        some = edges[first : first + BUCKETS_PER_CALL + 1]
        reply = yield _COUNT(selection.metric.keys, selection.now, path, encode_times(some))
        if reply is None:
            yield from untracked(selection.metric)
            return Head(), [0] * (len(edges) - 1)
        head = head or parse_head(reply)
        counts += reply[3] if len(reply) == 4 else _count_pocket(reply[3], reply[4], some, head)
    return head or Head(), counts


def _count_pocket(pocket: bytes, below: bytes, edges: Sequence[int], head: Head) -> list[int]:
    entries = pocket_entries(pocket, below)
    ranks = [bisect_left(entries, encode_time(max(edge, head.cutoff))) for edge in edges]
    return [high - low for low, high in pairwise(ranks)]


def count_children(selection: Selection) -> Op[tuple[Head, Counter[Any] | None]]:
    """Count raw events under each child of the context: None if it has no index of children."""
    counts: Counter[Any] = Counter()
    head, after, path = None, b"", context_path(selection.context)
    ends = [encode_time(end) for end in selection.span]
    while True:
        reply = yield _CHILDREN(
            selection.metric.keys, selection.now, path, after, *ends, _CHILDREN_PER_CALL
        )
        if reply is None:
            yield from untracked(selection.metric)
            return Head(), counts
        head = head or parse_head(reply)
        if len(reply) == 3:
            return head, None
        for after, held in zip(reply[3], reply[4], strict=True):
            count = held if type(held) is int else _count_pocket(held, b"", selection.span, head)[0]
            if count:
                counts[after[:-1].decode()] = count
        if len(reply[3]) < _CHILDREN_PER_CALL:
            return head, counts


class Cursor:
    """Walks a context's entries in a range, a stretch at a time.

    It resumes from the last entry seen, so an event that stays put during the walk is met exactly
    once, however entries are repacked meanwhile.
    """

    def __init__(self, selection: Selection, *, reverse: bool = False) -> None:
        self.head = Head()
        self.done = False
        self._selection = selection
        self._path = context_path(selection.context)
        self._low, self._high = map(encode_time, selection.span)
        self._reverse = bool(reverse)

    def read(self, size: int) -> Op[list[bytes]]:
        """Return up to *size* more entries. It may be none even though the walk is not `done`."""
        selection, chunk_limit = self._selection, size // CHUNK + 2
        reply = yield _ENTRIES(
            selection.metric.keys,
            selection.now,
            self._path,
            self._low,
            self._high,
            size,
            chunk_limit,
            int(self._reverse),
        )
        self.done = True
        if reply is None:
            yield from untracked(selection.metric)
            return []
        self.head = parse_head(reply)
        self._low = low = max(self._low, reply[0])
        high = self._high
        if isinstance(reply[3], bytes):
            entries = pocket_entries(reply[3], reply[4])
        else:
            prefix_size = len(self._path) + 1
            entries = sorted(split_members(reply[3] + reply[4], prefix_size))
            # Past the end of a list that was cut short, the other list's entries have gaps.
            for members, limit in ((reply[3], size), (reply[4], chunk_limit)):
                if len(members) == limit and self._reverse:
                    low = max(low, members[-1][prefix_size : prefix_size + ENTRY_SIZE])
                elif len(members) == limit:
                    high = min(high, members[-1][-ENTRY_SIZE:] + b"\0")
        entries = entries[bisect_left(entries, low) : bisect_left(entries, high)]
        self.done = len(entries) <= size and (low, high) == (self._low, self._high)
        entries = entries[: -size - 1 : -1] if self._reverse else entries[:size]
        if self._reverse:
            self._high = entries[-1] if entries else low
        else:
            self._low = entries[-1] + b"\0" if entries else high
        return entries
