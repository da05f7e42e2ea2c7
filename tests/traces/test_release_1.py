"""What users stored with the first release. Never record these files again."""

import json

import pytest

import pocket_agent as pa
from pocket_agent.traces.timeline import positions
from tests.engine import FINISH, assert_valid_history, decisions, play, results, statuses
from tests.mocking import go_on, tools_called
from tests.quick_runner import QuickRunner
from tests.traces.recording import RELEASE_1, of_type
from tests.warm_runner import warm

# As that release gave them: the status, verified, the steps, and the edits approved and rejected.
SUMMARIES = {
    "every-event": ("finished", True, 10, 3, 1),
    "errors": ("finished", True, 6, 2, 0),
    "python-demo": ("finished", True, 15, 4, 1),
    "javascript-new-test": ("finished", True, 7, 2, 0),
    "no-one-to-ask": ("step_limit", False, 5, 0, 2),
    "run-denied": ("stuck", False, 7, 1, 0),
    "search-approved": ("finished", True, 3, 1, 0),
}
CORRECTED = {"run-denied": 3, "search-approved": 1, "every-event": 10}


def opened(name):
    return pa.load_trace((RELEASE_1 / f"{name}.json").read_bytes())


@pytest.fixture(scope="module")
def sandbox(runner):
    return warm(runner)


@pytest.mark.parametrize("name", SUMMARIES)
def test_it_opens_whole_and_can_be_saved_in_todays_format(name):
    log, stored = opened(name), json.loads((RELEASE_1 / f"{name}.json").read_bytes())
    summary = pa.summarise(log)
    assert (
        summary.status,
        summary.verified,
        summary.steps,
        summary.edits_approved,
        summary.edits_rejected,
    ) == SUMMARIES[name]
    assert [event.at for event in log.events] == [event["at"] for event in stored["events"]]
    assert results(log) == [event["result"]["content"] for event in of_type(stored, "tool_returned")]
    assert json.loads(text := pa.dump_trace(log))["contents"] == stored["contents"]
    assert pa.dump_trace(pa.load_trace(text)) == text


@pytest.mark.parametrize("name", sorted(SUMMARIES.keys() - CORRECTED.keys()))
async def test_it_replays(name, sandbox):
    assert await pa.replay(opened(name), sandbox) == pa.ReplayReport(None)


@pytest.mark.parametrize("name", CORRECTED)
async def test_behaviour_that_was_corrected_differs_and_the_report_names_the_older_release(name, sandbox):
    difference = (await pa.replay(pa.load_trace(pa.dump_trace(opened(name))), sandbox)).difference
    assert difference.step == CORRECTED[name]
    assert "from an older release" in difference.text


def test_its_results_get_the_statuses_that_their_words_stood_for():
    assert " ".join(statuses(opened("errors"))) == (
        "ok ok error denied error error denied error error ok rejected ok ok ok interrupted"
    )
    assert [each.status for each in decisions(opened("no-one-to-ask")) if each.is_edit] == ["rejected"] * 2


@pytest.mark.parametrize("name", ["errors", "run-denied", "search-approved"])
async def test_a_fork_goes_on_from_every_position(name):
    original = opened(name)
    for position in positions(original):
        log = await play(QuickRunner(), [FINISH], pa.fork(original, position))
        assert log.ended.status == "finished"
        assert_valid_history(log)


@pytest.mark.parametrize("step", range(4, 15))
async def test_the_mock_takes_up_a_fork_just_where_it_was(step, quick):
    original = opened("python-demo")
    log = await go_on(quick, pa.fork(original, step=step))
    assert (tools_called(log), log.files) == (tools_called(original), original.files)
