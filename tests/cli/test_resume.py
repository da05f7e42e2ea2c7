"""A run outlives its process."""

import json
import re
from pathlib import Path

import pytest

from pocket_agent import call, dump_trace
from pocket_agent.cli.project_options import ProjectOptions
from pocket_agent.cli.run_options import load_run
from pocket_agent.core.messages import Text
from pocket_agent.runs import gate_for
from pocket_agent.toolbox import parse_policy
from pocket_agent.traces.pieces import Recorder
from tests.cli.terminal import OUTPUTS, model_at, provider, shop, terminal, trace_in
from tests.engine import FINISH, FIX, FIXED, edit, new_log, play, rule, statuses
from tests.mocking import replies
from tests.projects.packing import git
from tests.traces.recording import VERSION_1

NO_OPTIONS = ProjectOptions(**dict.fromkeys(ProjectOptions.__annotations__))
TIDY = edit("a * 2", "2 * a")


@pytest.mark.slow
def test_a_killed_run_has_saved_its_edits_and_goes_on_at_the_open_review(invoke, tmp_path):
    project = shop(tmp_path)
    with provider([FIX, TIDY, FINISH]) as server:
        with terminal(tmp_path, "run", "shop", *model_at(server), *OUTPUTS) as tty:
            tty.wait_for("Approve?")
            tty.type("y\n")
            tty.wait_for("+    return 2 * a")
            tty.kill()
        assert "+    return a + b" in (tmp_path / "fix.patch").read_text()
        assert trace_in(tmp_path).pending.call.arguments == TIDY.arguments

        options = ("--resume", "run.json", "--message", "Then stop.", "--yes", "--json")
        done = invoke(tmp_path, "run", *options, *model_at(server), *OUTPUTS)
    assert (done.returncode, done.report["steps"], server.rejections) == (0, 3, [])
    assert Text("Then stop.") in server.posts[-1].prompt.messages[-1].blocks
    git(project, "apply", "../fix.patch")
    assert (project / "calc.py").read_text() == FIXED.replace("a * 2", "2 * a")
    assert invoke(tmp_path, "replay", "run.json").returncode == 0


@pytest.mark.slow
def test_a_killed_run_that_was_given_no_patch_has_said_where_its_edits_are(tmp_path):
    shop(tmp_path)
    with provider([FIX, TIDY]) as server, terminal(tmp_path, "run", "shop", *model_at(server)) as tty:
        tty.wait_for("Approve?")
        tty.type("y\n")
        tty.wait_for("approved (person)")
        tty.kill()
    interim = Path(re.search(r"its edits are saved in (.*)", tty.text)[1])
    assert "+    return a + b" in interim.read_text()
    interim.unlink()


def test_a_finished_run_goes_on_under_the_callers_policy_and_not_its_own(invoke, quick, loop, tmp_path):
    log = loop.run_until_complete(
        play(
            quick, [[FIX, FINISH]], new_log(policy=f"protect_tests = false\n{rule('allow', '*')}", mode="fix")
        )
    )
    (tmp_path / "old.json").write_text(dump_trace(log))
    with provider([[TIDY, edit("== 5", "> 0", "tests/test_calc.py")], FINISH]) as server:
        done = invoke(tmp_path, "run", "--resume", "old.json", *model_at(server), *OUTPUTS)
    assert (done.returncode, statuses(trace_in(tmp_path))[2:4]) == (0, ["rejected", "denied"])
    assert "The policy has changed" in str(server.posts[0].prompt.messages[-1])
    assert "+    return a + b" in (tmp_path / "fix.patch").read_text()


@pytest.mark.slow
def test_a_trace_of_the_first_release_goes_on(invoke, tmp_path):
    with provider([FINISH]) as server:
        done = invoke(tmp_path, "run", "--resume", str(VERSION_1), *model_at(server), *OUTPUTS, "--json")
    assert (done.report["status"], done.report["claim"], server.rejections) == (
        "finished",
        "All tests pass.",
        [],
    )
    assert (tmp_path / "fix.patch").read_text().startswith("diff --git")


def test_a_trace_cannot_exempt_its_tools_from_the_callers_rules(tmp_path):
    (tmp_path / "run.json").write_text(dump_trace(new_log(tools=["write_file"], mode="fix")))
    log, _ = load_run(
        tmp_path / "run.json", parse_policy(rule("deny", "propose_edit", "z.py")), NO_OPTIONS, {}, False
    )
    assert [gate_for(log).editing("write_file", path).action for path in ("z.py", "y.py")] == ["deny", "ask"]


@pytest.mark.slow
def test_a_trace_whose_whole_numbers_were_saved_with_a_point_goes_on_in_the_same_way(invoke, tmp_path):
    invoke(tmp_path, "run", "demo:python", "--yes", "--max-steps", "3", "--trace", "plain.json")
    stored = json.loads((tmp_path / "plain.json").read_bytes(), parse_int=float)
    (tmp_path / "points.json").write_text(json.dumps(stored))

    def replies_after(name):
        assert invoke(tmp_path, "run", "--resume", name, "--yes", "--trace", "run.json").returncode == 0
        return replies(trace_in(tmp_path))

    assert replies_after("points.json") == replies_after("plain.json")


def test_a_resumed_run_keeps_the_denies_of_its_trace_and_needs_the_files_that_they_hide(invoke, tmp_path):
    shop(tmp_path, {"prod.conf": "password = swordfish"})
    (tmp_path / "rules.toml").write_text(rule("deny", "read", "prod.conf") + rule("allow", "edit"))
    with provider([FIX, call("read_file", path="prod.conf"), TIDY, FINISH]) as server:
        options = (*model_at(server), *OUTPUTS)
        invoke(tmp_path, "run", "shop", "--policy", "rules.toml", "--max-steps", "1", *options)
        for words in ("run", "--resume", "run.json", *options), ("replay", "run.json"):
            refused = invoke(tmp_path, *words)
            assert (refused.returncode, "exported without prod.conf" in refused.stderr) == (2, True)
        assert invoke(tmp_path, "run", "shop", "--resume", "run.json", *options).returncode == 0
    assert statuses(trace_in(tmp_path)) == ["ok", "denied", "rejected", "ok"]
    assert "swordfish" not in str([post.body for post in server.posts]) + (tmp_path / "run.json").read_text()
    assert invoke(tmp_path, "replay", "run.json", "shop").returncode == 0


def test_an_older_trace_that_holds_a_hidden_file_goes_on_hiding_it(tmp_path):
    log = new_log({"prod.conf": "x"}, rule("deny", "read", "prod.conf") + rule("ask", "run"))
    (tmp_path / "run.json").write_text(Recorder().dump(log.events))
    resumed, _ = load_run(tmp_path / "run.json", parse_policy(rule("allow", "*")), NO_OPTIONS, {}, False)
    assert (resumed.hidden_files, resumed.policy.decide("run_tests", "run").action) == (["prod.conf"], "ask")
