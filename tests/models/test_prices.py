"""The table of prices, against the library that it is made from."""

import datetime
import json

import genai_prices
import pytest
from genai_prices.data import providers

from pocket_agent.core.messages import Usage
from pocket_agent.models.http.presets import OPENROUTER, PROVIDERS
from pocket_agent.models.prices import known_model, price_table
from tests.models.canned import Canned, stream

HOSTED = {
    "anthropic": "Anthropic",
    "openai": "OpenAI",
    "google": "Gemini",
    "deepseek": "DeepSeek",
    "groq": "Groq",
    "mistral": "Mistral",
}
URLS = {name: next(p.base_url for p in PROVIDERS if p.label == label) for name, label in HOSTED.items()}
CLAUDE = "claude-sonnet-4-5"


def reference(name, usage, provider, when=None):
    counts = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=usage.cached,
        cache_write_tokens=usage.cache_written,
    )
    return float(
        genai_prices.calc_price(counts, name, provider_id=provider, genai_request_timestamp=when).total_price
    )


@pytest.mark.parametrize("provider", HOSTED)
def test_every_price_is_that_of_genai_prices(provider):
    compared = 0
    for model in next(each for each in providers if each.id == provider).models:
        for usage in Usage(9000, 700, 5000, cache_written=1500), Usage(400_000, 50, 1000):
            for hour in 2, 7, 12, 20:
                when = datetime.datetime(2026, 12, 1, hour, tzinfo=datetime.UTC)
                known = known_model(URLS[provider], model.id)
                if known and (cost := known.cost(usage, when.timestamp())) is not None:
                    assert cost == pytest.approx(reference(model.id, usage, provider, when)), model.id
                    compared += 1
    assert compared >= 16


def test_the_table_is_dated_and_names_its_source():
    assert datetime.date.fromisoformat(price_table()["date"]) <= datetime.date.today()
    assert price_table()["source"].startswith("genai-prices ")


@pytest.mark.parametrize(
    ("url", "name", "is_known"),
    [
        ("https://proxy.invalid/v1", CLAUDE, True),
        ("https://api.anthropic.com/v1", "a-model-of-next-year", False),
        (URLS["groq"], "openai/gpt-oss-120b", True),
        ("http://localhost:11434/v1", "openai/gpt-oss-120b", False),
        ("http://localhost:11434/v1", "gpt-oss:20b", False),
        ("http://localhost:11434/v1", "deepseek-r1", False),
        ("http://localhost:11434/v1", CLAUDE, False),
        ("http://localhost:1234/v1", "gemini-2.5-pro-distill-qwen3-4b", False),
        (OPENROUTER.base_url, "openrouter/auto", False),
    ],
)
def test_a_price_is_never_guessed(url, name, is_known):
    assert bool(known_model(url, name)) == is_known


def counted(**usage):
    choices = [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]
    return stream(
        {"choices": choices, "usage": {"prompt_tokens": 900, "completion_tokens": 20} | usage}, "[DONE]"
    )


@pytest.mark.parametrize(
    ("usage", "cost"),
    [
        ({"cost": 0.0123}, 0.0123),
        ({"cost": 0}, 0),
        ({"cost": 0.001, "is_byok": True, "cost_details": {"upstream_inference_cost": 0.02}}, 0.021),
        *(
            ({"cost": odd}, reference(CLAUDE, Usage(900, 20), "anthropic"))
            for odd in (None, -1, "free", True)
        ),
    ],
)
async def test_the_providers_own_figure_comes_before_the_table(usage, cost):
    wire = Canned(counted(**usage))
    assert (await wire.ask(wire.model("openai", model=CLAUDE))).usage.cost == pytest.approx(cost)


async def test_cache_reads_and_writes_have_their_own_prices():
    counts = {"input_tokens": 100, "cache_read_input_tokens": 8000, "cache_creation_input_tokens": 2000}
    body = {"content": [{"type": "text", "text": "Hi."}], "usage": counts | {"output_tokens": 30}}
    wire = Canned({"body": json.dumps(body)})
    usage = (await wire.ask(wire.model("anthropic", model=CLAUDE))).usage
    assert (usage.input, usage.cached, usage.cache_written) == (10_100, 8000, 2000)
    assert usage.cost == pytest.approx((100 * 3 + 8000 * 0.3 + 2000 * 3.75 + 30 * 15) / 1e6)
