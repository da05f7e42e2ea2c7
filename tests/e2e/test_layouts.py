"""Links, and tests that pytest does not collect, in the page."""

import pytest
from playwright.async_api import expect

from tests.e2e.driving import (
    assert_accessible,
    bar,
    button,
    downloaded,
    drop,
    field,
    pick,
    press,
    region,
    reload,
    type_over,
    visit,
)
from tests.engine import CALC, FIXED, TESTS
from tests.projects.packing import git, linked, zipped_with_links

pytestmark = pytest.mark.slow

FILES = {
    "lib/sums.py": CALC,
    "test_calc.py": TESTS,
    "app/tests.py": "def test_settings():\n    assert open('settings.txt').read() == 'on'\n",
    ".env": "on",
}
LINKS = {"calc.py": "lib/sums.py", "shared": "lib", "settings.txt": ".env"}


async def test_a_person_edits_through_a_link_and_runs_the_unrun_tests(page, site_url, tmp_path):
    await visit(page, site_url)
    await pick(page, "Open project", "calc.zip", zipped_with_links(FILES, LINKS))
    await expect(bar(page)).to_have_text("1 / 2 passing")
    await expect(region(page, "Test results")).to_contain_text("The tests in app/tests.py were not run")
    await assert_accessible(page)

    await button(region(page, "Files"), "calc.py → lib/sums.py").click()
    await press(page, "Delete")
    await expect(page.get_by_role("alert")).to_contain_text("calc.py is a link to lib/sums.py")
    await press(page, "Edit")
    await type_over(field(page, "Content"), FIXED)
    await press(page, "Save")
    await expect(bar(page)).to_have_text("2 / 2 passing")
    await press(page, "Run them too")
    await expect(bar(page)).to_have_text("2 / 3 passing")

    await press(page, "Project")
    await expect(page.get_by_role("checkbox", name="Also run the tests")).to_be_checked()
    await expect(page.get_by_role("dialog")).to_contain_text("a link to something that is skipped")
    await press(page, "Include")
    await expect(page.get_by_role("dialog")).not_to_contain_text("Skipped on import")
    await page.keyboard.press("Escape")
    await expect(bar(page)).to_have_text("3 / 3 passing")

    await reload(page)
    await expect(button(region(page, "Files"), "settings.txt → .env")).to_be_visible()
    git(linked(tmp_path, FILES, LINKS), "apply", stdin=await downloaded(page, "Download patch"))
    assert ((tmp_path / "calc.py").is_symlink(), (tmp_path / "calc.py").read_text()) == (True, FIXED)


async def test_a_dropped_checkout_lists_the_links_that_the_browser_hides_as_skipped(page, site_url, tmp_path):
    folder = linked(tmp_path / "calc", FILES, LINKS)
    git(folder, "init")
    git(folder, "add", ".")
    await visit(page, site_url)
    await drop(page, folder)
    await button(page, "Details").click()
    for words in "calc.py", "a link whose target the browser does not show":
        await expect(page.get_by_role("dialog")).to_contain_text(words)
