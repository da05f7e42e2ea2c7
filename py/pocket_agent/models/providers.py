"""From what a person enters (a provider, a Base URL, a model, a key) to a working model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pocket_agent.core.messages import Message, Prompt, Text, ToolSpec
from pocket_agent.errors import ApiKeyError, InputError, ModelError
from pocket_agent.models.http.presets import PROVIDERS, Effort, Provider, provider_at
from pocket_agent.models.http.transport import Transport
from pocket_agent.models.http.urls import is_local, normalise_base_url, origin

if TYPE_CHECKING:
    from pocket_agent.models.http.remote import RemoteModel

__all__ = ["PROVIDERS", "Connection", "Provider", "build_model", "check_connection", "origin"]

# It offers a tool, because a model that cannot take one is of no use here.
_TEST_PROMPT = Prompt(
    "This is a connection test.",
    (Message("user", (Text("Reply with the single word OK."),)),),
    (ToolSpec("report", "Not needed now.", {"type": "object", "properties": {"text": {"type": "string"}}}),),
)


@dataclass(frozen=True)
class Connection:
    ok: bool
    message: str
    models: tuple[str, ...] = ()


def build_model(
    provider: Provider | str,
    *,
    model: str,
    base_url: str = "",
    api_key: str = "",
    transport: Transport,
    max_output_tokens: int | None = None,
    effort: Effort | None = None,
) -> "RemoteModel":
    """`provider` is a preset or a protocol's name, and supplies a missing Base URL. Raises `InputError`."""
    remote = _connect(provider, model, base_url, api_key, transport, max_output_tokens, effort)
    if not remote.name:
        raise InputError("No model is named. Enter the id of one of the provider's models.")
    _require_key(remote)
    return remote


async def check_connection(
    provider: Provider | str, *, model: str, base_url: str = "", api_key: str = "", transport: Transport
) -> Connection:
    """List the models, then ask the chosen one for a word: some lists are public, and prove no key."""
    models: tuple[str, ...] = ()
    try:
        remote = _connect(provider, model, base_url, api_key, transport)
        _require_key(remote)
        try:
            models = tuple(await remote.list_models())
        except ModelError as error:
            if not remote.name or error.kind in ("network", "offline", "timeout"):
                raise
        where = origin(remote.endpoint.base_url)
        if not remote.name:
            return Connection(
                True, f"Connected to {where}. Models on offer: {len(models)}. Choose one.", models
            )
        remote.max_retries, remote.idle_seconds = 0, 60
        await remote.reply(_TEST_PROMPT, lambda _: None)
    except (InputError, ModelError) as error:
        return Connection(False, str(error), models)
    return Connection(True, f"Connected to {where}, and {remote.name} answered.", models)


def _connect(
    provider: Provider | str,
    model: str,
    base_url: str,
    api_key: str,
    transport: Transport,
    max_output_tokens: int | None = None,
    effort: Effort | None = None,
) -> "RemoteModel":
    # Imported here, so that a page which only runs the mock does not wait for them.
    from pocket_agent.models.anthropic import AnthropicModel
    from pocket_agent.models.openai_chat import OpenAIChatModel
    from pocket_agent.models.openai_responses import OpenAIResponsesModel

    adapters: tuple[type[RemoteModel], ...] = (OpenAIChatModel, OpenAIResponsesModel, AnthropicModel)
    protocol = provider if isinstance(provider, str) else provider.protocol
    adapter = next((adapter for adapter in adapters if adapter.protocol == protocol), None)
    if adapter is None:
        raise InputError(f"There is no protocol {protocol!r}. Use openai, responses or anthropic.")
    # An "OpenAI-compatible" server without an address must not turn into OpenAI itself.
    default = adapter.default_base_url if isinstance(provider, str) else provider.base_url
    url = normalise_base_url(base_url.strip() or default)
    remote = adapter(
        model,
        api_key=api_key,
        base_url=url,
        transport=transport,
        max_output_tokens=max_output_tokens,
        effort=effort,
    )
    if isinstance(provider, Provider) and provider.base_url and (is_local(url) or not provider_at(url)):
        remote.endpoint.provider = provider  # Its advice and quirks hold on another port, or behind a proxy.
    return remote


def _require_key(remote: "RemoteModel") -> None:
    host = provider_at(remote.endpoint.base_url)
    if host and host.needs_key and not remote.endpoint.key:
        raise ApiKeyError(f"{host.label} needs an API key, and none was given. Enter one for this provider.")
