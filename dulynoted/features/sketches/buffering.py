"""Buffered increments, which are added up before they are sent."""

from collections import defaultdict
from functools import partial

import msgspec

from dulynoted.core.errors import InvalidValue, NotValidMetric, StoreError
from dulynoted.features.sketches.counting import add
from dulynoted.features.sketches.items import Tally
from dulynoted.features.sketches.target import Subject, Target
from dulynoted.transport.buffer import Lane
from dulynoted.transport.calls import Op


class Write(msgspec.Struct, gc=False):
    """Unlike a tuple, it gives the garbage collector no work while it waits."""

    replica: str
    tally: Tally


def defer(subject: Subject, tally: Tally) -> bool:
    """Leave *tally* with the client's buffer, and return whether it has one."""
    session, target, replica = subject
    if session.buffer is None:
        return False
    target.lane = target.lane or Lane(target.home, partial(_send, target))
    session.buffer.add(target.lane, Write(replica, tally))
    return True


def _send(target: Target, writes: list[Write]) -> Op[list[Exception]]:
    by_replica: defaultdict[str, list[Tally]] = defaultdict(list)
    for write in writes:
        by_replica[write.replica].append(write.tally)
    refusals: list[Exception] = []
    for replica, tallies in by_replica.items():
        refusals += yield from _send_together(target, replica, tallies)
    return refusals


def _send_together(target: Target, replica: str, tallies: list[Tally]) -> Op[list[Exception]]:
    """Add *tallies* as one. If that is past a limit, find those that are not."""
    whole: Tally = {}
    for tally in tallies:
        for item in tally:
            whole[item] = whole.get(item, 0) + tally[item]
    try:
        yield from add(target, replica, whole, estimating=False)
    except (NotValidMetric, InvalidValue, StoreError) as error:
        if not isinstance(error, InvalidValue) or len(tallies) == 1:
            return [error] * len(tallies)
    else:
        return []
    half = len(tallies) // 2
    refusals = yield from _send_together(target, replica, tallies[:half])
    return refusals + (yield from _send_together(target, replica, tallies[half:]))
