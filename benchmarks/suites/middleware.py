"""What each middleware adds to a request, against the baseline's one write.

Each wraps an app that does next to nothing, so that a framework's own noise does not hide the
difference. Requests run back to back and the buffer is flushed inside the timing, so the figure
includes sending the events.
"""

import asyncio

import django
import flask
from django.http import HttpResponse
from django.test import RequestFactory, override_settings
from django.urls import ResolverMatch
from fastapi import FastAPI

from benchmarks.harness import Result, race
from dulynoted.integrations.asgi import ASGIMiddleware
from dulynoted.integrations.django import DjangoMiddleware
from dulynoted.integrations.wsgi import WSGIMiddleware


def run(bench):
    requests = bench.size(5000)
    event = {"for_": "/books/<number>", "meta": {"method": "GET", "status": 200, "ms": 1.234}}

    def write():
        for _ in range(requests):
            bench.baseline.track("requests", **event)

    for name, build in {
        "WSGI": _wsgi,
        "ASGI": _asgi,
        "Django": lambda client: _django(client, is_async=False),
        "Django, async": lambda client: _django(client, is_async=True),
    }.items():
        bench.reset()
        with bench.client() as client:
            serve, plain, tracked = build(client)
            without, within, theirs = race(
                lambda serve=serve, app=plain: serve(app, requests),
                lambda serve=serve, app=tracked: (serve(app, requests), client.flush()),
                write,
                per=requests,
            )
            stored = client.count_by_context("requests")
            assert len(stored) == 1 and "(unmatched)" not in stored, stored
        yield Result(f"{name} middleware, added to a request", within - without, theirs, most=1 / 4)


def _wsgi(client):
    site = flask.Flask(__name__)
    site.add_url_rule("/books/<number>", "book")
    with site.test_request_context("/books/7") as context:
        environ = dict(context.request.environ)
    headers = [("Content-Type", "text/plain"), ("Content-Length", "4")]

    def app(environ, start_response):
        start_response("200 OK", headers)
        yield b"book"

    def serve(app, requests):
        for _ in range(requests):
            body = app(environ, lambda *_: None)
            list(body)
            body.close()

    return serve, app, WSGIMiddleware(app, client)


def _asgi(client):
    site = FastAPI()
    site.get("/books/{number}")(lambda number: number)
    scope = {
        "type": "http",
        "method": "GET",
        "path": "/books/7",
        "headers": [],
        "query_string": b"",
    }

    async def send(message):
        pass

    async def app(scope, receive, send):
        await send({"type": "http.response.start", "status": 200})
        await send({"type": "http.response.body", "body": b"book"})

    asyncio.run(site(scope, None, send))  # leaves the scope as routing does
    return _awaiting(scope, None, send), app, ASGIMiddleware(app, client)


def _django(client, *, is_async):
    if not django.conf.settings.configured:
        django.conf.settings.configure()
    request, response = RequestFactory().get("/books/7"), HttpResponse("book")

    def view(request):
        return response

    async def async_view(request):
        return response

    def serve(app, requests):
        for _ in range(requests):
            app(request)

    request.resolver_match = ResolverMatch(view, (), {}, route="books/<number>")
    app = async_view if is_async else view
    with override_settings(DULYNOTED_MIDDLEWARE={"client": client}):
        return _awaiting(request) if is_async else serve, app, DjangoMiddleware(app)


def _awaiting(*arguments):
    async def serve(app, requests):
        for _ in range(requests):
            await app(*arguments)

    return lambda app, requests: asyncio.run(serve(app, requests))
