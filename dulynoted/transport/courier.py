"""Delivers calls: routing, loading scripts, receipts and retries, for both drivers."""

import time
from collections.abc import Generator
from typing import Any

import redis
from redis.exceptions import AskError, MovedError, NoScriptError

from dulynoted.core.errors import Unavailable
from dulynoted.transport.calls import UNANSWERED, Argument, Call, Offload, Pause
from dulynoted.transport.failures import for_user, is_transient
from dulynoted.transport.receipts import Writers
from dulynoted.transport.routes import Route
from dulynoted.transport.servers import Exchange, Server

Delivery = Generator[Exchange | Pause | Offload, Any, None]

_RECEIPT_MARGIN = 60  # seconds by which a receipt outlives the last try


class Courier:
    """Sets each call's `reply`, or raises. It keeps trying for *patience* seconds."""

    def __init__(
        self,
        route: Route,
        *,
        timeout: float,
        replicas: int,
        patience: float | None = None,
    ) -> None:
        self.route = route
        self.timeout = timeout
        self.replicas = replicas
        # Short enough that a reply which never comes leaves time to ask again.
        self.attempt_timeout = timeout / 2.5
        self._patience = timeout if patience is None else patience
        self._writers = Writers()
        self.keep_receipts(timeout)

    def keep_receipts(self, seconds: float) -> None:
        """Make calls safe to send again for this long."""
        self._receipt_ms = int(1000 * (seconds + self.timeout + _RECEIPT_MARGIN))

    def deliver(self, calls: list[Call]) -> Delivery:
        started = time.monotonic()
        try:
            try:
                yield from self._attempt(calls)
            except redis.RedisError as error:
                if not is_transient(error):
                    raise
                yield from self._keep_trying(calls, started + self._patience)
        except redis.RedisError as error:
            if is_transient(error):
                self.route.known = False
                raise Unavailable(
                    f"Redis at {self.route} is unavailable, after trying for "
                    f"{time.monotonic() - started:.1f} s: {error}"
                ) from error
            raise for_user(error, calls[0].keys[0], self.route) from error

    def _keep_trying(self, calls: list[Call], deadline: float) -> Delivery:
        import tenacity

        pauses: list[float] = []
        for attempt in tenacity.Retrying(
            retry=tenacity.retry_if_exception(is_transient),
            wait=tenacity.wait_random_exponential(0.02, max=0.5),
            stop=tenacity.stop_after_delay(deadline - time.monotonic()),
            sleep=pauses.append,
            reraise=True,
        ):
            if pauses:
                yield Pause(pauses.pop())
            with attempt:
                self.route.known = False
                yield from self._attempt(calls)

    def _attempt(self, calls: list[Call]) -> Delivery:
        if not self.route.known:
            yield from self.route.discover()
        by_server: dict[Server, list[Call]] = {}
        for call in calls:
            if call.reply is UNANSWERED:
                by_server.setdefault(self.route.server_for(call.keys[0]), []).append(call)
        for server, batch in by_server.items():
            replies = yield from self._exchange(server, batch, list(map(self._command, batch)))
            for call, reply in zip(batch, replies, strict=True):
                if isinstance(reply, redis.ResponseError):
                    reply = yield from self._recover(server, call, reply)
                call.reply = reply
                if call.writer:
                    self._writers.give_back(call.writer)

    def _exchange(
        self, server: Server, calls: list[Call], commands: list[tuple[Argument, ...]]
    ) -> Generator[Exchange, Any, Any]:
        if not (self.replicas and any(call.script and call.script.writes for call in calls)):
            return (yield Exchange(server, commands, calls[0].meanwhile))
        wait = ("WAIT", self.replicas, max(1, int(500 * self.attempt_timeout)))
        *replies, confirmed = yield Exchange(server, [*commands, wait], calls[0].meanwhile)
        if isinstance(confirmed, redis.ResponseError):
            raise confirmed
        if confirmed < self.replicas:
            raise redis.TimeoutError(f"{confirmed} of {self.replicas} replicas confirmed the write")
        return replies

    def _recover(
        self, server: Server, call: Call, error: redis.ResponseError
    ) -> Generator[Exchange, Any, Any]:
        """Return the reply to a call whose script was not loaded, or whose slot is moving."""
        reply: Any = error
        if isinstance(reply, NoScriptError):
            (reply,) = yield from self._exchange(server, [call], [self._command(call, load=True)])
        if isinstance(reply, AskError) and not isinstance(reply, MovedError):
            asked = [("ASKING",), self._command(call, load=True)]
            _, reply = yield from self._exchange(self.route.peer(*reply.node_addr), [call], asked)
        if isinstance(reply, redis.ResponseError):
            raise reply if is_transient(reply) else for_user(reply, call.keys[0], self.route)
        return reply

    def _command(self, call: Call, *, load: bool = False) -> tuple[Argument, ...]:
        script, keys = call.script, call.keys
        if script is None:
            return call.arguments
        verb = ("EVAL", script.source) if load else (b"EVALSHA", script.sha)
        if not script.keeps_receipt:
            return (*verb, len(keys), *keys, *call.arguments)
        writer = call.writer = call.writer or self._writers.borrow()
        receipt, stamp = writer.receipt(keys[0]), (writer.call_number, self._receipt_ms)
        return (*verb, len(keys) + 1, *keys, receipt, *call.arguments, *stamp)
