"""The client's half of writing exactly once; lua/receipt.lua is the other.

A writer has one call in flight, and numbers its calls. Redis keeps each writer's latest number
and reply, so a call that arrives again is answered without being run.
"""

import secrets
from dataclasses import dataclass

from dulynoted.core.keys import home_of
from dulynoted.transport.forks import notify_after_fork


@dataclass(slots=True)
class Writer:
    name: bytes
    call_number: int = 0

    def receipt(self, key: bytes) -> bytes:
        """Return the key of this writer's receipt in the same slot as *key*."""
        return home_of(key) + self.name


class Writers:
    """Lends writers to threads and tasks. One whose call stays in doubt is never given back."""

    def __init__(self) -> None:
        self._idle: list[Writer] = []
        notify_after_fork(self)

    def borrow(self) -> Writer:
        try:
            writer = self._idle.pop()
        except IndexError:
            writer = Writer(b"receipt:" + secrets.token_urlsafe(12).encode())
        writer.call_number += 1
        return writer

    def give_back(self, writer: Writer) -> None:
        self._idle.append(writer)

    def after_fork(self) -> None:
        self._idle = []
