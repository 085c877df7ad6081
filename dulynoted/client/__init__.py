"""The two clients."""

from dulynoted.client.awaitable import AsyncDulyNoted
from dulynoted.client.blocking import DulyNoted

__all__ = ["AsyncDulyNoted", "DulyNoted"]
