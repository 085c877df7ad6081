"""`incrby`, at once or folded together by the buffer."""

from collections.abc import Callable
from functools import cache, partial
from itertools import chain, compress
from operator import not_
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
from dulynoted.transport.buffer import Buffer, Lane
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


def defer(subject: Subject, buffer: Buffer, batch: Batch) -> None:
    """Leave *batch* with the buffer."""
    target = subject.target
    if target.lane is None:
        target.lane = Lane(target.home, partial(_send, target))
    buffer.add(target.lane, (subject.replica, batch))


def _send(target: Target, writes: list[tuple[str, Batch]]) -> Op[list[Exception]]:
    by_replica: dict[str, list[Batch]] = {replica: [] for replica in {write[0] for write in writes}}
    for replica, batch in writes:
        by_replica[replica].append(batch)
    refusals: list[Exception] = []
    for replica, batches in by_replica.items():
        refusals += yield from _send_together(target, replica, batches)
    return refusals


def _send_together(target: Target, replica: str, batches: list[Batch]) -> Op[list[Exception]]:
    """Add *batches* as one. If that is past a limit, find those that are not."""
    items, amounts = (list(chain.from_iterable(column)) for column in zip(*batches, strict=True))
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


def _tally(items: list[bytes], amounts: list[int]) -> dict[bytes, int]:
    tally = dict(zip(items, amounts, strict=True))
    if len(tally) < len(items):
        tally = dict.fromkeys(tally, 0)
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
    cells, changes = list(chain.from_iterable(rows)), list(map(str, amounts)) * shape.depth
    is_early = [cell < split for cell in cells]
    increment = _Increment(_sums(amounts), rows, [], [])
    for string, start, chosen in ((1, 0, is_early), (2, split, list(map(not_, is_early)))):
        some, their_changes = list(compress(cells, chosen)), list(compress(changes, chosen))
        increment.cells.extend(some)
        for first in range(0, len(some), _CELLS_PER_COMMAND):
            piece = slice(first, first + _CELLS_PER_COMMAND)
            offsets = [f"#{cell - start}" for cell in some[piece]]
            words = ["INCRBY", "i64", "", ""] * len(offsets)
            words[2::4], words[3::4] = offsets, their_changes[piece]
            increment.commands.extend((string, encode(words)))
    return increment
