"""A run is a file that can be stepped through, checked, branched and raced."""

import json

import pytest
from playwright.async_api import expect

from pocket_agent import (
    AutoApprove,
    MockModel,
    call,
    call_tool,
    dump_trace,
    load_project,
    load_trace,
    parse_policy,
    run_agent,
    start_run,
)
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
    run_to_review,
    visit,
)
from tests.engine import FINISH, new_log
from tests.library.own_tools import EXTRA, count_lines, tidy
from tests.mocking import OverHttp
from tests.models.provider_server import ProviderServer
from tests.traces.recording import RELEASE_1
from tests.warm_runner import warm

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
async def trace(runner):
    policy = parse_policy('[[rule]]\ndecision = "allow"\ntool = "edit"\npath = "dates.py"')
    log = start_run(load_project("demo:python"), policy=policy)
    await run_agent(log, model=MockModel("batch"), runner=warm(runner), reviewer=AutoApprove())
    return dump_trace(log)


async def load(page, text):
    await pick(page, "Load trace", "run.json", text.encode())
    return region(page, "Timeline")


async def go_to_first_review(page):
    await button(page, "First").click()
    while "waiting for review" not in await region(page, "Timeline").inner_text():
        await button(page, "Forward").click()


async def test_the_timeline_shows_the_files_the_bar_and_the_prompt_as_they_were(page, site_url, trace):
    await visit(page, site_url, "demo=python&seed=2")
    before = await bar(page).inner_text()
    timeline = await load(page, "\ufeff" + json.dumps(json.loads(trace), indent=4).replace("\n", "\r\n"))
    await expect(bar(page)).to_have_text("11 / 11 passing")
    await expect(region(page, "Run summary")).to_contain_text("what the record says")
    assert await downloaded(page, "Export trace") == trace.encode()
    assert json.loads(await downloaded(page, "Export ATIF"))["schema_version"] == "ATIF-v1.8"

    await go_to_first_review(page)
    await expect(bar(page)).to_have_text("7 / 11 passing")
    await expect(field(page, "Diff").locator(".line.added")).to_contain_text("round(")
    await expect(button(page, "Approve")).to_have_count(0)
    await expect(region(page, "Run summary")).to_have_count(0)
    await expect(region(page, "Trace").get_by_text("Step 4")).to_be_hidden()
    await expect(field(page, "Code")).not_to_contain_text("discount = round(")
    await page.keyboard.press("ArrowRight")
    await expect(field(page, "Code")).to_contain_text("discount = round(")

    await button(page, "What the model saw").click()
    dialog = page.get_by_role("dialog")
    for text in "at step 3", "5 tool definitions", "5 messages", "7 / 11 passing":
        await expect(dialog).to_contain_text(text)
    await page.keyboard.press("Escape")
    await timeline.locator("rect").nth(5).click()
    await expect(timeline).to_contain_text("Step 5 of 7")
    await button(page, "Play").click()
    await expect(timeline).to_contain_text("the run has ended")

    await button(page, "Close replay").click()
    await expect(bar(page)).to_have_text(before)


async def test_a_loaded_trace_shows_its_own_task_and_nothing_that_acts_on_the_project(page, site_url, trace):
    await visit(page, site_url, "demo=javascript")
    await field(page, "Task").fill("My own task")
    own = [field(page, "Demo or example")]
    own += [button(page, name) for name in ("Shuffle bugs", "Reset sandbox")]
    own += [page.get_by_text(name, exact=True) for name in ("Copy link", "Race")]
    await load(page, trace)
    await expect(field(page, "Task")).to_have_value("Fix the failing tests")
    await expect(page.get_by_text("Loaded trace: python-demo")).to_be_visible()
    await button(page, "More").click()
    for control in own:
        await expect(control).to_be_hidden()

    await button(page, "Close replay").click()
    await expect(field(page, "Task")).to_have_value("My own task")
    await button(page, "More").click()
    for control in own:
        await expect(control).to_be_visible()

    await load(page, trace)
    await button(page, "Fork from here").click()
    await expect(field(page, "Demo or example")).to_have_value("demo:python")
    await expect(field(page, "Task")).to_have_value("Fix the failing tests")


