"""A web server for the site, on this machine only."""

import contextlib
import hashlib
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from pocket_agent.errors import InputError, SandboxError
from pocket_agent.sitegen.compression import compress
from pocket_agent.sitegen.single_file import SINGLE_FILE, single_file
from pocket_agent.sitegen.site import CONTENT_TYPES, SERVICE_WORKER, site_files, source_stamp

HOST = "127.0.0.1"
# The browser keeps its offline copy and settings by origin, so the same port is best each time.
USUAL_PORT = 8765


class LiveSite:
    """The site's files, built again once a source has changed."""

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._stamp: object = None
        self._building = threading.Lock()
        self.refresh()

    def refresh(self) -> None:
        with self._building:
            stamp = source_stamp()
            if stamp == self._stamp:
                return
            files = site_files()
            files[SERVICE_WORKER] += b"SITE.live = true;\n"
            self.files, self._stamp = files, stamp

    def read(self, path: str) -> bytes | None:
        # The single file takes seconds to compress, so it is made only when it is asked for.
        return single_file(compress(self.files)) if path == SINGLE_FILE else self.files.get(path)


class SiteServer(ThreadingHTTPServer):
    def __init__(self, site: LiveSite, port: int) -> None:
        super().__init__((HOST, port), SiteHandler)
        self.site = site

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.server_port}/"


class SiteHandler(BaseHTTPRequestHandler):
    server: SiteServer

    def handle(self) -> None:
        # A tab that closes during a download is no fault of the server's.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        path = unquote(self.path.partition("?")[0]).removeprefix("/") or "index.html"
        if path.endswith(".html"):
            try:
                self.server.site.refresh()
            except (InputError, SandboxError, OSError) as error:
                self.send_error(HTTPStatus.INTERNAL_SERVER_ERROR, "The site did not build", str(error))
                return
        body = self.server.site.read(path)
        if body is None:
            self.send_error(HTTPStatus.NOT_FOUND)
            return
        tag = f'"{hashlib.sha256(body).hexdigest()}"'
        unchanged = self.headers["If-None-Match"] == tag
        self.send_response(HTTPStatus.NOT_MODIFIED if unchanged else HTTPStatus.OK)
        suffix = PurePosixPath(path).suffix
        self.send_header("Content-Type", CONTENT_TYPES.get(suffix, "application/octet-stream"))
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-cache")
        self.send_header("ETag", tag)
        self.end_headers()
        if self.command == "GET" and not unchanged:
            self.wfile.write(body)

    do_HEAD = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """The terminal shows the address and nothing else."""


def open_server(port: int | None) -> SiteServer:
    """Listen on `port`, or else on the usual port, or else on any free one."""
    site = LiveSite()
    try:
        return SiteServer(site, USUAL_PORT if port is None else port)
    except OSError as error:
        if port is None:
            return SiteServer(site, 0)
        raise InputError(f"Cannot listen on port {port}: {error.strerror}. Choose another --port.") from error
