"""Cuts an endless run of bytes into records, as they come and in bounded memory.

However the bytes are divided into reads, the records are the same.
"""

import codecs
import io
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from dulynoted.core.errors import InvalidOptions, InvalidValue, shown

LONGEST = 4 * 1024 * 1024  # characters in a record

_CONTEXT = 256  # characters that a separator's pattern can look behind
# What can match at the end of the text so far, and cease to when more comes.
_LOOKS_AHEAD = re.compile(r"\(\?!|(?<!\\)\$|\\[bBZz]")
_UNDECODED = re.compile("[\udc80-\udcff]")

_decode_json = msgspec.json.Decoder().decode


@dataclass(slots=True)
class Parsed:
    """Records, the number (from 1) of the piece that each came from, and the pieces that failed."""

    records: list[Any] = field(default_factory=list)
    numbers: list[int] = field(default_factory=list)
    faults: list[tuple[int, str]] = field(default_factory=list)


Reader = Callable[[str], Sequence[Any]]
"""Returns the records in one piece of text, or raises `InvalidValue`."""


def read_text(text: str) -> Sequence[str]:
    return (text,)


def read_json(text: str) -> Sequence[Any]:
    """Return the value that *text* spells, or the items of an array."""
    try:
        value = _decode_json(text)
    except RecursionError:
        raise InvalidValue("its JSON nests too deeply to read. Flatten it.") from None
    except msgspec.DecodeError as error:
        reason = str(error).removeprefix("JSON is malformed: ")
        raise InvalidValue(
            f"{shown(text)} is not one whole JSON value: {reason}. If records span lines, pass "
            "--separator; for plain text, --parser chunked."
        ) from None
    return value if type(value) is list else (value,)


def read_message(text: str) -> Sequence[Any]:
    """Read a message as JSON if it starts like an object or an array, and otherwise as text."""
    return read_json(text) if text.lstrip().startswith(("{", "[")) else read_text(text)


class Splitter:
    """Cuts text at a string. Of a piece past `LONGEST`, only enough to tell that is kept."""

    def __init__(self, separator: str) -> None:
        if not separator:
            raise InvalidOptions("the separator cannot be empty.")
        self._separator = separator
        self._rest = ""

    def feed(self, text: str, *, final: bool) -> list[str]:
        *pieces, self._rest = (self._rest + text).split(self._separator)
        return [*pieces, self._rest] if final else pieces

    @property
    def unfinished(self) -> int:
        """How long the last piece is, at the least."""
        return len(self._rest) - len(self._separator)

    def shorten(self) -> None:
        """Forget the unfinished piece, but for what may be the start of a separator."""
        self._rest = self._rest[-len(self._separator) :]


class WordSplitter(Splitter):
    """Cuts text at white space."""

    def __init__(self) -> None:
        super().__init__(" ")

    def feed(self, text: str, *, final: bool) -> list[str]:
        text = self._rest + text
        words = text.split()
        self._rest = words.pop() if words and not final and not text[-1].isspace() else ""
        return words


