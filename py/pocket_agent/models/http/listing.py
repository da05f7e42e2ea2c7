"""A server's list of its models."""

from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import quote

from pocket_agent.json_text import JsonObject
from pocket_agent.models.http.endpoint import Endpoint
from pocket_agent.models.http.failures import RequestFailure
from pocket_agent.models.http.transport import Request
from pocket_agent.models.http.urls import join
from pocket_agent.models.http.wire_json import as_count, as_object, as_objects, as_text

MAX_PAGES = 20

# llama.cpp, vLLM, Anthropic, OpenRouter, Groq and Mistral each have their own name for it.
_WINDOW_FIELDS = (
    "n_ctx",
    "max_model_len",
    "max_input_tokens",
    "context_length",
    "context_window",
    "max_context_length",
)


@dataclass(frozen=True)
class ListedModel:
    id: str
    calls_tools: bool
    """True unless the list says otherwise, as OpenRouter's and Mistral's can."""
    window: int | None


async def list_models(endpoint: Endpoint, headers: Mapping[str, str], query: str = "") -> list[ListedModel]:
    """In the server's order, without any that are past their shutdown date. Raises `RequestFailure`."""
    import datetime

    today = datetime.date.today().isoformat()
    models: dict[str, ListedModel] = {}
    cursor = ""
    for _ in range(MAX_PAGES):
        url = join(endpoint.base_url, "/models", "&".join(filter(None, [query, cursor])))
        page = await endpoint.fetch_json(Request("GET", url, headers))
        entries = page if isinstance(page, list) else as_object(page).get("data", "absent")
        if not isinstance(entries, list | None):  # Ollama says null when it has no models.
            raise RequestFailure("protocol", detail="This is not a list of models.")
        for entry in as_objects(entries):
            name = as_text(entry.get("id"))
            retired = "" < as_text(entry.get("shutdown_date")) < today
            if 0 < len(name) <= 200 and name.isprintable() and not retired:
                models[name] = ListedModel(name, _calls_tools(entry), _window(entry))
        last = quote(as_text(as_object(page).get("last_id"))[:200], safe="", errors="replace")
        if not (as_object(page).get("has_more") and last) or cursor == f"after_id={last}":
            break
        cursor = f"after_id={last}"
    return list(models.values())


def _calls_tools(entry: JsonObject) -> bool:
    if isinstance(parameters := entry.get("supported_parameters"), list):
        return "tools" in parameters
    return as_object(entry.get("capabilities")).get("function_calling") is not False


def _window(entry: JsonObject) -> int | None:
    fields = entry | as_object(entry.get("meta"))
    return next(filter(None, (as_count(fields.get(name)) for name in _WINDOW_FIELDS)), None)
