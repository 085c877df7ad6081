"""Batches of buffered writes on their way to Redis, many to a round trip.

When Redis is unavailable, a parcel keeps its operation parked at the call that failed, and later
makes that same call again, so the receipt makes it count once.
"""

from collections.abc import Callable, Iterator
from typing import Any

from dulynoted.core.errors import Unavailable
from dulynoted.transport.calls import UNANSWERED, Call, Op, Request, ask
from dulynoted.transport.drivers import BlockingDriver

_BYTES_PER_PIPELINE = 1_000_000
_BYTES_PER_CALL = 300  # besides its arguments


class Parcel:
    """An operation that stores *writes*. It is over once `refusals` is a list."""

    def __init__(
        self, send: Callable[[list[Any]], Op[list[Exception] | None]], writes: list[Any]
    ) -> None:
        self.size = len(writes)
        self.refusals: list[Exception] | None = None
        self.failure: Unavailable | None = None
        self._request: Request = []
        self._operation = self._storing(send, writes)
        self._resume(self._operation.send, None)

    def _storing(
        self, send: Callable[[list[Any]], Op[list[Exception] | None]], writes: list[Any]
    ) -> Op[list[Exception]]:
        try:
            return (yield from send(writes)) or []
        except Exception as error:
            return [error] * self.size

    def unanswered(self) -> list[Call]:
        calls = self._request if isinstance(self._request, list) else [self._request]
        return [call for call in calls if isinstance(call, Call) and call.reply is UNANSWERED]

    def step(self, driver: BlockingDriver) -> None:
        """Run the operation up to its next request."""
        try:
            reply = driver.run(ask(self._request))
        except Unavailable as error:
            self.failure = error
        except Exception as error:
            self._resume(self._operation.throw, error)
        else:
            self._resume(self._operation.send, reply)

    def _resume(self, resume: Callable[[Any], Request], reply: Any) -> None:
        self.failure = None
        try:
            self._request = resume(reply)
        except StopIteration as stop:
            self.refusals = stop.value


def send_together(driver: BlockingDriver, parcels: list[Parcel]) -> None:
    """Run *parcels* side by side, until each is over or has failed."""
    moving = [parcel for parcel in parcels if parcel.refusals is None]
    while moving:
        for group in _pipelines(moving):
            outage = _prefetch(driver, group) if len(group) > 1 else None
            for parcel in group:
                if outage and parcel.unanswered():
                    parcel.failure = outage
                else:
                    parcel.step(driver)
        moving = [parcel for parcel in moving if parcel.refusals is None and not parcel.failure]


def _prefetch(driver: BlockingDriver, parcels: list[Parcel]) -> Unavailable | None:
    """Get the replies that *parcels* are about to ask for, and return what prevented any."""
    try:
        driver.run(ask([call for parcel in parcels for call in parcel.unanswered()]))
    except Exception as error:
        # Any other error comes again, to the parcel whose call caused it.
        return error if isinstance(error, Unavailable) else None
    return None


def _pipelines(parcels: list[Parcel]) -> Iterator[list[Parcel]]:
    group: list[Parcel] = []
    size = 0
    for parcel in parcels:
        group.append(parcel)
        for call in parcel.unanswered():
            size += _BYTES_PER_CALL
            size += sum(len(part) for part in call.arguments if isinstance(part, (bytes, str)))
        if size >= _BYTES_PER_PIPELINE:
            yield group
            group, size = [], 0
    yield group
