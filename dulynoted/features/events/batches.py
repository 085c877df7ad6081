"""Stores drafts, a script call at a time, and does the upkeep that falls to writers."""

from collections.abc import Callable
from contextlib import suppress
from operator import itemgetter
from typing import NamedTuple

from dulynoted.core import limits
from dulynoted.core.errors import DulyNotedError
from dulynoted.features import catalog
from dulynoted.features.events.drafts import Draft
from dulynoted.features.events.encoding import Encoded, encode, fields_in
from dulynoted.features.events.entries import decode_time
from dulynoted.features.events.metric import CATALOG, Metric
from dulynoted.features.events.pages import PAGE, codec, swap_arguments
from dulynoted.features.events.removal import reclaim
from dulynoted.transport.calls import Op, command
from dulynoted.transport.scripts import Script

_WRITE = Script(__file__, "write")
REWRITE = Script(__file__, "rewrite")

_BYTES_PER_CALL = 2_000_000
_FIELDS_PER_CALL = 3000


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


class Batch(list[Draft]):
    """Drafts for one call, which can be encoded ahead of it."""

    _encoded: Encoded | None = None

    def encode(self) -> Encoded:
        self._encoded = self._encoded or encode(self)
        return self._encoded


def fitting(metric: Metric, drafts: list[Draft]) -> Batch:
    """Return as many of the first *drafts* as one call should carry: at least one."""
    size = metric.write_pace.size
    batch = Batch(drafts[: size - size % PAGE or size])
    # The pace follows earlier batches, which may have been far lighter than this one.
    while len(batch) > 1 and _is_heavy(batch):
        del batch[len(batch) // 2 :]
    return batch


def _is_heavy(drafts: list[Draft]) -> bool:
    paths, lines = (sum(map(len, map(itemgetter(column), drafts))) for column in (2, 3))
    # The index repeats a path at each of its levels.
    size = lines + paths * limits.CONTEXT_DEPTH
    return size > _BYTES_PER_CALL or len(fields_in(drafts)) > _FIELDS_PER_CALL


def store_buffered(metric: Metric, drafts: list[Draft]) -> Op[list[Exception]]:
    """Store any number of drafts, and return the error of each one that Redis refused."""
    refusals: list[Exception] = []
    batch = fitting(metric, drafts)
    while batch:
        drafts = drafts[len(batch) :]
        following = fitting(metric, drafts)
        try:
            yield from store(metric, batch, meanwhile=following.encode if following else None)
        except DulyNotedError as error:
            refusals += [error] * len(batch)
        batch = following
    return refusals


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
    encoded = drafts.encode() if isinstance(drafts, Batch) else encode(drafts)
    claims: dict[bytes, tuple[int, bytes]] = {}
    fresh, repeats = _unclaimed(drafts, claims) if encoded.claims else (drafts, {})
    while fresh or mark.name:
        entries, contexts, fields, claimed, pages = encode(fresh) if repeats else encoded
        now = session.now()
        lapse = session.once_for.after(now, session.zone) if claimed else b""
        call = _WRITE(metric.keys, now, entries, contexts, fields, claimed, lapse, *mark, *pages)
        call.meanwhile = meanwhile
        if metric.enlisted:
            reply = yield call
        else:
            _, reply = yield [catalog.enlist(session, CATALOG, metric.name), call]
        if type(reply) is int:
            reply = (b"stored", reply)
        if reply[0] == b"stored":
            metric.write_pace.adjust(len(fresh), reply[1])
            if len(reply) > 2:
                yield from _upkeep(metric, len(fresh), *reply[2:])
            metric.enlisted = True
            break
        if reply[0] == b"marked":
            raise MarkMoved(reply[1])
        for digest, first in zip(reply[1::2], reply[2::2], strict=True):
            claims[digest] = decode_time(first), first[8:]
        fresh, repeats = _unclaimed(drafts, claims)
    return repeats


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


def _upkeep(
    metric: Metric, written: int, is_new: int, cutoff: bytes, number: int = 0, page: bytes = b""
) -> Op[None]:
    """Seal a full page, mend the list of metrics, and free some of what has expired."""
    calls = []
    if page:
        calls.append(REWRITE(metric.keys, b"", *swap_arguments(number, page, codec.compress(page))))
    if metric.enlisted and (is_new or page):
        calls.append(catalog.enlist(metric.session, CATALOG, metric.name))
    # The events are stored, so an error here must not say otherwise. Nothing depends on upkeep.
    with suppress(DulyNotedError):
        yield calls
        if cutoff:
            yield from reclaim(metric, decode_time(cutoff), most=2 * written + 8 * PAGE)
