"""The page's server, on a thread of its own."""

import os
import secrets
import socket
import threading
from typing import Self

import uvicorn

from quiparle.errors import QuiparleError, UsageError
from quiparle.options import StrPath
from quiparle.web.guard import Guard
from quiparle.web.routes import application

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
