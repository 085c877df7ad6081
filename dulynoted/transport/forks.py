"""Tells objects that they are now in a forked child, where their parent's state is not theirs."""

import os
from typing import Protocol
from weakref import WeakSet


class ForkAware(Protocol):
    def after_fork(self) -> None: ...


_aware: WeakSet[ForkAware] = WeakSet()


def notify_after_fork(aware: ForkAware) -> None:
    _aware.add(aware)


def _notify() -> None:
    for aware in list(_aware):
        aware.after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_notify)
