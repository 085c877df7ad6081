import io
from unittest.mock import ANY
from wsgiref.util import FileWrapper, setup_testing_defaults
from wsgiref.validate import validator

import pytest

from dulynoted.integrations.wsgi import WSGIMiddleware
from tests.integrations.sites import flask_site


def call(app, **options):
    environ = {"wsgi.file_wrapper": FileWrapper, "QUERY_STRING": ""}
    setup_testing_defaults(environ)
    return WSGIMiddleware(app, **options)(environ, lambda *_: None)


def answering(body):
    def app(environ, start_response):
        start_response("201 Created", [("Content-Type", "text/plain")])
        return body

    return app


@pytest.mark.parametrize("body", [[b"whole"], FileWrapper(io.BytesIO(b"file"))])
def test_lists_and_files_reach_the_server_as_they_are(client, body):
    assert call(answering(body)) is body
    assert client.count_by("requests", "status") == {201: 1}


@pytest.mark.parametrize("chunks_read", [0, 1])
def test_a_stream_that_the_client_leaves_is_closed_and_tracked_once(client, chunks_read):
    file = io.BytesIO(b"one\ntwo\n")
    body = call(validator(answering(file)))
    chunks = iter(body)

    assert [next(chunks) for _ in range(chunks_read)] == [b"one\n"] * chunks_read
    assert client.count("requests") == 0
    body.close()
    del chunks

    assert file.closed
    assert client.query("requests") == [{"method": "GET", "status": 201, "ms": ANY}]


def test_an_app_may_start_its_response_late_and_name_its_own_routes(client):
    def app(environ, start_response):
        start_response("202 Accepted", [])
        yield b"late"

    assert list(call(app, route=lambda environ: "/everything")) == [b"late"]
    assert client.count_by("requests", "status", for_="/everything") == {202: 1}


def test_an_error_before_the_first_chunk_is_a_500(client):
    with pytest.raises(ZeroDivisionError):
        list(call(answering(bytes(1 // n) for n in [0])))

    assert client.count_by("requests", ["status", "error"]) == {(500, "ZeroDivisionError"): 1}


def test_flasks_test_client_is_tracked_though_it_closes_nothing(client):
    app = flask_site().app
    app.testing = True

    response = app.test_client().get("/shop/books/7")
    with pytest.raises(ZeroDivisionError):
        app.test_client().get("/crash")

    assert client.count_by_context("requests") == {"/shop/books/<int:number>": 1, "/crash": 1}
    assert response.text == "book 7"
