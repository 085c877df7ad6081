"""Index entries: time (8 bytes), page (4), slot (1) and nonce (8), which sort as bytes."""

import re
import struct
from collections.abc import Sequence

BIAS = 2**63  # so that times before 1970 sort first
CHUNK = 32
ENTRY_SIZE = 21

PLACE = struct.Struct(">8xIB8x")
"""Unpacks an entry's page and slot."""

_ENTRY = re.compile(rb".{21}", re.DOTALL)
_POCKET_ENTRY = re.compile(rb"(.{21})[^\xfe]*+\xfe", re.DOTALL)
_POCKET_ITEM = re.compile(rb"(.{21})([^\xfe]*)\xfe", re.DOTALL)


def encode_time(instant: int) -> bytes:
    return (instant + BIAS).to_bytes(8)


def encode_times(instants: Sequence[int]) -> bytes:
    return struct.pack(f">{len(instants)}Q", *map(BIAS.__add__, instants))


def decode_time(encoded: bytes) -> int:
    """Return the time that an entry, or an encoded time, starts with."""
    return int.from_bytes(encoded[:8]) - BIAS


def nonce_of(entry: bytes) -> bytes:
    return entry[-8:]


def split_members(members: list[bytes], prefix_size: int) -> list[bytes]:
    """Return the entries in members of `loose` or `packed`."""
    return _ENTRY.findall(b"".join([member[prefix_size:] for member in members]))


def pocket_entries(pocket: bytes, below: bytes) -> list[bytes]:
    """Return a pocket's entries, sorted, that fall under the context *below* its own."""
    if not below:
        return sorted(_POCKET_ENTRY.findall(pocket))
    return sorted([entry for entry, rest in _POCKET_ITEM.findall(pocket) if rest.startswith(below)])
