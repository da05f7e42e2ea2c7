"""One server and its key: a single exchange with it, and its list of models."""

import asyncio
import re
from collections.abc import Callable, Mapping
from urllib.parse import quote

from pocket_agent.errors import ApiKeyError, ModelError
from pocket_agent.models.http import error_messages
from pocket_agent.models.http.failures import RequestFailure, classify, error_in
from pocket_agent.models.http.presets import provider_at
from pocket_agent.models.http.transport import Request, Response, Transport, TransportError
from pocket_agent.models.http.urls import join, normalise_base_url
from pocket_agent.models.http.wire_json import as_object, as_objects, as_text, parse_or_none

MAX_BODY_BYTES = 64_000_000
MAX_ERROR_BYTES = 64_000
MAX_PAGES = 20
LISTING_IDLE_SECONDS = 20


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


class Endpoint:
    def __init__(self, base_url: str, api_key: str, transport: Transport) -> None:
        self.base_url = normalise_base_url(base_url)
        self.key = clean_key(api_key)
        self.provider = provider_at(self.base_url)
        self._transport = transport

    async def exchange(self, request: Request, read: Callable[[bytes], bool], idle_seconds: float) -> None:
        """Pass a successful response's body to `read` until it returns true. Raises `RequestFailure`."""
        size = 0
        response = None
        try:
            async with asyncio.timeout(idle_seconds) as idle, self._transport.open(request) as response:
                if not 200 <= response.status < 300:
                    raise await _refusal(response)
                async for chunk in response.body:
                    idle.reschedule(asyncio.get_running_loop().time() + idle_seconds)
                    size += len(chunk)
                    if size > MAX_BODY_BYTES:
                        raise RequestFailure("protocol", "oversize")
                    if read(chunk):
                        return
        except TimeoutError:
            said = f"The server sent nothing for {idle_seconds:g} s."
            raise RequestFailure("timeout", said=said, retry=True) from None
        except TransportError as error:
            kind = error.kind if response is None else "truncated"
            raise RequestFailure(kind, said=error.detail, retry=kind in ("network", "truncated")) from None

    async def model_ids(self, headers: Mapping[str, str], query: str = "") -> list[str]:
        """In the server's order, without any that are past their shutdown date. Raises `RequestFailure`."""
        import datetime

        today = datetime.date.today().isoformat()
        ids: dict[str, None] = {}
        cursor = ""
        for _ in range(MAX_PAGES):
            url = join(self.base_url, "/models", "&".join(filter(None, [query, cursor])))
            page = await self._get(Request("GET", url, headers))
            entries = page if isinstance(page, list) else as_object(page).get("data", "absent")
            if not isinstance(entries, list | None):  # Ollama says null when it has no models.
                raise RequestFailure("protocol", said="This is not a list of models.")
            for entry in as_objects(entries):
                name = as_text(entry.get("id"))
                retired = "" < as_text(entry.get("shutdown_date")) < today
                if 0 < len(name) <= 200 and name.isprintable() and not retired:
                    ids[name] = None
            last = quote(as_text(as_object(page).get("last_id"))[:200], safe="", errors="replace")
            if not (as_object(page).get("has_more") and last) or cursor == f"after_id={last}":
                break
            cursor = f"after_id={last}"
        return list(ids)

    def error(self, failure: RequestFailure, path: str) -> ModelError:
        url = join(self.base_url, path)
        return ModelError(failure.kind, error_messages.explain(failure, url, self.key, self.provider))

    async def _get(self, request: Request) -> object:
        body = bytearray()

        def read(chunk: bytes) -> bool:
            body.extend(chunk)
            return False

        await self.exchange(request, read, LISTING_IDLE_SECONDS)
        data = parse_or_none(body.decode("utf-8-sig", "replace"))
        if (error := error_in(data)) is not None:
            raise classify(error)
        return data


async def _refusal(response: Response) -> RequestFailure:
    if response.status < 400:
        target = response.headers.get("location", "")
        return RequestFailure("redirect", said=target and f"It points to {target}", status=response.status)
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
