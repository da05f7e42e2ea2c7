from dataclasses import replace

import pytest

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.ports import Verdict
from pocket_agent.errors import InputError
from pocket_agent.models.scripted import ScriptedModel, call
from pocket_agent.runs import run_agent
from pocket_agent.traces.replay import replay
from pocket_agent.traces.timeline import Point, Position, curve, fork, positions, prompt_at
from pocket_agent.verdict.summary import summarise
from tests.engine import CALC, FINISH, FIX, Verdicts, assert_valid_history, new_log, play, results
from tests.quick_runner import QuickRunner
from tests.traces.recording import version_1

RUNNER = QuickRunner()


async def test_a_run_stops_at_replies_reviews_and_results_and_never_inside_an_edit():
    log = await play(RUNNER, [FIX, FINISH])
    assert [(type(log.events[each.events - 1]), each.step) for each in positions(log)] == [
        (ev.RunStarted, 0),
        (ev.TestsRan, 0),
        (ev.ModelReplied, 1),
        (ev.ReviewAsked, 1),
        (ev.ToolReturned, 1),
        (ev.ModelReplied, 2),
        (ev.ToolReturned, 2),
        (ev.RunEnded, 2),
    ]
    assert positions(new_log()) == [Position(1, 0)]


async def test_the_agent_can_go_on_from_every_position():
    original = version_1()
    for position in positions(original):
        log = await play(RUNNER, [FINISH], fork(original, position), message="Stop here.")
        assert log.ended.status == "finished"
        assert_valid_history(log)
    assert original.events == version_1().events


async def test_a_fork_at_a_review_takes_another_verdict_and_leaves_the_original_whole():
    original = await play(RUNNER, [FIX, FINISH])
    heard = []
    original.listeners.append(heard.append)
    log = fork(original, positions(original)[3])
    assert log.pending.edits[0].path == "calc.py"
    await play(RUNNER, [FINISH], log, Verdicts(Verdict(approved=False, note="Not so.")))
    assert (log.files["calc.py"], results(log)[0]) == (CALC.encode(), "Edit rejected by reviewer: Not so.")
    assert (summarise(original).verified, summarise(log).verified, heard) == (True, False, [])
    assert (await replay(log, RUNNER)).matches


async def test_a_fork_inside_an_edit_is_refused_with_the_nearest_place():
    log = await play(RUNNER, [FIX, FINISH])
    assert isinstance(log.events[7], ev.FilesChanged)
    with pytest.raises(InputError, match="The nearest place is 9"):
        fork(log, 8)


async def test_the_days_that_a_fork_lay_idle_are_not_its_running_time():
    log = await play(RUNNER, [FIX, FINISH])
    log = fork(Log(replace(event, at=1000.0) for event in log.events), 9)
    log.undo()
    await play(RUNNER, [FINISH], log, message="Again.")
    assert log.seconds <= log.events[-1].at - log.agent.at + 0.001


async def test_the_prompt_of_a_step_is_the_one_that_the_model_was_sent():
    sent = []

    class Listening(ScriptedModel):
        async def reply(self, prompt, on_fragment):
            sent.append(prompt)
            return await super().reply(prompt, on_fragment)

    log, reviewer = new_log(), Verdicts(Verdict(approved=True))
    await run_agent(log, model=Listening(["Hm.", FIX, FINISH]), runner=RUNNER, reviewer=reviewer)
    assert [prompt_at(log, step) for step in (1, 2, 3)] == sent
    with pytest.raises(InputError, match="no step 4"):
        prompt_at(log, 4)


async def test_the_curve_moves_when_tests_are_run():
    log = await play(RUNNER, [FIX, call("run_tests"), FINISH])
    assert curve(log) == [Point(0, 1, 2), Point(1, 1, 2), Point(2, 2, 2), Point(3, 2, 2)]
    assert curve(new_log()) == []
