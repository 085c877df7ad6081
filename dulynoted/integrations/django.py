"""Middleware for Django, under WSGI or ASGI."""

import sys
from asyncio import CancelledError
from collections.abc import AsyncIterator, Callable
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction
from django import conf
from django.core.signals import got_request_exception

from dulynoted.integrations.visits import Body, Tracker, Visit


class DjangoMiddleware(Tracker):
    """Tracks each request's method, status, duration and error, under its route's template.

    Put it first in `MIDDLEWARE`. The `DULYNOTED_MIDDLEWARE` setting may hold its options.
    """

    sync_capable = async_capable = True

    def __init__(self, get_response: Callable[[Any], Any]) -> None:
        options = {"route": _route, **getattr(conf.settings, "DULYNOTED_MIDDLEWARE", {})}
        super().__init__(**options)
        self._get_response = get_response
        self._is_async = iscoroutinefunction(get_response)
        if self._is_async:
            markcoroutinefunction(self)
        got_request_exception.connect(_note_error)

    def __call__(self, request: Any) -> Any:
        visit = Visit(self, request, request.method)
        if self._is_async:
            return self._respond_async(request, visit)
        try:
            response = self._get_response(request)
        except BaseException as error:
            visit.fail(error)
            raise
        return _watched(request, response, visit)

    async def _respond_async(self, request: Any, visit: Visit) -> Any:
        try:
            response = await self._get_response(request)
        except CancelledError:
            visit.abandon()
            raise
        except Exception as error:
            visit.fail(error)
            raise
        return _watched(request, response, visit)


def _watched(request: Any, response: Any, visit: Visit) -> Any:
    visit.status = response.status_code
    visit.error = getattr(request, "_dulynoted_error", None)
    # Wrapped, a file would lose the server's sendfile.
    if not response.streaming or getattr(response, "file_to_stream", None):
        visit.finish()
    else:
        watch = _async_body if response.is_async else Body
        response.streaming_content = watch(response.streaming_content, visit)
    return response


async def _async_body(chunks: AsyncIterator[bytes], visit: Visit) -> AsyncIterator[bytes]:
    try:
        async for chunk in chunks:
            yield chunk
    except Exception as error:
        visit.fail(error)
        raise
    finally:
        visit.finish()


def _route(request: Any) -> str | None:
    match = request.resolver_match
    return f"/{match.route.removeprefix('^')}" if match else None


def _note_error(request: Any, **_: object) -> None:
    """Django has made a response of the error by the time that middleware sees it."""
    if request is not None and (error := sys.exception()):
        request._dulynoted_error = type(error).__name__
