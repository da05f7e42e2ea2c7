import asyncio

import pytest

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Fragment, Reply, Text, ToolUse, Usage
from pocket_agent.core.ports import AutoApprove, Verdict
from pocket_agent.errors import InputError, ModelError
from pocket_agent.models.scripted import call
from pocket_agent.runs import run_agent, start_run
from pocket_agent.verdict.summary import summarise
from tests.engine import CALC, FINISH, FIX, Verdicts, assert_valid_history, edit, new_log, play, results


def reads(count):
    return [call("read_file", path="calc.py", end_line=number + 1) for number in range(count)]


def sent(log, kind):
    return [event.text for event in log.events if isinstance(event, ev.MessageSent) and event.kind == kind]


async def stop(task):
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task


async def test_an_approved_fix_turns_the_tests_green(runner):
    log = await play(runner, [call("run_tests"), ["Add, not subtract.", FIX], FINISH], new_log(demo="tiny"))
    summary = summarise(log)
    assert "assert -1 == 5" in results(log)[0]
    assert (summary.status, summary.verified, summary.steps) == ("finished", True, 3)
    assert (summary.edits_approved, summary.edits_rejected, summary.tests_fixed) == (1, 0, 1)
    assert_valid_history(log)


async def test_rejected_edit_reaches_the_model_with_the_note(runner):
    log = await play(
        runner, [FIX, FIX, FINISH], reviewer=Verdicts(Verdict(False, "Not so"), Verdict(False, " "))
    )
    assert results(log)[:2] == ["Edit rejected by reviewer: Not so", "Edit rejected by reviewer"]
    assert log.files["calc.py"].decode() == CALC
    assert summarise(log).edits_rejected == 2


async def test_an_amended_edit_is_applied_and_the_model_is_told(runner):
    amended = CALC.replace("a - b", "b + a").encode()
    log = await play(runner, [FIX, FINISH], reviewer=Verdicts(Verdict(True, amended={"calc.py": amended})))
    assert log.files["calc.py"] == amended
    assert "amended your edit" in results(log)[0]
    assert "+    return b + a" in results(log)[0]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (call("bash", command="ls"), "no tool called 'bash'. Use one of: list_files"),
        (call("read_file"), "must contain ['path']"),
        (call("read_file", path=3), "path must be string"),
        (call("read_file", path="calc.py", file="x"), "it has no argument 'file'"),
        (call("read_file", path="../etc/passwd"), "outside the project"),
        (
            ToolUse("", "propose_edit", malformed="They were cut off."),
            "could not be read. They were cut off.",
        ),
        (edit("a - b", "a +"), "syntax error"),
    ],
)
async def test_a_bad_call_is_a_tool_error_that_no_person_is_asked_about(runner, bad, cause):
    reviewer = Verdicts()
    log = await play(runner, [bad], reviewer=reviewer, max_steps=1)
    assert cause in results(log)[0]
    assert log.prompt.messages[-1].blocks[0].is_error
    assert reviewer.asked == []


async def test_by_default_only_the_five_tools_are_on_for_a_demo(runner):
    log = await play(
        runner, [call("search", text="a")], start_run(new_log(demo="python").project), max_steps=1
    )
    assert results(log)[0].endswith("list_files, read_file, run_tests, propose_edit, finish.")


async def test_calls_in_one_turn_run_in_order_and_none_runs_after_finish(runner):
    log = await play(runner, [[FIX, call("read_file", path="calc.py"), FINISH, edit("* 2", "* 3")]])
    assert "a + b" in results(log)[1]
    assert "not carried out" in results(log)[3]
    assert summarise(log).verified
    assert_valid_history(log)


async def test_the_run_ends_after_25_steps_and_can_be_continued_with_a_message(runner):
    log = await play(runner, reads(30))
    assert (log.ended.status, log.steps) == ("step_limit", 25)
    await play(runner, [FIX, FINISH], log, message="Look at add.")
    assert (log.ended.status, log.steps) == ("finished", 27)
    assert Text("Look at add.") in log.prompt.messages[50].blocks


async def test_stop_during_a_review_answers_every_open_call(runner):
    log, reviewer = new_log(), Verdicts()
    task = asyncio.create_task(play(runner, [[FIX, call("list_files")]], log, reviewer))
    await reviewer.waiting.wait()
    await stop(task)
    assert (log.ended.status, log.pending, len(results(log))) == ("stopped", None, 2)
    assert summarise(log).edits_rejected == 0
    assert_valid_history(log)


