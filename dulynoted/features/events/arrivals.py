"""Follows a metric's events in order of arrival, for standing queries.

While a metric has readers, writers note the position at which each second's arrivals begin, and
decay leaves alone what the slowest reader has yet to read.
"""

from functools import partial
from typing import NamedTuple

from dulynoted.core.errors import StoreError, shown
from dulynoted.core.times import SECOND
from dulynoted.features.events.metric import Metric
from dulynoted.transport.calls import Op
from dulynoted.transport.scripts import Script

_WATCH = Script(__file__, "watch")
_UNWATCH = Script(__file__, "unwatch")
_ARRIVALS = Script(__file__, "arrivals")

_NOTE = 13  # bytes: "a", the second (6), the position (6)


class Place(NamedTuple):
    """The events from *position* on count as arriving in this epoch *second*, or later."""

    second: int
    position: int


def watch(metric: Metric, reader: str) -> Op[Place]:
    """Start to follow *metric*, and return where *reader* begins."""
    return Place(*(yield _WATCH(_keys(metric), reader, metric.session.now() // SECOND)))


def unwatch(metric: Metric, reader: str) -> Op[None]:
    while (yield _UNWATCH(_keys(metric), reader)):
        pass


def read_arrivals(
    metric: Metric, reader: str, place: Place, until: int, most: int
) -> Op[tuple[list[Place], int]]:
    """Let go of what lies before *place*, and tell of the arrivals from there to a second.

    Returns where the first *most* of the seconds that had any begin, and where *until* begins.
    """
    call = partial(_ARRIVALS, _keys(metric), reader, *place, until, most)
    while (reply := (yield call(metric.session.now() // SECOND))) == b"again":
        pass
    if reply is None:
        raise StoreError(
            f"the metric {shown(metric.name)} has lost its record of arrivals, by eviction or "
            "deletion. Remove the query and add it again."
        )
    stop, notes = reply
    return [
        Place(int.from_bytes(notes[at + 1 : at + 7]), int.from_bytes(notes[at + 7 : at + _NOTE]))
        for at in range(0, len(notes), _NOTE)
    ], stop


def _keys(metric: Metric) -> tuple[bytes, ...]:
    return metric.keys + metric.session.keys.of("metric", metric.name, "readers")
