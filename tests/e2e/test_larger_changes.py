"""A refactor of one's own project, steered while it runs."""

import pytest
from playwright.async_api import expect

from pocket_agent.core.messages import Text
from pocket_agent.models.scripted import ScriptedModel
from tests.e2e.driving import (
    PHONE,
    assert_accessible,
    button,
    downloaded,
    ended,
    field,
    pick,
    region,
    run_to_review,
    use_server,
    visit,
)
from tests.engine import FINISH, FIXED, TESTS, edits, move
from tests.models.provider_server import ProviderServer
from tests.projects.packing import git, on_disk, written, zipped

pytestmark = pytest.mark.slow

FILES = {"calc.py": FIXED, "tests/test_calc.py": TESTS, "AGENTS.md": "Use <b>short</b> names.\n"}
RENAME = edits(*((path, "double", "twice") for path in ("calc.py", "tests/test_calc.py")), replace_all=True)


@pytest.mark.parametrize(
    "viewport",
    [{"width": 1366, "height": 650}, PHONE],
    ids=["laptop", "phone"],
)
async def test_a_rename_takes_one_approval_and_a_message_needs_no_stop(
    new_context, site_url, tmp_path, viewport
):
    page = await (await new_context(viewport=viewport)).new_page()
    turns = [RENAME, move("AGENTS.md", "docs/AGENTS.md"), FINISH]
    with ProviderServer(ScriptedModel(turns), key="sk-test-key") as server:
        await visit(page, site_url)
        mode = page.get_by_role("combobox", name="Mode", exact=True)
        await expect(mode).to_be_hidden()
        await use_server(page, server)
        await pick(page, "Open project", "shop.zip", zipped(FILES))
        await mode.select_option("Refactor")
        card = await run_to_review(page)
        await expect(region(page, "Trace").get_by_text("Use <b>short</b> names.").first).to_be_visible()
        await expect(card).to_contain_text("2 files")

        await field(page, "Message for the agent").fill("Move the notes too.")
        await page.keyboard.press("Enter")
        await expect(page.get_by_text("For the next step: Move the notes too.")).to_be_visible()
        await assert_accessible(page)
        await button(page, "Approve").click()
        await expect(card).to_contain_text("wants to move AGENTS.md to docs/AGENTS.md")
        assert Text("Move the notes too.") in server.posts[1].prompt.messages[-1].blocks
        await button(page, "Approve").click()
        summary = await ended(page)
    await expect(summary.get_by_role("heading").first).to_have_text("✓ Verified")
    git(written(tmp_path, FILES), "apply", stdin=await downloaded(page, "Download patch"))
    assert sorted(on_disk(tmp_path)) == ["calc.py", "docs/AGENTS.md", "tests/test_calc.py"]
    assert b"def twice" in on_disk(tmp_path)["calc.py"]


async def test_changes_far_apart_in_a_line_of_4_mb_all_show_in_a_short_diff(page, site_url):
    line = "".join(f"item{n:06}," for n in range(360_000))
    change = edits(*(("data.txt", f"item{n:06}", f"new{n}") for n in (500, 170_000, 350_000)))
    with ProviderServer(ScriptedModel([change, FINISH]), key="sk-test-key") as server:
        await visit(page, site_url)
        await use_server(page, server)
        await pick(page, "Open project", "shop.zip", zipped(FILES | {"data.txt": line}))
        await expect(region(page, "Files")).to_contain_text("data.txt")
        card = await run_to_review(page)
        await expect(card.locator(".added .changed")).to_have_text(["new"] * 3)
        await expect(card.locator(".added")).to_contain_text("[... 1,864,433 unchanged characters ...]")
        assert (await card.locator(".diff").bounding_box())["height"] < 500
        await assert_accessible(page)
