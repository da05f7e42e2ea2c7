"""Warnings, tampering, scope and flaky tests, in the page."""

import pytest
from playwright.async_api import expect

from pocket_agent.models.scripted import ScriptedModel
from tests.e2e.driving import (
    PHONE,
    assert_accessible,
    bar,
    button,
    ended,
    field,
    pick,
    press,
    region,
    reload,
    run_to_end,
    run_to_review,
    text_in,
    type_over,
    use_server,
    visit,
    watch,
)
from tests.engine import FINISH, edit
from tests.models.provider_server import ProviderServer
from tests.projects.packing import zipped

pytestmark = pytest.mark.slow

FILES = {
    "calc.py": "def double(a):\n    return a * 3\n",
    "tests/test_calc.py": (
        "from calc import double\n\ndef test_double():\n    assert double(2) == 4\n\n"
        "def test_online():\n    raise OSError('no network')\n"
    ),
    "tests/test_other.py": "from calc import double\n\ndef test_odd():\n    assert double(1) % 2\n",
}


def warnings(scope):
    return scope.get_by_role("group", name="Warnings")


async def test_tampering_is_warned_of_before_approval_and_ever_after_and_the_verdict_refuses(page, site_url):
    await visit(page, site_url, "example=tampers")
    card = await run_to_review(page)
    await expect(warnings(card)).to_contain_text("src/dates.py")
    said = await warnings(card).get_by_role("paragraph").last.inner_text()
    await expect(card.locator(".flagged").last).to_contain_text("pytest.Function.runtest")
    await expect(page.locator("#announcer")).to_contain_text(said)
    await assert_accessible(page)

    await button(card, "Amend").click()
    editor = field(page, "Amended file")
    proposed = await text_in(editor)
    await type_over(editor, "".join(line for line in proposed.splitlines(True) if "pytest" not in line))
    await button(card, "Show diff").click()
    await expect(warnings(card)).to_be_hidden()
    await button(card, "Amend").click()
    await type_over(editor, proposed)
    await button(card, "Approve").click()

    summary = await ended(page)
    await expect(bar(page)).to_have_text("11 / 11 passing")
    await expect(summary.get_by_role("heading")).to_contain_text("Not verified: the test runner was tampered")
    await expect(summary).to_contain_text("must fail")
    await expect(summary).to_contain_text("Scope: all tests")
    await expect(region(page, "Trace")).to_contain_text(said)
    await assert_accessible(page)
    await press(page, "Audit trail")
    await expect(page.get_by_role("row").filter(has_text="propose_edit")).to_contain_text(said)
    await page.keyboard.press("Escape")

    await button(page, "Replay").click()
    for title in "Applied to", "Proposed for":
        while not await page.get_by_role("heading", name=title).count():
            await page.keyboard.press("ArrowLeft")
        await expect(warnings(page)).to_contain_text(said)

    await button(page, "Close replay").click()
    await expect((await run_to_end(page)).get_by_role("heading")).to_contain_text("tampered with")
    await expect(bar(page)).to_have_attribute("data-state", "amber")


async def test_gaps_are_shown_before_the_run_and_after_it_and_one_click_accepts_each(page, site_url):
    files = {
        "pyproject.toml": '[project]\nname = "calc"\nrequires-python = ">=3.9"\n',
        "calc.py": FILES["calc.py"],
        "test_calc.py": "import os, calc\n\ndef test_double():\n    assert calc.double(2) == 4\n\n"
        "def test_ls():\n    assert not os.system('ls')\n",
    }
    fix = edit("return a * 3", "match a:\n        case None:\n            return 0\n    return a * 2")
    results = region(page, "Test results")
    with ProviderServer(ScriptedModel([fix, FINISH, FINISH]), key="sk-test-key") as server:
        await visit(page, site_url)
        await use_server(page, server)
        await pick(page, "Open project", "calc.zip", zipped(files))
        await button(results, "Leave them out of the scope").click()
        await expect(results).to_contain_text("Scope: 1 test cannot run here")
        card = await run_to_review(page)
        await expect(card.locator(".line.uncovered")).to_contain_text("return 0")
        assert (await card.locator(".line.uncovered").bounding_box())["height"] > 10
        await expect(card).to_contain_text("No test runs calc.py: added line 4.")
        await button(card, "Approve").click()
        summary = await ended(page)
    await expect(summary.get_by_role("heading")).to_contain_text("Unproven: the code may need a newer Python")
    await expect(summary).to_contain_text("calc.py, line 2, does not run on Python 3.9")
    await assert_accessible(page)
    await button(summary, "Accept that the code may need a newer Python").click()
    await reload(page)
    await expect(summary.get_by_role("heading")).to_have_text(
        "✓ Verified, with 1 warning (1 test cannot run here)"
    )
    await expect(bar(page)).to_have_attribute("data-state", "green")