async def test_stop_during_an_endless_test_leaves_a_run_that_can_go_on(runner):
    log, testing = new_log(timeout=600), asyncio.Event()
    log.listeners.append(lambda event: log.steps == 2 and testing.set())
    task = asyncio.create_task(
        play(runner, [edit("return a - b", "while True: pass"), call("run_tests")], log)
    )
    await testing.wait()
    await stop(task)
    assert_valid_history(log)
    await play(runner, [edit("while True: pass", "return a + b"), FINISH], log)
    assert summarise(log).verified


async def test_a_log_that_was_cut_at_a_review_asks_again_without_the_model(runner):
    log = await play(runner, [FIX], max_steps=1)
    asked = next(index for index, event in enumerate(log.events) if isinstance(event, ev.ReviewAsked))
    assert summarise(await play(runner, [FINISH], Log(log.events[: asked + 1]))).verified


async def test_a_model_error_ends_the_run_and_continue_goes_on_from_the_same_step(runner):
    class Broken:
        name = "broken"

        async def reply(self, prompt, on_fragment):
            on_fragment(Fragment("retry", "Trying again."))
            raise ModelError("auth", "Wrong key.")

    log = await play(runner, [FIX], new_log(demo="tiny"), max_steps=1)
    before = log.prompt
    summary = await run_agent(log, model=Broken(), runner=runner, reviewer=AutoApprove())
    assert summary.to_json()["error"] == {"kind": "auth", "message": "Wrong key."}
    assert log.events[-2].text == "Trying again."
    assert log.prompt == before
    assert summarise(await play(runner, [FINISH], log)).verified


async def test_three_replies_in_a_row_without_a_call_are_nudged_and_then_stuck(runner):
    log = await play(runner, ["Hm.", "", call("list_files"), "Hm.", "", "Hm.", FINISH])
    assert (log.ended.status, log.steps, len(sent(log, "nudge"))) == ("stuck", 6, 5)
    assert_valid_history(log)


@pytest.mark.parametrize(
    ("cycle", "steps"),
    [(reads(1), 5), (reads(2), 9), ([FIX, edit("a + b", "a - b")], 9), ([reads(1) * 6], 2)],
    ids=["same call", "alternating calls", "alternating edits", "many in one turn"],
)
async def test_a_repeated_call_gets_a_warning_and_then_the_run_is_stuck(runner, cycle, steps):
    log = await play(runner, cycle * 20)
    assert (log.ended.status, log.steps) == ("stuck", steps)
    assert "You keep calling" in sent(log, "warning")[0]


async def test_the_same_call_on_changing_files_is_no_repeat(runner):
    turns = [[edit(f"* {n}", f"* {n + 1}"), call("list_files")] for n in range(2, 9)]
    log = await play(runner, turns, max_steps=7)
    assert (log.ended.status, sent(log, "warning")) == ("step_limit", [])


async def test_a_spent_budget_keeps_the_edits_and_continue_gives_more(runner):
    log = await play(runner, [Reply((FIX,), usage=Usage(900, 200)), FINISH], budget=1000)
    assert (log.ended.status, log.tokens, log.usage.estimated) == ("budget", 1100, False)
    await play(runner, [FINISH], log, budget=1000)
    assert (log.agent.budget, summarise(log).verified, log.usage.estimated) == (2100, True, True)


async def test_undo_takes_back_edits_last_first_and_withdraws_the_verdict(runner):
    log = await play(runner, [edit("a * 2", "a + a"), FIX, FINISH])
    log.undo()
    assert log.files["calc.py"].decode() == CALC.replace("a * 2", "a + a")
    assert not summarise(log).verified
    assert log.prompt.messages[-1].blocks[-1] == Text("The reviewer undid your last edit to calc.py.")
    log.undo()
    assert log.files == log.start.project.files
    with pytest.raises(InputError, match="no edit to undo"):
        log.undo()


async def test_an_edit_whose_file_was_undone_while_it_waited_is_not_applied(runner):
    log = new_log()
    reviewer = Verdicts(Verdict(True), lambda: log.undo() or Verdict(True))
    await play(runner, [edit("a * 2", "a + a"), FIX], log, reviewer, max_steps=2)
    assert "changed while this edit waited" in results(log)[1]
    assert log.files["calc.py"].decode() == CALC
    assert_valid_history(log)


async def test_a_saved_review_can_be_answered_with_no_more_steps_or_tokens(runner):
    log, reviewer = new_log(), Verdicts()
    task = asyncio.create_task(play(runner, [FIX], log, reviewer, budget=1))
    await reviewer.waiting.wait()
    saved = Log(log.events)
    await stop(task)
    await play(runner, [], saved, max_steps=0, budget=1)
    assert (saved.agent.max_steps, saved.agent.budget, len(saved.applied)) == (1, 1, 1)
    with pytest.raises(InputError, match="at least 1"):
        await play(runner, [], saved, max_steps=0)
