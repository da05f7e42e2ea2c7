"""Sign in with OpenRouter in a real browser, against a stand-in on loopback."""

import pytest
from playwright.async_api import expect

from tests.e2e.driving import (
    DUMP_STORAGE,
    assert_accessible,
    button,
    change_settings,
    field,
    ready,
    region,
    run_to_end,
    run_to_review,
    text_in,
    type_over,
    visit,
)
from tests.mocking import OverHttp
from tests.models.openrouter import KEY, OpenRouter

pytestmark = pytest.mark.slow


@pytest.fixture
def server():
    with OpenRouter(OverHttp("batch")) as server:
        yield server


async def go_to_sign_in(page, server):
    """From Settings with the mock chosen, as on a first visit."""
    await change_settings(page, Provider="OpenRouter", Base_URL=server.base_url)
    await change_settings(page, Provider="Mock")
    await button(page, "Settings").click()
    await button(page, "Sign in with OpenRouter").click()
    await page.wait_for_url(f"{server.origin}/auth?*")


async def authorise(page):
    await page.get_by_role("link", name="Authorize").click()
    await ready(page)


async def test_signing_in_keeps_the_run_and_leads_to_a_verified_fix_with_its_cost(page, site_url, server):
    await visit(page, site_url, "demo=python&seed=4")
    review = await run_to_review(page)
    await expect(review).to_contain_text("Tried on a copy")
    proposed = await review.inner_text()
    await go_to_sign_in(page, server)
    await authorise(page)
    assert page.url == f"{site_url}?demo=python&seed=4"
    await expect(page.get_by_text("You are signed in with OpenRouter")).to_be_visible()
    await expect(review).to_have_text(proposed, use_inner_text=True)

    await button(page, "Settings").click()
    await expect(field(page, "API key")).to_have_value(KEY)
    suggested = await field(page, "Model").evaluate("each => Array.from(each.list.options, o => o.value)")
    assert suggested == ["openrouter/free", "maker/agent"]
    await assert_accessible(page)
    await page.keyboard.press("Escape")

    await button(page, "Stop").click()
    summary = await run_to_end(page)
    await expect(summary).to_contain_text("✓ Verified")
    await expect(summary).to_contain_text(f"Cost${0.002 * len(server.posts):g}")
    await expect(region(page, "Trace")).to_contain_text("· $0.002 ·")
    (exchange,) = server.exchanges
    kept, in_tab = await page.evaluate(DUMP_STORAGE), await page.evaluate("JSON.stringify(sessionStorage)")
    assert KEY in in_tab and KEY not in kept and server.rejections == []
    assert exchange["code"] not in kept + in_tab and exchange["code_verifier"] not in kept + in_tab


async def test_the_code_leaves_the_address_before_python_loads_and_a_foreign_one_is_ignored(
    page, site_url, server
):
    await visit(page, site_url)
    await change_settings(page, Provider="OpenRouter", Base_URL=server.base_url)
    held = []
    await page.route("**/static/start.js", lambda route: held.append(route))
    await page.goto(f"{site_url}?code=not-ours&demo=javascript", wait_until="domcontentloaded")
    assert await page.evaluate("location.search") == "?demo=javascript"
    await server.until(lambda: held)
    await held[0].continue_()
    await ready(page)
    await expect(page.get_by_text("a sign-in that this tab did not start")).to_be_visible()
    assert server.requests == [] and server.exchanges == []


async def test_going_back_without_signing_in_keeps_a_project_and_what_was_typed(page, site_url, server):
    await visit(page, site_url)
    await button(page, "New project").click()
    await button(page.get_by_role("dialog"), "Python").click()
    editor = region(page, "Files").get_by_role("textbox")
    await type_over(editor, "x = 'not saved yet'")
    await go_to_sign_in(page, server)
    await page.go_back()
    await ready(page)
    await expect(page.get_by_text("You are not signed in")).to_be_visible()
    assert await text_in(editor) == "x = 'not saved yet'"
    await go_to_sign_in(page, server)
    await authorise(page)
    await expect(page.get_by_text("You are signed in with OpenRouter")).to_be_visible()
    assert (await text_in(editor), page.url) == ("x = 'not saved yet'", site_url)
