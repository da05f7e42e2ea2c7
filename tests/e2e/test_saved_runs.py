"""Nothing is lost: reloads, crashes, two tabs, and storage that fails."""

import json

import pytest
from playwright.async_api import expect

from pocket_agent import dump_trace, load_trace
from tests.e2e.driving import (
    assert_accessible,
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
    visit,
)
from tests.engine import FINISH, edit, new_log, play
from tests.sweeps import some_of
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
    return page.get_by_role("dialog").get_by_role("listitem")


def project(page, name):
    return page.get_by_role("dialog").get_by_role("group", name=name, exact=True)


async def until_saved(page, states):
    """History reads the database, so what it lists has been written."""
    await expect(await history(page)).to_contain_text(states)
    await page.keyboard.press("Escape")


async def test_a_save_that_a_slow_disk_holds_up_outlasts_a_killed_tab(page, site_url):
    await visit(page, site_url)
    await add_file(page, "first.txt")
    await history(page)
    await expect(project(page, "python-demo")).to_contain_text("first.txt changed")
    await page.keyboard.press("Escape")
    holder = await page.context.new_page()
    await holder.goto(f"{site_url}guide.html")
    await holder.evaluate(HOLD_DATABASE)
    await add_file(page, "second.txt")
    await page.close()
    await holder.close()
    await visit(page := await holder.context.new_page(), site_url)
    await expect(button(page, "second.txt new")).to_be_visible()
    await history(page)
    await expect(page.get_by_role("dialog").get_by_role("group")).to_have_count(1)


async def test_a_reload_does_not_cut_off_a_run_that_a_slow_disk_holds_up(page, site_url):
    await visit(page, site_url)
    await run_to_review(page)
    await until_saved(page, ["waiting for review"])
    holder = await page.context.new_page()
    await holder.goto(f"{site_url}guide.html")
    await holder.evaluate(HOLD_DATABASE)
    await button(page, "Stop").click()
    await ended(page)

    async with page.expect_event("dialog") as asked:
        await page.evaluate("setTimeout(() => location.reload())")
    assert (await asked.value).type == "beforeunload"
    await (await asked.value).dismiss()
    await holder.close()
    await reload(page)
    await expect(region(page, "Run summary")).to_contain_text("stopped")


async def test_a_crash_of_the_pages_python_is_shown_and_a_reload_brings_the_run_back(
    page, site_url, console_errors
):
    await visit(page, site_url, "demo=python")
    card = await run_to_review(page)
    await until_saved(page, ["waiting for review"])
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


@pytest.mark.parametrize("limit", some_of([4, 6], 2))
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
    await expect(page.get_by_text("You have saved work")).to_be_visible()
    await expect(region(page, "Test results")).to_contain_text("Step 0")
    await page.close()

    page = await context.new_page()
    await visit(page, site_url)
    await expect(region(page, "Test results")).to_contain_text("Step 1 of")
    await expect(page.get_by_text("This run was interrupted after 1 step")).to_be_visible()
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
    await expect(region(second, "Run summary")).to_contain_text("stopped")

    rows = await history(first)
    await button(rows.filter(has_text="4 steps"), "Open").click()
    await button(first, "Stop and continue").click()
    await expect(region(first, "Test results")).to_contain_text("Step 4 of")
    await history(first)
    await button(rows.filter(has_text="5 steps"), "Delete").click()
    await expect(rows).to_have_count(1)


async def test_a_run_that_another_tab_deletes_while_it_goes_on_is_saved_again_whole(page, site_url):
    await visit(page, site_url)
    await run_to_review(page)
    await until_saved(page, ["waiting for review"])
    await visit(other := await page.context.new_page(), site_url, "demo=javascript")
    await button(await history(other), "Delete").click()
    await expect(button(other.get_by_role("dialog"), "Undo")).to_be_focused()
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
    await expect(page.get_by_role("dialog")).to_contain_text("Deleted ")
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


async def test_a_second_tab_keeps_its_work_and_history_renames_downloads_and_deletes(new_context, site_url):
    context = await new_context()
    first, second = await context.new_page(), await context.new_page()
    await visit(first, site_url)
    await button(first, "New project").click()
    await button(first, "Python").click()
    await field(first, "Task").fill("Add a product.\nThen test it.")
    await first.get_by_role("combobox", name="Mode").select_option("feature")
    await press(first, "Share")
    await field(first, "Name").fill("Week 1")
    await first.keyboard.press("Escape")
    await visit(second, site_url)
    await expect(field(second, "Task")).to_have_value("Add a product.\nThen test it.")
    await expect(second.get_by_role("combobox", name="Mode")).to_have_value("feature")
    await add_file(second, "second.txt")
    await history(second)
    await expect(project(second, "Week 1")).to_contain_text("second.txt changed")
    await second.close()

    await run_to_end(first)
    await expect(first.get_by_text("Another tab has changed Week 1")).to_be_visible()
    await history(first)
    await (rename := button(project(first, "Week 1"), "Rename")).click()
    await first.keyboard.press("Escape")
    await expect(rename).to_be_focused()
    await rename.click()
    await field(first, "Name").last.fill("From the second tab")
    await first.keyboard.press("Enter")
    theirs = project(first, "From the second tab")
    assert b"From-the-second-tab/second.txt" in await downloaded(first, "Download", theirs)
    await assert_accessible(first)
    await button(theirs, "Delete").click()
    await expect(theirs).to_have_count(0)
    await button(first.get_by_role("dialog"), "Undo").click()
    await button(theirs, "Open").click()
    await expect(button(first, "second.txt new")).to_be_visible()


async def test_saved_text_outlasts_a_full_store_and_a_closed_tab(page, site_url):
    await page.goto(f"{site_url}guide.html")
    devtools, origin = await page.context.new_cdp_session(page), await page.evaluate("origin")
    await devtools.send("Storage.overrideQuotaForOrigin", {"origin": origin, "quotaSize": 1})
    await visit(first := await page.context.new_page(), site_url)
    await add_file(first, "mine.txt")
    await expect(first.get_by_role("alert")).to_contain_text("is full, so runs are not being saved")
    await first.close()
    await visit(second := await page.context.new_page(), site_url)
    await expect(button(second, "mine.txt new")).to_be_visible()


async def test_the_browser_is_asked_to_keep_its_storage_and_one_that_is_nearly_full_is_announced(
    page, site_url
):
    await page.add_init_script("""
        navigator.storage.persist = async () => (window.askedToKeep = true);
        navigator.storage.estimate = async () => ({ usage: 85, quota: 100 });""")
    await visit(page, site_url)
    await add_file(page, "mine.txt")
    await expect(page.get_by_text("storage for this page is 85% full")).to_be_visible()
    assert await page.evaluate("askedToKeep")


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
