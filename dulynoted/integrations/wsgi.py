"""Middleware for Flask and any other WSGI app."""

import sys
from collections.abc import Iterable
from typing import Any, Unpack
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from dulynoted.integrations.recorder import AnyClient
from dulynoted.integrations.visits import Body, Options, Tracker, Visit

_ROUTE = "dulynoted.route"
_ERROR = "dulynoted.error"


class WSGIMiddleware(Tracker):
    """Tracks each request's method, status, duration and error, under its route's template.

    For Flask: `app.wsgi_app = WSGIMiddleware(app.wsgi_app)`.
    """

    def __init__(
        self, app: WSGIApplication, client: AnyClient | None = None, **options: Unpack[Options]
    ) -> None:
        options.setdefault("route", lambda environ: environ.get(_ROUTE))
        super().__init__(client, **options)
        self.app = app
        if flask := sys.modules.get("flask"):
            flask.got_request_exception.connect(_note_flask_error)

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        visit = Visit(self, environ, environ.get("REQUEST_METHOD"))

        def start(status: str, headers: list[tuple[str, str]], exc_info: Any = None) -> Any:
            write = start_response(status, headers, exc_info)
            visit.status = int(status[:3])
            visit.error = exc_info[0].__name__ if exc_info else environ.get(_ERROR)
            _note_route(environ)
            for name, value in headers:
                if name == "Content-Length":
                    visit.length = value
            return write

        try:
            body = self.app(environ, start)
        except BaseException as error:
            visit.status = 500
            visit.fail(error)
            raise
        # Wrapped, a list would lose the length that the server works out, and a file its sendfile.
        if type(body) is list or type(body) is environ.get("wsgi.file_wrapper"):
            visit.finish()
            return body
        return Body(body, visit)


def _note_route(environ: WSGIEnvironment) -> None:
    """Keep the route now: Flask forgets its request before the body is sent."""
    if rule := getattr(environ.get("werkzeug.request"), "url_rule", None):
        environ[_ROUTE] = rule.rule


def _note_flask_error(app: object, exception: BaseException, **_: object) -> None:
    environ = sys.modules["flask"].request.environ
    environ[_ERROR] = type(exception).__name__
    _note_route(environ)
