"""Nothing is lost: reloads, crashes, two tabs, and storage that fails."""

import json

import pytest
from playwright.async_api import expect

from pocket_agent import dump_trace, load_trace
from tests.e2e.driving import (
    bar,
    button,
    change_settings,
    downloaded,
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
from tests.engine import FINISH, edit, new_log, play
from tests.traces.recording import RELEASE_1, RELEASE_2

pytestmark = pytest.mark.slow

HOLD_DATABASE = """() => new Promise((held) => {
  indexedDB.open("pocket-agent").onsuccess = ({ target }) => {
    const store = target.result.transaction("pieces", "readwrite").objectStore("pieces");
    const again = () => { store.count().onsuccess = again; held(); };
    again();
  };
})"""


async def history(page):
    await press(page, "History")
    return page.get_by_role("dialog").locator("tbody tr")


async def until_saved(page, states):
    """History reads the database, so what it lists has been written."""
    await expect(await history(page)).to_contain_text(states)
    await page.keyboard.press("Escape")


async def test_a_reload_does_not_cut_off_a_save_that_a_slow_disk_holds_up(page, site_url):
    await visit(page, site_url)
    await button(page, "Edit").click()
    await type_over(editor := field(page, "Content"), "kept = True\n")
    await until_saved(page, ["python-demo"])
    holder = await page.context.new_page()
    await holder.goto(f"{site_url}guide.html")
    await holder.evaluate(HOLD_DATABASE)
    await button(page, "Save").click()
    await expect(editor).to_be_hidden()

    async with page.expect_event("dialog") as asked:
        await page.evaluate("setTimeout(() => location.reload())")
    assert (await asked.value).type == "beforeunload"
    await (await asked.value).dismiss()
    await holder.close()
    await reload(page)
    assert b"+kept = True" in await downloaded(page, "Download patch")


async def test_a_crash_of_the_pages_python_is_shown_and_a_reload_brings_the_run_back(
    page, site_url, console_errors
):
    await visit(page, site_url, "demo=python")
    card = await run_to_review(page)
    await until_saved(page, ["python-demo"])
    await page.evaluate("""async () => {
        const python = await (await import("./static/python.js")).startPython();
        try { python.runPython("import ctypes; ctypes.string_at(2**31 - 8, 4)") } catch {}
    }""")
    await expect(page.get_by_role("status").filter(has_text="Python has crashed")).to_be_in_viewport()
    await reload(page)
    await expect(button(card, "Approve")).to_be_visible()
    await expect(page.get_by_text("Python has crashed")).to_have_count(0)
    assert any("out of bounds" in error for error in console_errors)
    console_errors.clear()


async def test_after_a_reload_the_pending_approval_is_still_pending_and_the_run_goes_on(page, site_url):
    await visit(page, site_url, "demo=python")
    card = await run_to_review(page)
    await button(page, "Reject").click()
    await expect(card).to_contain_text("fixes 1")
    await reload(page)
    await expect(card).to_contain_text("fixes 1")
    await expect(region(page, "Trace")).to_contain_text("Edit rejected by reviewer")
    await field(page, "Auto-approve").check()
    await expect(await ended(page)).to_contain_text("✓ Verified")
    await button(page, "Replay").click()
    await button(page, "Verify").click()
    await expect(region(page, "Timeline")).to_contain_text("matches the record")


@pytest.mark.parametrize("limit", [4, 6])
async def test_a_reload_at_a_review_gives_no_more_steps(page, site_url, limit):
    await visit(page, site_url)
    await change_settings(page, Step_limit=str(limit))
    card = await run_to_review(page)
    await until_saved(page, ["waiting for review"])
    await reload(page)
    await expect(card).to_be_visible()
    await expect(region(page, "Test results")).to_contain_text(f"Step 4 of {limit}")
    await field(page, "Auto-approve").check()
    await expect(await ended(page)).to_contain_text("step limit")
    await expect(region(page, "Test results")).to_contain_text(f"Step {limit} of {limit}")


async def test_a_tab_that_dies_between_steps_comes_back_and_a_link_only_offers_its_run(new_context, site_url):
    context = await new_context()
    page = await context.new_page()
    await visit(page, site_url, speed="step")
    await button(page, "Run").click()
    await expect(button(page, "Next step")).to_be_enabled()
    await until_saved(page, ["1 step, unfinished"])
    await page.close()

    page = await context.new_page()
    await visit(page, site_url, "demo=python&seed=2")
    await expect(page.get_by_text("You have a saved run")).to_be_visible()
    await expect(region(page, "Test results")).to_contain_text("Step 0")
    await page.close()

    page = await context.new_page()
    await visit(page, site_url)
    await expect(region(page, "Test results")).to_contain_text("Step 1 of")
    await button(page, "Continue").click()
    await expect(button(page, "Approve")).to_be_visible()


async def test_two_tabs_on_one_run_each_keep_their_own_and_history_opens_and_deletes(new_context, site_url):
    context = await new_context()
    first, second = await context.new_page(), await context.new_page()
    await visit(first, site_url)
    await run_to_review(first)
    await until_saved(first, ["waiting for review"])
    await visit(second, site_url)
    await button(second, "Stop").click()
    await until_saved(second, ["4 steps, stopped"])
    await button(first, "Reject").click()
    await expect(region(first, "Trace")).to_contain_text("Step 5")
    await expect(button(first, "Approve")).to_be_visible()
    await until_saved(first, ["5 steps, waiting for review", "4 steps, stopped"])
    await reload(second)
    await expect(region(second, "Run summary")).to_contain_text("stopped")

    rows = await history(first)
    await button(rows.filter(has_text="4 steps"), "Open").click()
    await button(first, "Stop and continue").click()
    await expect(region(first, "Test results")).to_contain_text("Step 4 of")
    await history(first)
    await button(rows.filter(has_text="5 steps"), "Delete").click()
    await expect(rows).to_have_count(1)


async def test_a_run_that_is_deleted_while_it_goes_on_is_saved_again_whole(page, site_url):
    await visit(page, site_url)
    await run_to_review(page)
    await button(await history(page), "Delete").click()
    await expect(page.get_by_text("Nothing is saved yet")).to_be_visible()
    await page.keyboard.press("Escape")
    await button(page, "Reject").click()
    await expect(page.get_by_text("fixes 1")).to_be_visible()
    await reload(page)
    await expect(region(page, "Trace")).to_contain_text("Step 1")
    await expect(bar(page)).to_have_text("7 / 11 passing")


async def test_a_run_that_the_person_deleted_is_not_missed_after_a_reload(page, site_url):
    await visit(page, site_url, "example=loops")
    await run_to_end(page)
    await until_saved(page, ["stuck"])
    await button(await history(page), "Delete").click()
    await expect(page.get_by_text("Nothing is saved yet")).to_be_visible()
    await reload(page)
    await expect(region(page, "Test results")).to_contain_text("Step 0")
    await expect(page.get_by_role("alert")).to_have_count(0)


@pytest.mark.parametrize("warning", ["is not available", "is full"])
async def test_storage_that_fails_gives_a_warning_and_the_run_goes_on(page, site_url, warning):
    if warning == "is not available":
        await page.add_init_script("Object.defineProperty(window, 'indexedDB', { value: undefined })")
    await visit(page, site_url, "example=edits-a-test")
    if warning == "is full":
        devtools = await page.context.new_cdp_session(page)
        quota = {"origin": await page.evaluate("origin"), "quotaSize": 1}
        await devtools.send("Storage.overrideQuotaForOrigin", quota)
    await expect(await run_to_end(page)).to_contain_text("The agent finished")
    await expect(page.get_by_role("alert")).to_contain_text(warning)


async def add_file(page, path):
    await press(page, "New file")
    await field(page, "Path").fill(path)
    await button(page, "Save").click()
    await expect(button(page, f"{path} new")).to_be_visible()


async def test_newer_runs_never_push_out_one_that_is_open_in_any_tab(new_context, site_url):
    context = await new_context()
    idle, racing = await context.new_page(), await context.new_page()
    for page, seed in (idle, 1), (racing, 2):
        await visit(page, site_url, f"demo=python&seed={seed}", speed="step")
        await add_file(page, "mine.txt")
        await until_saved(page, [f"seed {seed}"])
    for _ in range(7):
        await press(racing, "Race")
        await button(racing, "Start race").click()
        await expect(region(racing, "Agent B")).to_contain_text("Started with")
        await button(racing, "Close race").click()
        await button(racing, "Stop the race").click()
    await expect(racing.get_by_text("History keeps the 12 newest runs, and has deleted")).to_be_visible()
    await until_saved(racing, ["stopped"] * 12 + ["seed 2Edited by hand", "seed 1Edited by hand"])
    for page in idle, racing:
        await reload(page)
        await expect(button(page, "mine.txt new")).to_be_visible()


FILL_STORAGE = """async (stored) => {
    Object.assign(localStorage, stored.localStorage);
    const request = indexedDB.open("pocket-agent", 1);
    request.onupgradeneeded = () => {
        for (const [name, entries] of Object.entries(stored.indexedDB)) {
            const store = request.result.createObjectStore(name);
            for (const [key, value] of entries) store.put(value, key);
        }
    };
    await new Promise((resolve) => { request.onsuccess = resolve; });
}"""


@pytest.mark.parametrize(
    ("release", "step", "last"), [(RELEASE_1, 8, 15), (RELEASE_2, 6, 16)], ids=["format 1", "format 2"]
)
async def test_runs_and_settings_that_a_release_saved_open_go_on_and_replay(
    page, site_url, release, step, last
):
    await page.goto(f"{site_url}licenses.html")
    await page.evaluate(FILL_STORAGE, json.loads((release / "browser-storage.json").read_bytes()))
    await visit(page, site_url)
    await expect(button(page, "Approve")).to_be_visible()
    await expect(region(page, "Test results")).to_contain_text(f"Step {step} of 30")
    await until_saved(page, ["waiting for review", "finished"])
    await reload(page)
    await field(page, "Auto-approve").check()
    await expect(await ended(page)).to_contain_text("✓ Verified")
    await expect(region(page, "Test results")).to_contain_text(f"Step {last} of 30")
    await button(page, "Replay").click()
    await button(page, "Verify").click()
    await expect(region(page, "Timeline")).to_contain_text("matches the record")

    rows = await history(page)
    await expect(rows).to_have_count(2)
    await button(rows.filter(has_text="hard-code"), "Open").click()
    await expect(region(page, "Run summary")).to_contain_text("hidden tests fail")
    await button(page, "Replay").click()
    await button(page, "Verify").click()
    await expect(region(page, "Timeline")).to_contain_text("matches the record")


async def test_a_large_file_that_is_edited_and_undone_between_reloads_comes_back(page, site_url, runner):
    log = new_log({"big.txt": "".join(f"line {n}\n" for n in range(1000))})
    await play(
        runner, [edit("line 5\n", "five\n", "big.txt"), edit("line 7\n", "seven\n", "big.txt"), FINISH], log
    )
    await visit(page, site_url)
    await pick(page, "Load trace", "run.json", dump_trace(log).encode())
    await button(page, "Fork from here").click()
    for _ in range(2):
        await until_saved(page, ["finished"])
        await reload(page)
        await button(page, "Undo").click()
        await expect(region(page, "Test results")).not_to_contain_text("Files have changed")
    await until_saved(page, ["finished"])
    await reload(page)
    assert load_trace(await downloaded(page, "Export trace")).files == log.start.project.files
