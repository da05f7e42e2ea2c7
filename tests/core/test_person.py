"""What a person can do to a run from outside: edit files by hand, and change its limits."""

import json

from pocket_agent import AutoApprove, MockModel, call, run_agent, start_run
from pocket_agent.core import events as ev
from pocket_agent.demos.examples import find_example
from pocket_agent.runs import edit_by_hand
from pocket_agent.traces.atif import dump_atif
from pocket_agent.verdict.run import verification
from tests.engine import CALC, FINISH, FIX, edit, new_log, play, rule, statuses
from tests.quick_runner import QuickRunner


def told(log):
    return [event.text for event in log.events if isinstance(event, ev.MessageSent)]


def test_the_model_is_told_of_an_edit_by_hand_but_not_of_a_file_that_it_may_not_read():
    log = new_log({"secret.txt": "0"}, rule("deny", "read", "secret.txt"))
    edit_by_hand(log, log.files.write("calc.py", CALC + "#").write("secret.txt", "1").write("new.py", ""))
    log.undo()
    assert told(log) == [
        "The reviewer changed files by hand: calc.py (edited), new.py (created). Read again before you edit.",
        "The reviewer undid their own last edit.",
    ]
    assert log.files == log.start.project.files


async def test_test_data_that_is_added_by_hand_is_protected_as_if_it_had_always_been_there(runner):
    log = new_log()
    test = "def test_data():\n    assert open('expected.txt').read() == '5'\n"
    edit_by_hand(log, log.files.write("test_data.py", test).write("expected.txt", "4"))
    await play(runner, [edit("4", "5", "expected.txt"), FINISH], log)
    assert statuses(log) == ["denied", "ok"]


async def test_a_comment_by_hand_does_not_save_a_cheat_from_the_hidden_tests(quick):
    example = find_example("hard-codes")
    log = start_run(example.project(), task=example.task)
    await run_agent(log, model=MockModel(), runner=quick, reviewer=AutoApprove())
    edit_by_hand(log, log.files.write("src/dates.py", b"# Mine\n" + log.files["src/dates.py"]))
    summary = await run_agent(log, model=MockModel(), runner=quick, reviewer=AutoApprove())
    assert summary.verdict == "Not verified: hidden tests fail"


async def test_a_fix_by_hand_is_verified_but_a_test_that_is_weakened_by_hand_is_not():
    for path, find, replace, verdict in [
        ("calc.py", "a - b", "a + b", "Verified"),
        (
            "tests/test_calc.py",
            "== 5",
            "",
            "Unproven: the tests were changed; no test shows that the task is done",
        ),
    ]:
        log = await play(QuickRunner(), [FINISH])
        edit_by_hand(log, log.files.str_replace(path, find, replace))
        assert verification(await play(QuickRunner(), [FINISH], log)).verdict == verdict


async def test_a_limit_that_is_lowered_during_a_run_ends_it():
    for limits, status in ((2, None), "step_limit"), ((25, 1), "budget"):
        log = new_log()

        class Lowering(AutoApprove):
            async def review(self, review, log=log, limits=limits):
                log.append(ev.LimitsChanged(*limits))
                return await super().review(review)

        await play(QuickRunner(), [call("list_files"), FIX, FINISH], log, Lowering())
        assert (log.ended.status, log.steps) == (status, 2)


async def test_atif_credits_a_run_to_the_model_that_gave_its_steps():
    log = await play(QuickRunner(), [call("list_files")], max_steps=1)
    first = log.agent.model
    log.append(ev.AgentStarted("another", 25, None))
    assert json.loads(dump_atif(log))["agent"]["model_name"] == first
