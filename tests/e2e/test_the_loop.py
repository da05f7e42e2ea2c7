"""The page shows what goes to the model, what comes back, and what it would change."""

import re
from pathlib import Path

import pytest
from playwright.async_api import expect

from pocket_agent.core.messages import Reply
from pocket_agent.models.scripted import ScriptedModel, call
from tests.e2e.driving import (
    assert_accessible,
    button,
    field,
    pick,
    region,
    type_over,
    use_server,
    visit,
)
from tests.engine import CALC, FINISH, TESTS
from tests.library import own_tools
from tests.models.provider_server import ProviderServer, Stall
from tests.projects.packing import zipped
from tests.sweeps import some_of

pytestmark = pytest.mark.slow

IN_THE_PAGE = (
    "async (code) => (await (await import('./static/python.js')).startPython()).runPythonAsync(code)"
)
RUN_TIDY = """
from pocket_agent.core.limits import Limits
from pocket_agent.web.state.settings.settings import RunConfig
await app.page.replace_run(pa.start_run(app.page.log.project, tools=[tidy]))
app.page.session.start(RunConfig(pa.ScriptedModel([pa.call("tidy")]), Limits(1)))
"""


@pytest.mark.parametrize("provider", some_of(["Anthropic-compatible", "OpenAI-compatible"], 2))
async def test_a_live_step_has_a_timer_and_shows_the_new_messages_with_the_reasoning_sent_back(
    page, site_url, provider
):
    first = Reply((call("list_files"),), thinking="Pondering the files.")
    with ProviderServer(ScriptedModel([first, FINISH]), key="sk-test-key") as server:
        await visit(page, site_url, speed="step")
        await use_server(page, server, provider)
        await button(page, "Run").click()
        await expect(button(page, "Next step")).to_be_enabled()
        server.inject(Stall())
        await button(page, "Next step").click()
        await expect(page.get_by_role("timer")).to_have_text(
            re.compile(r"Waiting for the model… ([2-9]|\d\d) s")
        )
        assert "Pondering the files." in str(server.posts[1].body)

        await button(page, "What the model saw at step 2").click()
        dialog = page.get_by_role("dialog")
        await expect(dialog).to_contain_text("3 messages, 2 of them new")
        await expect(dialog.locator(".message.new")).to_contain_text(["Pondering the files.", "src/cart.py"])
        await expect(dialog.locator(".message.new")).to_contain_text(["tokens", "tokens"])
        await assert_accessible(page)
        await page.keyboard.press("Escape")
        await button(page, "Stop").click()
        await expect(page.get_by_role("timer")).to_have_count(0)


async def test_a_change_of_several_files_is_one_card_and_its_diff_stays_in_the_trace(page, site_url):
    await visit(page, site_url)
    files = own_tools.EXTRA | {"calc.py": CALC, "tests/test_calc.py": TESTS}
    await pick(page, "Open project", "calc.zip", zipped(files))
    await expect(region(page, "Test results")).to_contain_text("1 / 2 passing")
    await page.evaluate(IN_THE_PAGE, Path(own_tools.__file__).read_text("utf-8") + RUN_TIDY)
    card = page.get_by_role("group", name="Pending review")
    await expect(card).to_contain_text("The agent wants to change 5 files")
    await expect(card.get_by_role("listitem")).to_contain_text(own_tools.TIDIED)
    await expect(card).to_contain_text("fixes 1, breaks 0")
    await assert_accessible(page)

    await button(card, "delete junk.txt").click()
    await expect(button(card, "Amend")).to_be_disabled()
    await button(card, "create lib/new.py").click()
    await button(card, "Amend").click()
    await type_over(field(card, "Amended file"), "NEW = 2\n")
    await button(card, "Approve").click()
    await expect(card).to_have_count(0)
    await expect(region(page, "Trace").locator(".line.added")).to_contain_text(["a + b", "NEW = 2"])
    await expect(button(page, "junk.txt")).to_have_count(0)
