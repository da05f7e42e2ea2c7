"""Open the page, press Run, and watch the bar turn green."""

import pytest
from playwright.async_api import expect

from tests.e2e.driving import (
    PHONE,
    assert_accessible,
    bar,
    button,
    change_settings,
    ended,
    exported,
    field,
    press,
    region,
    reload,
    run_to_end,
    run_to_review,
    visit,
    watch,
)
from tests.sweeps import some_of


def figure(summary, name):
    return summary.locator("dl div", has_text=name).get_by_role("definition")


@pytest.mark.real_parts
async def test_a_person_rejects_the_wrong_edit_approves_the_rest_and_the_bar_turns_green(page, site_url):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    await visit(page, site_url)
    await expect(bar(page)).to_have_text("7 / 11 passing")
    await expect(bar(page)).to_have_attribute("data-state", "red")
    await expect(page.get_by_text("Scripted mock")).to_be_visible()
    await expect(button(page, "Approve")).to_have_count(0)

    card = await run_to_review(page)
    await expect(card).to_contain_text("fixes 0, breaks 0")
    await expect(region(page, "Run summary")).to_have_count(0)
    await field(page, "Note to the agent").fill("That is not the cause")
    await button(page, "Reject").click()
    await expect(region(page, "Trace")).to_contain_text("Edit rejected by reviewer: That is not the cause")
    await expect(card).to_contain_text("fixes 1, breaks 0 ✓ test_discount_covers_every_unit")
    highlighted = await watch(region(page, "Files"), ".line.edited")
    await button(page, "Approve").click()
    await expect(bar(page)).to_have_text("8 / 11 passing")
    await expect(page.locator(".line.edited")).to_have_count(0)
    assert ["amount" in line for line in await highlighted()] == [True]

    await field(page, "Auto-approve").check()
    summary = await ended(page)
    await expect(bar(page)).to_have_text("11 / 11 passing")
    await expect(bar(page)).to_have_attribute("data-state", "green")
    await expect(summary.get_by_role("heading")).to_have_text("✓ Verified")
    for name, value in ("Steps", 15), ("Edits approved", 4), ("Edits rejected", 1), ("Tests fixed", 4):
        await expect(figure(summary, name)).to_have_text(str(value))
    trace = await exported(page)
    assert (trace["version"], len(trace["events"]) > 50) == (3, True)
    assert [url for url in requests if not url.startswith((site_url, "blob:", "data:"))] == []

    await button(page, "Reset sandbox").click()
    await expect(bar(page)).to_have_text("7 / 11 passing")
    await expect(summary).to_have_count(0)


@pytest.mark.slow
async def test_the_job_works_by_keyboard_and_a_stray_key_never_approves(page, site_url):
    await visit(page, site_url)
    for _ in range(2):
        await page.keyboard.press("Tab")
    await expect(button(page, "Run")).to_be_focused()
    await page.keyboard.press("Enter")
    card = page.get_by_role("group", name="Pending review")
    await expect(card).to_be_focused()
    await expect(page.locator("#announcer")).to_contain_text("Waiting for your review")
    for key in "Enter", "Space", "y", "Tab", "Tab", "Tab", "Enter", "Tab":
        await page.keyboard.press(key)
    await expect(button(page, "Approve")).to_be_focused()
    await expect(region(page, "Trace")).not_to_contain_text("Approved")
    await page.keyboard.press("Enter")
    await expect(region(page, "Trace")).to_contain_text("Approved by the reviewer")
    await expect(card).to_be_focused()


@pytest.mark.slow
async def test_a_double_click_on_approve_approves_one_edit(page, site_url):
    await visit(page, site_url)
    await run_to_review(page)
    await button(page, "Approve").click()
    await expect(region(page, "Trace")).to_contain_text("Step 6")
    await button(page, "Approve").dispatch_event("click", {"detail": 2})
    await button(page, "Stop").click()
    await expect(figure(await ended(page), "Edits approved")).to_have_text("1")


@pytest.mark.slow
async def test_stop_during_a_review_and_the_step_limit_can_both_be_continued(page, site_url):
    await visit(page, site_url)
    await change_settings(page, Step_limit="4")
    await run_to_review(page)
    await button(page, "Stop").click()
    await expect(await ended(page)).to_contain_text("The run was stopped")
    await expect(button(page, "Approve")).to_have_count(0)

    await field(page, "Message for the agent").fill("Carry on, please")
    await expect(await run_to_end(page, "Continue")).to_contain_text("step limit")
    await expect(region(page, "Trace")).to_contain_text("You: Carry on, please")
    await expect(region(page, "Test results")).to_contain_text("Step 8 of 8")


@pytest.mark.slow
async def test_a_run_that_ends_just_after_an_edit_is_tested_afresh(page, site_url):
    await visit(page, site_url)
    await change_settings(page, Step_limit="14")
    summary = await run_to_end(page)
    await expect(bar(page)).to_have_text("11 / 11 passing")
    await expect(figure(summary, "Tests fixed")).to_have_text("4")
    await expect(summary).to_contain_text("step limit")
    await expect(summary).not_to_contain_text("Left red")


