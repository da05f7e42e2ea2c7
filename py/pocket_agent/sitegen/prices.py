"""Makes the table that `models/prices.py` reads, from genai-prices. It runs when the package is built."""

import datetime
import json
import re
from importlib import metadata
from typing import Any

from genai_prices import types as genai
from genai_prices.data import providers

from pocket_agent.json_text import JsonObject

# The hosted presets. OpenRouter states the cost of each reply itself.
_PROVIDERS = ("anthropic", "openai", "google", "deepseek", "groq", "mistral")
_RATES = ("input", "output", "cache_read", "cache_write")


def price_table() -> str:
    package = metadata.distribution("genai-prices")
    table = {
        "date": datetime.date.today().isoformat(),
        "source": f"genai-prices {package.version}",
        "license": package.read_text("licenses/LICENSE"),
        "providers": [
            {"url": provider.api_pattern, "models": [_model(model) for model in provider.models]}
            for provider in sorted(
                (each for each in providers if each.id in _PROVIDERS), key=lambda p: _PROVIDERS.index(p.id)
            )
        ],
    }
    return json.dumps(table, separators=(",", ":"))


def _model(model: genai.ModelInfo) -> JsonObject:
    prices = model.prices if isinstance(model.prices, list) else [genai.ConditionalPrice(prices=model.prices)]
    return {
        "match": _pattern(model.match),
        "window": model.context_window,
        "prices": [_when(each.constraint) | _rates(each.prices) for each in prices],
    }


def _pattern(clause: genai.MatchLogic) -> str:
    """A regular expression for the start of a model's id, in lower case."""
    match clause:
        case genai.ClauseEquals(text):
            return f"{re.escape(text.lower())}$"
        case genai.ClauseStartsWith(text):
            return re.escape(text.lower())
        case genai.ClauseEndsWith(text):
            return f".*{re.escape(text.lower())}$"
        case genai.ClauseContains(text):
            return f".*{re.escape(text.lower())}"
        case genai.ClauseRegex(regex):
            return f".*(?:{regex})"
        case genai.ClauseOr(clauses):
            return "|".join(map(_pattern, clauses))
        case genai.ClauseAnd(clauses):
            return "".join(f"(?={_pattern(each)})" for each in clauses)


def _when(constraint: genai.StartDateConstraint | genai.TimeOfDateConstraint | None) -> JsonObject:
    """In UTC, and in ISO form, which sorts as text."""
    match constraint:
        case genai.StartDateConstraint(date):
            return {"from": date.isoformat()}
        case genai.TimeOfDateConstraint(start, end):
            times = (datetime.datetime.combine(datetime.date.today(), each) for each in (start, end))
            return {"hours": [f"{each - (each.utcoffset() or datetime.timedelta()):%H:%M}" for each in times]}
        case None:
            return {}


def _rates(prices: genai.ModelPrice) -> JsonObject:
    return {name: _tiers(rate) for name in _RATES if (rate := getattr(prices, f"{name}_mtok")) is not None}


def _tiers(rate: Any) -> list[tuple[int, float]]:
    """Dollars for a million tokens, each with the size of prompt above which it holds."""
    if isinstance(rate, genai.TieredPrices):
        return [(0, float(rate.base)), *((tier.start, float(tier.price)) for tier in rate.tiers)]
    return [(0, float(rate))]
