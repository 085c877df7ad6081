"""`increment` and `decrement`, one at a time or folded together by the buffer."""

from functools import partial
from itertools import accumulate
from typing import Any

from msgspec.msgpack import encode

from dulynoted.core.errors import InvalidValue, shown
from dulynoted.core.times import SECOND, TimeLike
from dulynoted.features.counters.amounts import LIMB, to_number, to_text
from dulynoted.features.counters.banks import Bank, Counter, damaged, keys_of, moment_of
from dulynoted.features.counters.settings import Grid, Moment, stored_grid
from dulynoted.features.session import Session
from dulynoted.transport.buffer import Buffer, Lane
from dulynoted.transport.calls import Op
from dulynoted.transport.scripts import Script

_CHANGE = Script(__file__, "change")
_RUNS_PER_CALL = 200

Change = tuple[Counter, Moment, int]


def change(session: Session, label: str, units: int, at: TimeLike | None) -> Op[int | float]:
    """Add *units* to a counter now, and return its new value."""
    counter, now = session.handle(Counter, label), session.now()
    moment = now if at is None else moment_of(session, at)
    bank, limbs = counter.bank, divmod(units, LIMB) * 4
    while True:
        grid = counter.grid
        start, end = grid.interval(moment)
        run = (counter.label, grid.text, start // SECOND, end // SECOND, *limbs)
        request = encode((now // SECOND, bank.default.text, (run,)))
        (reply,) = yield _CHANGE((bank.key, counter.key), request)
        if type(reply) is list:
            return to_number(reply[0] * LIMB + reply[1])
        if refusal := _refusal(counter, units, reply):
            raise refusal


def defer(session: Session, buffer: Buffer, label: str, units: int, at: TimeLike | None) -> None:
    """Leave a change with the buffer."""
    counter = session.handle(Counter, label)
    moment = session.now() if at is None else moment_of(session, at)
    buffer.add(counter.bank.lane or _open_lane(session, counter.bank), (counter, moment, units))


def _open_lane(session: Session, bank: Bank) -> Lane:
    bank.lane = Lane(bank.home, partial(_send, session))
    return bank.lane


def _refusal(counter: Counter, units: int, reply: bytes) -> Exception | None:
    """Return the error that *reply* stands for; or learn the settings that it gives."""
    if reply == b"damaged":
        return damaged(counter)
    if reply == b"overflow":
        return InvalidValue(
            f"a change of {to_text(units)} would take the counter {shown(counter.label)} outside "
            "its range of ±10^18, so it was not made. Count in a larger unit."
        )
    counter.grid = stored_grid(reply)
    return None


class _Run:
    """Changes to one interval of one counter, in order."""

    __slots__ = ("changes", "counter", "end", "grid", "start")

    def __init__(self, counter: Counter, grid: Grid, start: int, end: int) -> None:
        self.counter, self.grid, self.start, self.end = counter, grid, start, end
        self.changes: list[Change] = []

    def folded(self) -> tuple[Any, ...]:
        sums = list(accumulate([change[2] for change in self.changes]))
        return (
            self.counter.label,
            self.grid.text,
            self.start // SECOND,
            self.end // SECOND,
            *divmod(sums[-1], LIMB),
            *divmod(min(sums), LIMB),
            *divmod(max(sums), LIMB),
            *divmod(self.changes[-1][2], LIMB),
        )


def _runs(changes: list[Change]) -> list[_Run]:
    runs: dict[tuple[str, int], _Run] = {}
    latest: dict[Counter, _Run] = {}
    grids: dict[str, Grid] = {}
    for change in changes:
        counter, moment, _ = change
        run = latest.get(counter)
        if run is None or type(moment) is not int or not run.start <= moment < run.end:
            # One label may have two `Counter`s, and another thread may change either's grid.
            grid = grids.setdefault(counter.label, counter.grid)
            start, end = grid.interval(moment)
            place = counter.label, start
            run = runs.get(place) or runs.setdefault(place, _Run(counter, grid, start, end))
            latest[counter] = run
        run.changes.append(change)
    return list(runs.values())


def _send(session: Session, changes: list[Change]) -> Op[list[Exception]]:
    """Apply one bank's *changes* as if one by one, and return the errors of those refused."""
    refusals: list[Exception] = []
    misplaced: set[int] = set()
    runs = _runs(changes)
    for first in range(0, len(runs), _RUNS_PER_CALL):
        some = runs[first : first + _RUNS_PER_CALL]
        default = some[0].counter.bank.default.text
        request = encode((session.now() // SECOND, default, [run.folded() for run in some]))
        replies = yield _CHANGE(keys_of(run.counter for run in some), request)
        for run, reply in zip(some, replies, strict=True):
            if type(reply) is list:
                continue
            if reply == b"overflow" and (half := len(run.changes) // 2):
                refusals += yield from _send(session, run.changes[:half])
                refusals += yield from _send(session, run.changes[half:])
            elif refusal := _refusal(run.counter, run.changes[0][2], reply):
                refusals += [refusal] * len(run.changes)
            else:
                misplaced.update(map(id, run.changes))
    if misplaced:
        refusals += yield from _send(session, [one for one in changes if id(one) in misplaced])
    return refusals
