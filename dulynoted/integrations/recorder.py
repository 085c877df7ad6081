"""Tracks on an app's behalf: never waiting, never raising, and owning up to what is lost."""

import logging
import threading
import time
from math import inf

from dulynoted.client import AsyncDulyNoted, DulyNoted
from dulynoted.core.errors import InvalidOptions
from dulynoted.core.names import checked_name
from dulynoted.core.values import Meta
from dulynoted.default import default_client

AnyClient = DulyNoted | AsyncDulyNoted

log = logging.getLogger("dulynoted")

_LOG_EVERY = 60  # seconds


def ms_since(started: float) -> float:
    """Return the milliseconds, to the microsecond, since a reading of `time.perf_counter`."""
    return int((time.perf_counter() - started) * 1e6) / 1000


class Recorder:
    """Puts one metric's events in a client's buffer. `lost` counts those that it could not."""

    def __init__(self, client: AnyClient | None, metric: str) -> None:
        if not isinstance(client, AnyClient | None):
            raise InvalidOptions(
                f"client must be a DulyNoted or an AsyncDulyNoted, not a {type(client).__name__}."
            )
        self._client = client
        self._metric = checked_name(metric, "metric")
        self._logged_at = -inf
        self._counting = threading.Lock()
        self.lost = 0

    @property
    def client(self) -> DulyNoted:
        return (self._client or default_client()).buffered

    def record(self, context: str, meta: Meta) -> None:
        try:
            self.client.track(self._metric, context, meta=meta)
        except Exception as error:
            self.lose(1, f"{type(error).__name__}: {error}")

    def lose(self, count: int, reason: str) -> None:
        with self._counting:
            self.lost += count
            if time.monotonic() - self._logged_at < _LOG_EVERY:
                return
            self._logged_at = time.monotonic()
        log.warning("Tracking %r has lost %d writes so far. %s", self._metric, self.lost, reason)
