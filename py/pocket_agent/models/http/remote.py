"""What every model behind HTTP does alike: send, retry, adapt to a refusal, and explain a failure."""

import random
from abc import ABC, abstractmethod
from asyncio import sleep
from typing import ClassVar

from pocket_agent.core.messages import Fragment, Prompt, Reply
from pocket_agent.core.ports import OnFragment
from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject
from pocket_agent.models.http import error_messages
from pocket_agent.models.http.cut_prompt import cut_prompt_warning
from pocket_agent.models.http.decoder import Decoder
from pocket_agent.models.http.endpoint import Endpoint
from pocket_agent.models.http.failures import RequestFailure
from pocket_agent.models.http.presets import WireProtocol
from pocket_agent.models.http.transport import Request, Transport
from pocket_agent.models.http.urls import is_local, join, origin
from pocket_agent.models.http.wire_json import encode

MAX_WAIT_SECONDS = 120
MAX_ADAPTATIONS = 4


class RemoteModel(ABC):
    protocol: ClassVar[WireProtocol]
    default_base_url: ClassVar[str]
    _path: ClassVar[str]
    _listing_query: ClassVar[str] = ""

    max_retries = 3
    first_retry_seconds = 0.5
    idle_seconds = 300.0
    """Long, because a model can be silent for minutes while it writes a call's arguments."""

    def __init__(
        self,
        model: str,
        *,
        api_key: str = "",
        base_url: str = "",
        transport: Transport,
        max_output_tokens: int | None = None,
    ) -> None:
        if max_output_tokens is not None and max_output_tokens < 1:
            raise InputError(f"The output limit is {max_output_tokens}. Make it 1 or more, or leave it out.")
        self._model = model.strip()
        self._max_output_tokens = max_output_tokens
        self.endpoint = Endpoint(base_url.strip() or self.default_base_url, api_key, transport)
        self._learned: set[str] = set()
        """What refusals have taught about this server and model."""

    @property
    def name(self) -> str:
        return self._model

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        retries = adaptations = 0
        while True:
            body = self._body(prompt)
            outcome = await self._attempt(body, self._decoder(prompt, on_fragment))
            if isinstance(outcome, Reply):
                if is_local(self.endpoint.base_url) and (
                    warning := cut_prompt_warning(prompt, outcome.usage)
                ):
                    on_fragment(
                        Fragment(
                            "warning", f"{warning} {error_messages.context_cure(self.endpoint.provider)}"
                        )
                    )
                return outcome
            if outcome.kind == "bad_request" and adaptations < MAX_ADAPTATIONS:
                change = self._adapt(outcome.evidence, body)
                if change and self._body(prompt) != body:
                    adaptations += 1
                    on_fragment(Fragment("retry", f"The request was refused. Sending it again {change}."))
                    continue
            retries += 1
            limit = min(1, self.max_retries) if outcome.kind == "timeout" else self.max_retries
            backoff = min(8, self.first_retry_seconds * 2 ** (retries - 1)) * random.uniform(0.75, 1)
            wait = backoff if outcome.wait is None else outcome.wait
            if not outcome.retry or retries > limit or wait > MAX_WAIT_SECONDS:
                raise self.endpoint.error(outcome, self._path)
            on_fragment(
                Fragment(
                    "retry", f"{error_messages.cause(outcome)}. Retry {retries} of {limit} in {wait:.1f} s."
                )
            )
            await sleep(wait)

    async def list_models(self) -> list[str]:
        """The ids that the server offers. Raises `ModelError`."""
        try:
            return await self.endpoint.model_ids(self._headers(), self._listing_query)
        except RequestFailure as failure:
            error = self.endpoint.error(failure, "/models")
        raise error  # Outside the handler, so that it does not carry the server's unmasked words along.

    @abstractmethod
    def _body(self, prompt: Prompt) -> JsonObject: ...

    @abstractmethod
    def _decoder(self, prompt: Prompt, on_fragment: OnFragment) -> Decoder: ...

    @abstractmethod
    def _adapt(self, complaint: str, body: JsonObject) -> str:
        """Learn from the refusal of `body`. Says what will change, such as "without x", if anything."""

    def _headers(self) -> dict[str, str]:
        """As few as possible: any other header can fail a browser's preflight."""
        key, url = self.endpoint.key, self.endpoint.base_url
        if not key:
            return {}
        return {"api-key": key} if "/openai/deployments/" in url else {"authorization": f"Bearer {key}"}

    @property
    def _provider(self) -> str:
        """Who may be sent an opaque payload again."""
        return f"{self.protocol} {origin(self.endpoint.base_url)} {self._model}"

    async def _attempt(self, body: JsonObject, decoder: Decoder) -> Reply | RequestFailure:
        headers = {"content-type": "application/json", **self._headers()}
        request = Request("POST", join(self.endpoint.base_url, self._path), headers, encode(body))
        try:
            try:
                await self.endpoint.exchange(request, decoder.feed, self.idle_seconds)
            except RequestFailure as failure:
                if not (decoder.complete and failure.kind in ("truncated", "timeout")):
                    raise
            return decoder.close()
        except RequestFailure as failure:
            return await self._diagnose(failure) if failure.kind == "cors" else failure

    async def _diagnose(self, blocked: RequestFailure) -> RequestFailure:
        """OpenAI's answer to a wrong key has no CORS headers, but the one from its model list has."""
        try:
            await self.endpoint.model_ids(self._headers(), self._listing_query)
        except RequestFailure as failure:
            return failure if failure.kind == "auth" else blocked
        return RequestFailure("network", "unreadable", retry=True)
