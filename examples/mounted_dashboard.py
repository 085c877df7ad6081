"""A FastAPI app with the dashboard inside it, at /admin/metrics/.

DASHBOARD_TOKEN=sesame uvicorn --app-dir examples mounted_dashboard:app
curl localhost:8000/books/7
curl -u :sesame 'localhost:8000/admin/metrics/api/count?metric=book_views'

A browser asks for the token as a password. An app that has its own sign-in passes
`authorize=lambda request: ...` instead.
"""

import os

from fastapi import FastAPI

from dulynoted import AsyncDulyNoted
from dulynoted.web import asgi_app

dn = AsyncDulyNoted()
app = FastAPI()
app.mount("/admin/metrics", asgi_app(dn, token=os.environ["DASHBOARD_TOKEN"]))


@app.get("/books/{number}")
async def book(number: int):
    await dn.track("book_views", for_=number)
    return {"number": number}
