"""Drafts as write.lua takes them."""

import struct
from functools import lru_cache
from itertools import count, groupby
from operator import itemgetter
from typing import NamedTuple

from dulynoted.core.names import CONTEXT_END
from dulynoted.features.events.drafts import Draft
from dulynoted.features.events.entries import BIAS, encode_time
from dulynoted.features.events.pages import PAGE, codec, field_list, joined

_ENTRY = struct.Struct(">QH8sH")

_usual_field_list = lru_cache(maxsize=256)(field_list)


class Encoded(NamedTuple):
    entries: bytes
    contexts: bytes
    fields: bytes
    claims: bytes
    pages: list[bytes]


def encode(drafts: list[Draft]) -> Encoded:
    if len(drafts) == 1:  # the same as below, at a fifth of the cost
        time, nonce, path, line, fields, digest = drafts[0]
        entry, names = _ENTRY.pack(time + BIAS, 0, nonce, 1), _usual_field_list(tuple(fields))
        claim = _claim(drafts[0]) if digest else b""
        return Encoded(entry, path + CONTEXT_END, names, claim, [line + b"\n"])
    times, nonces, paths, lines, digests = (
        list(map(itemgetter(column), drafts)) for column in (0, 1, 2, 3, 5)
    )
    numbers = dict(zip(dict.fromkeys(paths), count(1)))
    entries = map(_ENTRY.pack, map(BIAS.__add__, times), count(), nonces, map(numbers.get, paths))
    pages = [joined(lines[at : at + PAGE]) for at in range(0, len(lines), PAGE)]
    return Encoded(
        b"".join(sorted(entries)),
        CONTEXT_END.join(numbers) + CONTEXT_END,
        field_list(fields_in(drafts)),
        b"".join(map(_claim, drafts)) if any(digests) else b"",
        pages if len(lines) < PAGE else list(map(codec.compress, pages)),
    )


def fields_in(drafts: list[Draft]) -> set[str]:
    # Neighbours mostly share one tuple of names.
    return set().union(*map(itemgetter(0), groupby(map(itemgetter(4), drafts))))


def _claim(draft: Draft) -> bytes:
    time, nonce, *_, digest = draft
    return digest + encode_time(time) + nonce if digest else b""
