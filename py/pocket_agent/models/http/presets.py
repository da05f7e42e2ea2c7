"""The providers that Settings offers. To add one, add a row to `PROVIDERS`."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from pocket_agent.models.http.urls import is_local, origin

WireProtocol = Literal["openai", "responses", "anthropic"]
Effort = Literal["low", "medium", "high"]

Quirk = Literal[
    "max_completion_tokens",  # The output limit's name, in place of max_tokens.
    "no_stream_options",
    "no_null_content",  # A turn with only calls has "" as its content.
    "no_reasoning",  # Earlier reasoning is not sent back.
    "always_reasoning",  # Every assistant turn has reasoning_content, be it empty.
    "no_cache_control",
    "no_effort",
    "effort_none",  # Tools work only with reasoning_effort "none".
    "short_ids",  # A call's id is nine letters or digits.
    "no_user_after_tool",  # An assistant message must stand between the two.
    "signed_calls",  # Every turn with calls has a thought signature.
    "plain_schemas",  # Only the most common JSON Schema keywords.
]
"""How a chat completions server departs from the common form."""

_HOSTED_CORS_ADVICE = "Check the API key, use another provider, or run `pocket-agent run` in a terminal."


@dataclass(frozen=True)
class Provider:
    label: str
    protocol: WireProtocol
    base_url: str = ""
    needs_key: bool = False
    models: tuple[str, ...] = ()
    """Suggestions until the provider's own list arrives."""
    cors_cure: str = _HOSTED_CORS_ADVICE
    """This and the next two are advice for error messages. `{page}` stands for the page's origin."""
    context_cure: str = ""
    parser_cure: str = ""
    quirks: tuple[Quirk, ...] = ()


DEFAULT_CORS_ADVICE = (
    "Allow {page} in the server's CORS settings (Ollama: set OLLAMA_ORIGINS={page} and restart it; "
    "LM Studio: turn on Enable CORS), or run `pocket-agent run` in a terminal."
)
DEFAULT_CONTEXT_ADVICE = (
    "Give the server a larger context (Ollama: OLLAMA_CONTEXT_LENGTH=32768; llama.cpp: --ctx-size 32768)."
)
DEFAULT_PARSER_ADVICE = (
    "Start vLLM with --enable-auto-tool-choice and the model's --tool-call-parser, or llama.cpp with "
    "--jinja. Elsewhere, choose a model whose chat template has tools."
)

OPENROUTER = Provider(
    "OpenRouter",
    "openai",
    "https://openrouter.ai/api/v1",
    needs_key=True,
    # The first works with no credit. Like the second, it picks among the models that can call tools.
    models=("openrouter/free", "openrouter/auto", "openai/gpt-oss-120b"),
)

PROVIDERS = (
    Provider(
        "Anthropic",
        "anthropic",
        "https://api.anthropic.com/v1",
        needs_key=True,
        models=("claude-sonnet-5-6", "claude-opus-5-6", "claude-haiku-5-5"),
    ),
    Provider(
        "OpenAI",
        "responses",
        "https://api.openai.com/v1",
        needs_key=True,
        models=("gpt-6.2-sol", "gpt-6.3-astra", "gpt-6-luna"),
        quirks=("max_completion_tokens",),
    ),
    OPENROUTER,
    Provider(
        "Gemini",
        "openai",
        "https://generativelanguage.googleapis.com/v1beta/openai",
        needs_key=True,
        models=("gemini-flash-latest", "gemini-pro-latest"),
        quirks=("signed_calls", "plain_schemas"),
    ),
    Provider(
        "Groq",
        "openai",
        "https://api.groq.com/openai/v1",
        needs_key=True,
        models=("openai/gpt-oss-120b", "openai/gpt-oss-20b"),
        quirks=("no_stream_options",),
    ),
    Provider(
        "DeepSeek",
        "openai",
        "https://api.deepseek.com/v1",
        needs_key=True,
        models=("deepseek-flash", "deepseek-v4-pro"),
    ),
    Provider(
        "Mistral",
        "openai",
        "https://api.mistral.ai/v1",
        needs_key=True,
        models=("mistral-medium-latest", "mistral-large-latest", "mistral-small-latest"),
        quirks=("no_stream_options", "no_reasoning", "short_ids", "no_user_after_tool"),
    ),
    Provider(
        "Ollama",
        "openai",
        "http://localhost:11434/v1",
        models=("qwen3-coder", "gpt-oss"),
        cors_cure="Set OLLAMA_ORIGINS={page} and restart Ollama.",
        context_cure="Set OLLAMA_CONTEXT_LENGTH=32768 and restart Ollama.",
        parser_cure="Update Ollama and pull the model again: its TEMPLATE or PARSER must know tools.",
    ),
    Provider(
        "LM Studio",
        "openai",
        "http://localhost:1234/v1",
        models=("openai/gpt-oss-20b",),
        cors_cure="Turn on Enable CORS in LM Studio's server settings, or run `lms server start --cors`.",
        context_cure="Load the model in LM Studio with a larger context length.",
        parser_cure="Update LM Studio's runtime, and choose a model that it marks as trained for tool use.",
    ),
    Provider(
        "llama.cpp",
        "openai",
        "http://localhost:8080/v1",
        models=("default",),
        cors_cure="Add {page} to llama-server's --cors-origins, or leave that option out.",
        context_cure="Start llama-server with --ctx-size 32768.",
        parser_cure="Start llama-server with --jinja, and if need be the model's own --chat-template-file.",
    ),
    Provider("OpenAI-compatible", "openai", cors_cure=DEFAULT_CORS_ADVICE),
    Provider("Anthropic-compatible", "anthropic", cors_cure=DEFAULT_CORS_ADVICE),
)


def provider_at(url: str) -> Provider | None:
    """The preset that lives at this address. A local server is known by its port."""
    for provider in PROVIDERS:
        if not provider.base_url:
            continue
        both_local = is_local(url) and is_local(provider.base_url)
        same_port = urlsplit(url).port == urlsplit(provider.base_url).port
        if origin(url) == origin(provider.base_url) or (both_local and same_port):
            return provider
    return None
