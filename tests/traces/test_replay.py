import asyncio
import itertools
import json
import re
from dataclasses import replace

import pytest

from pocket_agent import InputError, ReplayReport, fork, tool
from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.models.scripted import call
from pocket_agent.traces.file import dump_trace, load_trace
from pocket_agent.traces.replay import replay
from pocket_agent.verdict.summary import summarise
from pocket_agent.workspace.edits import digest
from tests.engine import CALC, FINISH, FIX, edit, new_log, play, statuses
from tests.library.own_tools import EXTRA, count_lines, tidy
from tests.quick_runner import QuickRunner
from tests.traces.recording import RELEASE_1, RELEASE_2, eventful_run, of_type
from tests.warm_runner import warm

FIXED = CALC.replace("a - b", "a + b")


@pytest.fixture(scope="module")
def sandbox(runner):
    return warm(runner)


@pytest.fixture(scope="module")
async def failure(sandbox):
    """An honest run that mends nothing."""
    turns = [call("read_file", path="calc.py"), edit("a - b", "a * b"), call("run_tests"), FINISH]
    return dump_trace(await play(sandbox, turns))


async def test_an_honest_run_with_every_kind_of_event_matches(sandbox):
    log, steps = load_trace(dump_trace(await eventful_run(sandbox))), []
    before = list(log.events)
    assert summarise(log).verified
    assert (await replay(log, sandbox, steps.append)).matches
    assert (steps, log.events) == (list(range(1, 11)), before)


async def test_an_honest_failure_matches_too(failure, sandbox):
    assert (await replay(load_trace(failure), sandbox)).matches


def turn_green(kind, nth):
    def forge(document):
        for result in of_type(document, kind)[nth]["tests"]["results"]:
            result["outcome"] = "passed"

    return forge


def swap_the_edit(document):
    wrong = of_type(document, "file_changed")[0]["edits"][0]["after"]
    del document["contents"][wrong]
    document["contents"][digest(FIXED.encode())] = {"text": FIXED}
    document["events"] = json.loads(json.dumps(document["events"]).replace(wrong, digest(FIXED.encode())))


def swap_only_what_is_applied(document):
    document["contents"][digest(FIXED.encode())] = {"text": FIXED}
    of_type(document, "file_changed")[0]["edits"][0]["after"] = digest(FIXED.encode())


def tell_the_model(nth, content):
    return lambda document: of_type(document, "tool_returned")[nth]["result"].update(content=content)


def hide_the_review(document):
    document["events"].remove(of_type(document, "review_asked")[0])


def drop_the_red_test(document):
    del of_type(document, "checked")[0]["tests"]["results"][0]


def forge_the_check_and_cut(document):
    turn_green("checked", 0)(document)
    del document["events"][-2:]


def add_a_test_run(document):
    turn_green("tests_ran", -1)(forged := json.loads(json.dumps(document)))
    document["events"].append(of_type(forged, "tests_ran")[-1] | {"call_id": None})


def give_up_a_call(document):
    result = of_type(document, "tool_returned")[0]["result"]
    result.update(status="interrupted", is_error=True)


RED = 'tests/test_calc.py::test_add is "passed" in the record, but "failed" in the replay.'


@pytest.mark.parametrize(
    ("forge", "step", "words"),
    [
        (turn_green("tests_ran", 0), 0, f"In the first test run, {RED}"),
        (turn_green("tests_ran", 1), 3, f"In the test run, {RED}"),
        (turn_green("checked", 0), 4, f"In the final check, {RED}"),
        (forge_the_check_and_cut, 4, f"In the final check, {RED}"),
        (add_a_test_run, 4, f"In the test run, {RED}"),
        (drop_the_red_test, 4, "test_add is absent in the record"),
        (
            swap_the_edit,
            2,
            "a change to calc.py that propose_edit does not make. Line 2 is '    return a + b'",
        ),
        (swap_only_what_is_applied, 2, "a change to calc.py that propose_edit does not make"),
        (tell_the_model(0, "pass"), 1, "The result of read_file differs. Line 1 is 'pass' in the record"),
        (tell_the_model(2, "2 / 2 passing"), 3, "The result of run_tests differs"),
        (hide_the_review, 2, "the record has an approval by auto-approve"),
        (give_up_a_call, 1, "gives up a call"),
    ],
)
async def test_a_doctored_trace_differs_at_the_doctored_step(failure, sandbox, forge, step, words):
    forge(document := json.loads(failure))
    difference = (await replay(load_trace(json.dumps(document)), sandbox)).difference
    assert words in difference.text
    assert difference.step == step


async def test_forged_hidden_tests_and_an_edit_past_the_policy_are_found():
    runner = QuickRunner()
    log = await eventful_run(runner)
    forged = [replace(e, hidden=None) if isinstance(e, ev.FinalCheck) else e for e in log.events]
    assert (
        await replay(Log(forged), runner)
    ).difference.text == "The record lacks the run of the hidden tests."

    log = await play(runner, [edit("5", "-1", "tests/test_calc.py")], new_log(policy="protect_tests = false"))
    forged = [replace(log.start, policy=new_log().policy), *log.events[1:]]
    assert (
        "the replay has a refusal by policy (protect_tests"
        in (await replay(Log(forged), runner)).difference.text
    )


async def test_nothing_can_come_between_the_final_check_and_the_end():
    log = new_log()
    soon = asyncio.get_running_loop().call_soon
    log.listeners.append(lambda event: isinstance(event, ev.FinalCheck) and soon(log.undo))
    await play(QuickRunner(), [FIX, [FINISH, call("list_files")]], log)
    await asyncio.sleep(0)
    assert (log.ended.status, log.applied, summarise(log).verified) == ("finished", [], False)
    assert (await replay(log, QuickRunner())).matches