async def test_verify_passes_an_honest_trace_and_finds_the_step_where_one_was_forged(page, site_url, trace):
    await visit(page, site_url)
    timeline = await load(page, trace)
    await button(page, "Verify").click()
    await expect(timeline).to_contain_text("matches the record")
    await load(page, trace.replace('"failed"', '"passed"', 1))
    await expect(timeline).not_to_contain_text("matches the record")
    await button(page, "Verify").click()
    await expect(timeline).to_contain_text("differs at step 0")


async def test_a_fork_takes_another_verdict_under_the_persons_own_policy(page, site_url, trace):
    await visit(page, site_url)
    await load(page, trace)
    await go_to_first_review(page)
    await field(page, "Auto-approve").check()
    await button(page, "Fork from here").click()
    await button(page, "Reject").click()
    await button(page, "Approve").click()
    await expect(page.get_by_role("group", name="Pending review")).to_contain_text("src/dates.py")
    await field(page, "Auto-approve").check()
    await expect(await ended(page)).to_contain_text("✓ Verified")
    forked = load_trace(await downloaded(page, "Export trace"))
    assert "Edit rejected by reviewer" in str(forked.prompt)
    assert forked.events[:10] == load_trace(trace).events[:10]


async def test_a_live_run_outlasts_a_file_that_is_no_trace_and_stays_in_history_when_forked(
    page, site_url, trace
):
    await visit(page, site_url)
    await run_to_review(page)
    for text, cause in (trace[:5000], "cut off"), (json.dumps(json.loads(trace) | {"version": 99}), "newer"):
        await load(page, text)
        await expect(page.get_by_role("alert")).to_contain_text(cause)
    await expect(button(page, "Approve")).to_be_visible()

    await button(page, "Replay").click()
    await region(page, "Timeline").locator("rect").nth(1).click()
    await button(page, "Fork from here").click()
    await expect(region(page, "Test results")).to_contain_text("Step 1 of")
    await expect(button(page, "Continue")).to_be_visible()
    await press(page, "History")
    await expect(page.get_by_role("dialog").get_by_role("listitem")).to_contain_text(
        ["1 step,", "4 steps, waiting for review"]
    )


async def start_race(page):
    await button(page, "Start race").click()
    return region(page, "Agent A"), region(page, "Agent B")


async def test_two_mocks_race_each_with_its_own_reviews(page, site_url):
    await visit(page, site_url)
    await press(page, "Race")
    first, second = await start_race(page)
    await field(second, "Auto-approve").check()
    await expect(second).to_contain_text("Verified")
    await expect(bar(first)).to_have_text("7 / 11 passing")
    await button(first, "Reject").click()
    await field(first, "Auto-approve").check()
    await expect(first).to_contain_text("Verified")
    rows = field(page, "Result").get_by_role("row")
    await expect(rows.nth(1).get_by_role("cell")).to_contain_text(["A", "yes", "15", "4", "1"])
    await expect(rows.nth(2).get_by_role("cell")).to_contain_text(["B", "yes", "7", "5", "0"])
    await expect(region(page, "Race").locator("polyline")).to_have_count(2)
    assert load_trace(await downloaded(page, "Export trace", second)).steps == 7
    assert b"+++ b/src/dates.py" in await downloaded(page, "Download patch", first)


async def test_a_race_with_nothing_red_proves_no_task_and_has_no_winner(page, site_url):
    await visit(page, site_url, "example=bump-version")
    await field(page, "Auto-approve").check()
    await press(page, "Race")
    for lane in await start_race(page):
        await expect(lane).to_contain_text("Unproven: no test shows")
    result = field(page, "Result")
    await expect(result.get_by_role("cell", name="unproven")).to_have_count(2)
    await expect(result).not_to_contain_text("✓")


async def test_a_rule_added_during_a_race_holds_for_its_agents(page, site_url):
    await visit(page, site_url)
    await press(page, "Race")
    first, _ = await start_race(page)
    await expect(button(first, "Approve")).to_be_visible()
    await change_settings(page, Policy='[[rule]]\ndecision = "deny"\ntool = "edit"')
    await button(first, "Approve").click()
    await expect(first).to_contain_text("Denied by rule 1")


