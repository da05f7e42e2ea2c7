"""The Solver in the page: the example, the offer, the tinted lines and the search's progress."""

import pytest
from playwright.async_api import expect

from tests.e2e.driving import (
    PHONE,
    assert_accessible,
    bar,
    button,
    ended,
    field,
    region,
    run_to_review,
    text_in,
    type_over,
    visit,
)

pytestmark = pytest.mark.slow

HOPELESS = """\
def total(n):
    found = 0
    while n > 0:
{}        n -= 1
    return found
""".format("".join(f"        found += n * {k} + n % {k + 1} - min(n, {k})\n" for k in range(2, 60)))


async def change(page, old, new):
    editor = page.get_by_role("textbox", name="Content")
    await type_over(editor, (await text_in(editor)).replace(old, new))


def tinted(page):
    return field(page, "Code").get_by_title("Suspicious")


async def test_a_planted_bug_is_located_and_repaired_and_a_replay_shows_the_same_lines(page, site_url):
    await visit(page, site_url, "demo=javascript")
    await page.get_by_role("combobox", name="Demo or example").select_option(label="Plant your own bug")
    await expect(page.get_by_text("Solver: a search, not a language model")).to_be_visible()
    await expect(page.get_by_text("day += ONE_DAY")).to_be_in_viewport()
    await change(page, ">= SATURDAY", "> SATURDAY")
    await expect(await run_to_review(page)).to_contain_text("fixes 1, breaks 0")
    await expect(region(page, "Trace")).to_contain_text("which adds locate_fault, search_fixes")
    await expect(tinted(page).filter(has_text="> SATURDAY")).to_be_in_viewport()
    await expect(field(page, "Legend")).to_contain_text("Suspicious lines")
    for scheme in "dark", "light":
        await page.emulate_media(color_scheme=scheme)
        await assert_accessible(page)
    await button(page, "Approve").click()
    await expect((await ended(page)).get_by_role("heading")).to_have_text("✓ Verified")
    await expect(tinted(page)).to_have_count(0)
    await expect(field(page, "Legend")).to_be_hidden()

    await button(page, "Replay").click()
    while not await field(page, "Legend").is_visible():
        assert await field(page, "Position").input_value() != "0"
        await button(page, "Back").click()
    await expect(tinted(page).filter(has_text="> SATURDAY")).to_be_visible()
    await page.set_viewport_size(PHONE)
    await assert_accessible(page)


async def test_the_solver_is_one_click_away_shows_its_progress_and_stops(page, site_url, tmp_path):
    await visit(page, site_url)
    (source := tmp_path / "sums.py").write_text(HOPELESS)
    (test := tmp_path / "test_sums.py").write_text(
        "from sums import total\n\ndef test_total():\n    assert total(50) == 'never'\n"
    )
    await field(page, "Open project").set_input_files([source, test])
    await button(page, "Use the Solver").click()
    await expect(bar(page)).to_have_text("0 / 1 passing")
    await expect(button(page, "Run")).to_be_focused()
    await button(page, "Run").click()
    search = region(page, "Trace").get_by_role("progressbar", name="Search")
    await expect(search).to_be_in_viewport()
    await expect(region(page, "Trace")).to_contain_text("Tried")
    await button(page, "Stop").click()
    await ended(page)
    await expect(search).to_have_count(0)
    await expect(region(page, "Trace")).to_contain_text("the run ended first (stopped)")
    await page.get_by_role("combobox", name="Demo or example").select_option(label="Python demo")
    await expect(page.get_by_text("Scripted mock, no key needed")).to_be_visible()
