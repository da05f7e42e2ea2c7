"""A loopback server for the page that holds the sandbox: the site's `static` folder, and shared buffers.

Playwright takes time that grows with the square of a message's size, so all that can be large goes this way.
"""

import contextlib
import secrets
import threading
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import ClassVar

_buffers: dict[str, bytearray] = {}


@contextlib.contextmanager
def shared_buffer(data: bytes = b"") -> Iterator[tuple[str, bytearray]]:
    """An address that nobody can guess, and the bytes that a GET there reads and a PUT replaces."""
    address = f"/{secrets.token_urlsafe()}"
    _buffers[address] = bytearray(data)
    try:
        yield address, _buffers[address]
    finally:
        del _buffers[address]


class QuietHandler(BaseHTTPRequestHandler):
    """Logs nothing, and does not mind a browser that hangs up."""

    disable_nagle_algorithm = True

    def answer(
        self, body: bytes | bytearray, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        self.begin(status, {"Content-Length": str(len(body)), **(headers or {})})
        self.wfile.write(body)

    def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self.send_response(status)
        for name, value in {"Cache-Control": "no-store", **headers}.items():
            self.send_header(name, value)
        self.end_headers()

    def log_message(self, format: str, *args: object) -> None:
        pass

    def handle(self) -> None:
        with contextlib.suppress(ConnectionError):
            super().handle()


class _Handler(QuietHandler, SimpleHTTPRequestHandler):
    # Windows takes types from its registry, where .js is often plain text.
    extensions_map: ClassVar[dict[str, str]] = {".js": "text/javascript"}  # type: ignore[misc]

    def do_GET(self) -> None:
        if (data := _buffers.get(self.path)) is None:
            super().do_GET()
        else:
            self.answer(data)

    def do_PUT(self) -> None:
        if (data := _buffers.get(self.path)) is None:
            self.send_error(404)
        else:
            data[:] = self.rfile.read(int(self.headers["Content-Length"]))
            self.answer(b"")


@contextlib.contextmanager
def listening(handler: Callable[..., QuietHandler]) -> Iterator[str]:
    """The origin of a server on a free loopback port."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def serving(folder: Path) -> contextlib.AbstractContextManager[str]:
    return listening(partial(_Handler, directory=str(folder)))
