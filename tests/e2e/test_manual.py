"""The manual and the licences, as the site publishes them."""

import pytest
from playwright.async_api import expect

from pocket_agent.sitegen.vendor import ROOT
from tests.e2e.driving import assert_accessible
from tests.sweeps import some_of

PHONE = {"width": 360, "height": 740}
DOCS = {f"{path.stem}.html" for path in (ROOT / "docs").glob("*.md")}

SQUEEZED_CELLS = """cells => cells
  .filter(cell => cell.textContent.length > 40 && cell.offsetWidth < 150)
  .map(cell => cell.textContent)"""


async def test_the_contents_page_lists_every_other_page(page, site_url):
    await page.goto(f"{site_url}licenses.html")
    await page.get_by_role("navigation").get_by_role("link", name="Manual").click()
    await expect(page.get_by_role("heading", level=1)).to_have_text("Manual")
    links = page.get_by_role("main").get_by_role("link")
    listed = await links.evaluate_all("links => links.map(link => link.getAttribute('href'))")
    assert sorted(listed) == sorted(DOCS - {"manual.html"})


@pytest.mark.slow
async def test_every_page_fits_a_phone_and_is_accessible(page, site_url):
    await page.set_viewport_size(PHONE)
    problems = {}
    # The pages share one template, and axe takes a second for each.
    audited = {"licenses.html", *some_of(sorted(DOCS), 4)}
    for name in sorted(DOCS | {"licenses.html"}):
        await page.goto(site_url + name)
        links = page.get_by_role("navigation").get_by_role("link")
        await expect(links).to_have_text(["← Pocket Coding Agent", "Manual", "Licences"])
        try:
            assert await page.locator("td").evaluate_all(SQUEEZED_CELLS) == []
            assert await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
            if name in audited:
                await assert_accessible(page)
        except AssertionError as error:
            problems[name] = str(error)
    assert not problems, "\n".join(f"{name}: {problem}" for name, problem in problems.items())