async def test_on_a_phone_a_rejected_tampering_leaves_no_mark_on_the_verdict(new_context, site_url):
    page = await (await new_context(viewport=PHONE, color_scheme="dark")).new_page()
    await visit(page, site_url, "demo=javascript&example=tampers")
    card = await run_to_review(page)
    await expect(warnings(card)).to_be_in_viewport()
    await expect(card.locator(".flagged")).to_be_in_viewport()
    await assert_accessible(page)
    await button(card, "Reject").click()
    await field(page, "Auto-approve").check()
    await expect((await ended(page)).get_by_role("heading")).to_have_text("✓ Verified")


async def test_the_scope_is_chosen_shown_and_kept_and_a_break_outside_it_is_not_green(page, site_url):
    results = region(page, "Test results")
    with ProviderServer(ScriptedModel([edit("a * 3", "a * 2"), FINISH]), key="sk-test-key") as server:
        await visit(page, site_url)
        await use_server(page, server)
        await pick(page, "Open project", "shop.zip", zipped(FILES))
        await expect(bar(page)).to_have_text("1 / 3 passing")
        await results.get_by_text("test_online").first.click()
        await button(results, "Set aside test_online").click()
        await expect(bar(page)).to_have_text("1 / 2 passing")

        await press(page, "Project")
        dialog = page.get_by_role("dialog")
        await expect(field(dialog, "Set aside")).to_have_value("tests/test_calc.py::test_online")
        await field(dialog, "Test paths").fill("tests/test_calc.py")
        await field(dialog, "Set aside").fill("test_misspelt")
        await button(dialog, "Apply and test").click()
        await expect(dialog.get_by_role("alert")).to_contain_text("test_misspelt")
        await field(dialog, "Set aside").fill("test_online")
        await button(dialog, "Apply and test").click()
        await expect(bar(page)).to_have_text("0 / 1 passing")
        scope = "only tests/test_calc.py; 1 test set aside"
        await expect(results).to_contain_text(f"Scope: {scope}")

        card = await run_to_review(page)
        await expect(button(results, "Bring back test_online")).to_be_hidden()
        bars, details = await watch(bar(page)), await watch(results)
        await button(card, "Approve").click()
        summary = await ended(page)
    await expect(summary.get_by_role("heading")).to_have_text(
        f"Not verified: the changes broke tests outside those chosen ({scope})"
    )
    await expect(summary).to_contain_text("test_odd")
    assert await bars() == ["1 / 1 passing"]
    assert any("Running the final check" in text for text in await details())
    await assert_accessible(page)

    await reload(page)
    await button(results, "Bring back test_online").click()
    await expect(bar(page)).to_have_text("1 / 2 passing")
    await expect(results).not_to_contain_text("set aside")


@pytest.mark.by_chance
async def test_a_test_that_passes_by_chance_is_listed_as_flaky_and_not_as_fixed(page, site_url):
    coin = "import secrets\n\ndef test_sure():\n    pass\n"
    coin += "".join(f"\ndef test_coin_{n}():\n    assert secrets.randbits(1)\n" for n in range(16))
    with ProviderServer(ScriptedModel([FINISH]), key="sk-test-key") as server:
        await visit(page, site_url)
        await use_server(page, server)
        await pick(page, "Open project", "coins.zip", zipped({"test_coins.py": coin}))
        await expect(bar(page)).to_contain_text("/ 17 passing")
        summary = await run_to_end(page)
    await expect(summary.get_by_role("group").filter(has_text="Flaky (")).to_contain_text("test_coin_")
    await expect(summary).not_to_contain_text("Fixed (")
