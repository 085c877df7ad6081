"""Runs one operation inside another, which sees each of its requests first."""

from collections.abc import Callable, Generator
from typing import Any, TypeVar

from dulynoted.transport.calls import Emit, Feed, Op

T = TypeVar("T")


def relay(operation: Generator[Any, Any, T], handle: Callable[[Any], Op[Any]]) -> Op[T]:
    """Run *operation*, answering each request with what *handle* returns or raises."""
    resume: Callable[[Any], Any] = operation.send
    reply: Any = None
    while True:
        try:
            request = resume(reply)
        except StopIteration as stop:
            result: T = stop.value
            return result
        try:
            resume, reply = operation.send, (yield from handle(request))
        except Exception as error:
            resume, reply = operation.throw, error


def collect(feed: Feed[T]) -> Op[list[T]]:
    """Run *feed*, and return all that it emits."""
    items: list[T] = []

    def handle(request: Any) -> Op[Any]:
        return items.extend(request.items) if isinstance(request, Emit) else (yield request)

    yield from relay(feed, handle)
    return items
