"""List prices, from a dated table that is made when the package is built."""

import json
import re
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pocket_agent.core.messages import Usage
from pocket_agent.json_text import JsonObject
from pocket_agent.models.http.presets import PROVIDERS

TABLE = Path(__file__).with_name("prices.json")

# Behind a proxy, one of these is still its maker's model. Any other may be open weights on a local server.
_CLOSED_MODELS = re.compile(r"claude-|gpt-\d|o\d|gemini-|deepseek-flash$")


@dataclass(frozen=True)
class KnownModel:
    window: int | None
    prices: list[JsonObject]
    """The last one that holds at a given time is the price."""

    def rates(self, prompt_tokens: int = 1, at: float | None = None) -> dict[str, float]:
        """Dollars for a million tokens. A long prompt can make all of them dearer."""
        date, hour = time.strftime("%Y-%m-%d %H:%M", time.gmtime(at)).split()
        price = next((each for each in reversed(self.prices) if _holds(each, date, hour)), self.prices[0])
        return {
            name: [rate for above, rate in tiers if prompt_tokens > above or not above][-1]
            for name, tiers in price.items()
            if name not in ("from", "hours")
        }

    def cost(self, usage: Usage, at: float | None = None) -> float | None:
        rates = self.rates(usage.input, at)
        if not rates.keys() >= {"input", "output"}:
            return None
        counts = {
            "input": usage.input - usage.cached - usage.cache_written,
            "cache_read": usage.cached,
            "cache_write": usage.cache_written,
            "output": usage.output,
        }
        return sum(count * rates.get(name, rates["input"]) for name, count in counts.items()) / 1e6


@cache
def price_table() -> JsonObject:
    table: JsonObject = json.loads(TABLE.read_bytes())
    return table


@cache
def known_model(base_url: str, name: str) -> KnownModel | None:
    name, providers = name.lower().removeprefix("models/"), price_table()["providers"]
    hosts = [each for each in providers if re.match(each["url"], base_url)]
    may_be_proxy = all(base_url != preset.base_url for preset in PROVIDERS)
    for provider in hosts or (providers if may_be_proxy and _CLOSED_MODELS.match(name) else ()):
        for model in provider["models"]:
            if re.match(model["match"], name):
                return KnownModel(model["window"], model["prices"])
    return None


def _holds(price: JsonObject, date: str, hour: str) -> bool:
    start, end = price.get("hours", ("00:00", "24:00"))
    in_hours = start <= hour < end if start < end else not end <= hour < start
    return bool(in_hours and date >= price.get("from", ""))
