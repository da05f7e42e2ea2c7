"""What users stored with the release that wrote format 2. Never record these files again."""

import json

import pytest

import pocket_agent as pa
from pocket_agent.traces.pieces import Recorder
from pocket_agent.traces.timeline import positions
from tests.engine import FINISH, assert_valid_history, play
from tests.traces.recording import RELEASE_2
from tests.warm_runner import warm

# As that release gave them: the verdict, the steps, and the edits approved and rejected.
SUMMARIES = {
    "every-event": ("Verified", 10, 3, 1),
    "feature": ("Verified", 5, 4, 0),
    "round-a-deny": ("Verified", 3, 1, 0),
    "solver-without-mode": ("Verified, with 1 warning", 6, 1, 0),
}


class Plain:
    """A fork may have a call to one of the Solver's tools open, which is an error without a sandbox."""

    def __init__(self, runner):
        self.run_tests = runner.run_tests


def holds(new, old):
    """All of the old document, perhaps with more keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items())
    if old == "Let me look. \ud83d":  # Half a character becomes a replacement mark as it loads.
        return new == "Let me look. \ufffd"
    return len(new) == len(old) and all(map(holds, new, old)) if isinstance(old, list) else new == old


def opened(name):
    return pa.load_trace((RELEASE_2 / f"{name}.json").read_bytes())


@pytest.mark.parametrize("name", SUMMARIES)
def test_it_opens_whole_and_can_be_saved_in_todays_format(name):
    log, stored = opened(name), json.loads((RELEASE_2 / f"{name}.json").read_bytes())
    summary = pa.summarise(log)
    assert (summary.verdict, summary.steps, summary.edits_approved, summary.edits_rejected) == SUMMARIES[name]
    del stored["events"][0]["inherit_rules"]
    stored["events"][0]["migrated_from"] = 2
    assert holds(json.loads(text := Recorder().dump(log.events)), stored | {"version": 3})
    assert pa.dump_trace(pa.load_trace(text)) == pa.dump_trace(log)


@pytest.mark.parametrize("name", sorted(SUMMARIES.keys() - {"round-a-deny"}))
async def test_it_replays(name, runner):
    assert await pa.replay(opened(name), warm(runner)) == pa.ReplayReport(None)


async def test_an_edit_that_got_round_a_deny_differs_and_the_report_names_the_older_release(quick):
    difference = (await pa.replay(opened("round-a-deny"), quick)).difference
    assert difference.step == 2
    assert "a refusal by policy" in difference.text and "from an older release" in difference.text


@pytest.mark.parametrize("name", SUMMARIES)
async def test_a_fork_goes_on_from_every_position(name, quick):
    original = opened(name)
    for position in positions(original):
        log = await play(Plain(quick), [FINISH], pa.fork(original, position))
        assert log.ended.status == "finished"
        assert_valid_history(log)
