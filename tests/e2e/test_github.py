"""Open from GitHub in a real browser, against a stand-in on loopback with GitHub's CORS headers."""

import pytest
from playwright.async_api import expect

from tests.e2e.driving import PHONE, assert_accessible, bar, button, field, press, region, visit
from tests.engine import CALC, TESTS
from tests.github_server import REPOSITORY, GitHubServer, rate_limit

pytestmark = pytest.mark.slow


@pytest.fixture
def server(tmp_path):
    with GitHubServer(tmp_path / "calc") as server:
        files = {"calc.py": CALC, "tests/test_calc.py": TESTS, ".env": "TOKEN=1"}
        server.push({f"week 1/{path}": data for path, data in files.items()}, branch="fix/sum")
        yield server


async def open_dialog(page, site_url, server):
    await visit(page, site_url)
    hosts = {"api": server.api_url, "raw": server.raw_url}
    await page.locator("#open-github").evaluate("(each, hosts) => Object.assign(each.dataset, hosts)", hosts)
    await press(page, "Open from GitHub")
    return page.get_by_role("dialog", name="Open from GitHub")


async def submit(page, address):
    await expect(field(page, "Address")).to_be_focused()
    await field(page, "Address").fill(address)
    await page.keyboard.press("Enter")


async def test_a_pasted_address_opens_with_one_call_and_no_cookie(page, site_url, server):
    await page.context.add_cookies([{"name": "session", "value": "mine", "url": server.api_url}])
    await open_dialog(page, site_url, server)
    await submit(page, f" https://github.com/{REPOSITORY}.git ")
    await expect(page.get_by_text("Opened week 1 with 2 files, and skipped 1: .env.")).to_be_visible()
    await expect(bar(page)).to_have_text("1 / 2 passing")
    await expect(page.get_by_role("dialog")).to_have_count(0)
    assert (server.calls, sorted(server.fetched)) == (["HEAD"], ["calc.py", "test_calc.py"])
    assert not any({"authorization", "cookie", "referer"} & names for names in server.headers)


async def test_failures_and_cancel_leave_the_open_project_alone(
    new_context, site_url, server, console_errors
):
    page = await (await new_context(viewport=PHONE, color_scheme="dark")).new_page()
    dialog, address = await open_dialog(page, site_url, server), f"{REPOSITORY}/tree/fix/sum/week%201"
    for text, faults, message in [
        ("calc", {}, "not the address of a repository"),
        ("someone/hidden", {}, "if the repository is private"),
        (address, {"/fix": rate_limit(minutes=30)}, "Try again in about"),
        (address, {"/fix": (301, b"", {"Location": "/repositories/1"})}, "has moved"),
        (address, {"/calc.py": "no cors"}, "did not let this page read week 1/calc.py"),
        (address, {"/calc.py": "cut"}, "failed while fetching week 1/calc.py"),
    ]:
        server.faults = faults
        await submit(page, text)
        await expect(dialog.get_by_role("alert")).to_contain_text(message)
    await assert_accessible(page)

    server.faults = {"/calc.py": "stall"}
    await submit(page, address)
    await expect(dialog.get_by_role("progressbar", name="Fetching")).to_have_attribute("value", "1")
    await expect(dialog.get_by_role("status")).to_have_text("Fetching 2 files…")
    await assert_accessible(page)
    await button(dialog, "Cancel").click()
    await expect(dialog.get_by_role("status")).to_have_text("Cancelled.")
    await expect(page.locator("#project-name")).to_contain_text("python-demo")

    server.faults, server.fetched = {}, []
    await submit(page, address)
    await expect(bar(page)).to_have_text("1 / 2 passing")
    await press(page, "Project")
    await button(page, "Include").click()
    await expect(region(page, "Files")).to_contain_text(".env")
    assert server.fetched == ["calc.py", ".env"]
    assert all("Failed to load resource" in line or "CORS" in line for line in console_errors), console_errors
    console_errors.clear()
