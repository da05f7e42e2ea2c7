"""Makes the installer's requests from Python, so that proxy and certificate settings hold and CORS does not.

This is a server, because Playwright's `page.route` waits for an answer from every frame and worker on the
page. A worker that has been terminated gives none, so an install could stall on an earlier test run.
"""

import contextlib
import secrets
from collections.abc import Iterator
from functools import partial
from typing import Any
from urllib.parse import unquote

import httpx

from pocket_agent.models.http.urls import is_loopback
from pocket_agent.native.server import QuietHandler, listening

TIMEOUT_SECONDS = 30


@contextlib.contextmanager
def open_relay() -> Iterator[str]:
    """An address that nobody can guess. A GET of `address?URL` is answered with what URL answers."""
    secret_path = f"/{secrets.token_urlsafe()}"
    with listening(partial(_Handler, secret_path)) as origin:
        yield origin + secret_path


class _Handler(QuietHandler):
    protocol_version = "HTTP/1.1"

    def __init__(self, secret_path: str, *connection: Any) -> None:
        self._secret_path = secret_path
        super().__init__(*connection)

    def do_GET(self) -> None:
        self.close_connection = True
        path, _, query = self.path.partition("?")
        if path != self._secret_path:
            self.send_error(404)
            return
        url, accept = unquote(query), {"accept": self.headers.get("accept", "*/*")}
        # The installer sees a connection that closes before the last chunk as a network error.
        with (
            contextlib.suppress(httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError),
            httpx.stream(
                "GET",
                url,
                headers=accept,
                follow_redirects=True,
                timeout=TIMEOUT_SECONDS,
                trust_env=not is_loopback(url),
            ) as answer,
        ):
            self._pass_on(answer)

    def _pass_on(self, answer: httpx.Response) -> None:
        """As it comes, so that the download ends when the installer has had enough."""
        headers = {
            "Content-Type": answer.headers.get("content-type", ""),
            "X-Final-URL": str(answer.url),
            "X-Content-Length": answer.headers.get("content-length", ""),
            "Access-Control-Allow-Origin": "*",
            "Access-Control-Expose-Headers": "*",
            "Transfer-Encoding": "chunked",
            "Connection": "close",
        }
        self.begin(answer.status_code, headers)
        for chunk in answer.iter_bytes():
            self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")
