"""Money, the context window and the effort, in the page."""

import pytest
from playwright.async_api import expect

from pocket_agent.models.scripted import ScriptedModel, call
from tests.e2e.driving import (
    assert_accessible,
    button,
    change_settings,
    field,
    press,
    region,
    reload,
    run_to_end,
    use_server,
    visit,
)
from tests.mocking import OverHttp
from tests.models.provider_server import ProviderServer

pytestmark = pytest.mark.slow

CLAUDE = "claude-sonnet-4-5"


async def test_the_cost_limit_ends_a_run_and_none_starts_where_it_cannot_hold(page, site_url):
    with ProviderServer(OverHttp("batch"), models=(CLAUDE, "demo-model")) as server:
        await visit(page, site_url)
        await use_server(page, server, "Anthropic-compatible")
        await button(page, "Settings").click()
        dialog = page.get_by_role("dialog")
        await expect(dialog).to_contain_text("No price is known for this model")
        await field(dialog, "Model").fill(CLAUDE)
        await field(dialog, "Cost limit").fill("a lot")
        await field(dialog, "Cost limit").blur()
        await expect(dialog).to_contain_text("A million tokens cost $3.00 in and $15.00 out")
        await expect(dialog).to_contain_text("The cost limit is 'a lot'")
        await field(dialog, "Cost limit").fill("$0.005")
        await page.keyboard.press("Escape")
        await expect(await run_to_end(page)).to_contain_text("The run reached its cost limit")
        await expect(region(page, "Test results")).to_contain_text("of $0.005")

        await change_settings(page, Model="demo-model")
        await button(page, "Continue").click()
        await expect(page.get_by_text("No price is known for demo-model")).to_be_visible()
        assert all(post.body["model"] == CLAUDE for post in server.posts)


async def test_a_trim_is_shown_in_the_trace_and_in_what_the_model_saw(page, site_url):
    reads = [call("read_file", path="tests/test_cart.py", start_line=1, end_line=100 + n) for n in range(20)]
    with ProviderServer(ScriptedModel([*reads, call("finish", summary="Done.")])) as server:
        server.window = 6000
        await visit(page, site_url)
        await use_server(page, server)
        await change_settings(page, Context_window="6,000")
        await expect(await run_to_end(page)).to_contain_text("The agent finished")
    assert server.rejections == []
    await reload(page)
    await expect(region(page, "Trace")).to_contain_text("neared the context window of 6,000 tokens")
    await page.get_by_role("button", name="What the model saw").last.click()
    for words in "This conversation has been trimmed", "trimmed to a stub", "Call read_file again":
        await expect(page.get_by_role("dialog")).to_contain_text(words)
    await assert_accessible(page)


async def test_each_side_of_a_race_has_its_own_effort_and_cost(page, site_url):
    with ProviderServer(OverHttp("batch"), models=[CLAUDE]) as server:
        await visit(page, site_url)
        await field(page, "Auto-approve").check()
        await press(page, "Race")
        for side, effort in ("A", "Low"), ("B", "High"):
            form = page.get_by_role("group", name=f"Agent {side}")
            await field(form, "Provider").select_option("OpenAI-compatible")
            await field(form, "Base URL").fill(server.base_url)
            await field(form, "Model").fill(CLAUDE)
            await field(form, "Effort").select_option(effort)
        await button(page, "Start race").click()
        await expect(page.get_by_role("row").filter(has_text="yes")).to_contain_text(["$0.", "$0."])
        await expect(page.get_by_text(f"B: {CLAUDE}, high effort").first).to_be_visible()
    assert {request.body["reasoning_effort"] for request in server.posts} == {"low", "high"}
