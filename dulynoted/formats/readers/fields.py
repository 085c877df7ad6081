"""Which of a record's fields are its time and its context."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

from dulynoted.core.errors import InvalidOptions, InvalidValue, shown
from dulynoted.core.names import nearest_hint
from dulynoted.formats.readers.base import ReadOptions, Record
from dulynoted.formats.readers.exported import unpacker_for
from dulynoted.formats.readers.times import TimeReader, is_date

Path = tuple[str, ...]
"""The keys that lead to a value, through nested objects."""

TIME_NAMES = ("generated_at", "timestamp", "@timestamp", "time", "datetime", "date", "ts")
_TIME_LIKE = re.compile(r"(?i:day|when|.*(?:[_ ](?:at|on)|date|time|timestamp))|.*[a-z]At")
_TIME_OF_DAY = re.compile(r"\d\d?:\d\d.{0,30}")
_SMALL = re.compile(r"-?\d{0,7}([.,]\d+)?")
_EPOCH = re.compile(r"\d{9,19}(\.\d+)?")
_EPOCH_OR_SERIAL = re.compile(r"\d{5,19}([.,]\d+)?")


class Shape:
    """Turns records into events. *records* gives them all again, each after its line number."""

    def __init__(
        self,
        options: ReadOptions,
        sample: list[Record],
        records: Callable[[], Iterable[tuple[int, Record]]],
        spell: Callable[[str], str] = str,
    ) -> None:
        self.contexts = [_find(spell(name), sample, "--for") for name in options.contexts]
        self.time: list[Path] = []  # two, for a date and a time of day
        if options.time is not None:
            self.time = [_find(spell(options.time), sample, "--time")]
        elif not options.timeless:
            self.time = [(name,) for name in _time_fields(sample)]
        if len(self.time) == 1 and self.time[0][0].lower() == "date":
            self.time += [(name,) for name in _times_of_day(sample)]
        self.notes = []
        if sample and not (self.time or options.timeless):
            self.notes.append("no field holds a time, so events are dated now. --time names one.")
        elif self.time and options.time is None and self.time[0][0].lower() not in TIME_NAMES:
            self.notes.append(f"times come from {shown(self.time[0][0])}. --time names another.")

        def column() -> Iterator[tuple[int, object]]:
            return ((line, value_at(record, self.time[0])) for line, record in records())

        self._unpack = unpacker_for(sample)
        self._times = TimeReader(options, column)

    def event(self, record: Record) -> dict[str, Any]:
        """Return the event. *record* becomes its meta, less the time."""
        event: dict[str, Any] = {"meta": record}
        if self.contexts:
            event["for_"] = context_of(record, self.contexts)
        if self.time:
            time = _take(record, self.time[0])
            if len(self.time) > 1:
                time = f"{time} {_take(record, self.time[1])}"
            event["generated_at"] = self._times.read(time)
        if self._unpack:
            context, event["meta"] = self._unpack(record)
            event.setdefault("for_", context)
        return event


def value_at(record: Any, path: Path) -> Any:
    for key in path:
        record = record.get(key) if isinstance(record, dict) else None
    return record


def _take(record: Record, path: Path) -> Any:
    value = record.pop(path[0], None) if len(path) == 1 else value_at(record, path)
    if value is None or value == "":
        raise InvalidValue(f"the time, {shown('.'.join(path))}, is missing.")
    return value


def context_of(record: Record, paths: Sequence[Path]) -> Any:
    """Return the context, as far as the first part that is missing."""
    parts: list[Any] = []
    for path in paths:
        value = value_at(record, path)
        if value is None or value == "":
            break
        if type(value) in (int, float, bool):
            value = str(value).lower().removesuffix(".0")
        parts += value if type(value) is list else [value]
    return parts[0] if len(parts) == 1 and type(parts[0]) is str else parts


def require_fields(names: Iterable[str], known: Collection[str], flag: str) -> None:
    for name in names:
        if name not in known:
            hint = nearest_hint(name, known) or f" It has {', '.join(map(shown, [*known][:30]))}."
            raise InvalidOptions(f"{flag} names {shown(name)}, which the file does not have.{hint}")


def _find(name: str, sample: list[Record], flag: str) -> Path:
    """Return the path that *name* spells: a key as it is, or keys joined by dots."""
    known = {".".join(path): path for record in sample for path in _paths(record, name)}
    if sample:
        require_fields([name], known, flag)
    return known.get(name, (name,))


def _paths(record: Record, name: str) -> Iterator[Path]:
    """Yield the paths that *name* could have meant."""
    for key, value in record.items():
        if isinstance(value, dict) and name.startswith(f"{key}.") and name.count(".") < 32:
            yield from ((key, *rest) for rest in _paths(value, name[len(key) + 1 :]))
        yield (key,)


def _columns(sample: list[Record]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for record in sample:
        for name, value in record.items():
            if isinstance(value, (str, int, float)) and value != "":
                columns.setdefault(name, []).append(value)
    return columns


def _mostly(values: list[Any], test: Callable[[str], object]) -> bool:
    return 2 * sum(bool(test(str(value))) for value in values[:20]) > len(values[:20])


def _times_of_day(sample: list[Record]) -> list[str]:
    named = ((name, values) for name, values in _columns(sample).items() if name.lower() == "time")
    return [name for name, values in named if _mostly(values, _TIME_OF_DAY.fullmatch)][:1]


def _time_fields(sample: list[Record]) -> list[str]:
    """Return the one field that holds the time, if any does."""
    columns, of_day = _columns(sample), _times_of_day(sample)
    for usual in TIME_NAMES:
        for name, values in columns.items():
            # A `time` of 0.25 is how long something took.
            is_other = usual == "time" and (name in of_day or _mostly(values, _SMALL.fullmatch))
            if name.lower() == usual and not is_other:
                return [name]
    likely = [name for name, values in columns.items() if _may_hold_times(name, values)]
    if len(likely) == 1 and _TIME_LIKE.fullmatch(likely[0]):
        return likely
    if likely:
        raise InvalidOptions(
            f"the events' time may be in {' or '.join(map(shown, likely[:10]))}. "
            "Name the field with --time, or pass --now to date them now."
        )
    return []


def _may_hold_times(name: str, values: list[Any]) -> bool:
    if not _TIME_LIKE.fullmatch(name):
        return _mostly(values, is_date)
    number = _EPOCH if name.lower().endswith("time") else _EPOCH_OR_SERIAL
    return _mostly(values, lambda text: is_date(text) or number.fullmatch(text))
