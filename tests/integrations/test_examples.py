"""The web apps in examples/, run by their real servers."""

from contextlib import suppress

import httpx
import pytest

from tests.support.servers import free_port, wait_until


@pytest.mark.parametrize(
    ("command", "book"),
    [
        ("gunicorn --preload -w 2 -b 127.0.0.1:{} flask_app:app", "/books/<int:number>"),
        ("gunicorn --threads 4 -b 127.0.0.1:{} django_app:wsgi", "/books/<int:number>"),
        ("uvicorn --port {} fastapi_app:app", "/books/{number}"),
        ("uvicorn --port {} django_app:asgi", "/books/<int:number>"),
    ],
    ids=["flask", "django", "fastapi", "django_async"],
)
def test_every_request_is_stored_by_the_time_the_server_stops(launch, stored, command, book):
    port = free_port()
    server = launch(*command.format(port).split())
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=30, trust_env=False) as http:

        def catalog():
            with suppress(httpx.ConnectError):
                return http.get("/catalog").text

        assert wait_until(catalog) == "book 0\nbook 1\nbook 2\n"
        wait_until(lambda: stored.count("requests"))
        assert http.get("/popular").json() == {"/catalog": 1}
        for number in range(20):
            assert http.get(f"/books/{number}").json() == {"number": number}

    server.terminate()
    server.wait(30)

    assert stored.count_by_context("requests") == {book: 20, "/catalog": 1, "/popular": 1}
