"""What the WSGI, ASGI and Django middleware share: one event for each request."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from http import HTTPMethod
from time import perf_counter
from typing import Any, TypedDict

from dulynoted.core.values import Meta
from dulynoted.integrations.recorder import AnyClient, Recorder, ms_since

UNMATCHED = "(unmatched)"

_METHODS = frozenset(method.value for method in HTTPMethod)
_CLIENT_LEFT = 499  # as nginx logs it


class Options(TypedDict, total=False):
    """*route* and *meta* are given the WSGI environ, ASGI scope or Django request, at its end.

    metric: where the events go: "requests" by default.
    ignore: the route templates not to track.
    route: returns the route's template, for a framework that the middleware does not know.
    meta: returns more fields to store.
    """

    metric: str
    ignore: Collection[str]
    route: Callable[[Any], str | None]
    meta: Callable[[Any], Mapping[str, Any] | None]


class Tracker(Recorder):
    """The base of each middleware."""

    def __init__(
        self,
        client: AnyClient | None = None,
        *,
        route: Callable[[Any], str | None],
        metric: str = "requests",
        ignore: Collection[str] = (),
        meta: Callable[[Any], Mapping[str, Any] | None] | None = None,
    ) -> None:
        super().__init__(client, metric)
        self._route = route
        self._ignored = frozenset([ignore] if isinstance(ignore, str) else ignore)
        self._meta = meta

    def record_request(self, request: Any, meta: Meta) -> None:
        try:
            route = self._route(request) or UNMATCHED
            if route in self._ignored:
                return
            if self._meta:
                meta.update(self._meta(request) or ())
        except Exception as error:
            self.lose(1, f"Its route or meta function raised {error!r}.")
        else:
            self.record(route, meta)


class Visit:
    """One request, from its arrival to the end of its response."""

    status = 500  # what a server sends for an app that gives no response
    error: str | None = None
    length: str | None = None  # the response's Content-Length
    ms: float | None = None  # set if the response ends before the app does
    _is_open = True

    def __init__(self, tracker: Tracker, request: Any, method: str | None) -> None:
        self._tracker = tracker
        self._request = request
        # Anyone may send any word as a method.
        self._method = method if method in _METHODS else "OTHER"
        self.started = perf_counter()

    def fail(self, error: BaseException) -> None:
        self.error = type(error).__name__
        self.finish()

    def abandon(self) -> None:
        """Finish a request that was cancelled before it had a response."""
        self.status = _CLIENT_LEFT
        self.finish()

    def finish(self) -> None:
        """Track the request, unless that is done."""
        if not self._is_open:
            return
        self._is_open = False
        ms = self.ms or ms_since(self.started)
        meta = {"method": self._method, "status": self.status, "ms": ms}
        if self.error:
            meta["error"] = self.error
        self._tracker.record_request(self._request, meta)


class Body:
    """Passes a response's chunks on, and finishes the visit when they end, fail or are closed."""

    __slots__ = ("_chunks", "_visit")

    def __init__(self, chunks: Iterable[bytes], visit: Visit) -> None:
        self._chunks = chunks
        self._visit = visit

    def __iter__(self) -> Iterator[bytes]:
        visit, has_begun = self._visit, False
        try:
            for chunk in self._chunks:
                # Flask's test client reads no further than a whole response, and never closes it.
                if not has_begun and visit.length == str(len(chunk)):
                    visit.finish()
                has_begun = True
                yield chunk
        except Exception as error:
            if not has_begun:  # so neither has the server, which sends its own error
                visit.status = 500
            visit.fail(error)
            raise
        visit.finish()

    def close(self) -> None:
        self._visit.finish()
        if hasattr(self._chunks, "close"):
            self._chunks.close()
