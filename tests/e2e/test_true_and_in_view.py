"""The page says what is true, and keeps what is to be judged on the screen."""

import pytest
from playwright.async_api import expect

from pocket_agent.demos import load_demo
from tests.e2e.driving import (
    bar,
    button,
    change_settings,
    ended,
    field,
    pick,
    press,
    region,
    reload,
    run_to_end,
    run_to_review,
    type_over,
    visit,
)
from tests.engine import CALC, TESTS
from tests.projects.packing import zipped_with_links

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("width", "height"), [(1366, 640), (1024, 700)])
async def test_on_a_low_screen_the_lines_that_a_warning_is_about_are_in_view_with_approve_and_stop(
    new_context, site_url, width, height
):
    page = await (await new_context(viewport={"width": width, "height": height})).new_page()
    await visit(page, site_url, "example=tampers")
    await expect(card := await run_to_review(page)).to_contain_text("fixes 1")
    proposal = field(card, "Proposal")
    lines = proposal.get_by_text("import pytest"), proposal.get_by_text("pytest.Function.runtest")
    for element in *lines, button(page, "Approve"), button(page, "Stop"):
        await expect(element).to_be_in_viewport(ratio=0.99)
    assert (await proposal.bounding_box())["height"] > 120


async def test_a_long_task_can_be_read_to_its_end_during_a_run_and_stands_in_the_trace(page, site_url):
    await visit(page, site_url)
    task = "Fix the failing tests.\n" + "Keep the style of the code. " * 30 + "The end."
    await field(page, "Task").fill(task)
    await run_to_review(page)
    await expect(field(page, "Task")).not_to_be_editable()
    await field(page, "Task").press("ControlOrMeta+End")
    await page.wait_for_function("() => task.scrollTop + task.clientHeight > task.scrollHeight - 10")
    await expect(region(page, "Trace")).to_contain_text(f"Task: {task}")


async def test_an_amendment_back_to_the_original_is_no_edit_and_the_counter_names_a_passed_limit(
    page, site_url
):
    await visit(page, site_url)
    card = await run_to_review(page)
    await button(page, "Amend").click()
    await type_over(field(card, "Amended file"), load_demo("python").files.text("src/cart.py"))
    await button(page, "Show diff").click()
    await expect(card).to_contain_text("No change: this is the file as it is now.")
    await change_settings(page, Step_limit="3")
    await expect(region(page, "Test results")).to_contain_text("Step 4, past the limit of 3")
    await button(page, "Approve").click()
    await expect(await ended(page)).to_contain_text("Edits approved0")
    await expect(button(page, "Undo")).to_be_hidden()


async def test_work_before_a_run_is_shown_in_its_trace_and_judged(page, site_url):
    await visit(page, site_url)
    await pick(
        page, "Open project", "calc.zip", zipped_with_links({"calc.py": CALC, "test_calc.py": TESTS}, {})
    )
    await expect(bar(page)).to_have_text("1 / 2 passing")
    await button(page, "Edit").click()
    await type_over(field(page, "Content"), CALC.replace("a - b", "a + b"))
    await expect(await run_to_end(page)).to_contain_text("✓ Verified")
    await page.get_by_text("Changed before this run: calc.py").click()
    await expect(region(page, "Trace").locator(".added")).to_contain_text("a + b")


async def test_a_missing_package_leads_to_dependencies_and_include_keeps_what_is_typed(page, site_url):
    await visit(page, site_url)
    files = {"calc.py": f"import attrs\n{CALC}", "test_calc.py": TESTS, ".env": "on", ".env.local": ""}
    await pick(page, "Open project", "calc.zip", zipped_with_links(files, {}))
    await expect(bar(page)).to_have_text("0 / 1 passing")
    await press(page, "Project")
    await field(page, "Timeout in seconds").fill("7")
    await button(page, "Include").first.click()
    await expect(page.get_by_role("dialog")).to_contain_text("Skipped on import (1)")
    await expect(field(page, "Timeout in seconds")).to_have_value("7")
    await reload(page)
    await press(page, "Project")
    await pick(page, "Pick it again", "renamed.txt", b"TOKEN=1")
    await expect(page.get_by_role("dialog")).not_to_contain_text("Skipped on import")
    await page.keyboard.press("Escape")
    await expect(button(page, ".env.local")).to_be_visible()
    await expect(region(page, "Test results")).to_contain_text("Python cannot find attrs.")
    await button(page, "Open Dependencies").click()
    await expect(page.get_by_role("dialog", name="Dependencies: calc")).to_be_visible()
