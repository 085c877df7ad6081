"""`DulyNoted` and `AsyncDulyNoted`: the operations of features/, bound to a driver."""

import asyncio
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self
from uuid import UUID

from dulynoted.core.durations import DurationLike, parse_duration
from dulynoted.core.errors import InvalidOptions, shown
from dulynoted.core.keys import Keys
from dulynoted.core.names import ContextLike
from dulynoted.core.times import SECOND, ZoneLike, parse_zone
from dulynoted.features import backup, upgrading
from dulynoted.features.events import (
    charting,
    decaying,
    deleting,
    editing,
    inventory,
    listing,
    policies,
    questions,
    tracking,
)
from dulynoted.features.events.drafts import parse_editable_for
from dulynoted.features.events.metric import metrics
from dulynoted.features.events.timing import Timer
from dulynoted.features.session import Session
from dulynoted.features.store import is_inspection, open_store
from dulynoted.transport.binding import (
    Awaitable,
    Blocking,
    async_iterator,
    awaitable,
    blocking,
    blocking_iterator,
)
from dulynoted.transport.buffer import Buffer, BufferStatus
from dulynoted.transport.calls import Call, Offload, Op
from dulynoted.transport.courier import Courier
from dulynoted.transport.drivers import AsyncioDriver, BlockingDriver
from dulynoted.transport.locations import Location, route_to

# These load on first use, to keep `import dulynoted` quick.
if TYPE_CHECKING:
    from dulynoted.features.counters.handles import AsyncCounters, Counters
    from dulynoted.features.queries.handles import AsyncQueries, Queries
    from dulynoted.features.sketches.handles import AsyncSketch, Sketch
    from dulynoted.features.streams.handles import AsyncStream, Stream


class _Client:
    def __init__(
        self,
        redis: Location | None = None,
        namespace: str = "dulynoted",
        *,
        tz: ZoneLike | None = None,
        editable_for: DurationLike = 3600,
        strict: bool = True,
        buffered: bool = False,
        auto_upgrade: bool = True,
        timeout: DurationLike = 5,
        once_for: DurationLike = "24h",
        buffer_size: int = 100_000,
        wait_for_replicas: int = 0,
        clock: Callable[[], float] = time.time,
    ) -> None:
        """Build a client. This does no I/O.

        redis: a URL or a redis-py client. By default `DULYNOTED_URL`, then `REDIS_URL`, then the
            embedded store in the user's data folder.
        namespace: what every key starts with.
        tz: the zone of dates, zone-less text and buckets. UTC by default.
        editable_for: how long after its arrival `update` can change an event.
        strict: whether reading a metric that was never tracked raises.
        buffered: whether writes return at once, and a background thread sends them.
        auto_upgrade: whether the first call upgrades an older store, or raises.
        timeout: how long a call keeps trying before it raises `Unavailable`.
        once_for: how long a `once` key is remembered.
        buffer_size: how many unsent writes the buffer holds before it raises `BufferFull`.
        wait_for_replicas: how many replicas must confirm each write.
        clock: what gives the time now, in epoch seconds.
        """
        seconds = _seconds(timeout)
        for name, value, least in (
            ("buffer_size", buffer_size, 1),
            ("wait_for_replicas", wait_for_replicas, 0),
        ):
            if type(value) is not int or value < least:
                raise InvalidOptions(f"{name} must be {least} or more, not {shown(value)}.")
        if not seconds:
            raise InvalidOptions("timeout must be longer than zero.")
        self._subject = Session(
            Keys(namespace),
            parse_zone(tz),
            parse_editable_for(editable_for),
            parse_duration(once_for, "once_for"),
            strict,
            auto_upgrade,
            seconds,
            clock,
        )
        self._route = route_to(redis)
        courier = partial(Courier, self._route, timeout=seconds, replicas=wait_for_replicas)
        # The buffer does its own retrying, lane by lane.
        self._buffer = Buffer(BlockingDriver(courier(patience=0), self._opening), buffer_size)
        self._subject.buffer = self._buffer if buffered else None
        self._blocking = BlockingDriver(courier(), self._prelude)
        self._choose_driver()

    def _choose_driver(self) -> None:
        raise NotImplementedError

    def _opening(self, _: Call) -> Op[None] | None:
        return None if self._subject.opened else open_store(self._subject)

    def _prelude(self, call: Call) -> Op[None] | None:
        if not self._subject.opened and is_inspection(call):  # `upgrade` opens the store itself
            return None
        return self._settling(call) if self._buffer.queued else self._opening(call)

    def _settling(self, call: Call) -> Op[None]:
        yield from self._opening(call) or ()
        yield Offload(partial(self._buffer.settle, call.keys[0], self._subject.timeout))

    def _flush(self, timeout: DurationLike | None) -> None:
        self._buffer.flush(self._subject.timeout if timeout is None else _seconds(timeout))

    def _close(self, timeout: DurationLike | None) -> None:
        try:
            self._buffer.close(self._subject.timeout if timeout is None else _seconds(timeout))
        finally:
            self._blocking.close()
            self._route.close()

    @cached_property
    def buffered(self) -> "DulyNoted":
        """This client, but with writes that go through its buffer, and so never wait."""
        twin = object.__new__(DulyNoted)
        for name in ("_route", "_buffer", "_blocking"):
            setattr(twin, name, getattr(self, name))
        twin._subject = replace(self._subject, buffer=self._buffer)
        twin._choose_driver()
        return twin

    def buffer_status(self) -> BufferStatus:
        """Return how many buffered writes are queued, were sent and were refused."""
        return self._buffer.status()

    def timer(
        self,
        metric: str,
        for_: ContextLike | None = None,
        *,
        meta: Mapping[str, Any] | None = None,
    ) -> Timer:
        """Time a block or a function, and track it with `meta["ms"]`.

        >>> with dn.timer("reports", for_="monthly") as meta:
        ...     meta["rows"] = 120
        >>> dn.fields_for("reports")
        ['ms', 'rows']
        """
        event = partial(tracking.track, self._subject, metric, for_)
        driver: Any = getattr(self, "_driver")  # noqa: B009
        return Timer(
            meta,
            lambda timed: self._blocking.run(event(meta=timed)),
            None if driver is self._blocking else lambda timed: driver.run(event(meta=timed)),
        )

    def __getattr__(self, name: str) -> Callable[..., Any]:
        """Make `count_page_views_by_browser(...)` mean `count_by("page_views", "browser", ...)`."""
        if not is_count_by(name):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        return partial(self._count_x_by_y, name.removeprefix("count_"))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._subject.keys.namespace!r} at {self._route}>"


