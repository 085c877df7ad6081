"""The buffer: writes that wait in memory for a background thread to send them in batches.

Writes queue in *lanes*, one for each metric, counter, sketch or stream. A lane sends in order, one
parcel at a time. While its parcel cannot be delivered, other lanes carry on.
"""

import logging
import threading
import time
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from operator import itemgetter
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple

from dulynoted.core.errors import BufferFull, DulyNotedError, StoreError, Unavailable
from dulynoted.core.keys import owner_of
from dulynoted.transport import exits
from dulynoted.transport.calls import Op, ask
from dulynoted.transport.drivers import BlockingDriver
from dulynoted.transport.forks import notice_fork, notify_after_fork
from dulynoted.transport.parcels import Parcel, send_together

log = logging.getLogger("dulynoted")

_LONGEST_OUTAGE = 24 * 3600  # seconds for which a parcel in doubt is still known to be a repeat
_BATCH = 4096  # writes
_WAKE_AT = 1024  # writes
_MAX_AGE = 0.1  # seconds
_RETRY_AFTER = 0.2  # seconds
_IDLE_AFTER = 5  # seconds with nothing to send, after which the thread ends
_TIDY_EVERY = 60  # seconds
_LOG_EVERY = 60  # seconds


@dataclass(frozen=True, slots=True, eq=False)
class Lane:
    """Where writes go. *send* returns the error of each write that it alone had to refuse.

    Lanes with the same *home* are one lane, so either's *send* must do for the other's writes.
    """

    home: bytes
    send: Callable[[list[Any]], Op[list[Exception] | None]]


class BufferStatus(NamedTuple):
    """How many writes are waiting, were stored, and were turned away by the buffer or by Redis."""

    queued: int = 0
    sent: int = 0
    refused: int = 0


@dataclass(slots=True, eq=False)
class _Queue:
    lane: Lane
    waiting: list[Any] = field(default_factory=list)
    taken: int = 0  # into parcels
    finished: int = 0
    parcel: Parcel | None = None
    failure: Unavailable | None = None


