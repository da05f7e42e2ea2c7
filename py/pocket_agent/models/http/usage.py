"""What a reply used, from a server's own counts."""

from pocket_agent.core.messages import Usage
from pocket_agent.json_text import JsonObject
from pocket_agent.models.http.wire_json import as_count, as_dollars, as_object


def openai_usage(counts: JsonObject, input_name: str, output_name: str) -> Usage | None:
    """Both of OpenAI's protocols count the cached tokens as a part of the input."""
    whole, details = as_count(counts.get(input_name)) or 0, as_object(counts.get(f"{input_name}_details"))
    # Gemini leaves its thinking out of the output's count, but not out of the total or the bill.
    output = max(as_count(counts.get(output_name)) or 0, (as_count(counts.get("total_tokens")) or 0) - whole)
    read, written = (as_count(details.get(name)) or 0 for name in ("cached_tokens", "cache_write_tokens"))
    return _usage(counts, whole, output, read, written)


def anthropic_usage(counts: JsonObject) -> Usage | None:
    """Anthropic counts them beside it."""
    names = "input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
    fresh, output, read, written = (as_count(counts.get(name)) or 0 for name in names)
    return _usage(counts, fresh + read + written, output, read, written)


def _usage(counts: JsonObject, whole: int, output: int, read: int, written: int) -> Usage | None:
    """None if the server counted nothing, as some say with zeros."""
    if not whole:
        return None
    cost = as_dollars(counts.get("cost"))
    if cost is not None and counts.get("is_byok") is True:
        # With the person's own key at the model's maker, OpenRouter's figure is only its fee.
        cost += as_dollars(as_object(counts.get("cost_details")).get("upstream_inference_cost")) or 0
    read = min(read, whole)
    return Usage(whole, output, read, cache_written=min(written, whole - read), cost=cost)
