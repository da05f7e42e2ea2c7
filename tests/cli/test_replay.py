import json

from atif import Trajectory

from pocket_agent.traces.file import dump_trace
from tests.engine import play
from tests.traces.recording import of_type


def test_a_forged_trace_is_status_1_with_its_step_and_can_still_be_exported(invoke, quick, loop, tmp_path):
    document = json.loads(dump_trace(loop.run_until_complete(play(quick, []))))
    of_type(document, "tests_ran")[0]["tests"]["results"][0]["outcome"] = "passed"
    (tmp_path / "run.json").write_text(json.dumps(document), "utf-16")
    done = invoke(tmp_path, "replay", "run.json", "--atif", "atif.json", "--json")
    assert (done.returncode, done.report["matches"], done.report["difference"]["step"]) == (1, False, 0)
    assert 'test_add is "passed" in the record, but "failed" in the replay' in done.stderr
    assert Trajectory.model_validate_json((tmp_path / "atif.json").read_bytes()).agent.name == "pocket-agent"
