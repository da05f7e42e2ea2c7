"""The examples in the docs run, and print what the docs say that they print."""

import asyncio
import re
from pathlib import Path

import pytest

import pocket_agent
from pocket_agent import AnthropicModel, ScriptedModel, parse_policy
from tests.engine import FINISH, FIX
from tests.mocking import OverHttp
from tests.models.provider_server import ProviderServer

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (DOCS / page).read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    ("page", "model"), [("library.md", OverHttp("batch")), ("guide.md", ScriptedModel([FIX, FINISH]))]
)
async def test_each_example_prints_what_its_page_says(page, model, monkeypatch, capsys):
    names = {}
    with ProviderServer(model, key="sk-docs", models=("claude-sonnet-5-6",)) as server:
        monkeypatch.setattr(AnthropicModel, "default_base_url", server.base_url)
        monkeypatch.setenv("POCKET_AGENT_API_KEY", "sk-docs")
        for code, output in zip(blocks(page, "python"), blocks(page, "text"), strict=True):
            await asyncio.to_thread(exec, code, names)
            assert capsys.readouterr().out == output
        assert server.posts


def test_the_example_policy_parses():
    (text,) = blocks("trust.md", "toml")
    assert parse_policy(text).decide("search", "read", "secrets/a").action == "deny"


def test_the_library_offers_exactly_the_names_that_its_page_lists():
    table = (DOCS / "library.md").read_text(encoding="utf-8").rpartition("|---|---|")[2]
    listed = [name for row in table.strip().split("\n") for name in re.findall(r"`(\w+)", row.split("|")[1])]
    assert sorted(listed) == pocket_agent.__all__
    assert all(getattr(pocket_agent, name) for name in listed)
