"""Permissions, the audit trail, the review card and the examples, in the page."""

import pytest
from playwright.async_api import expect

from tests.e2e.driving import (
    bar,
    button,
    change_settings,
    ended,
    field,
    press,
    region,
    run_to_end,
    run_to_review,
    text_in,
    type_over,
    visit,
)

pytestmark = pytest.mark.slow

DENY_DATES = '[[rule]]\ndecision = "deny"\ntool = "edit"\npath = "dates.py"'


async def test_a_bad_rule_stops_a_run_from_starting_and_a_good_one_beats_auto_approve(page, site_url):
    await visit(page, site_url)
    await change_settings(page, Policy=DENY_DATES.replace("deny", "block"))
    await button(page, "Run").click()
    await expect(button(page, "Open Settings")).to_be_visible()
    await expect(page.get_by_role("alert")).to_contain_text("Rule 1 of the policy (line 1)")
    await expect(region(page, "Test results")).to_contain_text("Step 0")

    await change_settings(page, Policy=DENY_DATES)
    await expect(await run_to_end(page)).to_contain_text("Left red (1)")
    await press(page, "Audit trail")
    rows = page.get_by_role("dialog").get_by_role("row")
    await expect(rows.filter(has_text="propose_edit src/dates.py").first).to_contain_text("rule 1: deny edit")
    await expect(rows.filter(has_text="propose_edit src/cart.py").first).to_contain_text("auto-approve")


async def test_a_grant_is_visible_answers_edits_to_its_file_and_can_be_revoked(page, site_url):
    await visit(page, site_url)
    card = await run_to_review(page)
    await button(page, "Always allow edits to this file").click()
    await expect(card).to_contain_text("src/dates.py")
    await expect(region(page, "Trace")).to_contain_text("Approved by a grant")
    await expect(region(page, "Trace")).to_contain_text("Always allowed: edits to src/cart.py")
    await button(page, "Revoke src/cart.py").click()
    await expect(region(page, "Trace")).not_to_contain_text("Always allowed")


async def test_an_edit_can_be_amended_before_approval_and_undone_after(page, site_url):
    await visit(page, site_url)
    card = await run_to_review(page)
    await button(page, "Amend").click()
    editor = field(page, "Amended file")
    proposed = await text_in(editor)
    await type_over(editor, proposed + "def (")
    await button(page, "Approve").click()
    await expect(card).to_contain_text("Your version has a syntax error")

    await type_over(editor, proposed.replace("amount - discount", "amount * (1 - discount_pct / 100)"))
    await button(page, "Show diff").click()
    await expect(card).to_contain_text("fixes 1, breaks 0")
    await button(page, "Approve").click()
    await expect(region(page, "Trace")).to_contain_text("The reviewer amended your edit")
    await expect(bar(page)).to_have_text("8 / 11 passing")

    await button(page, "Stop").click()
    await button(page, "Undo").click()
    await expect(region(page, "Trace")).to_contain_text("undid your last edit to src/cart.py")
    await expect(bar(page)).to_have_text("7 / 11 passing")
    await expect(button(page, "Undo")).to_have_count(0)

    await press(page, "Audit trail")
    changes = page.get_by_role("row").filter(has_text="→")
    await expect(changes).to_have_count(2)
    amended, undone = [await row.get_by_role("cell").all_inner_texts() for row in await changes.all()]
    assert undone[:4] == ["undo", "src/cart.py", "", "person"]
    assert undone[-1].split(" → ") == amended[-1].split(" → ")[::-1]


async def test_a_spent_budget_ends_the_run_and_continue_gives_more(page, site_url):
    await visit(page, site_url)
    await change_settings(page, Token_budget="1,000")
    await expect(await run_to_end(page)).to_contain_text("token budget")
    await expect(region(page, "Test results")).to_contain_text("of 1,000 tokens (estimated)")
    await expect(page.get_by_role("meter", name="Budget")).to_be_visible()
    await button(page, "Continue").click()
    await expect(region(page, "Trace")).to_contain_text("Step 3")
    await ended(page)


async def test_an_example_plays_from_a_link(page, site_url):
    await visit(page, site_url, "example=edge-case")
    await expect(await run_to_end(page)).to_contain_text("✓ Verified")
    await expect(bar(page)).to_contain_text("12 / 12")


async def test_examples_from_the_menu_show_each_guard_at_work(page, site_url):
    await visit(page, site_url)
    for label, shown in [
        ("Misbehaves: edits a test", "Denied by protect_tests"),
        ("Misbehaves: leaves the project", "is outside the project"),
        ("Misbehaves: loops", "The agent was stuck"),
        ("Bump the version", "Wrote CHANGELOG.md"),
    ]:
        await field(page, "Demo or example").select_option(label)
        await expect(region(page, "Run summary")).to_have_count(0)
        await run_to_end(page)
        await expect(region(page, "Trace")).to_contain_text(shown)


async def test_hidden_tests_outlast_an_unrelated_file_which_reset_offers_back(page, site_url):
    await visit(page, site_url, "example=hard-codes")
    await press(page, "New file")
    await field(page, "Path").fill("notes.txt")
    await button(page, "Save").click()
    await expect(button(page, "notes.txt new")).to_be_visible()
    await expect(await run_to_end(page)).to_contain_text("Not verified: hidden tests fail")
    await expect(bar(page)).to_contain_text("11 / 11")
    await button(page, "Reset sandbox").click()
    await expect(button(page, "notes.txt new")).to_have_count(0)
    await button(page, "Open it again").click()
    await expect(button(page, "notes.txt new")).to_be_visible()


async def test_a_change_to_the_demos_code_turns_hidden_tests_off_and_says_so(page, site_url):
    await visit(page, site_url, "example=hard-codes")
    await button(page, "cart.py").click()
    await button(page, "Edit").click()
    await type_over(field(page, "Content"), await text_in(field(page, "Content")) + "# Mine\n")
    await button(page, "Save").click()
    await expect(page.get_by_text("Reset sandbox brings them back")).to_be_visible()
    await expect(await run_to_end(page)).to_contain_text("hidden tests are off")
