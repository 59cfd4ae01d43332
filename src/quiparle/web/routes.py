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
from quiparle.errors import QuiparleError
from quiparle.formats.files import encode
from quiparle.formats.view import page
from quiparle.options import StrPath
from quiparle.web.calls import CALLS, call, is_number
from quiparle.web.sound import Sounds

MAX_BODY = 1 << 20

_ASSETS = [
    Path(__file__).with_name("page") / name
    for name in ("app.css", "calls.js", "parts.js", "browse.js", "voices.js", "correct.js", "app.js")
]


async def _arguments(request: Request) -> object:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_BODY:
            raise HTTPException(413, f"a request holds at most {MAX_BODY >> 20} MB")
    try:
        return json.loads(body)
    except (ValueError, RecursionError):
        raise HTTPException(400, "the request is not JSON") from None


def _failure(request: Request, error: Exception) -> Response:
    return PlainTextResponse(encode(str(error)), 400)


def application(library: StrPath | None) -> Starlette:
    archive.recordings(limit=1, library=library)  # a file that is no library is refused before it is served
    text, sounds = page("quiparle", _ASSETS, "connect-src 'self'; media-src 'self'", {}), Sounds()

    def home(request: Request) -> Response:
        return HTMLResponse(text)

    def as_json(name: str, arguments: object) -> str:
        return json.dumps(call(name, arguments, library), default=asdict, separators=(",", ":"))

    async def api(request: Request) -> Response:
        if (name := request.path_params["name"]) not in CALLS:
            raise HTTPException(404)
        answer = await run_in_threadpool(as_json, name, await _arguments(request))
        return Response(answer, media_type="application/json")

    def sound(request: Request) -> Response:
        if not is_number(number := request.path_params["number"]):
            raise HTTPException(404)
        recording = archive.recording(number, library=library)
        return sounds.answer(recording, request.headers.get("range", ""), "converted" in request.query_params)

    routes = [
        Route("/", home),
        Route("/api/{name}", api, methods=["POST"]),
        Route("/sound/{number:int}", sound),
    ]
    return Starlette(routes=routes, exception_handlers={QuiparleError: _failure, OSError: _failure})
