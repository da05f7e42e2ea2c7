"""axe-core finds nothing in any state of the page."""

import pytest
from playwright.async_api import expect

from tests.e2e.driving import (
    PHONE,
    assert_accessible,
    button,
    change_settings,
    ended,
    field,
    press,
    region,
    run_to_end,
    visit,
)
from tests.models.provider_server import ProviderServer

pytestmark = pytest.mark.slow


async def check_dialog(page, name):
    await press(page, name)
    await expect(page.get_by_role("dialog")).to_be_visible()
    await assert_accessible(page)
    await page.keyboard.press("Escape")


@pytest.mark.parametrize(
    "screen",
    [{"viewport": {"width": 1440, "height": 900}}, {"viewport": PHONE, "color_scheme": "dark"}],
    ids=["desktop, light", "phone, dark"],
)
async def test_every_state_is_accessible(new_context, site_url, screen):
    page = await (await new_context(reduced_motion="reduce", **screen)).new_page()
    await visit(page, site_url, "example=edge-case", speed="step")
    await assert_accessible(page)
    await button(page, "Run").click()
    await expect(button(page, "Next step")).to_be_enabled()
    await assert_accessible(page)
    await page.get_by_role("combobox", name="Speed").select_option("fast")
    await expect(page.get_by_text("Tried on a copy")).to_be_visible()
    await assert_accessible(page)
    await page.get_by_role("button", name="Stop").dispatch_event("click")
    await ended(page)
    await assert_accessible(page)
    await run_to_end(page)
    await assert_accessible(page)
    for name in "Settings", "Audit trail", "Changes", "Project", "History", "New project", "Race":
        await check_dialog(page, name)
    for name in "Share", "Open from GitHub":
        await check_dialog(page, name)

    for menu in "More", "File":
        await button(page, menu).press("Enter")
        await assert_accessible(page)
        await page.keyboard.press("Tab")
        await page.keyboard.press("Escape")
        await expect(button(page, menu)).to_be_focused()

    await button(page, "Replay").click()
    await assert_accessible(page)
    await check_dialog(page, "What the model saw")
    await press(page, "Race")
    await button(page, "Start race").click()
    await expect(region(page, "Agent B")).to_contain_text("The agent finished")
    await assert_accessible(page)


async def test_the_loading_page_a_failed_run_and_the_docs_are_accessible(page, site_url, console_errors):
    await page.route("**/*.bin", lambda _: None)
    await page.goto(site_url, wait_until="domcontentloaded")
    await expect(page.get_by_role("progressbar", name="Loading")).to_be_visible()
    await assert_accessible(page)
    for name in "how-it-works.html", "guide.html":
        await page.goto(site_url + name)
        await assert_accessible(page)
    await page.unroute_all(behavior="ignoreErrors")

    with ProviderServer(None, key="sk-right") as server:
        await visit(page, site_url)
        await change_settings(
            page, Provider="OpenAI-compatible", Base_URL=server.base_url, Model="demo-model"
        )
        await expect(await run_to_end(page)).to_contain_text("401")
    await assert_accessible(page)
    await check_dialog(page, "Settings")
    assert ["401" in error for error in console_errors] == [True]
    console_errors.clear()


async def test_the_bar_animates_unless_motion_is_reduced(page, site_url):
    await visit(page, site_url)
    await expect(page.locator(".bar .fill")).to_have_css("transition-duration", "0.6s, 0.5s")
    await page.emulate_media(reduced_motion="reduce")
    await expect(page.locator(".bar .fill")).to_have_css("transition-duration", "0s")
    await field(page, "Task").focus()
    await expect(field(page, "Task")).to_have_css("outline-style", "solid")
