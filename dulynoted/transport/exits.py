"""Runs a last flush however the process ends, short of being killed outright."""

import atexit
import os
import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import NoReturn

_callbacks: list[Callable[[], None]] = []


def before_exit(callback: Callable[[], None]) -> None:
    """Call *callback* at a normal exit, at `os._exit`, and at a SIGTERM that nothing handles."""
    if not _callbacks:
        atexit.register(_run_callbacks)
        _wrap_immediate_exit()
    if callback not in _callbacks:
        _callbacks.append(callback)
    # `with multiprocessing.Pool()` and `docker stop` both end a process this way.
    in_main_thread = threading.current_thread() is threading.main_thread()
    if in_main_thread and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _terminate)


def _run_callbacks() -> None:
    for callback in _callbacks:
        callback()


def _wrap_immediate_exit() -> None:
    # The children of multiprocessing, Celery and RQ leave by `os._exit`, which has no hook.
    immediate_exit = os._exit

    def flush_then_exit(status: int) -> NoReturn:
        try:
            _run_callbacks()
        finally:
            immediate_exit(status)

    os._exit = flush_then_exit


def _terminate(number: int, _: FrameType | None) -> None:
    signal.signal(number, signal.SIG_DFL)
    try:
        _run_callbacks()
    finally:
        os.kill(os.getpid(), number)
