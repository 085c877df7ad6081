"""`Stream` and `AsyncStream`: the operations on one stream, bound to a driver."""

from dulynoted.features.session import Session
from dulynoted.features.streams import pushing, reading, tracking
from dulynoted.features.streams.state import State, Subject
from dulynoted.features.streams.tracking import stream_names
from dulynoted.transport.binding import Awaitable, Blocking, awaitable, blocking
from dulynoted.transport.drivers import AsyncioDriver, BlockingDriver

__all__ = ["AsyncStream", "Stream", "stream_names"]


class Stream(Blocking[Subject]):
    """Summarises records without storing them. Any process can feed it or read it."""

    def __init__(self, session: Session, driver: BlockingDriver, name: str) -> None:
        self.name = session.handle(State, name).name
        super().__init__(Subject(session, self.name), driver)

    track = blocking(tracking.track)
    untrack = blocking(tracking.untrack)
    definitions = blocking(tracking.definitions)
    delete = blocking(tracking.delete)
    push = blocking(pushing.push)
    push_many = blocking(pushing.push_many)
    value = blocking(reading.value)
    values = blocking(reading.values)

    def __repr__(self) -> str:
        return f"<Stream {self.name!r}>"


class AsyncStream(Awaitable[Subject]):
    """A `Stream` whose methods are awaited."""

    def __init__(self, session: Session, driver: AsyncioDriver, name: str) -> None:
        self.name = session.handle(State, name).name
        super().__init__(Subject(session, self.name), driver)

    track = awaitable(tracking.track)
    untrack = awaitable(tracking.untrack)
    definitions = awaitable(tracking.definitions)
    delete = awaitable(tracking.delete)
    push = awaitable(pushing.push)
    push_many = awaitable(pushing.push_many)
    value = awaitable(reading.value)
    values = awaitable(reading.values)

    def __repr__(self) -> str:
        return f"<AsyncStream {self.name!r}>"
