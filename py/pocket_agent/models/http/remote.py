"""What every model behind HTTP does alike: send, retry, adapt to a refusal, and explain a failure."""

import random
from abc import ABC, abstractmethod
from asyncio import sleep, timeout
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import ClassVar, get_args

from pocket_agent.core.messages import Fragment, Prompt, Reply, Usage
from pocket_agent.core.ports import OnFragment
from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject, plain_object
from pocket_agent.models.http import error_messages
from pocket_agent.models.http.cut_prompt import cut_prompt_warning, prompt_length
from pocket_agent.models.http.decoder import Decoder
from pocket_agent.models.http.endpoint import Endpoint
from pocket_agent.models.http.failures import RequestFailure
from pocket_agent.models.http.listing import ListedModel, list_models
from pocket_agent.models.http.presets import OPENROUTER, Effort, WireProtocol
from pocket_agent.models.http.progress import progress_deadline
from pocket_agent.models.http.transport import Request, Transport
from pocket_agent.models.http.urls import is_local, join, origin
from pocket_agent.models.http.wire_json import MAX_DEPTH, encode
from pocket_agent.models.prices import KnownModel, known_model
from pocket_agent.models.profile import ModelProfile, Pricing
from pocket_agent.models.sanitise import CHARACTERS_PER_TOKEN
from pocket_agent.models.text_calls import has_call_as_text

MAX_WAIT_SECONDS = 120
MAX_ADAPTATIONS = 8
LISTING_SECONDS = 5

