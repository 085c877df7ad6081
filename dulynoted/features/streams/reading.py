"""`value` and `values`: one round trip, once the client knows the definitions."""

from itertools import chain, islice
from typing import Any

from dulynoted.core.errors import NotValidMetric, shown
from dulynoted.core.names import checked_name, nearest_hint
from dulynoted.features.streams.logs import digesting, merged
from dulynoted.features.streams.state import Aggregator, Roster, State, Subject
from dulynoted.features.streams.tracking import stream_names
from dulynoted.transport.calls import Op, command

_KEYS_PER_CALL = 1000


def value(stream: Subject, name: str) -> Op[Any]:
    """Return what one aggregator holds now.

    `distinct` gives a list; `popular` a list of (value, count), most frequent first; and `recent`
    a list, newest first. With no values, `min`, `max` and `mean` are None.
    """
    name = checked_name(name, "name of an aggregator")
    return (yield from _read(stream, name)).get(name)


def values(stream: Subject) -> Op[dict[str, Any]]:
    """Return the `value` of every aggregator, by name."""
    return (yield from _read(stream, None))


def _read(stream: Subject, only: str | None) -> Op[dict[str, Any]]:
    state = stream.state
    roster, is_fresh = state.roster, False
    while True:
        chosen = [a for name, a in roster.aggregators.items() if only in (None, name)]
        if chosen and (logs := (yield from _fetch(state, roster, chosen, stream.session.now()))):
            break
        if is_fresh and not chosen:
            if stream.session.strict:
                raise (yield from _unknown(stream, roster, only))
            return {}
        roster, is_fresh = (yield from state.refresh()), True

    def results() -> dict[str, Any]:
        pairs = zip(chosen, logs, strict=True)
        return {a.definition.name: merged(state, a, own).result() for a, own in pairs}

    return (yield from digesting(chain.from_iterable(logs), results))


def _fetch(
    state: State, roster: Roster, aggregators: list[Aggregator], now: int
) -> Op[list[list[bytes | None]] | None]:
    """Return the logs of each aggregator, or None if *roster* is stale."""
    wanted = [
        state.log_keys(a, a.window(now)) if a.period else [state.log_key(a)] for a in aggregators
    ]
    keys = list(chain.from_iterable(wanted))
    replies = yield [
        command("MGET", state.version_key, *keys[at : at + _KEYS_PER_CALL], key=state.version_key)
        for at in range(0, len(keys), _KEYS_PER_CALL)
    ]
    if any(reply[0] != roster.version for reply in replies):
        return None
    logs = chain.from_iterable(reply[1:] for reply in replies)
    return [list(islice(logs, len(own))) for own in wanted]


def _unknown(stream: Subject, roster: Roster, name: str | None) -> Op[NotValidMetric]:
    if roster.aggregators and name:
        hint = nearest_hint(name, roster.aggregators)
        return NotValidMetric(f"{stream.state} has no aggregator {shown(name)}.{hint}")
    hint = nearest_hint(stream.name, (yield from stream_names(stream.session)))
    return NotValidMetric(f"{stream.state} has no aggregators.{hint or ' Track one first.'}")
