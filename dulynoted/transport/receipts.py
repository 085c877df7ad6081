"""The client's half of writing exactly once; lua/receipt.lua is the other.

A writer has one call in flight, and numbers its calls. Redis keeps each writer's latest number
and reply, so a call that arrives again is answered without being run.
"""

import secrets
from dataclasses import dataclass

from dulynoted.core.keys import home_of
from dulynoted.transport.forks import notify_after_fork

_REMEMBERED = 20_000  # keys


@dataclass(slots=True)
class Writer:
    receipt: bytes  # its key in Redis
    idle: list["Writer"]  # where it waits between calls
    call_number: int = 0

    def give_back(self) -> None:
        self.idle.append(self)


class Writers:
    """Lends writers to threads and tasks. One whose call stays in doubt is never given back.

    Each serves one key, so a thing has only as many receipts as it had calls in flight at once.
    """

    def __init__(self) -> None:
        self._idle: dict[bytes, list[Writer]] = {}
        notify_after_fork(self)

    def borrow(self, key: bytes) -> Writer:
        idle = self._idle.get(key)
        if idle is None:
            if len(self._idle) >= _REMEMBERED:
                self._idle = {}
            idle = self._idle[key] = []
        try:
            writer = idle.pop()
        except IndexError:
            writer = Writer(home_of(key) + b"receipt:" + secrets.token_urlsafe(12).encode(), idle)
        writer.call_number += 1
        return writer

    def retire(self) -> list[bytes]:
        """Stop using the idle writers, and return their receipts. No thread may be borrowing."""
        receipts = [writer.receipt for idle in self._idle.values() for writer in idle]
        self._idle = {key: idle for key, idle in self._idle.items() if not idle}
        return receipts

    def after_fork(self) -> None:
        self._idle = {}
