import re
import zipfile
from io import BytesIO

import pytest
from playwright.async_api import expect

from tests.e2e.driving import (
    PHONE,
    assert_accessible,
    bar,
    button,
    downloaded,
    field,
    pick,
    press,
    reload,
    visit,
)
from tests.package_index import PackageIndex, wheel, with_speedups

pytestmark = [pytest.mark.slow, pytest.mark.own_sandbox]

FILES = {
    "pyproject.toml": """
[project]
name = "shop"
dependencies = ["prices>=1", "compiled"]
[dependency-groups]
dev = ["ruff", "pytest<8"]
""",
    "test_shop.py": "def test_prices():\n    import prices\ndef test_extra():\n    import extra\n",
}


@pytest.fixture
def index():
    wheels = wheel("prices", "1.2", "money"), wheel("money"), wheel("extra"), wheel("pytest")
    with PackageIndex(*wheels, wheel("compiled", tag="cp314-cp314-win_amd64"), cors_statuses=[200]) as index:
        yield index


async def open_dialog(page, site_url, index, files=FILES):
    await visit(page, site_url)
    data = BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    await pick(page, "Open project", "shop.zip", data.getvalue())
    await expect(page.get_by_text("Its tests need 2 packages: prices, compiled.")).to_be_visible()
    await expect(bar(page)).to_contain_text("0 / 2 passing")
    await button(page, "Choose and install").click()
    dialog = page.get_by_role("dialog", name="Dependencies: shop")
    await field(dialog, "Index URL").fill(index.url)
    return dialog


def listed(dialog, name):
    return dialog.get_by_role("list", name=name).get_by_role("listitem")


def forgive_failed_requests(console_errors):
    """The browser logs each one."""
    console_errors[:] = [line for line in console_errors if not re.search("Failed to load|CORS policy", line)]


async def test_declared_packages_are_offered_installed_and_kept(new_context, site_url, index, console_errors):
    page = await (await new_context(viewport=PHONE)).new_page()
    dialog = await open_dialog(page, site_url, index)
    await expect(dialog.get_by_role("checkbox", name="prices>=1 From pyproject.toml")).to_be_checked()
    await expect(
        dialog.get_by_role("checkbox", name=re.compile("ruff.*development tool"))
    ).not_to_be_checked()
    assert index.requests == []

    new = field(dialog, "Add a requirement")
    await new.fill("https://example.invalid/a.whl")
    await new.press("Enter")
    await expect(dialog.get_by_role("alert")).to_contain_text("is not a package's name")
    await new.fill("misspelt")
    await button(dialog, "Add").click()
    await expect(dialog.get_by_role("alert")).to_have_count(1)
    await expect(dialog.get_by_role("alert")).to_be_empty()
    await new.fill("Extra")

    index.gate.clear()
    await button(dialog, "Install and test").click()
    await expect(dialog.get_by_role("status")).to_contain_text("Looking up")
    await button(dialog, "Cancel").click()
    await expect(dialog.get_by_role("status")).to_have_text("Cancelled.")
    await button(dialog, "Install and test").click()
    await expect(dialog.get_by_role("status")).to_contain_text("Looking up")
    await page.keyboard.press("Escape")
    await expect(page.get_by_text("Closing Dependencies cancelled the install.")).to_be_visible()
    await button(page, "Back to Dependencies").click()
    index.gate.set()

    await button(dialog, "Install and test").click()
    await expect(listed(dialog, "Installed")).to_have_text(["extra 1.0", "money 1.0", "prices 1.2"])
    await expect(listed(dialog, "Warnings")).to_contain_text(
        [
            "compiled was not installed: it has no wheel",
            "misspelt was not installed: it is an unknown",
            "pytest<8",
        ]
    )
    await assert_accessible(page)
    await page.keyboard.press("Escape")
    await expect(bar(page)).to_contain_text("2 / 2 passing")
    await expect(button(page, "Choose and install")).to_have_count(0)
    # The requests come from an origin that has none of the page's storage or cookies.
    assert {(headers["Origin"] or "null", headers["Referer"]) for _, headers in index.requests} == {
        ("null", None)
    }

    await press(page, "Project")
    await button(page, "Dependencies").click()
    index.cors_statuses = [200, 404]
    await field(dialog, "Index URL").fill(f"{index.url.rstrip('/')}x")
    await button(dialog, "Install and test").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("keeps the packages that it had")
    await expect(listed(dialog, "Warnings").first).to_contain_text("unknown name")
    await page.keyboard.press("Escape")

    index.stop()
    await reload(page)
    await press(page, "Project")
    await button(page, "Apply and test").click()
    await expect(button(page, "Stop")).to_be_disabled()
    await expect(bar(page)).to_contain_text("2 / 2 passing")

    await press(page, "Project")
    await button(page, "Dependencies").click()
    await expect(field(dialog, "Index URL")).to_have_value(index.url.rstrip("/"))
    await new.fill("another")
    await button(dialog, "Install and test").click()
    await expect(dialog.get_by_role("alert")).to_contain_text("keeps the packages that it had")
    await expect(listed(dialog, "Warnings").first).to_contain_text("no network connection")
    await expect(listed(dialog, "Installed")).to_have_count(3)
    forgive_failed_requests(console_errors)


