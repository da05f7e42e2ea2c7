"""A button that goes away hands the keyboard on."""

import pytest
from playwright.async_api import expect

from tests.e2e.driving import button, field, region, run_to_review, visit

pytestmark = pytest.mark.slow


async def test_the_focus_outlasts_dismiss_the_end_of_a_run_undo_and_a_fork(page, site_url):
    await visit(page, site_url, "example=hard-codes")
    await button(page, "Dismiss").press("Enter")
    await expect(page.get_by_role("main")).to_be_focused()

    await run_to_review(page)
    await button(page, "Approve").press("Enter")
    await expect(region(page, "Run summary")).to_be_focused()
    for _ in range(4):
        await page.keyboard.press("Shift+Tab")
    await expect(button(page, "Export trace")).to_be_focused()

    await button(page, "Undo").press("Enter")
    await expect(region(page, "Trace")).to_be_focused()

    await button(page, "Replay").press("Enter")
    await button(page, "Fork from here").press("Enter")
    await expect(field(page, "Message for the agent")).to_be_focused()


async def test_the_focus_outlasts_run_and_the_stop_of_a_race(page, site_url):
    await visit(page, site_url, speed="step")
    await button(page, "Run").press("Enter")
    await expect(region(page, "Trace")).to_be_focused()

    await button(page, "More").press("Enter")
    await button(page, "Race").press("Enter")
    await button(page, "Start race").press("Enter")
    await expect(region(page, "Agent B")).to_contain_text("Started with")
    await button(page, "Stop").press("Enter")
    await expect(button(region(page, "Agent B"), "Continue")).to_be_visible()
    await expect(button(page, "Stop")).to_be_focused()  # The run behind the race still goes on.
    await page.keyboard.press("Enter")
    await expect(page.get_by_role("main")).to_be_focused()
