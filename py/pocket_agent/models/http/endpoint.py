"""One server and its key: a single exchange with it."""

import asyncio
import re
from collections.abc import Callable, Mapping
from dataclasses import replace

from pocket_agent.errors import ApiKeyError, InputError, ModelError
from pocket_agent.models.http import error_messages
from pocket_agent.models.http.failures import RequestFailure, classify, error_in
from pocket_agent.models.http.presets import provider_at
from pocket_agent.models.http.transport import Request, Response, Transport, TransportError
from pocket_agent.models.http.urls import join, normalise_base_url
from pocket_agent.models.http.wire_json import as_object, parse_or_none

MAX_BODY_BYTES = 64_000_000
MAX_ERROR_BYTES = 64_000
JSON_IDLE_SECONDS = 20


def clean_key(key: str) -> str:
    """The key without what copying it tends to add. No error quotes it."""
    key = re.sub(r"^Bearer\s+", "", key.strip().strip("\u200b\u200e\u200f\u2060\ufeff").strip())
    if len(key) > 2 and key[0] == key[-1] and key[0] in "\"'":
        key = key[1:-1]
    if found := re.search(r"[^ -~]", key):
        raise ApiKeyError(
            f"Character {found.start() + 1} of the API key cannot be sent in an HTTP header: it is a line "
            "break, an invisible mark or not ASCII. Copy the key again from the provider."
        )
    return key


def _clean_headers(headers: Mapping[str, str]) -> dict[str, str]:
    """No error quotes a value, which may be a key."""
    for name, value in headers.items():
        if not (isinstance(name, str) and re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII)):
            raise InputError("A name in extra_headers is not that of an HTTP header, such as X-Title.")
        if not (isinstance(value, str) and re.fullmatch(r"[ -~]*", value.strip())):
            raise InputError(f"The value of the header {name} must be one line of ASCII text.")
    return {name.lower(): value.strip() for name, value in headers.items()}


class Endpoint:
    def __init__(
        self, base_url: str, api_key: str, transport: Transport, headers: Mapping[str, str] | None = None
    ) -> None:
        self.base_url = normalise_base_url(base_url)
        self.key = clean_key(api_key)
        self.provider = provider_at(self.base_url)
        self._transport, self._extra_headers = transport, _clean_headers(headers or {})

    async def exchange(self, request: Request, read: Callable[[bytes], bool], idle_seconds: float) -> None:
        """Pass a successful response's body to `read` until it returns true. Raises `RequestFailure`."""
        size = 0
        response = None
        request = replace(request, headers={**request.headers, **self._extra_headers})
        try:
            async with asyncio.timeout(idle_seconds) as idle, self._transport.open(request) as response:
                if not 200 <= response.status < 300:
                    raise await _http_failure(response)
                async for chunk in response.body:
                    idle.reschedule(asyncio.get_running_loop().time() + idle_seconds)
                    size += len(chunk)
                    if size > MAX_BODY_BYTES:
                        raise RequestFailure("protocol", "oversize")
                    if read(chunk):
                        return
        except TimeoutError:
            detail = f"The server sent nothing for {idle_seconds:g} s."
            raise RequestFailure("timeout", detail=detail, retry=True) from None
        except TransportError as error:
            kind = error.kind if response is None else "truncated"
            raise RequestFailure(kind, detail=error.detail, retry=kind in ("network", "truncated")) from None

    def error(self, failure: RequestFailure, path: str) -> ModelError:
        url = join(self.base_url, path)
        secrets = [self.key, *(value.removeprefix("Bearer ") for value in self._extra_headers.values())]
        return ModelError(failure.kind, error_messages.explain(failure, url, secrets, self.provider))

    async def fetch_json(self, request: Request) -> object:
        body = bytearray()

        def read(chunk: bytes) -> bool:
            body.extend(chunk)
            return False

        await self.exchange(request, read, JSON_IDLE_SECONDS)
        data = parse_or_none(body.decode("utf-8-sig", "replace"))
        if (error := error_in(data)) is not None:
            raise classify(error)
        return data


async def _http_failure(response: Response) -> RequestFailure:
    if response.status < 400:
        target = response.headers.get("location", "")
        return RequestFailure("redirect", detail=target and f"It points to {target}", status=response.status)
    body = b""
    try:
        async for chunk in response.body:
            body += chunk
            if len(body) > MAX_ERROR_BYTES:
                break
    except TransportError:
        pass  # The status says enough.
    text = body[:MAX_ERROR_BYTES].decode("utf-8-sig", "replace").strip()
    data = parse_or_none(text)
    if text.startswith("<"):  # A gateway's page, whose title is all that is worth quoting.
        text = title[1] if (title := re.search("<title>([^<]*)", text)) else ""
    error = error_in(data) or as_object(data) or ({"message": text} if text else {})
    return classify(error, response.status, response.headers)