WITHOUT_EFFORT = "without the effort setting, which this model does not take"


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
        effort: Effort | None = None,
        extra_headers: Mapping[str, str] | None = None,
        extra_body: Mapping[str, object] | None = None,
    ) -> None:
        if max_output_tokens is not None and max_output_tokens < 1:
            raise InputError(f"The output limit is {max_output_tokens}. Make it 1 or more, or leave it out.")
        if effort not in (None, *get_args(Effort)):
            raise InputError(f"The effort is {effort!r:.40}. Choose low, medium or high, or leave it out.")
        if (body := plain_object(dict(extra_body or {}), MAX_DEPTH)) is None:
            raise InputError("extra_body holds something that JSON cannot, such as bytes, a set or NaN.")
        self._model = model.strip()
        self._max_output_tokens, self._effort, self._extra_body = max_output_tokens, effort, body
        self.endpoint = Endpoint(base_url.strip() or self.default_base_url, api_key, transport, extra_headers)
        self._learned: set[str] = set()
        """Adaptations to this server and model, each made after a rejected request."""

    @property
    def name(self) -> str:
        return self._model

    @property
    def known(self) -> KnownModel | None:
        """A preset's prices hold behind a proxy too."""
        preset = self.endpoint.provider
        return known_model(preset.base_url if preset else self.endpoint.base_url, self._model)

    @property
    def profile(self) -> ModelProfile:
        is_listed = self.known and self.known.prices and self.known.cost(Usage(0, 0)) is not None
        pricing: Pricing = "reported" if is_listed or self.endpoint.provider is OPENROUTER else "unknown"
        return ModelProfile(ask_context_window=self.ask_context_window, pricing=pricing)

    async def ask_context_window(self) -> int | None:
        """In tokens, as the server lists it, or else as the table of prices has it."""
        with suppress(RequestFailure, TimeoutError):
            async with timeout(LISTING_SECONDS):
                for model in await self._listing():
                    if model.id == self._model and model.window:
                        return model.window
        return self.known.window if self.known else None

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        retries = adaptations = 0
        while True:
            body = self._whole_body(prompt)
            outcome = await self._attempt(prompt, body, on_fragment)
            if isinstance(outcome, Reply):
                for warning in self._warnings(prompt, outcome):
                    on_fragment(Fragment("warning", warning))
                return outcome
            changes = self._changes(outcome, prompt, body) if adaptations < MAX_ADAPTATIONS else ()
            if change := next((each for each in changes if self._whole_body(prompt) != body), ""):
                adaptations += 1
                on_fragment(Fragment("retry", f"The request was refused. Sending it again {change}."))
                continue
            retries += 1
            limit = min(1, self.max_retries) if outcome.kind == "timeout" else self.max_retries
            backoff = min(8, self.first_retry_seconds * 2 ** (retries - 1)) * random.uniform(0.75, 1)
            wait = backoff if outcome.wait is None else outcome.wait
            if not outcome.retry or retries > limit or wait > MAX_WAIT_SECONDS:
                raise self.endpoint.error(outcome, self._path)
            cause = error_messages.cause(outcome)
            on_fragment(Fragment("retry", f"{cause}. Retry {retries} of {limit} in {wait:.1f} s."))
            await sleep(wait)

    async def list_models(self) -> list[str]:
        """The ids that the server offers, but for those that it says call no tools. Raises `ModelError`."""
        try:
            return [model.id for model in await self._listing() if model.calls_tools]
        except RequestFailure as failure:
            error = self.endpoint.error(failure, "/models")
        raise error  # Outside the handler, so that it does not carry the server's unmasked words along.

    @abstractmethod
    def _body(self, prompt: Prompt) -> JsonObject: ...

    @abstractmethod
    def _decoder(self, prompt: Prompt, on_fragment: OnFragment) -> Decoder: ...

    @abstractmethod
    def _adapt(self, error_text: str, body: JsonObject) -> Iterable[str]:
        """Adapt to the rejection of `body`, the likeliest change first, and name each, as in "without x".

        It is read only until the request has changed.
        """

    def _changes(self, failure: RequestFailure, prompt: Prompt, body: JsonObject) -> Iterable[str]:
        return self._adapt(failure.raw_error, body) if failure.kind == "bad_request" else ()

    def _whole_body(self, prompt: Prompt) -> JsonObject:
        return self._body(prompt) | self._extra_body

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

    async def _listing(self) -> list[ListedModel]:
        return await list_models(self.endpoint, self._headers(), self._listing_query)

    async def _attempt(
        self, prompt: Prompt, body: JsonObject, on_fragment: OnFragment
    ) -> Reply | RequestFailure:
        headers = {"content-type": "application/json", **self._headers()}
        request = Request("POST", join(self.endpoint.base_url, self._path), headers, encode(body))
        decoder, reply = self._decoder(prompt, on_fragment), None
        try:
            try:
                async with progress_deadline(decoder, on_fragment, self.idle_seconds) as read:
                    await self.endpoint.exchange(request, read, self.idle_seconds)
            except RequestFailure as failure:
                if not (decoder.complete and failure.kind in ("truncated", "timeout")):
                    raise
            reply = decoder.close()
            return replace(reply, usage=self._priced(reply.usage))
        except RequestFailure as failure:
            return await self._diagnose(failure) if failure.kind == "cors" else failure
        finally:
            if not reply and (usage := self._priced(_usage_of_failure(prompt, decoder))):  # Also on Stop.
                on_fragment(
                    Fragment("warning", "The unfinished reply's tokens are included in the usage.", usage)
                )

    async def _diagnose(self, blocked: RequestFailure) -> RequestFailure:
        """OpenAI's answer to a wrong key has no CORS headers, but the one from its model list has."""
        try:
            await self._listing()
        except RequestFailure as failure:
            return failure if failure.kind == "auth" else blocked
        return RequestFailure("network", "unreadable", retry=True)

    def _priced(self, usage: Usage | None) -> Usage | None:
        """The provider's own figure comes first."""
        if usage and usage.cost is None and (known := self.known):
            return replace(usage, cost=known.cost(usage))
        return usage

    def _warnings(self, prompt: Prompt, reply: Reply) -> Iterable[str]:
        provider = self.endpoint.provider
        if is_local(self.endpoint.base_url) and (warning := cut_prompt_warning(prompt, reply.usage)):
            advice = error_messages.context_advice(provider)
            yield f"{warning} {advice} {error_messages.CONTEXT_WINDOW_ADVICE}"
        if has_call_as_text(reply, prompt.tools):
            yield error_messages.call_as_text(provider)


def _usage_of_failure(prompt: Prompt, decoder: Decoder) -> Usage | None:
    """The last count comes at a stream's end, so one that broke off needs an estimate."""
    counted, output = decoder.usage(), decoder.size // CHARACTERS_PER_TOKEN
    if counted and (decoder.complete or counted.cost is not None or counted.output >= output):
        return counted
    if counted:
        return replace(counted, output=output, estimated=True)
    if decoder.size or decoder.complete:
        return Usage(prompt_length(prompt) // CHARACTERS_PER_TOKEN, output, estimated=True)
    return None
