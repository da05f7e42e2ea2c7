"""A teacher shares an exercise, and a student opens it."""

import random

import pytest
from playwright.async_api import expect

from tests.cli.terminal import command
from tests.e2e.driving import (
    PHONE,
    assert_accessible,
    bar,
    button,
    downloaded,
    field,
    pick,
    press,
    ready,
    region,
    reload,
    type_over,
    visit,
)
from tests.engine import CALC, TESTS
from tests.projects.packing import zipped
from tests.projects.test_exercise import VERSION_1
from tests.web.test_class import MORE

pytestmark = pytest.mark.slow

FILES = {"calc.py": CALC, "tests/test_calc.py": TESTS}
TASK = "Make <b>add</b> add"


async def open_share(page, site_url, files):
    await visit(page, site_url)
    await pick(page, "Open project", "calc.zip", zipped(files))
    await expect(bar(page)).to_have_text("1 / 2 passing")
    await field(page, "Task").fill(TASK)
    await page.get_by_role("combobox", name="Mode").select_option("feature")
    await press(page, "Share")
    return page.get_by_role("dialog", name="Share calc")


async def expect_the_exercise(page):
    await expect(bar(page)).to_have_text("1 / 2 passing")
    await expect(field(page, "Task")).to_have_value(TASK)
    await expect(page.get_by_role("combobox", name="Mode")).to_have_value("feature")
    await expect(page.get_by_text(f"Its task, in feature mode: “{TASK}”")).to_be_visible()


async def test_a_copied_link_opens_the_exercise_in_another_browser(new_context, page, site_url):
    teacher = await (await new_context(permissions=["clipboard-read", "clipboard-write"])).new_page()
    dialog = await open_share(teacher, site_url, FILES)
    await expect(dialog).to_contain_text("The link holds the files, so anyone who has it can read them.")
    await field(dialog, "Name").fill("Week 1")
    await button(dialog, "Copy link").click()
    await expect(dialog.get_by_role("status")).to_have_text("Copied.")
    link = await teacher.evaluate("navigator.clipboard.readText()")
    assert link.startswith(f"{site_url}#exercise=")

    await page.goto(link)
    await expect_the_exercise(page)
    await expect(region(page, "Files")).to_contain_text("Week 1")
    assert page.url == site_url


async def test_a_reload_and_a_pasted_link_leave_the_students_work_alone(page, site_url):
    link = f"{site_url}#exercise={VERSION_1}"
    await page.goto(link)
    await ready(page)
    await reload(page)
    await expect(bar(page)).to_have_text("1 / 2 passing")
    await button(page, "Edit").click()
    await type_over(region(page, "Files").get_by_role("textbox"), "def add(a, b):\n    return a + b\n")
    await button(page, "Save").click()
    await expect(bar(page)).to_have_text("2 / 2 passing")
    await reload(page)
    await expect(bar(page)).to_have_text("2 / 2 passing")

    await button(page, "Settings").click()
    await page.goto(link[:-30])
    await expect(page.get_by_role("alert").filter(has_text="cut short")).to_be_visible()
    await expect(page.get_by_role("dialog")).to_have_count(0)
    await page.goto(link)
    question = page.get_by_role("dialog", name="Open the exercise in this link?")
    await button(question, "Cancel").click()
    await reload(page)
    await expect(bar(page)).to_have_text("2 / 2 passing")
    await page.goto(link)
    await button(question, "Replace").click()
    await expect(bar(page)).to_have_text("1 / 2 passing")


async def test_a_project_that_is_too_large_for_a_link_goes_as_a_file(new_context, page, site_url):
    teacher = await (await new_context(viewport=PHONE, color_scheme="dark")).new_page()
    dialog = await open_share(teacher, site_url, FILES | {"data.bin": random.Random(0).randbytes(40_000)})
    await expect(dialog).to_contain_text("too large for a link")
    await expect(field(dialog, "Link")).to_have_count(0)
    await assert_accessible(teacher)
    await visit(page, site_url)
    await pick(page, "Open project", "calc.exercise.json", await downloaded(teacher, "Download as a file"))
    await expect_the_exercise(page)


async def test_the_page_as_one_file_shares_a_file_and_opens_a_fragment(page, single_file):
    dialog = await open_share(page, single_file.as_uri(), FILES)
    await expect(dialog).to_contain_text("a link to it would work for nobody else")
    await expect(field(dialog, "Link")).to_have_count(0)
    saved = await downloaded(page, "Download as a file")
    await page.goto(f"{single_file.as_uri()}#exercise={VERSION_1}")
    await button(page, "Replace").click()
    await expect(page.get_by_text("Opened week-1 with 3 files")).to_be_visible()
    await pick(page, "Open project", "calc.exercise.json", saved)
    await expect_the_exercise(page)


async def test_an_exercise_is_set_with_a_hidden_test_checked_handed_in_and_graded(page, site_url, tmp_path):
    await visit(page, site_url)
    await pick(page, "Open project", "calc.zip", zipped(FILES | {"test_more.py": MORE}))
    await expect(bar(page)).to_have_text("1 / 3 passing")
    await region(page, "Files").get_by_text("test_more.py").click()
    await press(page, "Hide this test")
    await expect(bar(page)).to_have_text("1 / 2 passing")
    await press(page, "Share")
    await expect(page.get_by_role("dialog")).to_contain_text("The link never holds hidden tests")
    (tmp_path / "task.zip").write_bytes(await downloaded(page, "Download the task folder"))
    await page.goto(await field(page, "Link").input_value())
    await button(page, "Replace").click()

    await expect(page.get_by_text("To return it, press Hand in")).to_be_visible()
    await button(page, "Edit").click()
    await type_over(region(page, "Files").get_by_role("textbox"), CALC.replace("a - b", "5 if a == 2 else 0"))
    await button(page, "Check my work").click()
    await expect(region(page, "Verdict")).to_contain_text("Unproven")
    await expect(page.get_by_role("button", name="Accept")).to_have_count(0)
    await assert_accessible(page)
    await button(page, "Hand in").click()
    await field(page, "Your name").fill("Ann")
    first = await downloaded(page, "Hand in", page.get_by_role("dialog"))
    await expect(page.get_by_text("Send Ann-calc.hand-in.json to your teacher.")).to_be_visible()
    assert await downloaded(page, "Hand in") == first

    (tmp_path / "ann.json").write_bytes(first)
    (row,) = command(tmp_path, "grade", "task.zip", "ann.json", "--json").report["hand_ins"]
    assert (row["name"], row["made_by"], row["hidden_failures"]) == (
        "Ann",
        ["by hand"],
        ["test_more.py::test_more"],
    )
