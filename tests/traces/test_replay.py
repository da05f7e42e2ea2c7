import asyncio
import json
from dataclasses import replace

import pytest

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.models.scripted import call
from pocket_agent.traces.file import dump_trace, load_trace
from pocket_agent.traces.replay import replay
from pocket_agent.verdict.summary import summarise
from pocket_agent.workspace.edits import digest
from tests.engine import CALC, FINISH, FIX, edit, new_log, play
from tests.traces.pocket import PocketRunner
from tests.traces.recording import Remembering, eventful_run, of_type

FIXED = CALC.replace("a - b", "a + b")


@pytest.fixture(scope="module")
def sandbox(runner):
    return Remembering(runner)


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
    runner = PocketRunner()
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
    await play(PocketRunner(), [FIX, [FINISH, call("list_files")]], log)
    await asyncio.sleep(0)
    assert (log.ended.status, log.applied, summarise(log).verified) == ("finished", [], False)
    assert (await replay(log, PocketRunner())).matches


async def test_an_undo_during_the_final_check_is_not_verified():
    log = new_log()

    class Undoing(PocketRunner):
        async def run_tests(self, project, selection=(), on_progress=None):
            if log.applied:
                log.undo()
            return await super().run_tests(project, selection)

    await play(Undoing(), [FIX, FINISH], log)
    assert (log.files["calc.py"], summarise(log).verified) == (CALC.encode(), False)
    assert (await replay(log, PocketRunner())).matches
