"""The buffer: writes that wait in memory for a background thread to send them in batches.

Writes queue in *lanes*, one for each metric, counter, sketch or stream. A lane sends in order.
When Redis is unavailable it keeps its operation parked at the call that failed, and later yields
that same call again, so the receipt makes it count once. Other lanes carry on meanwhile.
"""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from dulynoted.core.errors import BufferFull, StoreError, Unavailable
from dulynoted.core.keys import owner_of
from dulynoted.transport.calls import Op, Request
from dulynoted.transport.drivers import BlockingDriver
from dulynoted.transport.exits import before_exit
from dulynoted.transport.forks import notify_after_fork

log = logging.getLogger("dulynoted")

_LONGEST_OUTAGE = 24 * 3600  # seconds after which a batch in doubt is still known to be a repeat
_BATCH = 4096  # writes
_WAKE_AT = 1024  # writes
_MAX_AGE = 0.1  # seconds
_RETRY_AFTER = 0.25  # seconds
_IDLE_AFTER = 5  # seconds with nothing to send, after which the thread ends
_LOG_EVERY = 60  # seconds

_running: set["Buffer"] = set()


@dataclass(frozen=True, slots=True, eq=False)
class Lane:
    """Where writes go. *send* returns the error of each write that it alone had to refuse."""

    home: bytes
    send: Callable[[list[Any]], Op[list[Exception] | None]]


class BufferStatus(NamedTuple):
    """How many writes are waiting, were stored, and were turned away by the buffer or by Redis."""

    queued: int = 0
    sent: int = 0
    refused: int = 0


@dataclass(slots=True)
class _Queue:
    lane: Lane
    waiting: list[Any] = field(default_factory=list)
    added: int = 0
    finished: int = 0
    operation: Op[list[Exception] | None] | None = None
    request: Request | None = None  # the one that `operation` is parked at
    in_flight: int = 0
    failure: Unavailable | None = None