class Buffer:
    def __init__(self, driver: BlockingDriver, capacity: int) -> None:
        self._driver = driver
        driver.courier.keep_receipts(_LONGEST_OUTAGE)
        self._capacity = capacity
        self._crowded_at = capacity // 2
        self._wake_at = min(_WAKE_AT, capacity // 4)
        self._logged_at: dict[str, float] = {}  # kept across forks, which may come with each job
        self.after_fork()
        notify_after_fork(self)

    def after_fork(self) -> None:
        """Start empty: what the parent queued is the parent's to send."""
        self._arrivals: deque[tuple[Lane, Any]] = deque()  # so that adding takes no lock
        self._queues: dict[bytes, _Queue] = {}
        self._held = self._sent = self._refused = self._reported = 0
        self._refusal: Exception | None = None
        self._retry_at = 0.0
        self._sending = self._closing = False
        # Both can be entered again by a signal handler, which an `Event` cannot.
        self._changed = threading.Condition()
        self._wake: SimpleQueue[None] = SimpleQueue()

    @property
    def queued(self) -> int:
        return len(self._arrivals) + self._held

    def status(self) -> BufferStatus:
        with self._changed:
            return BufferStatus(self.queued, self._sent, self._refused)

    def add(self, lane: Lane, write: Any) -> None:
        if len(self._arrivals) < self._wake_at:  # a server does not fork in the midst of a flood
            notice_fork()
        arrivals = self._arrivals
        arrived = len(arrivals)
        if arrived + self._held >= self._crowded_at:
            self._make_room()
        arrivals.append((lane, write))
        if not self._sending:
            self._start()
        elif arrived == self._wake_at:
            self._wake.put(None)

    def _make_room(self) -> None:
        if self.queued >= self._capacity:
            with self._changed:  # without it, writes that are being gathered count twice
                if self.queued >= self._capacity:
                    self._refused += 1
                    self._reported += 1
                    raise BufferFull(
                        f"the buffer holds its limit of {self._capacity:,} unsent writes, so this "
                        "one was not taken. Check that Redis is up, call flush(), or raise "
                        "buffer_size."
                    )
        # A caller that never lets go of the GIL would starve the sender, so it lets go more
        # often as the room runs out.
        every = 1 + 64 * max(0, self._capacity - self.queued) // self._capacity
        if len(self._arrivals) % every == 0 and time.monotonic() > self._retry_at + _RETRY_AFTER:
            time.sleep(0)

    def flush(self, timeout: float) -> None:
        """Wait until everything added so far is sent. Raise if any is not, or was refused."""
        self._wait(timeout, lambda queue: True)
        self._report_refusals()

    def settle(self, key: bytes, timeout: float) -> None:
        """Flush before a call on *key*, without waiting for other lanes that are failing."""
        if owner_of(key) == "store":  # a list of names, which any lane may add to
            self._wait(timeout, lambda queue: True)
        else:
            self._wait(timeout, lambda queue: not queue.failure or key.startswith(queue.lane.home))

    def close(self, timeout: float) -> None:
        """Flush for the last time: what stays unsent is dropped, and the error counts it."""
        notice_fork()
        deadline = time.monotonic() + timeout
        with self._changed:
            try:
                self._wait(timeout, lambda queue: True)
            except Unavailable as error:
                self._gather()
                error.add_note(f"The buffer dropped {self._held:,} writes as it closed.")
                self._refused += self._held
                self._reported += self._held
                self._held, self._queues = 0, {}
                raise
            finally:
                self._closing = self._sending
                self._wake.put(None)
            self._changed.wait_for(lambda: not self._closing, deadline - time.monotonic())
        self._report_refusals()

    def _report_refusals(self) -> None:
        with self._changed:
            refused, self._reported = self._refused - self._reported, self._refused
        if refused:
            raise StoreError(f"{refused:,} buffered writes were refused. The last: {self._refusal}")

    def _wait(self, timeout: float, matters: Callable[[_Queue], bool]) -> None:
        notice_fork()
        with self._changed:
            # This moves no write, so a signal handler that interrupts it cannot lose one.
            goals = self._ends()
            for lane, arrived in Counter(map(itemgetter(0), self._arrivals.copy())).items():
                queue = self._queue_of(lane)
                goals[queue] = goals.get(queue, 0) + arrived

            def unsent() -> int:
                return sum(max(0, goal - q.finished) for q, goal in goals.items() if matters(q))

            self._wake.put(None)
            if not self._changed.wait_for(lambda: not unsent(), timeout):
                causes = [queue.failure for queue in goals if queue.failure]
                raise Unavailable(
                    f"{unsent():,} buffered writes are still unsent after {round(timeout, 2):g} s. "
                    f"{causes[0] if causes else 'Redis has not answered yet.'}"
                )

    def _ends(self) -> dict[_Queue, int]:
        """Return what each queue's `finished` will be once all that it holds is sent."""
        return {queue: queue.taken + len(queue.waiting) for queue in self._queues.values()}

    def _queue_of(self, lane: Lane) -> _Queue:
        return self._queues.get(lane.home) or self._queues.setdefault(lane.home, _Queue(lane))

    def _gather(self) -> None:
        arrived, take, last = len(self._arrivals), self._arrivals.popleft, None
        self._held += arrived
        for _ in range(arrived):
            lane, write = take()
            if lane is not last:
                last, waiting = lane, self._queue_of(lane).waiting
            waiting.append(write)

    def _start(self) -> None:
        with self._changed:
            if self._sending:
                return
            sender = threading.Thread(target=self._send_until_idle, name="dulynoted", daemon=True)
            try:
                self._sending = True
                sender.start()
            except RuntimeError:  # out of threads: the next write tries again
                self._sending = False
                raise
        exits.close_at_exit(self, self._driver.courier.timeout)

    def _send_until_idle(self) -> None:
        busy_at = tidied_at = time.monotonic()
        has_backlog = False
        while True:
            with suppress(Empty):
                self._wake.get(block=not has_backlog, timeout=_MAX_AGE)
                while True:
                    self._wake.get_nowait()
            with self._changed:
                self._gather()
                due, closing = self._ends(), self._closing
            failing = [queue for queue in due if queue.failure]
            self._send([queue for queue in due if not queue.failure])
            if time.monotonic() >= self._retry_at:
                self._send(failing)
            has_backlog = any(queue.finished < due[queue] for queue in due if not queue.failure)
            now = time.monotonic()
            busy_at = now if due else busy_at
            is_done = closing or now - busy_at > _IDLE_AFTER
            if is_done or now - tidied_at > _TIDY_EVERY:
                self._release_receipts()
                tidied_at = now
            if is_done and self._stop():
                return

    def _release_receipts(self) -> None:
        # A process that forks for each job would otherwise leave a day's worth of them.
        with suppress(DulyNotedError):
            self._driver.run(ask(self._driver.courier.release_receipts()))

    def _stop(self) -> bool:
        """Disconnect, and return whether the thread may end."""
        self._driver.close()
        with self._changed:
            # In this order, a write that comes now is seen here or starts a new thread.
            self._sending = self._closing = False
            self._sending = bool(self.queued)
            self._changed.notify_all()
            if not self._sending:
                exits.forget(self)
            return not self._sending

    def _send(self, queues: list[_Queue]) -> None:
        parcels = [queue.parcel or self._pack(queue) for queue in queues]
        send_together(self._driver, parcels)
        news: dict[str, str] = {}
        with self._changed:
            self._gather()  # a queue that someone is waiting on must outlast its last write
            for queue, parcel in zip(queues, parcels, strict=True):
                if self._queues.get(queue.lane.home) is queue:  # or else `close` gave up on it
                    news |= self._account(queue, parcel)
            self._changed.notify_all()
        # Outside the lock, since a log handler may block, or be what a signal interrupted.
        for topic, message in news.items():
            self._log(topic, message)

    def _pack(self, queue: _Queue) -> Parcel:
        with self._changed:
            batch = queue.waiting[:_BATCH]
            del queue.waiting[:_BATCH]
            queue.taken += len(batch)
        queue.parcel = Parcel(queue.lane.send, batch)
        return queue.parcel

    def _account(self, queue: _Queue, parcel: Parcel) -> dict[str, str]:
        """Record how *parcel* fared, and return what is worth logging, by topic."""
        queue.failure, refusals = parcel.failure, parcel.refusals
        if refusals is None:
            self._retry_at = time.monotonic() + _RETRY_AFTER
            return {"outage": f"{self.queued:,} buffered writes are waiting. {parcel.failure}"}
        queue.parcel = None
        queue.finished += parcel.size
        self._held -= parcel.size
        self._sent += parcel.size - len(refusals)
        self._refused += len(refusals)
        if not queue.waiting:
            del self._queues[queue.lane.home]
        if not refusals:
            return {}
        self._refusal = refusals[-1]
        return {
            "refusal": f"{len(refusals):,} buffered writes to {owner_of(queue.lane.home)} were "
            f"refused ({self._refused:,} in all so far): {self._refusal}"
        }

    def _log(self, topic: str, message: str) -> None:
        now = time.monotonic()
        if now - self._logged_at.get(topic, -_LOG_EVERY) >= _LOG_EVERY:
            self._logged_at[topic] = now
            log.warning("%s", message)