def is_count_by(name: str) -> bool:
    return name.startswith("count_") and "_by_" in name.removeprefix("count_")[1:-1]


def _seconds(timeout: DurationLike) -> float:
    return parse_duration(timeout, "timeout").longest / SECOND


class DulyNoted(_Client, Blocking[Session]):
    """The blocking client. It is safe to share between threads, and across `fork`."""

    def _choose_driver(self) -> None:
        self._driver = self._blocking

    track = blocking(tracking.track)
    track_many = blocking(tracking.track_many)
    update = blocking(editing.update)
    query = blocking(listing.query)
    events = blocking_iterator(listing.events)
    count = blocking(questions.count)
    count_by = blocking(questions.count_by)
    _count_x_by_y = blocking(questions.count_x_by_y)
    count_by_context = blocking(questions.count_by_context)
    count_unique = blocking(questions.count_unique)
    stats = blocking(questions.stats)
    chart = blocking(charting.chart)
    metrics = blocking(metrics)
    fields_for = blocking(inventory.fields_for)
    contexts = blocking(inventory.contexts)
    describe = blocking(inventory.describe)
    delete = blocking(deleting.delete)
    set_decay = blocking(policies.set_decay)
    expire = blocking(policies.expire)
    decay = blocking(decaying.decay)
    upgrade = blocking(upgrading.upgrade)
    export = blocking(backup.export)
    restore = blocking(backup.restore)

    @cached_property
    def counters(self) -> "Counters":
        """Dated counters."""
        from dulynoted.features.counters.handles import Counters

        return Counters(self._subject, self._driver)

    @cached_property
    def queries(self) -> "Queries":
        """Standing SQL queries."""
        from dulynoted.features.queries.handles import Queries

        return Queries(self._subject, self._driver)

    def sketch(self, name: str, replica: UUID | str | None = None) -> "Sketch":
        """Return a count-min sketch. A writer may name itself with a UUID, as a *replica*."""
        from dulynoted.features.sketches.handles import Sketch

        return Sketch(self._subject, self._driver, name, replica)

    def stream(self, name: str) -> "Stream":
        """Return a stream, which summarises records without storing them."""
        from dulynoted.features.streams.handles import Stream

        return Stream(self._subject, self._driver, name)

    def sketches(self) -> list[str]:
        """Return the name of every sketch, sorted."""
        from dulynoted.features.sketches.handles import sketch_names

        return self._driver.run(sketch_names(self._subject))

    def streams(self) -> list[str]:
        """Return the name of every stream, sorted."""
        from dulynoted.features.streams.handles import stream_names

        return self._driver.run(stream_names(self._subject))

    def flush(self, timeout: DurationLike | None = None) -> None:
        """Wait until the buffered writes are stored, or raise with how many are not."""
        self._flush(timeout)

    def close(self, timeout: DurationLike | None = None) -> None:
        """Flush, give up on what cannot be sent, and disconnect. A later call connects again."""
        self._close(timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncDulyNoted(_Client, Awaitable[Session]):
    """The asyncio client: the same methods, awaited. It may be used from several loops."""

    def _choose_driver(self) -> None:
        self._driver = AsyncioDriver(self._blocking.courier, self._prelude)

    track = awaitable(tracking.track)
    track_many = awaitable(tracking.track_many)
    update = awaitable(editing.update)
    query = awaitable(listing.query)
    events = async_iterator(listing.events)
    count = awaitable(questions.count)
    count_by = awaitable(questions.count_by)
    _count_x_by_y = awaitable(questions.count_x_by_y)
    count_by_context = awaitable(questions.count_by_context)
    count_unique = awaitable(questions.count_unique)
    stats = awaitable(questions.stats)
    chart = awaitable(charting.chart)
    metrics = awaitable(metrics)
    fields_for = awaitable(inventory.fields_for)
    contexts = awaitable(inventory.contexts)
    describe = awaitable(inventory.describe)
    delete = awaitable(deleting.delete)
    set_decay = awaitable(policies.set_decay)
    expire = awaitable(policies.expire)
    decay = awaitable(decaying.decay)
    upgrade = awaitable(upgrading.upgrade)
    export = awaitable(backup.export)
    restore = awaitable(backup.restore)

    @cached_property
    def counters(self) -> "AsyncCounters":
        """Dated counters."""
        from dulynoted.features.counters.handles import AsyncCounters

        return AsyncCounters(self._subject, self._driver)

    @cached_property
    def queries(self) -> "AsyncQueries":
        """Standing SQL queries."""
        from dulynoted.features.queries.handles import AsyncQueries

        return AsyncQueries(self._subject, self._driver)

    def sketch(self, name: str, replica: UUID | str | None = None) -> "AsyncSketch":
        """Return a count-min sketch. A writer may name itself with a UUID, as a *replica*."""
        from dulynoted.features.sketches.handles import AsyncSketch

        return AsyncSketch(self._subject, self._driver, name, replica)

    def stream(self, name: str) -> "AsyncStream":
        """Return a stream, which summarises records without storing them."""
        from dulynoted.features.streams.handles import AsyncStream

        return AsyncStream(self._subject, self._driver, name)

    async def sketches(self) -> list[str]:
        """Return the name of every sketch, sorted."""
        from dulynoted.features.sketches.handles import sketch_names

        return await self._driver.run(sketch_names(self._subject))

    async def streams(self) -> list[str]:
        """Return the name of every stream, sorted."""
        from dulynoted.features.streams.handles import stream_names

        return await self._driver.run(stream_names(self._subject))

    async def flush(self, timeout: DurationLike | None = None) -> None:
        """Wait until the buffered writes are stored, or raise with how many are not."""
        await asyncio.to_thread(self._flush, timeout)

    async def close(self, timeout: DurationLike | None = None) -> None:
        """Flush, give up on what cannot be sent, and disconnect. A later call connects again."""
        await self._driver.close()
        await asyncio.to_thread(self._close, timeout)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
