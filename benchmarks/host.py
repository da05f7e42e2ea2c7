"""A static host like GitHub Pages: it gzips text and wasm, and lets files be cached for ten minutes."""

import contextlib
import gzip
import mimetypes
import threading
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

_GZIPPED = (".html", ".css", ".js", ".mjs", ".json", ".svg", ".wasm")
_CHUNK = 16_384


@cache
def _body(path: Path) -> bytes:
    return gzip.compress(path.read_bytes(), 6) if path.suffix in _GZIPPED else path.read_bytes()


class Host(ThreadingHTTPServer):
    """Bandwidth is throttled here and not in the browser, so that it applies to workers too."""

    request_queue_size = 64

    def __init__(self, folder: Path, megabits: float | None = None) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.folder, self.megabits, self.sent = folder, megabits, 0
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self._lock, self._free_at = threading.Lock(), 0.0
        for path in folder.rglob("*"):
            if path.is_file():
                _body(path)
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def throttle(self, size: int) -> None:
        with self._lock:
            self.sent += size
            if self.megabits:
                # The slack makes up for a sleep that overran.
                self._free_at = max(self._free_at, time.monotonic() - 0.02) + size * 8e-6 / self.megabits
            wait = self._free_at - time.monotonic()
        time.sleep(max(wait, 0))


class _Handler(BaseHTTPRequestHandler):
    server: Host
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        path = self.server.folder / (urlsplit(self.path).path.strip("/") or "index.html")
        if not path.is_file():
            self.send_error(404)
            return
        fresh = self.headers["If-None-Match"] == '"1"'
        body = b"" if fresh else _body(path)
        self.send_response(304 if fresh else 200)
        self.send_header("Content-Type", mimetypes.guess_type(path)[0] or "application/octet-stream")
        self.send_header("Cache-Control", "max-age=600")
        self.send_header("ETag", '"1"')
        if not fresh:
            self.send_header("Content-Length", str(len(body)))
        if path.suffix in _GZIPPED:
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            for start in range(0, len(body), _CHUNK):
                chunk = body[start : start + _CHUNK]
                self.server.throttle(len(chunk))
                self.wfile.write(chunk)

    def log_message(self, *_: object) -> None:
        pass
