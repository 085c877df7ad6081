"""Middleware for FastAPI, Starlette and any other ASGI app."""

from asyncio import CancelledError
from collections.abc import Awaitable, Callable, MutableMapping
from functools import partial
from typing import Any, Unpack

from dulynoted.core.errors import DulyNotedError
from dulynoted.integrations.recorder import AnyClient, log, ms_since
from dulynoted.integrations.starlette_routes import route_template
from dulynoted.integrations.visits import Options, Tracker, Visit

Message = MutableMapping[str, Any]
Send = Callable[[Message], Awaitable[None]]


class ASGIMiddleware(Tracker):
    """Tracks each request's method, status, duration and error, under its route's template.

    For FastAPI and Starlette: `app.add_middleware(ASGIMiddleware)`.
    """

    def __init__(
        self,
        app: Callable[..., Awaitable[None]],
        client: AnyClient | None = None,
        **options: Unpack[Options],
    ) -> None:
        options.setdefault("route", route_template)
        super().__init__(client, **options)
        self.app = app

    async def __call__(self, scope: Message, receive: object, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, partial(self._send_in_lifespan, send))
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        visit = Visit(self, scope, scope["method"])
        has_begun = False

        def watch(message: Message) -> Awaitable[None]:
            nonlocal has_begun
            if message["type"] == "http.response.start":
                visit.status, has_begun = message["status"], True
            elif not message.get("more_body"):
                visit.ms = ms_since(visit.started)  # background tasks may follow
            return send(message)

        try:
            await self.app(scope, receive, watch)
        except CancelledError:
            if not has_begun:
                visit.abandon()
            raise
        except Exception as error:
            visit.fail(error)
            raise
        finally:
            visit.finish()

    async def _send_in_lifespan(self, send: Send, message: Message) -> None:
        # After a SIGTERM, uvicorn ends its process in a way that runs no exit hook.
        if message["type"].startswith("lifespan.shutdown."):
            try:
                self.client.flush()
            except DulyNotedError as error:
                log.error("At shutdown, %s", error)
        await send(message)
