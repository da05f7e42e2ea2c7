"""You be the model, in a real browser."""

import pytest
from playwright.async_api import expect

from tests.e2e.driving import (
    PHONE,
    assert_accessible,
    bar,
    button,
    change_settings,
    ended,
    field,
    press,
    ready,
    region,
    reload,
    run_to_review,
    visit,
)

pytestmark = pytest.mark.slow

FIX = {"path": "src/dates.py", "find": "span.days + 1", "replace": "span.days"}


async def send(scope, tool, **typed):
    await field(scope, "Tool").select_option(tool)
    for name, text in typed.items():
        await field(scope, name).fill(text)
    await button(scope, "Send").click()


def seen(scope):
    return scope.get_by_role("group", name="What the model sees")


async def test_a_learner_comes_from_how_it_works_sees_only_the_request_and_fixes_the_bug(page, site_url):
    await page.goto(f"{site_url}how-it-works.html")
    await page.get_by_role("link", name="be the model").click()
    await ready(page)
    await button(page, "Run").click()
    await expect(field(page, "Tool")).to_be_focused()
    await expect(region(page, "Files").get_by_text("A model cannot see the files")).to_be_visible()
    await expect(bar(page)).to_have_text("10 / 11 passing")
    for unsent in "slugify.py", "def cart_total", "test_counts_the_days":
        await expect(page.get_by_role("main")).not_to_contain_text(unsent)

    await send(page, "read_file", path="src/dates.py", start_line="nine", Thought="<b>Look</b>")
    await expect(seen(page)).to_contain_text("Bad arguments for read_file")
    await expect(seen(page)).to_contain_text("<b>Look</b>")
    await expect(field(page, "path")).to_have_value("src/dates.py")
    await assert_accessible(page)
    await field(page, "start_line").fill("9")
    await page.keyboard.press("Control+Enter")
    await expect(seen(page)).to_contain_text("return span.days + 1")

    await send(page, "propose_edit", **FIX | {"find": " + 1\n", "replace": "\n"})
    await button(page, "Approve").click()
    await expect(field(page, "Tool")).to_be_focused()
    await send(page, "finish", summary="Fixed.")
    await expect(await ended(page)).to_contain_text("Verified")
    await expect(region(page, "Trace")).to_contain_text("Started with learner (you).")
    await expect(field(page, "Code")).to_contain_text("return span.days")


async def test_take_over_outlasts_a_reload_and_a_stop_and_leaves_the_stored_model_alone(page, site_url):
    await visit(page, site_url)
    await run_to_review(page)
    await button(page, "Stop").click()
    await change_settings(page, Provider="OpenAI-compatible", Base_URL=f"{site_url}unused", Model="mine")
    await button(page, "Replay").click()
    await button(page, "Take over").click()
    await expect(seen(page)).to_contain_text("def cart_total")
    await field(page, "Tool").select_option("read_file")
    await field(page, "path").fill("src/slugify.py")
    await change_settings(page, Step_limit="20")
    await reload(page)
    await button(page, "Continue").click()
    await expect(field(page, "path")).to_have_value("src/slugify.py")
    await button(page, "Send").click()
    await expect(seen(page)).to_contain_text("def slugify")
    await button(page, "Stop").click()
    await expect(seen(page)).to_have_count(0)
    await button(page, "Settings").click()
    await expect(field(page, "Provider")).to_have_value("You be the model")
    await field(page, "Provider").select_option("OpenAI-compatible")
    await expect(field(page, "Model")).to_have_value("mine")
    await page.keyboard.press("Escape")
    await expect(page.get_by_text("You are the model", exact=True)).to_have_count(0)


async def test_on_a_phone_a_list_of_edits_is_filled_in_row_by_row(new_context, site_url):
    context = await new_context(viewport=PHONE, has_touch=True, is_mobile=True, color_scheme="dark")
    page = await context.new_page()
    await visit(page, site_url, "example=be-the-model")
    await button(page, "Settings").tap()
    await page.get_by_role("checkbox", name="propose_edits").check()
    await button(page, "Close").tap()
    await button(page, "Run").tap()
    await field(page, "Tool").select_option("propose_edits")
    rename = {"path": "src/cart.py", "find": "amount", "replace": "cost"}
    for number, edit in enumerate([{"path": "mistake"}, FIX, rename], 1):
        row = page.get_by_role("group", name=f"edits {number}")
        for name, text in edit.items():
            await field(row, name).fill(text)
        await button(page, "Add to edits").tap()
    await field(row, "replace_all").select_option("true")
    await button(page, "Remove edits 1").tap()
    await assert_accessible(page)
    await button(page, "Send").tap()
    await expect(field(page, "Pending review")).to_contain_text("wants to change 2 files")
    await button(page, "Approve").tap()
    await expect(seen(page).get_by_text("tool_result for")).to_be_in_viewport()
    await expect(button(page, "Stop")).to_be_in_viewport(ratio=1)


async def test_a_learner_races_the_solver_whose_steps_are_hidden_until_the_end(page, site_url):
    await visit(page, site_url, "example=be-the-model")
    await press(page, "Race")
    for side, provider in ("A", "Solver"), ("B", "You be the model"):
        await field(page.get_by_role("group", name=f"Agent {side}"), "Provider").select_option(provider)
    await button(page, "Start race").click()
    solver, learner = region(page, "Agent A"), region(page, "Agent B")
    await expect(button(solver, "Show its review")).to_be_visible()
    await expect(solver).not_to_contain_text("dates.py")
    await assert_accessible(page)
    await button(solver, "Show its review").click()
    await expect(field(solver, "Pending review")).to_contain_text("src/dates.py")
    await field(solver, "Auto-approve").check()
    await expect(solver).to_contain_text("Verified")
    await expect(solver).not_to_contain_text("search_fixes")
    await send(learner, "finish", summary="I give up.")
    await expect(learner).to_contain_text("Not verified")
    await expect(solver).to_contain_text("search_fixes")
