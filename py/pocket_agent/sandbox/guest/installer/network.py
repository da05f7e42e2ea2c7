"""The installer's requests, which carry no cookies and no referrer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, urlsplit

from pyodide.http import pyfetch

MB = 1024 * 1024
MAX_SIZE = 150 * MB

_ACCEPT = "application/vnd.pypi.simple.v1+json, */*;q=0.01"
_OPTIONS: dict[str, Any] = {"credentials": "omit", "referrerPolicy": "no-referrer"}
# The relay follows redirects itself, and says here where they led, and to how much.
_FINAL_URL, _LENGTH = "x-final-url", "x-content-length"

relay = ""
"""In a terminal, the address that makes each request for this worker. See native/relay.py."""


class Unavailable(Exception):
    """The message goes on from a package's name: "... is not in the index"."""

    def __init__(self, reason: str, *, is_transient: bool = False) -> None:
        super().__init__(reason)
        self.is_transient = is_transient


@dataclass(frozen=True)
class Response:
    status: int
    url: str
    kind: str
    body: bytes


def host(url: str) -> str:
    return urlsplit(url).netloc


async def get(url: str, on_megabyte: Callable[[int], None] | None = None) -> Response:
    """Raises `OSError` if there is no answer that may be read."""
    response = await pyfetch(_address(url), headers={"Accept": _ACCEPT}, **_OPTIONS)
    body, stream, headers = bytearray(), response.js_response.body, response.headers
    announced = headers.get(_LENGTH) or headers.get("content-length", "")
    reader = stream and stream.getReader()
    while reader and (chunk := await _next_chunk(reader)):
        body += chunk
        if max(len(body), int(announced) if announced.isdecimal() else 0) > MAX_SIZE:
            reader.cancel()
            raise Unavailable(f"is larger than {MAX_SIZE // MB} MB")
        if on_megabyte and len(body) % MB < len(chunk):
            on_megabyte(len(body) // MB)
    final_url = headers.get(_FINAL_URL) or response.url
    return Response(response.status, final_url, headers.get("content-type", ""), bytes(body))


async def explain_network_error(url: str) -> str:
    """Why `get` failed. A browser hides an answer that has no CORS headers."""
    try:
        await pyfetch(_address(url), mode="no-cors", **_OPTIONS)
    except OSError:
        return f"there is no network connection to {host(url)}"
    return f"{host(url)} does not let web pages read it (CORS)"


def _address(url: str) -> str:
    return f"{relay}?{quote(url)}" if relay else url


async def _next_chunk(reader: Any) -> bytes:
    try:
        chunk = await reader.read()
    except Exception as error:
        raise OSError(error) from None
    return b"" if chunk.done else bytes(chunk.value.to_bytes())