async def test_an_undo_during_the_final_check_is_not_verified():
    log = new_log()

    class Undoing(QuickRunner):
        async def run_tests(self, project, selection=()):
            if log.applied:
                log.undo()
            return await super().run_tests(project, selection)

    await play(Undoing(), [FIX, FINISH], log)
    assert (log.files["calc.py"], summarise(log).verified) == (CALC.encode(), False)
    assert (await replay(log, QuickRunner())).matches


def reworded(trace):
    """As a release with other sentences would have written it."""
    document = json.loads(trace)
    for event in document["events"]:
        if event["type"] == "tool_returned":
            kept = [line for line in event["result"]["content"].split("\n") if not re.match(r"[A-Z\[]", line)]
            event["result"]["content"] = "\n".join(kept).replace("passing", "pass") or "In other words."
        elif event["type"] == "decided":
            event.update(rule="Another rule.", note="Another note.")
        elif event["type"] == "review_asked":
            event["review"]["rule"] = "Another rule."
    return json.dumps(document)


@pytest.mark.parametrize(
    "path", [RELEASE_1 / "errors.json", RELEASE_2 / "every-event.json"], ids=lambda p: p.stem
)
async def test_wording_never_causes_a_mismatch(path, sandbox):
    trace = dump_trace(load_trace(path.read_bytes()))
    assert "Edit applied to" in trace
    assert "Edit applied to" not in reworded(trace)
    assert (await replay(load_trace(reworded(trace)), sandbox)).difference is None


@pytest.mark.parametrize(
    ("nth", "forged", "words"),
    [
        (0, {"data": {"lines": ["pass"]}}, "Its lines is ['pass']"),
        (1, {"status": "denied"}, "fails only in the record"),
    ],
)
async def test_a_forged_status_or_forged_data_differs(failure, sandbox, nth, forged, words):
    of_type(document := json.loads(failure), "tool_returned")[nth]["result"].update(forged)
    assert words in (await replay(load_trace(json.dumps(document)), sandbox)).difference.text


async def with_own_tools():
    turns = [call("count_lines", path="calc.py"), call("list_files"), call("tidy"), FINISH]
    return dump_trace(
        await play(QuickRunner(), turns, new_log(EXTRA, tools=[count_lines, tidy, "list_files"]))
    )


async def test_custom_tools_are_run_again_where_they_are_at_hand_and_named_where_they_are_not():
    trace = await with_own_tools()
    assert await replay(load_trace(trace, tools=[count_lines, tidy]), QuickRunner()) == ReplayReport(None)
    report = await replay(load_trace(trace), QuickRunner())
    assert (report.matches, [(each.step, each.tool) for each in report.skipped]) == (
        True,
        [(1, "count_lines"), (3, "tidy")],
    )
    assert report.caveat.startswith("Steps 1, 3 could not be run again")
    forged = load_trace(trace.replace('"content": "6"', '"content": "6 or 7"'), tools=[count_lines])
    assert "The result of count_lines differs" in (await replay(forged, QuickRunner())).difference.text


async def test_a_tool_that_is_not_at_hand_is_no_cover_for_an_edit_past_the_policy_or_a_false_verdict():
    trace = await with_own_tools()
    guarded = trace.replace(
        '"rules": []', '"rules": [{"decision": "deny", "tool": "edit", "paths": ["*.txt"]}]'
    )
    assert "junk.txt that is denied" in (await replay(load_trace(guarded), QuickRunner())).difference.text
    unchecked = load_trace(trace.replace('"custom_tools": [', '"custom_tools": ["finish", '))
    assert "a final check of the claim" in (await replay(unchecked, QuickRunner())).difference.text
    with pytest.raises(InputError, match="no call to finish"):
        load_trace(trace.replace('"finish"', '"read_file"'))


async def test_a_custom_tool_need_not_repeat_and_is_never_mistaken_for_a_built_in_one():
    numbers = itertools.count()

    @tool(repeatable=False)
    def search(text: str) -> str:
        """Search the news."""
        return f"{next(numbers)} stories"

    log = await play(QuickRunner(), [call("search", text="add"), FINISH], new_log(tools=[search]))
    assert await replay(log, QuickRunner()) == ReplayReport(None)
    report = await replay(load_trace(dump_trace(log)), QuickRunner())
    assert (report.matches, len(report.skipped)) == (True, 1)


async def test_a_run_that_went_on_without_its_tool_says_so_and_replays_with_or_without_it(caplog):
    log = fork(load_trace(await with_own_tools()), step=2)
    await play(QuickRunner(), [call("tidy"), FINISH], log)
    assert (log.agent.missing_tools, statuses(log)[2]) == (("count_lines", "tidy"), "error")
    assert "Pass these tools to load_trace" in caplog.text
    for tools, skipped in ([], 1), ([count_lines, tidy], 0):
        report = await replay(load_trace(dump_trace(log), tools=tools), QuickRunner())
        assert (report.matches, len(report.skipped)) == (True, skipped)


async def test_the_remark_on_a_shortened_line_is_wording_and_the_line_is_not():
    log = await play(QuickRunner(), [call("read_file", path="a")], new_log({"a": "x" * 3000}), max_steps=1)
    trace = dump_trace(log)
    assert (await replay(load_trace(trace.replace("of this line left out", "cut")), QuickRunner())).matches
    assert not (await replay(load_trace(trace.replace("1\\txx", "1\\tyy")), QuickRunner())).matches
