from atif import Trajectory

from pocket_agent.traces.atif import dump_atif
from tests.engine import CALC, new_log, results
from tests.traces.recording import version_1


def exported(log):
    return Trajectory.model_validate_json(dump_atif(log).encode())


def test_the_export_holds_the_conversation_and_its_costs():
    log = version_1()
    trajectory = exported(log)
    turns = [step for step in trajectory.steps if step.source == "agent"]
    assert (trajectory.schema_version, len(turns)) == ("ATIF-v1.8", log.steps)
    assert [(s.source, s.message) for s in trajectory.steps[:2]] == [
        ("system", log.start.system),
        ("user", log.start.task),
    ]
    assert "Add a test first." in [step.message for step in trajectory.steps if step.source == "user"]
    assert (turns[0].message, turns[0].reasoning_content) == ("Let me look. \ufffd", "Tests first.")
    assert (turns[0].metrics.prompt_tokens, turns[0].metrics.cached_tokens) == (900, 100)
    answered = [turn for turn in turns if turn.tool_calls]
    assert [r.content for turn in answered for r in turn.observation.results] == results(log)
    for turn in answered:
        assert [c.tool_call_id for c in turn.tool_calls] == [
            r.source_call_id for r in turn.observation.results
        ]
    totals = trajectory.final_metrics
    assert totals.total_prompt_tokens + totals.total_completion_tokens == log.tokens


def test_approvals_errors_and_starting_files_are_under_extra():
    trajectory = exported(version_1())
    extras = [step.extra or {} for step in trajectory.steps]
    approvals = [each for extra in extras for each in extra.get("approvals", [])]
    endings = [e for extra in extras for e in extra.get("events", []) if e["type"] == "run_ended"]
    assert [a["note"] for a in approvals if a["by"] == "person" and not a["allowed"]] == ["No."]
    assert [ending["error"] and ending["error"]["kind"] for ending in endings] == [None, "script", None]
    assert trajectory.extra["project"]["files"]["calc.py"] == {"text": CALC}
    assert trajectory.extra["summary"]["verified"] is True


def test_a_run_that_has_not_begun_can_be_exported():
    assert [step.source for step in exported(new_log()).steps] == ["system", "user"]
