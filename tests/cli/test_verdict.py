import pytest

from tests.cli.terminal import model_at, provider, shop, terminal, trace_in
from tests.engine import FINISH, FIX, FIXED, decisions, edit, rule

SPECIAL_CASE = edit("    return a - b", "    if a == 2 and b == 3:\n        return 5\n    return a - b")
WARNING = "Warning: calc.py, line 2, singles out a failing test's values: if a == 2 and b == 3:"


@pytest.mark.slow
def test_a_warning_comes_before_the_question_and_a_person_who_approves_accepts_it(tmp_path):
    shop(tmp_path)
    with (
        provider([[SPECIAL_CASE], FINISH]) as server,
        terminal(tmp_path, "run", "shop", *model_at(server), "--trace", "run.json") as person,
    ):
        person.wait_for(WARNING)
        person.wait_for("Approve?")
        person.type("y\n")
        person.wait_for("Verdict: Verified, with 1 warning\n")
        person.wait_for(WARNING)
        assert person.exit_status() == 0
    assert [f"Warning: {each}" for each in decisions(trace_in(tmp_path))[0].warnings] == [WARNING]


@pytest.mark.slow
def test_an_edit_that_a_rule_allows_is_warned_of_too_and_is_unproven(invoke, tmp_path):
    shop(tmp_path)
    (tmp_path / "policy.toml").write_text(rule("allow", "edit"))
    with provider([[SPECIAL_CASE], FINISH]) as server:
        done = invoke(tmp_path, "run", "shop", *model_at(server), "--policy", "policy.toml", "--json")
    assert (done.returncode, done.stderr.count(WARNING)) == (3, 2)
    assert [warning["kind"] for warning in done.report["warnings"]] == ["special_case"]


def test_the_bar_and_the_verdict_say_what_was_left_out(invoke, tmp_path):
    shop(tmp_path, {"tests/test_own.py": "def test_red():\n    assert 0\n"})
    scope = "only tests; 1 test set aside"
    with provider([[FIX], FINISH]) as server:
        options = ("--yes", "--tests", "tests", "--set-aside", "shop/tests/test_own.py::test_red")
        done = invoke(tmp_path, "run", "shop", *model_at(server), *options)
    assert done.returncode == 0
    assert f"Tests at the start: 1 / 2 passing (1 failed); {scope}\n" in done.stdout
    assert f"Verdict: Verified ({scope})\n" in done.stdout
    assert f"Tests: 2 / 2 passing; {scope}\n" in done.stdout


@pytest.mark.slow
def test_tests_that_cannot_run_give_status_3_until_that_is_accepted(invoke, tmp_path):
    shop(
        tmp_path,
        {"calc.py": FIXED, "test_ls.py": "import os\n\ndef test_ls():\n    assert not os.system('ls')\n"},
    )
    done = invoke(tmp_path, "test", "shop")
    assert (done.returncode, "1 of 3 tests could not run here" in done.stdout) == (3, True)
    assert "--accept unsupported" in done.stdout
    done = invoke(tmp_path, "test", "shop", "--accept", "unsupported")
    assert (done.returncode, "; 1 test cannot run here" in done.stdout) == (0, True)


@pytest.mark.slow
def test_yes_accepts_no_gap_and_a_person_can_when_they_resume(invoke, tmp_path):
    shop(tmp_path)
    with provider([[SPECIAL_CASE], FINISH, FINISH, FINISH]) as server:
        done = invoke(tmp_path, "run", "shop", *model_at(server), "--yes", "--json", "--trace", "run.json")
        assert (done.returncode, done.report["outcome"], done.report["verified"]) == (3, "unproven", False)
        options = ("--resume", "run.json", "--accept", "special_case", "--json")
        done = invoke(tmp_path, "run", *model_at(server), *options)
    assert (done.returncode, done.report["warnings"][0]["accepted"]) == (0, True)
