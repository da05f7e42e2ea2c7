"""On a small touch screen, what matters at each moment is on it."""

import pytest
from playwright.async_api import expect

from tests.e2e.driving import (
    PHONE,
    assert_accessible,
    bar,
    button,
    ended,
    field,
    press,
    region,
    run_to_end,
    run_to_review,
    visit,
)

pytestmark = pytest.mark.slow


@pytest.fixture
async def page(new_context):
    return await (await new_context(viewport=PHONE, has_touch=True, is_mobile=True)).new_page()


async def test_an_answer_leaves_the_bar_on_screen(page, site_url):
    await visit(page, site_url)
    card = await run_to_review(page)
    await button(page, "Reject").tap()
    await expect(card).to_contain_text("fixes 1")
    await expect(bar(page)).to_be_in_viewport(ratio=1)


async def test_the_end_of_a_run_brings_the_bar_and_the_verdict_on_screen(page, site_url):
    await visit(page, site_url, "example=hard-codes")
    await run_to_review(page)
    await page.get_by_role("contentinfo").scroll_into_view_if_needed()
    await expect(bar(page)).not_to_be_in_viewport()
    await button(page, "Approve").tap()
    for element in (await ended(page)).get_by_role("heading"), bar(page):
        await expect(element).to_be_in_viewport(ratio=1)


async def test_each_review_of_a_race_is_in_its_own_lane_and_names_its_agent(page, site_url):
    await visit(page, site_url)
    await press(page, "Race")
    await button(page, "Start race").tap()
    for name in "Agent A", "Agent B":
        await expect(field(region(page, name), "Pending review")).to_contain_text(f"{name} wants to edit")
    above, below = await field(page, "Pending review").evaluate_all(
        "cards => cards.map(card => card.getBoundingClientRect().toJSON())"
    )
    assert above["bottom"] < below["top"]
    for name in "Agent A", "Agent B":
        await field(region(page, name), "Auto-approve").check()
        await expect(region(page, name)).to_contain_text("Verified")
    await expect(field(page, "Result")).to_be_in_viewport(ratio=1)


async def test_the_more_menu_fits_the_screen_and_the_audit_trail_needs_no_sideways_scrolling(page, site_url):
    await visit(page, site_url, "example=edits-a-test")
    await run_to_end(page)
    await button(page, "More").tap()
    await expect(page.locator("#more")).to_be_in_viewport(ratio=1)
    await button(page, "Audit trail").tap()
    await expect(page.get_by_role("cell", name="Decision deny", exact=True)).to_be_visible()
    assert await field(page, "Decisions").evaluate("table => table.scrollWidth <= table.clientWidth")
    await assert_accessible(page)


async def test_the_current_step_and_continue_stay_in_view_and_the_sheet_can_be_put_away(page, site_url):
    await visit(page, site_url, speed="step")
    await button(page, "Run").tap()
    for step in 1, 2, 3:
        await expect(button(page, "Next step")).to_be_enabled()
        await expect(region(page, "Trace").locator(".call")).to_have_count(step)
        for element in region(page, "Trace").locator(".call summary").last, bar(page), button(page, "Stop"):
            await expect(element).to_be_in_viewport(ratio=1)
        await button(page, "Next step").tap()
    await button(page, "Collapse").tap()
    await expect(button(page, "Approve")).to_be_hidden()
    await button(page, "dates.py").tap()
    await field(page, "Code").get_by_text("def ").first.tap()
    await assert_accessible(page)
    await button(page, "Show the review").tap()
    await expect(button(page, "Approve")).to_be_in_viewport(ratio=1)
    await button(page, "Stop").tap()
    await expect(button(page, "Continue")).to_be_in_viewport(ratio=1)
