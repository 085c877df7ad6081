"""`incrby`, at once or folded together by the buffer."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain
from typing import NamedTuple

from msgspec.msgpack import encode

from dulynoted.core.errors import InvalidValue, NotValidMetric
from dulynoted.features.sketches.items import Batch
from dulynoted.features.sketches.querying import estimates, in_order, least
from dulynoted.features.sketches.shapes import Shape, pack_cells
from dulynoted.features.sketches.target import (
    Subject,
    Sums,
    Target,
    read_shape,
    run,
    settle,
    with_shape,
)
from dulynoted.features.sketches.transfers import CELLS_PER_PART, Part, Upload
from dulynoted.transport.buffer import Lane
from dulynoted.transport.calls import Argument, Op
from dulynoted.transport.scripts import Script

_INCREMENT = Script(__file__, "increment")
_CELLS_PER_CALL = 5000
_CELLS_PER_COMMAND = 1900  # Lua unpacks fewer than 8,000 arguments, and a cell takes four
_COST_OF_ONE_CELL = 6  # in cells added in bulk


def incrby(subject: Subject, batch: Batch) -> Op[list[int]]:
    """Add *batch* now, and return the new estimates."""
    target, tally = subject.target, _tally(*batch)
    if not tally:
        yield from read_shape(target)
        return []
    found = yield from with_shape(target, partial(_add, target, subject.replica, tally, True))
    return in_order(batch[0], list(tally), found)


def open_lane(target: Target) -> Lane:
    """Return the lane for buffered writes, each of which is a replica and a batch."""
    target.lane = Lane(target.home, partial(_send, target))
    return target.lane


def _send(target: Target, writes: list[tuple[str, Batch]]) -> Op[list[Exception]]:
    by_replica: defaultdict[str, list[Batch]] = defaultdict(list)
    for replica, batch in writes:
        by_replica[replica].append(batch)
    refusals: list[Exception] = []
    for replica, batches in by_replica.items():
        refusals += yield from _send_together(target, replica, batches)
    return refusals


def _send_together(target: Target, replica: str, batches: list[Batch]) -> Op[list[Exception]]:
    """Add *batches* as one. If that is past a limit, find those that are not."""
    items: list[bytes] = []
    amounts: list[int] = []
    for more_items, more_amounts in batches:
        items += more_items
        amounts += more_amounts
    try:
        if tally := _tally(items, amounts):
            yield from with_shape(target, partial(_add, target, replica, tally, False))
    except (NotValidMetric, InvalidValue) as error:
        if isinstance(error, NotValidMetric) or len(batches) == 1:
            return [error] * len(batches)
    else:
        return []
    half = len(batches) // 2
    refusals = yield from _send_together(target, replica, batches[:half])
    return refusals + (yield from _send_together(target, replica, batches[half:]))


def _tally(items: Sequence[bytes], amounts: Sequence[int]) -> dict[bytes, int]:
    if amounts.count(1) == len(amounts) > 1:
        return Counter(items)
    tally = dict.fromkeys(items, 0)
    for item, amount in zip(items, amounts, strict=True):
        tally[item] += amount
    return tally


def _sums(amounts: list[int]) -> Sums:
    net, gross = sum(amounts), sum(map(abs, amounts))
    return Sums((gross + net) // 2, (gross - net) // 2)


def _add(
    target: Target, replica: str, tally: dict[bytes, int], estimating: bool, shape: Shape
) -> Op[list[int]]:
    """Add cell by cell or as a whole grid, whichever is less work."""
    items, amounts = list(tally), list(tally.values())
    sums = _sums(amounts)
    sums.admission()
    if len(items) * _COST_OF_ONE_CELL <= shape.width or len(items) == 1:
        return (yield from _add_cells(target, replica, shape, items, amounts, estimating))
    rows, grid = shape.rows_of(items), [0] * shape.size
    for row in rows:
        for cell, amount in zip(row, amounts, strict=True):
            grid[cell] += amount
    upload = Upload(target, shape, replica)
    for first in range(0, shape.size, CELLS_PER_PART):
        yield from upload.send(Part(first, pack_cells(grid[first : first + CELLS_PER_PART]), sums))
    if estimating:
        return (yield from estimates(target, shape, rows))
    yield from settle(target, shape, replica)
    return []


class _Increment(NamedTuple):
    """One call's worth of items. *cells* are in the order that *commands* change them."""

    sums: Sums
    rows: list[list[int]]
    cells: list[int]
    commands: list[Argument]


def _add_cells(
    target: Target,
    replica: str,
    shape: Shape,
    items: list[bytes],
    amounts: list[int],
    estimating: bool,
) -> Op[list[int]]:
    size, keys = _CELLS_PER_CALL // shape.depth, target.writing_keys(replica)
    found: list[int] = []
    left = _sums(amounts)
    upcoming: Callable[[], _Increment] | None
    upcoming = partial(_prepare, shape, items[:size], amounts[:size])
    following = size
    while upcoming:
        sums, rows, cells, commands = upcoming()
        # The next call is prepared while Redis runs this one.
        rest = slice(following, following := following + size)
        upcoming = (
            cache(partial(_prepare, shape, items[rest], amounts[rest])) if items[rest] else None
        )
        arguments = replica, *sums.admission(left), *commands
        replies = yield from run(_INCREMENT, target, shape, keys, *arguments, meanwhile=upcoming)
        left = Sums(left.added - sums.added, left.taken - sums.taken)
        if estimating and replies:
            found += least(dict(zip(cells, chain.from_iterable(replies), strict=True)), rows)
        elif estimating:
            found += yield from estimates(target, shape, rows)
    return found


def _prepare(shape: Shape, items: list[bytes], amounts: list[int]) -> _Increment:
    rows, split = shape.rows_of(items), shape.split
    changes = list(map(str, amounts))
    # One row runs from the grid's first string into its second. Its early cells are put first.
    broken = split // shape.width
    order = sorted(range(len(items)), key=rows[broken].__getitem__)
    cells: list[int] = []
    for row in (*rows[:broken], map(rows[broken].__getitem__, order), *rows[broken + 1 :]):
        cells += row
    changes = (
        changes * broken + [changes[at] for at in order] + changes * (shape.depth - broken - 1)
    )
    early = bisect_left(cells, split)
    commands: list[Argument] = []
    for string, base, start, end in ((1, 0, 0, early), (2, split, early, len(cells))):
        for first in range(start, end, _CELLS_PER_COMMAND):
            piece = slice(first, min(first + _CELLS_PER_COMMAND, end))
            offsets = [f"#{cell - base}" for cell in cells[piece]]
            words = ["INCRBY", "i64", "", ""] * len(offsets)
            words[2::4], words[3::4] = offsets, changes[piece]
            commands += string, encode(words)
    return _Increment(_sums(amounts), rows, cells, commands)
