import json
import re
import subprocess

import pytest

from pocket_agent.core.limits import BUDGET
from pocket_agent.models.scripted import call
from tests.cli.serving import COMMAND
from tests.cli.terminal import KEY, OUTPUTS, command, model_at, provider, shop, terminal, trace_in
from tests.engine import CALC, FINISH, FIX, FIXED, decisions, delete, edit, edits, move, results
from tests.models.provider_server import Stall


def test_a_verified_run_leaves_a_patch_that_applies_and_a_trace_that_replays(tmp_path):
    project = shop(tmp_path)
    with provider([["I see\nthe bug.", FIX], FINISH]) as server:
        done = command(
            tmp_path,
            "run",
            "shop",
            *model_at(server, "anthropic"),
            "--yes",
            *OUTPUTS,
            "--json",
            program=COMMAND,
        )
    assert (done.returncode, server.rejections) == (0, [])
    assert done.report == done.report | {
        **{"status": "finished", "verified": True, "steps": 2, "error": None},
        **{"edits_approved": 1, "edits_rejected": 0, "tests_fixed": 1, "claim": "All tests pass."},
    }
    assert done.stderr.count("  | I see\n  | the bug.\n") == 1
    assert KEY not in done.stdout + done.stderr + (tmp_path / "run.json").read_text()
    assert trace_in(tmp_path).agent.budget == BUDGET
    assert (project / "calc.py").read_text() == CALC
    subprocess.run(["git", "apply", "../fix.patch"], cwd=project, check=True)
    assert (project / "calc.py").read_text() == FIXED
    replayed = command(tmp_path, "replay", "run.json")
    assert (replayed.returncode, "The replay matches the record." in replayed.stdout) == (0, True)


def test_the_solver_needs_no_key_and_its_trace_replays(invoke, tmp_path):
    project = shop(tmp_path)
    done = invoke(tmp_path, "run", "shop", "--protocol", "solver", "--yes", "--write", *OUTPUTS, "--json")
    assert (done.returncode, done.report["verified"], done.report["cost_usd"]) == (0, True, None)
    assert "a search, not a language model" in done.stderr
    assert (project / "calc.py").read_text() == FIXED
    assert trace_in(tmp_path).agent.budget is None
    assert invoke(tmp_path, "replay", "run.json").returncode == 0


def test_write_changes_the_folder_and_yes_never_lifts_a_deny(invoke, tmp_path):
    project = shop(tmp_path)
    (tmp_path / "policy.toml").write_text(
        '[[rule]]\ndecision = "deny"\ntool = "edit"\npath = "*.md"', "utf-16"
    )
    options = ("--yes", "--write", "--policy", "policy.toml", "--tools", "write_file, propose_edit")
    options += ("--max-output", "77")
    with provider([[call("write_file", path="a.md", content="x"), FIX, FINISH]]) as server:
        done = invoke(tmp_path, "run", "shop", *model_at(server, "responses"), *options, "--budget", "1")
    assert (done.returncode, server.rejections) == (0, [])
    assert server.posts[0].body["max_output_tokens"] == 77
    assert "In rule 1 of the policy, no file of the project matches '*.md'" in done.stdout
    assert ((project / "calc.py").read_text(), (project / "a.md").exists()) == (FIXED, False)


@pytest.mark.parametrize(
    ("mode", "names"), [((), ["calc.py", "old.txt"]), (("--mode", "refactor"), ["maths.py"])]
)
@pytest.mark.slow
def test_only_a_mode_that_was_asked_for_removes_files(invoke, tmp_path, mode, names):
    project = shop(tmp_path, {"old.txt": ""})
    imports = edits(("tests/test_calc.py", "from calc", "from maths"))
    with provider([[FIX, delete("old.txt"), move("calc.py", "maths.py"), imports], FINISH]) as server:
        done = invoke(tmp_path, "run", "shop", *model_at(server), "--yes", "--write", "--json", *mode)
    assert (done.returncode, done.report["task_checked"]) == (0, True)
    assert done.report["warnings"] == []
    assert sorted(path.name for path in project.glob("*.*")) == names


@pytest.mark.slow
def test_with_no_terminal_an_ask_is_a_rejection_and_the_verdict_stands_beside_the_claim(invoke, tmp_path):
    shop(tmp_path)
    with provider([FIX, FINISH]) as server:
        done = invoke(tmp_path, "run", "shop", *model_at(server), *OUTPUTS)
    assert (done.returncode, (tmp_path / "fix.patch").read_bytes()) == (1, b"")
    assert results(trace_in(tmp_path))[0].startswith("Edit rejected by reviewer")
    assert "claim:\n  | All tests pass.\nVerdict: Not verified: some tests are not fixed\n" in done.stdout


def test_a_wrong_key_is_an_error_that_says_where_the_key_goes(invoke, tmp_path):
    shop(tmp_path)
    with provider([]) as server:
        done = invoke(
            tmp_path, "run", "shop", *model_at(server), "--json", POCKET_AGENT_API_KEY="sk-mistaken"
        )
    assert (done.returncode, done.report["status"], done.report["error"]["kind"]) == (1, "error", "auth")
    assert "POCKET_AGENT_API_KEY" in done.stderr
    assert "sk-mistaken" not in done.stdout + done.stderr


