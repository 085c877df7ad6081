"""What the Celery and RQ integrations share: one event for each run of a job.

Jobs run in forked children, which may end after each one. A child that tracked a run itself
would have to wait for Redis before it could end, and in an outage would lose the event. So it
writes the event to a pipe, and its parent, which lives on, tracks it.
"""

import json
import mmap
import os
import select
import threading
import time
from contextlib import suppress
from typing import Any, Literal

from dulynoted.client import DulyNoted
from dulynoted.core.errors import DulyNotedError, Unavailable
from dulynoted.core.values import Meta
from dulynoted.integrations.recorder import AnyClient, Recorder

Outcome = Literal["succeeded", "failed", "retried", "stopped", "ignored", "rejected"]

# Seconds that a child's end may wait for the writes that its jobs buffered.
_PATIENT = 2
_HURRIED = 0.1
_HURRY_FOR = 30  # seconds after a patient wait was in vain
_PIPEFUL = 65536  # bytes


class Jobs(Recorder):
    """Tracks runs. A worker that forks calls `open` and `close`, and its children `leave`."""

    def __init__(self, client: AnyClient | None, metric: str) -> None:
        super().__init__(client, metric)
        self._relay: _Relay | None = None

    def ran(
        self,
        name: str,
        outcome: Outcome,
        *,
        queue: str | None = None,
        retries: int | None = None,
        ms: float | None = None,
        error: str | None = None,
    ) -> None:
        fields = {"queue": queue, "outcome": outcome, "retries": retries, "ms": ms, "error": error}
        meta: Meta = {field: value for field, value in fields.items() if value is not None}
        relay = self._relay
        # A child that has configured a client of its own means its events to go there.
        if not (relay and relay.client is self.client and relay.send("record", name, meta)):
            self.record(name, meta)

    def open(self) -> None:
        self._relay = self._relay or _Relay(self)

    def close(self) -> None:
        if self._relay:
            self._relay.close()
            self._relay = None

    def leave(self) -> None:
        """Send what this child's jobs buffered, without holding the worker up in an outage."""
        client, relay = self.client, self._relay
        before = client.buffer_status()
        if not (relay and before.queued):
            return
        is_hurried = time.monotonic() < relay.hurry_until[0]
        try:
            client.close(_HURRIED if is_hurried else _PATIENT)
        except DulyNotedError as error:
            if isinstance(error, Unavailable) and not is_hurried:
                relay.hurry_until[0] = time.monotonic() + _HURRY_FOR
            loss = client.buffer_status().refused - before.refused, str(error)
            if not relay.send("lose", *loss):
                self.lose(*loss)
        else:
            relay.hurry_until[0] = 0


class _Relay:
    """Lets forked children call their parent's recorder."""

    def __init__(self, recorder: Recorder) -> None:
        self.client: DulyNoted = recorder.client
        self.hurry_until = memoryview(mmap.mmap(-1, 8)).cast("d")  # shared with every child
        self._recorder = recorder
        self._parent = os.getpid()
        self._reading, self._writing = os.pipe()
        os.set_blocking(self._writing, False)
        self._is_closing = False
        self._thread = threading.Thread(target=self._receive, name="dulynoted-jobs", daemon=True)
        self._thread.start()

    def send(self, method: Literal["record", "lose"], *arguments: Any) -> bool:
        """Return whether the parent will make this call. It never waits."""
        line = json.dumps([method, *arguments]).encode() + b"\n"
        # An orphan has no one to read its lines, and longer ones could mix with other children's.
        if os.getppid() != self._parent or len(line) > select.PIPE_BUF:
            return False
        try:
            os.write(self._writing, line)
        except OSError:
            return False
        return True

    def close(self) -> None:
        """Make the calls that are still in the pipe, and stop."""
        self._is_closing = True
        with suppress(BlockingIOError):  # a full pipe wakes the thread anyway
            os.write(self._writing, b"\n")
        self._thread.join()
        os.close(self._reading)
        os.close(self._writing)

    def _receive(self) -> None:
        rest = b""
        while select.select([self._reading], [], [], 0 if self._is_closing else None)[0]:
            *lines, rest = (rest + os.read(self._reading, _PIPEFUL)).split(b"\n")
            for method, *arguments in map(json.loads, filter(None, lines)):
                getattr(self._recorder, method)(*arguments)
