"""Applications that mount the dashboard at /ops/metrics/, for visitors whose role is "ops"."""

import socket
import subprocess
import sys
import threading
from contextlib import contextmanager

import uvicorn
from fastapi import FastAPI
from flask import Flask
from werkzeug.middleware.dispatcher import DispatcherMiddleware
from werkzeug.serving import make_server

from dulynoted.web import asgi_app, flask_blueprint, wsgi_app

PREFIX = "/ops/metrics"


def _is_ops(request):
    return request.cookies.get("role") == "ops"


def in_fastapi(store, url, namespace, authorize=_is_ops):
    app = FastAPI()
    app.mount(PREFIX, asgi_app(store, authorize=authorize))
    return serving_asgi(app)


@contextmanager
def serving_asgi(app):
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield listener.getsockname()[1]
        finally:
            server.should_exit = True
            thread.join()


@contextmanager
def _serving_wsgi(app):
    server = make_server("127.0.0.1", 0, app, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.02,)).start()
    try:
        yield server.port
    finally:
        server.shutdown()


def in_flask(store, url, namespace, authorize=_is_ops):
    app = Flask(__name__)
    app.register_blueprint(flask_blueprint(store, authorize=authorize), url_prefix=PREFIX)
    return _serving_wsgi(app)


def in_a_dispatcher(store, url, namespace):
    dashboard = wsgi_app(store, authorize=lambda environ: environ.get("HTTP_COOKIE") == "role=ops")
    return _serving_wsgi(DispatcherMiddleware(Flask(__name__), {PREFIX: dashboard}))


@contextmanager
def in_django(store, url, namespace):
    command = [sys.executable, "-m", "tests.web.django_site", url, namespace]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            yield int(process.stdout.readline())
        finally:
            process.kill()