async def test_the_distribution_a_python_half_and_a_path_all_work_in_the_page(
    new_context, site_url, index, console_errors
):
    index.files.update([with_speedups("money", "2.0")])
    del index.files[wheel("money")[0]]
    index.distribute(wheel("compiled", "0.9"))
    paths = {"requirements.txt": "-e ./lib\n-e ../billing", "lib/extra.py": "import compiled, money"}
    page = await (await new_context()).new_page()
    dialog = await open_dialog(page, site_url, index, FILES | paths)
    await field(dialog, "Pyodide distribution URL").fill(index.pyodide_url)
    await button(dialog, "Install and test").click()
    await expect(listed(dialog, "Installed")).to_have_text(["compiled 0.9", "money 2.0", "prices 1.2"])
    await page.keyboard.press("Escape")
    await expect(bar(page)).to_contain_text("2 / 2 passing")
    half = "money 2.0 is installed without its compiled part"
    await expect(page.get_by_role("region", name="Test results")).to_contain_text(half)

    await reload(page)
    await press(page, "Project")
    await button(page, "Dependencies").click()
    await expect(field(dialog, "Pyodide distribution URL")).to_have_value(index.pyodide_url)
    await expect(listed(dialog, "Warnings")).to_contain_text([half, "../billing is outside the project"])
    forgive_failed_requests(console_errors)


async def test_without_storage_a_race_has_the_packages_and_a_trace_fetches_them_only_to_verify(
    new_context, site_url, index, console_errors
):
    context = await new_context()
    await context.add_init_script("delete window.caches")
    page = await context.new_page()
    dialog = await open_dialog(page, site_url, index)
    await dialog.get_by_role("checkbox", name="compiled").uncheck()

    index.cors_statuses = []
    await button(dialog, "Install and test").click()
    await expect(listed(dialog, "Warnings").first).to_contain_text("does not let web pages read it (CORS)")
    index.cors_statuses = [200]
    await button(dialog, "Install and test").click()
    await expect(listed(dialog, "Installed")).to_have_count(2)
    await page.keyboard.press("Escape")
    await expect(bar(page)).to_contain_text("1 / 2 passing")
    trace = await downloaded(page, "Export trace")

    index.requests.clear()
    await press(page, "Race")
    await button(page, "Start race").click()
    await expect(bar(page)).to_contain_text(["1 / 2 passing"] * 2)

    await visit(page, site_url, "demo=python")
    await pick(page, "Load trace", "shop.trace.json", trace)
    await expect(button(page, "Verify")).to_be_visible()
    assert index.requests == []
    await button(page, "Verify").click()
    await expect(page.get_by_text("The replay matches the record")).to_be_visible()
    assert sorted(path for path, _ in index.requests if "simple" in path) == [
        "/simple/money/",
        "/simple/prices/",
    ]
    forgive_failed_requests(console_errors)
