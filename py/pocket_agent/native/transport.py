"""HTTP for models outside the browser."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from pocket_agent.models.http.transport import Request, Response, TransportError
from pocket_agent.models.http.urls import is_loopback

if TYPE_CHECKING:
    import ssl

    import httpx

CONNECT_SECONDS = 20


class HttpxTransport:
    """Obeys the usual proxy and certificate variables. It holds no connection, so needs no closing."""

    def __init__(self) -> None:
        self._certificates: ssl.SSLContext | None = None

    @asynccontextmanager
    async def open(self, request: Request) -> AsyncIterator[Response]:
        import httpx  # Here, because the library's top level imports this module in the browser too.

        async with AsyncExitStack() as stack:
            try:
                self._certificates = self._certificates or httpx.create_ssl_context()
                client = httpx.AsyncClient(
                    verify=self._certificates,
                    timeout=httpx.Timeout(None, connect=CONNECT_SECONDS),
                    follow_redirects=False,
                    trust_env=not is_loopback(request.url),  # A proxy's localhost is another machine.
                    headers={"accept-encoding": "identity"},
                )
                await stack.enter_async_context(client)
                stream = client.stream(
                    request.method, request.url, headers=request.headers, content=request.body
                )
                response = await stack.enter_async_context(stream)
            # The last three come from proxy or certificate settings that httpx cannot use.
            except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
                raise TransportError("network", str(error) or type(error).__name__) from None
            yield Response(response.status_code, dict(response.headers), _Body(response))


class _Body:
    def __init__(self, response: "httpx.Response") -> None:
        self._chunks = response.aiter_bytes()

    def __aiter__(self) -> "_Body":
        return self

    async def __anext__(self) -> bytes:
        import httpx

        try:
            return await anext(self._chunks)
        except (httpx.HTTPError, OSError) as error:
            raise TransportError("network", str(error) or type(error).__name__) from None
