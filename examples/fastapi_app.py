"""A FastAPI app that tracks its requests.

uvicorn --app-dir examples fastapi_app:app
curl localhost:8000/books/7
dulynoted count requests --by status
"""

from fastapi import FastAPI
from fastapi.responses import StreamingResponse

from dulynoted import AsyncDulyNoted
from dulynoted.integrations.asgi import ASGIMiddleware

dn = AsyncDulyNoted()
app = FastAPI()
app.add_middleware(ASGIMiddleware, client=dn)


@app.get("/books/{number}")
async def book(number: int):
    return {"number": number}


@app.get("/catalog")
async def catalog():
    return StreamingResponse(f"book {number}\n" for number in range(3))


@app.get("/popular")
async def popular():
    return await dn.count_by_context("requests")