class PatternSplitter(Splitter):
    """Cuts text at a regular expression, in which ^ and $ are the ends of a line."""

    def __init__(self, pattern: str) -> None:
        super().__init__(pattern)
        try:
            self._pattern = re.compile(pattern, re.MULTILINE)
        except (re.error, RecursionError, OverflowError) as error:
            raise InvalidOptions(
                f"{shown(pattern)} is not a regular expression: {error}."
            ) from None
        if self._pattern.match(""):
            raise InvalidOptions(
                f"the separator {shown(pattern)} matches empty text. Use + in place of *."
            )
        self._waits = bool(_LOOKS_AHEAD.search(pattern))
        # `_rest` is some context, the last separator (which more text may lengthen), then a piece.
        self._search_from = self._piece_from = 0

    def feed(self, text: str, *, final: bool) -> list[str]:
        text, pieces = self._rest + text, []
        search_from, piece_from = self._search_from, self._piece_from
        for match in self._pattern.finditer(text, search_from):
            if self._waits and not final and match.end() == len(text):
                break
            if match.start() > piece_from:
                pieces.append(text[piece_from : match.start()])
            search_from, piece_from = match.span()
        search_from = max(search_from, piece_from - LONGEST // 64)
        cut = max(0, search_from - _CONTEXT)
        self._rest = text[cut:]
        self._search_from, self._piece_from = search_from - cut, piece_from - cut
        return [*pieces, text[piece_from:]] if final else pieces

    @property
    def unfinished(self) -> int:
        return len(self._rest) - self._piece_from - _CONTEXT

    def shorten(self) -> None:
        self._rest = self._rest[-2 * _CONTEXT :]
        self._search_from = self._piece_from = _CONTEXT


class Parser:
    """Decodes bytes, cuts them into pieces, and reads each piece that is not blank.

    >>> parser = Parser(None, read_json)
    >>> parser.feed(b'{"a": 1}\\n{"a"').records, parser.feed(b": 2}", final=True).records
    ([{'a': 1}], [{'a': 2}])
    """

    def __init__(self, splitter: Splitter | None, read: Reader, encoding: str = "utf-8") -> None:
        """With no *splitter*, the pieces are lines, however they end."""
        self.unit = "record" if splitter else "line"
        self._splitter = splitter or Splitter("\n")
        self._read = read
        self._encoding = encoding
        self._decoder: Any = _decoder_for(encoding)
        if not splitter:
            self._decoder = io.IncrementalNewlineDecoder(self._decoder, translate=True)
        self._pieces = 0
        self._is_skipping = False  # the rest of a piece that was too long

    def feed(self, data: bytes, *, final: bool = False) -> Parsed:
        """Return what *data* completes. The *final* piece needs no separator."""
        pieces = self._splitter.feed(self._decoded(data, final=final), final=final)
        if self._is_skipping and pieces:
            del pieces[0]
            self._is_skipping = False
        parsed = self._parsed(pieces)
        if not final and self._splitter.unfinished > LONGEST:
            self._splitter.shorten()
            if not self._is_skipping:
                self._is_skipping = True
                self._pieces += 1
                parsed.faults.append((self._pieces, _TOO_LONG))
        return parsed

    def whole(self, messages: list[bytes]) -> Parsed:
        """Return the records in *messages*, each of which is one piece."""
        return self._parsed([self._decoded(message, final=True) for message in messages])

    def _decoded(self, data: bytes, *, final: bool) -> str:
        try:
            text: str = self._decoder.decode(data, final)
        except UnicodeError as error:
            raise InvalidValue(
                f"the input is not {self._encoding} ({error}). Pass its --encoding."
            ) from None
        return text

    def _parsed(self, pieces: list[str]) -> Parsed:
        parsed = Parsed()
        for number, piece in enumerate(pieces, self._pieces + 1):
            try:
                if len(piece) > LONGEST:
                    raise InvalidValue(_TOO_LONG)
                if "\0" in piece or (not piece.isascii() and _UNDECODED.search(piece)):
                    raise InvalidValue(
                        f"{shown(piece)} is not {self._encoding} text. Pass its --encoding."
                    )
                if piece and not piece.isspace():
                    records = self._read(piece)
                    parsed.records += records
                    parsed.numbers += [number] * len(records)
            except InvalidValue as error:
                parsed.faults.append((number, str(error)))
        self._pieces += len(pieces)
        return parsed


_TOO_LONG = f"it is longer than the limit of {LONGEST:,} characters. Check the separator."


def _decoder_for(encoding: str) -> codecs.IncrementalDecoder:
    try:
        "".encode(encoding)  # refuses the codecs that are not for text
    except (LookupError, ValueError):
        raise InvalidOptions(f"{shown(encoding)} is not an encoding, such as utf-16.") from None
    name = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    return codecs.getincrementaldecoder(name)("surrogateescape")
