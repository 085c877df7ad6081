"""Tells objects that they are now in a forked child, where their parent's state is not theirs."""

import os
import threading
from typing import Protocol
from weakref import WeakSet


class ForkAware(Protocol):
    def after_fork(self) -> None: ...


_aware: WeakSet[ForkAware] = WeakSet()
_process = os.getpid()
_noticing = threading.Lock()


def notify_after_fork(aware: ForkAware) -> None:
    _aware.add(aware)


def notice_fork() -> None:
    """Catch up with a fork that ran none of Python's hooks, as uWSGI's does by default."""
    if os.getpid() != _process:
        with _noticing:
            if os.getpid() != _process:
                _notify()


def _notify() -> None:
    global _process
    for aware in list(_aware):
        aware.after_fork()
    _process = os.getpid()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_notify)