@pytest.mark.slow
async def test_a_run_that_is_stopped_just_after_an_edit_offers_to_run_the_tests(page, site_url):
    await visit(page, site_url, "example=hard-codes")
    await run_to_review(page)
    await page.get_by_role("combobox", name="Speed").select_option("step")
    await button(page, "Approve").click()
    await expect(button(page, "Next step")).to_be_enabled()
    await button(page, "Stop").click()
    summary = await ended(page)
    await expect(figure(summary, "Tests fixed")).to_have_text("Not known")
    await expect(summary).not_to_contain_text("Left red")
    await button(page, "Run the tests").click()
    await expect(figure(summary, "Tests fixed")).to_have_text("1")


@pytest.mark.slow
async def test_step_by_step_waits_for_each_step_and_reading_pace_goes_on_alone(page, site_url):
    await visit(page, site_url, speed="step")
    await button(page, "Run").click()
    await expect(button(page, "Next step")).to_be_enabled()
    await expect(region(page, "Test results")).to_contain_text("Step 1 of")
    await button(page, "Next step").click()
    await expect(region(page, "Trace")).to_contain_text("7 / 11 passing")
    await expect(button(page, "Next step")).to_be_enabled()
    await expect(region(page, "Test results")).to_contain_text("Step 2 of")
    await page.get_by_role("combobox", name="Speed").select_option("Reading pace")
    await expect(button(page, "Approve")).to_be_visible()


@pytest.mark.slow
async def test_shuffle_during_a_run_gives_other_bugs_and_a_link_that_brings_them_back(new_context, site_url):
    page = await (await new_context(permissions=["clipboard-read", "clipboard-write"])).new_page()
    failing = page.locator(".result.red summary")
    await visit(page, site_url)
    original = await failing.all_inner_texts()
    await run_to_review(page)
    await button(page, "Shuffle bugs").click()
    await expect(button(page, "Approve")).to_have_count(0)
    await expect(bar(page)).to_contain_text("passing")
    await expect(button(page, "Stop")).to_be_disabled()
    shuffled = await failing.all_inner_texts()
    assert shuffled not in ([], original)
    await press(page, "Copy link")
    await expect(page.get_by_text("Copied")).to_be_visible()
    link = await page.evaluate("navigator.clipboard.readText()")
    assert link == page.url == f"{site_url}?demo=python&seed=1"

    await button(page, "Reset sandbox").click()
    await expect(failing).to_have_text(original, use_inner_text=True)
    await page.goto(link)
    await expect(failing).to_have_text(shuffled, use_inner_text=True)


@pytest.mark.parametrize(
    ("query", "has_run"), some_of([("demo=python&seed=7", True), ("demo=python", False)], 2)
)
@pytest.mark.slow
async def test_after_a_shuffle_and_a_reload_reset_gives_what_was_opened(page, site_url, query, has_run):
    await visit(page, site_url, query)
    opened = page.url
    await button(page, "Shuffle bugs").click()
    await expect(page).not_to_have_url(opened)
    if has_run:
        await expect(await run_to_review(page)).to_contain_text("Tried on a copy")
    await reload(page)
    await button(page, "Reset sandbox").click()
    await expect(page).to_have_url(f"{site_url}?{query}")


@pytest.mark.slow
async def test_shuffle_and_reset_keep_a_typed_task_but_not_an_examples(page, site_url):
    await visit(page, site_url, "example=loops")
    await button(page, "Shuffle bugs").click()
    await expect(field(page, "Task")).to_have_value("Fix the failing tests")
    await field(page, "Task").fill("My own task")
    for name, query in ("Shuffle bugs", "seed=2"), ("Reset sandbox", "example=loops"):
        await button(page, name).click()
        await expect(page).to_have_url(f"{site_url}?demo=python&{query}")
        await expect(field(page, "Task")).to_have_value("My own task")


@pytest.mark.slow
async def test_a_bad_link_says_what_is_wrong_and_opens_the_demo(page, site_url):
    await visit(page, site_url, "demo=python&seed=<b>x")
    await expect(page.get_by_role("alert")).to_contain_text("seed is '<b>x'")
    await expect(bar(page)).to_have_text("7 / 11 passing")


@pytest.mark.slow
async def test_on_a_phone_the_bar_and_then_a_diff_with_both_buttons_fit_one_screen(new_context, site_url):
    page = await (await new_context(viewport=PHONE, color_scheme="dark")).new_page()
    await visit(page, site_url)
    for element in bar(page), button(page, "Run"):
        await expect(element).to_be_in_viewport(ratio=1)
    await assert_accessible(page)
    card = await run_to_review(page)
    for element in card.locator(".diff"), button(page, "Approve"), button(page, "Reject"):
        await expect(element).to_be_in_viewport(ratio=1)
    await assert_accessible(page)