class Buffer:
    def __init__(self, driver: BlockingDriver, capacity: int) -> None:
        self._driver = driver
        driver.courier.keep_receipts(_LONGEST_OUTAGE)
        self._capacity = capacity
        self.after_fork()
        notify_after_fork(self)

    def after_fork(self) -> None:
        """Start empty: what the parent queued is the parent's to send."""
        _running.discard(self)
        self._arrivals: deque[tuple[Lane, Any]] = deque()  # so that adding takes no lock
        self._queues: dict[bytes, _Queue] = {}
        self._held = self._sent = self._refused = 0
        self._refusal: Exception | None = None
        self._reported = 0
        self._logged_at: dict[str, float] = {}
        self._changed = threading.Condition()
        self._wake = threading.Event()
        self._sending = False

    @property
    def queued(self) -> int:
        return len(self._arrivals) + self._held

    def status(self) -> BufferStatus:
        with self._changed:
            return BufferStatus(self.queued, self._sent, self._refused)

    def add(self, lane: Lane, write: Any) -> None:
        arrivals = self._arrivals
        if len(arrivals) + self._held >= self._capacity:
            with self._changed:
                self._refused += 1
                self._reported += 1
            raise BufferFull(
                f"the buffer holds its limit of {self._capacity:,} unsent writes, so this one was "
                "not taken. Check that Redis is up, call flush(), or raise buffer_size."
            )
        arrivals.append((lane, write))
        if not self._sending:
            self._start()
        elif len(arrivals) == _WAKE_AT:
            self._wake.set()

    def flush(self, timeout: float) -> None:
        """Wait until everything added so far is sent. Raise if any is not, or was refused."""
        self._wait(timeout, lambda queue: True)
        with self._changed:
            refused, self._reported = self._refused - self._reported, self._refused
        if refused:
            raise StoreError(f"{refused:,} buffered writes were refused. The last: {self._refusal}")

    def settle(self, key: bytes, timeout: float) -> None:
        """Flush before a call on *key*, without waiting for other lanes that are failing."""
        self._wait(timeout, lambda queue: not queue.failure or key.startswith(queue.lane.home))

    def close(self, timeout: float) -> None:
        """Flush for the last time: what stays unsent is dropped, and the error counts it."""
        # A process that forks for each job would otherwise leave a day's worth of receipts.
        courier = self._driver.courier
        courier.keep_receipts(timeout)
        try:
            self.flush(timeout)
        finally:
            courier.keep_receipts(_LONGEST_OUTAGE)
            with self._changed:
                self._gather()
                self._refused += self._held
                self._reported, self._held, self._queues = self._refused, 0, {}
            self._wake.set()
            self._driver.close()

    def _wait(self, timeout: float, matters: Callable[[_Queue], bool]) -> None:
        with self._changed:
            self._gather()
            goals = [(queue, queue.added) for queue in self._queues.values()]

            def unsent() -> int:
                return sum(max(0, goal - q.finished) for q, goal in goals if matters(q))

            self._wake.set()
            if not self._changed.wait_for(lambda: not unsent(), timeout):
                causes = [queue.failure for queue, _ in goals if queue.failure]
                raise Unavailable(
                    f"{unsent():,} buffered writes are still unsent after {timeout:g} s. "
                    f"{causes[0] if causes else 'Redis has not answered yet.'}"
                )

    def _start(self) -> None:
        with self._changed:
            if not self._sending:
                self._sending = True
                _running.add(self)
                before_exit(_close_all)
                threading.Thread(target=self._send_forever, name="dulynoted", daemon=True).start()

    def _send_forever(self) -> None:
        busy_at = time.monotonic()
        queues: list[_Queue] = []
        while True:
            if not any(queue.waiting and not queue.failure for queue in queues):
                self._wake.wait(_RETRY_AFTER if any(q.failure for q in queues) else _MAX_AGE)
                self._wake.clear()
            with self._changed:
                self._gather()
                queues = list(self._queues.values())
                if not queues and time.monotonic() - busy_at > _IDLE_AFTER:
                    # In this order, a write that comes now is seen here or starts a new thread.
                    self._sending = False
                    if not self._arrivals:
                        _running.discard(self)
                        return
                    self._sending = True
            for queue in queues:
                self._send(queue)
                busy_at = time.monotonic()

    def _gather(self) -> None:
        arrived = len(self._arrivals)
        self._held += arrived
        for _ in range(arrived):
            lane, write = self._arrivals.popleft()
            queue = self._queues.get(lane.home) or self._queues.setdefault(lane.home, _Queue(lane))
            queue.waiting.append(write)
            queue.added += 1

    def _send(self, queue: _Queue) -> None:
        try:
            if queue.operation is None:
                with self._changed:
                    batch, queue.waiting = queue.waiting[:_BATCH], queue.waiting[_BATCH:]
                queue.in_flight, queue.request = len(batch), None
                queue.operation = queue.lane.send(batch)
            refusals = self._driver.run(_resume(queue, queue.operation)) or []
        except Unavailable as error:
            if queue.request is not None:
                with self._changed:
                    queue.failure = error
                    self._changed.notify_all()
                self._log("outage", f"{self.queued:,} buffered writes are waiting. {error}")
                return
            refusals = [error] * queue.in_flight
        except Exception as error:
            refusals = [error] * queue.in_flight
        self._finish(queue, refusals)

    def _finish(self, queue: _Queue, refusals: list[Exception]) -> None:
        with self._changed:
            if self._queues.get(queue.lane.home) is not queue:
                return  # `close` has given up on it
            queue.operation = queue.failure = None
            queue.finished += queue.in_flight
            self._held -= queue.in_flight
            self._sent += queue.in_flight - len(refusals)
            self._refused += len(refusals)
            if refusals:
                self._refusal = refusals[-1]
                self._log(
                    "refusal",
                    f"{len(refusals):,} buffered writes to {owner_of(queue.lane.home)} were "
                    f"refused ({self._refused:,} in all so far): {self._refusal}",
                )
            if not queue.waiting:
                del self._queues[queue.lane.home]
            self._changed.notify_all()

    def _log(self, topic: str, message: str) -> None:
        now = time.monotonic()
        if now - self._logged_at.get(topic, -_LOG_EVERY) >= _LOG_EVERY:
            self._logged_at[topic] = now
            log.warning("%s", message)


def _resume(queue: _Queue, operation: Op[list[Exception] | None]) -> Op[list[Exception] | None]:
    """Run *operation* from where it is parked. `Unavailable` leaves it parked, unaware."""
    try:
        if queue.request is None:
            queue.request = next(operation)
        while True:
            resume: Callable[[Any], Request] = operation.send
            try:
                reply = yield queue.request
            except Unavailable:
                raise
            except Exception as error:
                resume, reply = operation.throw, error
            queue.request = None
            queue.request = resume(reply)
    except StopIteration as stop:
        refusals: list[Exception] | None = stop.value
        return refusals


def _close_all() -> None:
    for buffer in list(_running):
        try:
            buffer.close(buffer._driver.courier.timeout)
        except (Unavailable, StoreError) as error:
            log.error("Writes are lost at exit: %s", error)
