"""The page's addresses: the page itself, its calls, and the sound of indexed recordings."""

import json
from dataclasses import asdict
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, Response
from starlette.routing import Route

from quiparle.api import archive
from quiparle.core import StrPath
from quiparle.core.errors import QuiparleError
from quiparle.core.text import utf8
from quiparle.formats.view import page
from quiparle.web.calls import CALLS, LARGEST_NUMBER, call
from quiparle.web.sound import Sounds

MAX_BODY = 1 << 20

_ASSETS = [
    Path(__file__).with_name("page") / name
    for name in ("app.css", "calls.js", "parts.js", "browse.js", "voices.js", "correct.js", "app.js")
]


async def _body(request: Request) -> bytes:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY:
            raise HTTPException(413, f"a request holds at most {MAX_BODY >> 20} MB")
    return body


def _failure(request: Request, error: Exception) -> Response:
    return PlainTextResponse(utf8(str(error)), 400)


def application(library: StrPath | None) -> Starlette:
    archive.recordings(limit=1, library=library)  # a file that is no library is refused before it is served
    text, sounds = page("quiparle", _ASSETS, "connect-src 'self'; media-src 'self'", {}), Sounds()

    def home(request: Request) -> Response:
        return HTMLResponse(text)

    def as_json(name: str, body: bytes) -> str:
        return json.dumps(call(name, body, library), default=asdict, separators=(",", ":"))

    async def api(request: Request) -> Response:
        if (name := request.path_params["name"]) not in CALLS:
            raise HTTPException(404)
        answer = await run_in_threadpool(as_json, name, await _body(request))
        return Response(answer, media_type="application/json")

    def sound(request: Request) -> Response:
        if (number := request.path_params["number"]) > LARGEST_NUMBER:
            raise HTTPException(404)
        recording = archive.recording(number, library=library)
        return sounds.answer(recording, request.headers.get("range", ""), "converted" in request.query_params)

    routes = [
        Route("/", home),
        Route("/api/{name}", api, methods=["POST"]),
        Route("/sound/{number:int}", sound),
    ]
    return Starlette(routes=routes, exception_handlers={QuiparleError: _failure, OSError: _failure})
