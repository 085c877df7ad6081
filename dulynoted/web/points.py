"""Encodes a chart of counts, which `to_json` takes longer over than Redis does to count it."""

import asyncio
from datetime import datetime
from itertools import repeat
from operator import truediv

import msgspec

from dulynoted.core.times import SECOND
from dulynoted.formats.charts import Chart, Charts

# From 1973 every zone's offset is whole minutes, and until 2242 a float holds microseconds.
_ORDINARY = range(100_000_000 * SECOND, 2**33 * SECOND)


class _Point(msgspec.Struct, gc=False):
    time: datetime
    value: int | float | None


async def chart_json(chart: Chart | Charts) -> bytes | str:
    """Return the same JSON as `chart.to_json()`, without holding the event loop for long."""
    if isinstance(chart, Charts) or chart.label != "count" or not _is_ordinary(chart._starts):
        return await asyncio.to_thread(chart.to_json)
    seconds = map(truediv, chart._starts, repeat(SECOND))
    times = map(datetime.fromtimestamp, seconds, repeat(chart.zone.info))
    points = msgspec.json.encode(list(map(_Point, times, chart.values())))
    about = {"title": chart.title, "label": chart.label, "estimated": chart.estimated}
    return msgspec.json.encode(about | {"points": msgspec.Raw(points.replace(b"Z", b"+00:00"))})


def _is_ordinary(starts: list[int]) -> bool:
    return all(start in _ORDINARY for start in starts[:1] + starts[-1:])
