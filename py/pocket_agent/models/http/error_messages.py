"""What a person is told about a failure: its cause, the server's own words, and what to do."""

import json
import re
from collections.abc import Sequence
from urllib.parse import quote

from pocket_agent.models.http.failures import RequestFailure
from pocket_agent.models.http.presets import (
    DEFAULT_CONTEXT_ADVICE,
    DEFAULT_CORS_ADVICE,
    DEFAULT_PARSER_ADVICE,
    Provider,
)
from pocket_agent.models.http.urls import is_local, origin

MAX_QUOTED_CHARS = 400
CONTEXT_WINDOW_ADVICE = "Give its size as Context window, or as --context, and the run is trimmed to fit."

_SECRET_PARAMETER = re.compile(r"([?&][^=&\s]*(?:key|token|secret|sig|password)[^=&\s]*=)[^&\s]+", re.I)
_OTHER_MODEL = "Try again, or choose another model."
_CHECK_URL = "Check the Base URL, which usually ends in /v1, and that the server speaks this protocol."

# A failure's case, or else its kind -> cause, advice.
_MESSAGES = {
    "auth": ("The API key was refused", "Check that the key is whole, current and made for this provider."),
    "no_key": ("The server wants an API key, and none was sent", "Enter the key for this provider."),
    "forbidden": (
        "Access was denied",
        "Check that the API key may use this model, and the account's region and content rules.",
    ),
    "no_browsers": (
        "The key's organisation does not allow requests from a browser",
        "Use a key from another organisation or provider, or run `pocket-agent run` in a terminal.",
    ),
    "workspace": ("The API key spans several workspaces", "Use a key that belongs to one workspace."),
    "quota": (
        "The account has no credit left, or has reached its spending limit",
        "Add credit or raise the limit with the provider, or use another key.",
    ),
    "rate_limit": ("The rate limit was reached", "Wait and try again, or choose another model or plan."),
    "request_over_limit": (
        "This one request is over the plan's rate limit in tokens a minute, so waiting will not help",
        "Lower the output limit, which counts towards it, or choose another model or plan.",
    ),
    "context_length": (
        "The conversation does not fit in the model's context, however much of it is trimmed",
        "Lower the output limit if you set one, choose a model with a larger context, or start a new run.",
    ),
    "not_found": (
        "The model or the endpoint was not found",
        "Choose a model from the provider's list, and check the Base URL, which usually ends in /v1.",
    ),
    "overloaded": ("The server is overloaded or failing", "Wait and try again, or choose another model."),
    "bad_request": ("The request was refused", "Check the model's name and that it can call tools."),
    "needs_responses": (
        "This model cannot call tools through chat completions",
        "It needs the Responses API: choose the provider OpenAI, or `--protocol responses`.",
    ),
    "declined": ("The model declined to answer", "Reword the task, or choose another model."),
    "truncated": ("The reply broke off before its end", "Check the connection and try again."),
    "output_limit": (
        "The model reached its output limit before it gave an answer",
        "Raise the output limit or the server's context, or choose a model that reasons less.",
    ),
    "protocol": ("The reply could not be understood", _CHECK_URL),
    "web_page": ("The server answered with a web page or other text, not a model's reply", _CHECK_URL),
    "bad_sample": ("The server rejected the model's own tool call", _OTHER_MODEL),
    "unknown_stop": ("The model stopped for a reason that this version does not know", _OTHER_MODEL),
    "oversize": ("The reply is too large to be a model's turn", _OTHER_MODEL),
    "redirect": (
        "The server answered with a redirect, which is never followed because the key would go with it",
        "If you trust the new address, make it the Base URL.",
    ),
    "timeout": ("The request timed out", "Check the connection and that the server is not stuck."),
    "offline": ("This device is offline", "Reconnect to the network, or use a local server or the mock."),
    "network": (
        "The server could not be reached",
        "Check the Base URL and the network connection, and that the server is running.",
    ),
    "unreadable": (
        "The server accepts this page, but its answer to this request could not be read",
        "Try again. If it lasts, check the API key: some servers send errors without CORS headers.",
    ),
    "cors": ("The server is there, but its CORS rules do not let this page use it", DEFAULT_CORS_ADVICE),
}


def cause(failure: RequestFailure) -> str:
    return _MESSAGES[failure.case or failure.kind][0]


def explain(failure: RequestFailure, url: str, keys: Sequence[str], provider: Provider | None) -> str:
    case = "no_key" if failure.kind == "auth" and not failure.case and not any(keys) else failure.case
    if case == "needs_responses" and "/chat/completions" not in url:
        case = ""
    reason, advice = _MESSAGES[case or failure.kind]
    detail = _excerpt(_masked(failure.detail, keys))
    if failure.kind == "cors":
        if provider and is_local(provider.base_url) == is_local(url):
            advice = provider.cors_cure
        advice, detail = advice.replace("{page}", detail or "this page"), ""
    if failure.kind == "context_length" and is_local(url):
        advice = f"{context_advice(provider)} Or start a new run."
    is_preset_host = provider and origin(url) == origin(provider.base_url)
    if failure.kind == "not_found" and provider and is_preset_host and not url.startswith(provider.base_url):
        advice += f" For {provider.label} it is normally {provider.base_url}."
    if failure.retry and failure.wait and failure.wait >= 1:
        advice += f" The server asks for a wait of {failure.wait:,.0f} s."
    where = f"HTTP {failure.status} from {_masked(url, keys)}" if failure.status else _masked(url, keys)
    return f"{reason} ({where}). {advice}" + (f" Details: {detail}" if detail else "")


def context_advice(provider: Provider | None) -> str:
    return provider.context_cure if provider and provider.context_cure else DEFAULT_CONTEXT_ADVICE


def call_as_text(provider: Provider | None) -> str:
    advice = provider.parser_cure if provider and provider.parser_cure else DEFAULT_PARSER_ADVICE
    return (
        "The reply seems to hold a tool call as plain text, which is not run. The server's tool parser is "
        f"probably off, or does not fit this model. {advice}"
    )


def _masked(text: str, keys: Sequence[str]) -> str:
    """Without the keys, and without whatever looks like one in a query string."""
    for key in filter(None, keys):
        for form in key, quote(key, safe=""), json.dumps(key)[1:-1]:
            # A stand-in for a key, such as "x", is hidden only where it stands alone.
            pattern = re.escape(form) if len(key) >= 8 else rf"(?<![\w.]){re.escape(form)}(?!\w)"
            text = re.sub(pattern, "[key]", text)
    return _SECRET_PARAMETER.sub(r"\1[hidden]", text[: MAX_QUOTED_CHARS * 10])


def _excerpt(text: str) -> str:
    """Short, and free of anything that a terminal would obey."""
    text = " ".join("".join(c if c.isprintable() else " " for c in text).split())
    return text if len(text) <= MAX_QUOTED_CHARS else text[:MAX_QUOTED_CHARS] + "…"
