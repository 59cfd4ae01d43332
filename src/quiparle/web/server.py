"""The page's server, on a thread of its own. Any program or web page on this machine can reach its port."""

import os
import re
import secrets
import socket
import threading
from typing import Self

import uvicorn
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from quiparle.core import StrPath
from quiparle.core.errors import QuiparleError, UsageError
from quiparle.web.routes import application

# Any port, because a tunnel may arrive from another. Another name means that a site's DNS points here.
_LOOPBACK = re.compile(r"(?i)(127\.0\.0\.1|localhost|\[::1\])(:[0-9]{1,5})?")

_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "frame-ancestors 'none'",
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class Guard:
    """Lets through what carries the token, and comes from the page itself or from no page.

    The token is in every address. A cookie would be sent to every other port of this host too.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    def _refusal(self, request: HTTPConnection) -> str | None:
        host = request.headers.get("host", "")
        if not _LOOPBACK.fullmatch(host):
            return "quiparle answers only to 127.0.0.1 and localhost; open the address that it printed"
        if any(origin != f"http://{host}" for origin in request.headers.getlist("origin")):
            return "quiparle answers only to its own page"
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self._token):
            return "the token is missing or out of date; open the whole address that `quiparle serve` printed"
        return None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = self._refusal(HTTPConnection(scope))
        app = self._app if refusal is None else PlainTextResponse(refusal, 403)
        await app(scope, receive, send_with_headers)


HOST = "127.0.0.1"


def _listen(port: int) -> socket.socket:
    if not 0 <= port <= 65535:
        raise UsageError(f"the port must be from 0 to 65535, not {port}")
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno or 0).lower()
        raise QuiparleError(f"port {port} cannot be used: {cause}; choose another with --port") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms for an ACK
    return listener


class Server:
    """A running page. `url` holds the token: whoever has it can read and change the library."""

    def __init__(self, library: StrPath | None, port: int) -> None:
        token = secrets.token_urlsafe(24)
        app = Guard(application(library), token)
        listener = _listen(port)
        self.url = f"http://{HOST}:{listener.getsockname()[1]}/?token={token}"
        config = uvicorn.Config(
            app, ws="none", lifespan="off", proxy_headers=False, access_log=False, log_config=None
        )
        self._server = uvicorn.Server(config)
        self._stopped = threading.Event()
        threading.Thread(target=self._run, args=[listener], name="quiparle page", daemon=True).start()

    def _run(self, listener: socket.socket) -> None:
        try:
            self._server.run([listener])
        finally:
            self._stopped.set()

    def wait(self) -> None:
        """Block until `close` is called, or Ctrl-C."""
        while not self._stopped.wait(1):  # on Windows, an endless wait does not hear Ctrl-C
            pass

    def close(self) -> None:
        """Stop listening, and give the requests that are under way a moment to finish."""
        self._server.should_exit = True
        self._stopped.wait(2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def serve(*, library: StrPath | None = None, port: int = 0) -> Server:
    """Start the local page on loopback, and return at once. Port 0 is any free one."""
    return Server(library, port)
