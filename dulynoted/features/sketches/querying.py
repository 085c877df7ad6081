"""`query` and `mquery`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

from msgspec.msgpack import encode

from dulynoted.core.errors import NotValidMetric
from dulynoted.features.sketches.items import Item, item_bytes, parse_items
from dulynoted.features.sketches.shapes import Shape, unpack_cells
from dulynoted.features.sketches.target import Subject, Target, run, with_shape
from dulynoted.features.sketches.transfers import Download
from dulynoted.transport.calls import Op
from dulynoted.transport.scripts import Script

_QUERY = Script(__file__, "query")
_CELLS_PER_CALL = 4096
_COST_OF_ONE_CELL = 40  # in cells read in bulk


def query(subject: Subject, item: Item) -> Op[int]:
    """Return an estimate of *item*'s count, over all replicas: 0 if there is no such sketch.

    While no true count is negative, it is never too low.

    >>> dn.sketch("words").query("the")
    0
    """
    target, key = subject.target, item_bytes(item)
    try:
        cells = yield from with_shape(
            target, lambda shape: _read(target, shape, shape.cells_of(key))
        )
    except NotValidMetric:
        return 0
    return min(unpack_cells(cells[0]))


def mquery(subject: Subject, items: Iterable[Item]) -> Op[list[int]]:
    """Return `query` of each item, in order."""
    target, keys = subject.target, parse_items(items)
    distinct = list(dict.fromkeys(keys))
    if not keys:
        return []
    try:
        found = yield from with_shape(
            target, lambda shape: estimates(target, shape, shape.rows_of(distinct))
        )
    except NotValidMetric:
        return [0] * len(keys)
    return in_order(keys, distinct, found)


def estimates(target: Target, shape: Shape, rows: list[list[int]]) -> Op[list[int]]:
    """Read the cells of *rows*, one by one or with all the rest, and return each item's least."""
    if len(rows[0]) * _COST_OF_ONE_CELL > shape.width:
        stored = bytearray()
        for first in Download(target, shape):
            # A download for each part, since a replica that is cleared meanwhile does no harm.
            stored += (yield from Download(target, shape).part(first)).cells
        return least(unpack_cells(stored), rows)
    cells, values = list(chain.from_iterable(rows)), unpack_cells(b"")
    for first in range(0, len(cells), _CELLS_PER_CALL):
        (some,) = yield from _read(target, shape, cells[first : first + _CELLS_PER_CALL])
        values += unpack_cells(some)
    return least(dict(zip(cells, values, strict=True)), rows)


def least(values: Sequence[int] | Mapping[int, int], rows: list[list[int]]) -> list[int]:
    """Return, for each item, the least of its cells' *values*."""
    by_row = [map(values.__getitem__, row) for row in rows]
    return list(map(min, *by_row) if len(rows) > 1 else by_row[0])


def in_order(keys: Collection[bytes], distinct: list[bytes], found: list[int]) -> list[int]:
    """Return what was *found* for the *distinct* keys, for each of *keys*."""
    if len(distinct) == len(keys):
        return found
    return list(map(dict(zip(distinct, found, strict=True)).__getitem__, keys))


def _read(target: Target, shape: Shape, cells: list[int]) -> Op[list[bytes]]:
    return run(_QUERY, target, shape, target.keys, encode(cells))
