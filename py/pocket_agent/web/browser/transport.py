"""HTTP for models in the page."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import js
from pyodide.ffi import JsException
from pyodide.http import pyfetch

from pocket_agent.models.http.transport import Request, Response, TransportError
from pocket_agent.models.http.urls import is_local, is_loopback, origin

PROBE_SECONDS = 5

_PRIVATE = {"credentials": "omit", "referrerPolicy": "no-referrer", "cache": "no-store"}


class FetchTransport:
    """Sends no cookies and no referrer."""

    @asynccontextmanager
    async def open(self, request: Request) -> AsyncIterator[Response]:
        options: dict[str, Any] = {"method": request.method, "headers": dict(request.headers), **_PRIVATE}
        if request.body is not None:
            options["body"] = request.body.decode()
        try:
            response = await pyfetch(request.url, redirect="manual", **options)
        except (OSError, JsException):
            raise await _diagnose(request.url) from None
        try:
            if response.type == "opaqueredirect":
                raise TransportError("redirect")
            yield Response(response.status, response.headers, _Body(response.js_response.body))
        finally:
            response.abort()  # pyfetch aborts on cancellation only while it is itself awaited.


class _Body:
    def __init__(self, stream: Any) -> None:
        self._reader = stream.getReader() if stream else None

    def __aiter__(self) -> "_Body":
        return self

    async def __anext__(self) -> bytes:
        try:
            read = await self._reader.read() if self._reader else None
        except JsException:
            raise TransportError("network", "The connection was lost.") from None
        if read is None or read.done:
            raise StopAsyncIteration
        return bytes(read.value.to_bytes())


async def _diagnose(url: str) -> TransportError:
    """A failed fetch never says why. A request that CORS does not govern shows whether anyone is there."""
    if not js.navigator.onLine and not is_loopback(url):
        return TransportError("offline")
    try:
        # A browser makes this kind of request follow redirects, so it has no key, path or query.
        async with asyncio.timeout(PROBE_SECONDS):
            await pyfetch(f"{origin(url)}/", method="HEAD", mode="no-cors", **_PRIVATE)
    except (OSError, JsException):
        return TransportError("network" if js.navigator.onLine else "offline", _browser_rules(url))
    return TransportError("cors", js.location.origin)


def _browser_rules(url: str) -> str:
    mixed = js.location.protocol == "https:" and url.startswith("http:")
    if is_local(url) and not is_loopback(js.location.origin):
        return "The browser must also let this site use the local network: see its site settings." + (
            " Safari never lets an https page call an http server." if mixed else ""
        )
    if mixed:
        return "A browser does not let an https page call an http server. Use an https address."
    return "The browser gives no reason. A content blocker or a bad certificate looks the same."