def test_the_mock_has_no_budget_and_says_what_it_cannot_do(invoke, tmp_path):
    shop(tmp_path)
    done = invoke(tmp_path, "run", "shop", "--max-steps", "1", *OUTPUTS)
    assert "The mock knows only the demo's bugs" in done.stdout
    assert (done.returncode, trace_in(tmp_path).agent.budget) == (1, None)


def test_without_chromium_the_report_says_so_and_the_trace_is_written(tmp_path):
    done = command(
        tmp_path, "run", "demo:python", *OUTPUTS, "--json", POCKET_AGENT_CHROMIUM="no-such-browser"
    )
    assert (done.returncode, done.report["error"]["kind"]) == (1, "sandbox")
    assert trace_in(tmp_path).ended.status == "error"


def test_a_person_sees_the_diff_and_the_trial_then_rejects_grants_and_stops(tmp_path):
    project = shop(tmp_path, {"other.py": "x = 1\n"})
    sly = edit("a * 2", "a  # \u202e\x1b[8m [conceal]")
    turns = [["\x1b[2J\x9b[link=x]", sly], FIX, edit("a * 2", "2 * a"), edit("1", "2", "other.py")]
    with (
        provider(turns) as server,
        terminal(tmp_path, "run", "shop", *model_at(server), *OUTPUTS, "--write") as tty,
    ):
        tty.type("y\n")  # Before there is anything to approve.
        tty.wait_for(r"+    return a  # \u202e\x1b[8m [conceal]")
        tty.wait_for("fixes 0, breaks 1\n    breaks: tests/test_calc.py::test_double\n  Approve?")
        tty.type("a better idea\n")
        tty.wait_for("Approve?")
        tty.type("n\n")
        tty.wait_for("Note to the agent")
        tty.type("Leave double alone.\n")
        tty.wait_for("Approve?")
        tty.type("a\n")
        tty.wait_for("+x = 2\n  Approve?")
        tty.type("\x03")
        assert tty.exit_status() == 1
    log = trace_in(tmp_path)
    assert [(d.by, d.allowed) for d in decisions(log)][:3] == [
        ("person", False),
        ("person", True),
        ("grant", True),
    ]
    assert (results(log)[0], log.ended.status) == (
        "Edit rejected by reviewer: Leave double alone.",
        "stopped",
    )
    assert "+    return a + b" in (tmp_path / "fix.patch").read_text()
    assert (project / "calc.py").read_text() == CALC
    assert "\x1b[32m    +    return a + b" in tty.raw
    without_bars = re.sub(r"(?s)\x1b\[\?25lTesting .*?\x1b\[\?25h\r\x1b\[1A\x1b\[2K", "", tty.raw)
    assert not re.search(r"\x1b(?!\[[\d;]*m)|\x1b\[8m|[\x9b\u202e]", without_bars)


@pytest.mark.parametrize("moment", ["while the sandbox starts", "while the model is silent"])
@pytest.mark.slow
async def test_ctrl_c_stops_cleanly_and_the_trace_is_written(moment, tmp_path):
    shop(tmp_path, {".env": "TOKEN=1"})
    with provider([]) as server:
        server.inject(Stall())
        with terminal(tmp_path, "run", "shop", *model_at(server), *OUTPUTS, "--json") as tty:
            tty.wait_for(".env")
            if "model" in moment:
                tty.wait_for("Tests at the start")
                await server.until(lambda: server.posts and server.posts[0].stalled)
            tty.type("\x03")
            assert tty.exit_status() == 1
    assert json.loads(tty.text.splitlines()[-1])["status"] == trace_in(tmp_path).ended.status == "stopped"


def test_a_run_shows_its_costs_and_its_trims_and_ends_at_the_cost_limit(invoke, tmp_path):
    shop(tmp_path, {f"{n}.txt": f"Line of file {n}.\n" * 150 for n in range(20)})
    options = ("--max-cost", "$0.10", "--context", "7000", "--effort", "LOW", "--json")
    with provider([call("read_file", path=f"{n}.txt") for n in range(20)]) as server:
        server.window, server.dialects["/v1/chat/completions"].more_usage = 7000, {"cost": 0.01}
        server.models = ("gpt-5",)
        done = invoke(tmp_path, "run", "shop", *model_at(server), "--model", "gpt-5", *options)
    assert (done.returncode, server.rejections, server.posts[0].body["reasoning_effort"]) == (1, [], "low")
    assert done.report == done.report | {"status": "budget", "steps": 10, "cost_usd": 0.1}
    assert done.stderr.count("tokens · $0.01\n") == 10
    for words in "context: The prompt neared", "reached its cost limit", "Cost: $0.10.":
        assert words in done.stderr


def test_a_cost_limit_with_no_known_price_is_refused_before_any_request(invoke, tmp_path):
    with provider([FINISH]) as server:
        done = invoke(tmp_path, "run", "demo:python", *model_at(server), "--max-cost", "1")
    assert (done.returncode, server.posts) == (2, [])
    assert "No price is known for demo-model" in done.stderr
