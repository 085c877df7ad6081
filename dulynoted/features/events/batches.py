"""Stores drafts, a script call at a time, and does the upkeep that falls to writers."""

import struct
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from itertools import accumulate, count, repeat
from typing import Any, NamedTuple

from dulynoted.core.errors import DulyNotedError
from dulynoted.core.names import CONTEXT_END
from dulynoted.features import catalog
from dulynoted.features.events.drafts import Draft
from dulynoted.features.events.entries import BIAS, decode_time, encode_time
from dulynoted.features.events.metric import CATALOG, Metric
from dulynoted.features.events.pages import PAGE, codec, field_list, joined, swap_arguments
from dulynoted.features.events.removal import reclaim
from dulynoted.transport.calls import Call, Op, command
from dulynoted.transport.scripts import Script

_WRITE = Script(__file__, "write")
REWRITE = Script(__file__, "rewrite")

_ENTRY = struct.Struct(">QH8sH")
_BYTES_PER_CALL = 2_000_000


class Mark(NamedTuple):
    """A named value in the metric that changes with a write, or stops it.

    It lets a job that copies events in record how far it has come, and so resume, or run twice
    at once, without doubling any. A mark that was never set is empty.
    """

    name: str
    expected: bytes
    new: bytes


class MarkMoved(Exception):
    """The mark did not have the expected value, so nothing was stored."""

    def __init__(self, value: bytes) -> None:
        self.value = value


_NO_MARK = Mark("", b"", b"")


def read_mark(metric: Metric, name: str) -> Op[bytes]:
    key = metric.key("head")
    return (yield command("HGET", key, f"mark:{name}", key=key)) or b""


def fitting(metric: Metric, drafts: list[Draft]) -> list[Draft]:
    """Return as many of the first *drafts* as one call should carry: at least one."""
    size = metric.write_pace.size
    drafts = drafts[: size - size % PAGE or size]
    lines = [draft[3] for draft in drafts]
    if sum(map(len, lines)) > _BYTES_PER_CALL:
        return drafts[: bisect_right(list(accumulate(map(len, lines))), _BYTES_PER_CALL) or 1]
    return drafts


def store_all(metric: Metric, drafts: list[Draft]) -> Op[None]:
    while drafts:
        batch = fitting(metric, drafts)
        yield from store(metric, batch)
        drafts = drafts[len(batch) :]


def store(
    metric: Metric,
    drafts: list[Draft],
    mark: Mark = _NO_MARK,
    meanwhile: Callable[[], object] | None = None,
) -> Op[dict[int, tuple[int, bytes]]]:
    """Store *drafts* atomically; `fitting` says how many to bring.

    Returns those left out because their `once` key was taken: for each one's index, the time and
    nonce of the event that took it.
    """
    session = metric.session
    claims: dict[bytes, tuple[int, bytes]] = {}
    fresh, repeats = _unclaimed(drafts, claims) if _has_once(drafts) else (drafts, {})
    while fresh or mark.name:
        call = _write(metric, fresh, mark)
        call.meanwhile = meanwhile
        if metric.enlisted:
            reply = yield call
        else:
            _, reply = yield [catalog.enlist(session, CATALOG, metric.name), call]
        if reply[0] == b"marked":
            raise MarkMoved(reply[1])
        if reply[0] == b"stored":
            metric.write_pace.adjust(len(fresh), reply[1])
            if len(reply) > 4 or reply[2] or reply[3] or len(fresh) >= PAGE:
                yield from _upkeep(metric, len(fresh), *reply[2:])
            metric.enlisted = True
            break
        for digest, first in zip(reply[1::2], reply[2::2], strict=True):
            claims[digest] = decode_time(first), first[8:]
        fresh, repeats = _unclaimed(drafts, claims)
    return repeats


def _has_once(drafts: list[Draft]) -> bool:
    return any([draft[5] for draft in drafts])  # noqa: C419 (a generator takes twice as long)


def _unclaimed(
    drafts: list[Draft], stored: dict[bytes, tuple[int, bytes]]
) -> tuple[list[Draft], dict[int, tuple[int, bytes]]]:
    fresh, repeats, claims = [], {}, dict(stored)
    for index, draft in enumerate(drafts):
        time, nonce, *_, digest = draft
        if digest in claims:
            repeats[index] = claims[digest]
        else:
            fresh.append(draft)
            if digest:
                claims[digest] = time, nonce
    return fresh, repeats


def _write(metric: Metric, drafts: list[Draft], mark: Mark) -> Call:
    session = metric.session
    now = session.now()
    columns: Any = zip(*drafts, strict=True) if drafts else repeat((), 6)
    times, nonces, paths, lines, fields, digests = columns
    numbers = dict(zip(dict.fromkeys(paths), count(1)))
    places = map(_ENTRY.pack, map(BIAS.__add__, times), count(), nonces, map(numbers.get, paths))
    claims, lapse = b"", 0
    if any(digests):
        claims = b"".join([d[5] + encode_time(d[0]) + d[1] for d in drafts if d[5]])
        lapse = session.once_for.after(now, session.zone)
    if len(lines) < PAGE:
        pages = [joined(lines)]
    else:
        compress = codec.compress
        pages = [compress(joined(lines[at : at + PAGE])) for at in range(0, len(lines), PAGE)]
    names = fields[0] if len(fields) == 1 else set().union(*set(fields))
    return _WRITE(
        metric.keys,
        now,
        b"".join(sorted(places)),
        CONTEXT_END.join(numbers) + CONTEXT_END,
        field_list(names),
        claims,
        lapse,
        *mark,
        *pages,
    )


def _upkeep(
    metric: Metric, written: int, is_new: int, cutoff: bytes, number: int = 0, page: bytes = b""
) -> Op[None]:
    """Seal a full page, mend the list of metrics, and free some of what has expired."""
    calls = (
        [REWRITE(metric.keys, b"", *swap_arguments(number, page, codec.compress(page)))]
        if page.strip()
        else []
    )
    if metric.enlisted and (is_new or page):
        calls.append(catalog.enlist(metric.session, CATALOG, metric.name))
    # The events are stored, so an error here must not say otherwise. Nothing depends on upkeep.
    with suppress(DulyNotedError):
        yield calls
        if cutoff:
            yield from reclaim(metric, decode_time(cutoff), most=2 * written + 8 * PAGE)