@pytest.mark.own_sandbox
async def test_in_turns_one_side_failing_does_not_stop_the_other(page, site_url, trace, console_errors):
    with ProviderServer(OverHttp(), key="sk-right") as server:
        await visit(page, site_url)
        await press(page, "Race")
        side = page.get_by_role("group", name="Agent A")
        await field(side, "Provider").select_option("OpenAI-compatible")
        for name, value in ("Base URL", server.base_url), ("Model", "demo-model"), ("API key", "sk-of-a"):
            await field(side, name).fill(value)
        await page.get_by_role("checkbox", name="Take turns").check()
        first, second = await start_race(page)
        await expect(button(second, "Approve")).to_be_visible()
        await expect(first).to_contain_text("401")
        assert "sk-of-a" in str(server.posts[0].headers)
    assert ["401" in error for error in console_errors] == [True]
    console_errors.clear()

    timeline = await load(page, trace)
    await button(page, "Stop the race").click()
    await expect(timeline).to_be_visible()
    await expect(region(page, "Race")).to_have_count(0)
    await expect(page.locator("iframe")).to_have_count(1)


async def test_a_run_with_nobody_to_ask_shows_its_edits_as_rejected(page, site_url):
    await visit(page, site_url)
    timeline = await load(page, (RELEASE_1 / "no-one-to-ask.json").read_text("utf-8"))
    await expect(region(page, "Trace").get_by_text("Rejected. Nobody is at a terminal")).to_have_count(2)
    await expect(region(page, "Trace")).not_to_contain_text("Allowed")
    await button(page, "Verify").click()
    await expect(timeline).to_contain_text("matches the record")


async def test_a_trace_with_custom_tools_shows_every_file_of_a_change_and_what_verify_left_out(
    page, site_url, runner
):
    log = new_log(EXTRA, tools=[count_lines, tidy])
    for each in call("count_lines", path="calc.py"), call("tidy"), FINISH:
        await call_tool(log, each, runner=runner, reviewer=AutoApprove())
    await visit(page, site_url)
    timeline = await load(page, dump_trace(log))
    await expect(region(page, "Trace")).to_contain_text("count_lines")
    await button(page, "Verify").click()
    await expect(timeline).to_contain_text("Steps 1, 2 could not be run again")
    await go_to_first_review(page)
    files = field(page, "Diff").get_by_role("heading")
    await expect(files).to_have_text(
        ["NOTES.md (new)", "calc.py", "junk.txt (deleted)", "lib/new.py", "old.py"]
    )
    await expect(field(page, "Diff")).to_contain_text("Unchanged, and moved to lib/new.py.")
    await button(page, "Last").click()
    await button(page, "Fork from here").click()
    await button(page, "Undo").click()
    await expect(bar(page)).to_have_text("1 / 2 passing")
    await expect(button(page, "junk.txt")).to_be_visible()


async def test_a_race_outlasts_a_reload_fits_a_low_screen_and_its_table_keeps_up(page, site_url):
    await visit(page, site_url)
    await press(page, "Race")
    first, second = await start_race(page)
    for lane in first, second:
        await expect(button(lane, "Approve")).to_be_visible()
    await reload(page)
    for width, height in (1280, 800), (1366, 650):
        await page.set_viewport_size({"width": width, "height": height})
        footer = await page.get_by_role("contentinfo").bounding_box()
        for lane in first, second:
            for element in button(lane, "Approve"), lane.locator(".line.added").first:
                await expect(element).to_be_in_viewport(ratio=1)
            card = await field(lane, "Pending review").bounding_box()
            assert card["y"] + card["height"] < footer["y"]
    await page.get_by_role("combobox", name="Speed").select_option("step")
    await button(second, "Reject").click()
    row = field(page, "Result").get_by_role("row").nth(2)
    await expect(row.get_by_role("cell")).to_contain_text(["B", "not yet", "3", "0", "1"])
