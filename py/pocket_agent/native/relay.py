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
    def __init__(self, secret_path: str, *connection: Any) -> None:
        self._secret_path = secret_path
        super().__init__(*connection)

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if path != self._secret_path:
            self.send_error(404)
            return
        url = unquote(query)
        try:
            answer = httpx.get(
                url,
                headers={"accept": self.headers.get("accept", "*/*")},
                follow_redirects=True,
                timeout=TIMEOUT_SECONDS,
                trust_env=not is_loopback(url),
            )
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError):
            return  # The installer sees a connection that closes with no answer as a network error.
        headers = {
            "Content-Type": answer.headers.get("content-type", ""),
            "X-Final-URL": str(answer.url),
            "Access-Control-Allow-Origin": "*",
            "Access-Control-Expose-Headers": "*",
        }
        self.answer(answer.content, answer.status_code, headers)
