"""Which field or part of an event fills each column of a window's table."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import repeat
from typing import Any

import msgspec

from dulynoted.core.errors import InvalidValue, shown
from dulynoted.core.times import SECOND
from dulynoted.features import catalog
from dulynoted.features.events.metric import Metric
from dulynoted.features.events.pages import Record, partial_records, whole_records
from dulynoted.features.queries import limits
from dulynoted.features.queries.sandbox import folded
from dulynoted.features.queries.statements import Statement
from dulynoted.transport.calls import Op

_INTEGERS = range(-(2**63), 2**63)
_NATIVE = frozenset({str, float, bool, type(None)})


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()


# A field called `time` or `context` comes before these; none comes before those with a "_".
_PARTS: dict[str, Callable[[Record], Any]] = {
    "time": lambda record: record.time / SECOND,
    "context": lambda record: "/".join(record.context) or None,
    "_time": lambda record: record.time / SECOND,
    "_context": lambda record: _json(record.context),
    "_meta": lambda record: _json(record.meta),
}


def read_fields(metric: Metric) -> Op[list[str]]:
    """Return the metric's fields, even if it has never been tracked."""
    return [name.decode() for name in (yield from catalog.members(metric.key("listings"), b"f"))]


class Columns:
    """The table that a statement needs, given the *fields* that its metric has."""

    def __init__(self, statement: Statement, fields: list[str]) -> None:
        spellings = defaultdict(list)
        for field in fields:
            spellings[folded(field)].append(field)
        named = list(statement.columns)
        if statement.has_star or not named:
            spelt = {folded(name): name for name in named}
            named = [
                spelt.pop(part, part) for part in ("time", "context")[: 1 + statement.has_star]
            ]
            named += spelt.values()
        self._fields = [_field_for(name, spellings[folded(name)], statement) for name in named]
        self._parts = [_PARTS.get(folded(name)) for name in named]
        if statement.has_star:
            taken = set(self._fields)
            others = [field for field in fields if field not in taken]
            named += [field.replace("\0", "\\0") for field in others]
            self._fields += others
            self._parts += [None] * len(others)
            if len(others) > limits.COLUMNS:
                raise InvalidValue(
                    f"* stands for {len(others):,} fields of {shown(statement.metric)}, and the "
                    f"limit is {limits.COLUMNS:,}. Name the ones that you need."
                )
        self.names = distinct(named, folded)
        wanted, parts = frozenset(self._fields) - {None}, set(map(folded, named))
        # msgspec cannot pick out a field whose name JSON would escape.
        if "_meta" in parts or any(_json(field) != f'"{field}"' for field in wanted):
            self._decoder = whole_records
        else:
            self._decoder = partial_records(wanted, bool(parts & {"context", "_context"}))

    def rows(self, lines: bytes) -> tuple[int, Iterator[tuple[Any, ...]]]:
        """Return how many records *lines* holds, and a row for each."""
        records = self._decoder.decode_lines(lines)
        metas = [record.meta for record in records]
        columns: list[Iterable[Any]] = []
        for field, part in zip(self._fields, self._parts, strict=True):
            fallbacks = map(part, records) if part else repeat(None)
            if field is None:
                columns.append(fallbacks if part else repeat(None, len(records)))
            else:
                columns.append(_storable(list(map(dict.get, metas, repeat(field), fallbacks))))
        return len(records), zip(*columns, strict=True)


def _field_for(column: str, spellings: list[str], statement: Statement) -> str | None:
    """Return the field spelt as *column* is, or else the one that differs only in case."""
    if column.startswith("_") and folded(column) in _PARTS:
        return None
    candidates = [field for field in spellings if field in statement.words] or spellings
    if folded(column) in _PARTS and column not in statement.columns:
        return column if column in spellings else None
    if len(candidates) > 1:
        raise InvalidValue(
            f"SQL cannot tell the fields {shown(candidates[0])} and {shown(candidates[1])} apart. "
            "Spell just one of them exactly, and read another as _meta ->> 'Name'."
        )
    return candidates[0] if candidates else None


def _storable(values: list[Any]) -> list[Any]:
    """Return *values* with JSON text for what SQLite has no type for."""
    kinds = set(map(type, values))
    if kinds <= _NATIVE or (
        kinds == {int} and min(values) in _INTEGERS and max(values) in _INTEGERS
    ):
        return values
    return [
        value
        if type(value) in _NATIVE or (type(value) is int and value in _INTEGERS)
        else _json(value)
        for value in values
    ]


def distinct(names: Iterable[str], key: Callable[[str], str] = str) -> list[str]:
    """Return *names* with each repeat numbered, as SQLite numbers those of a subquery.

    >>> distinct(["path", "n", "path"])
    ['path', 'n', 'path:1']
    """
    found: dict[str, str] = {}
    for name in names:
        unique, number = name, 0
        while key(unique) in found:
            number += 1
            unique = f"{name}:{number}"
        found[key(unique)] = unique
    return list(found.values())
