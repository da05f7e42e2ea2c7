import json

import pytest

from tests.cli.terminal import command, shop, terminal

HOSTILE = "def test_loud():\n    raise ValueError('\\x1b]0;title\\x07 [red]a[/red] \\u732b')\n"


def test_the_demo_is_red_and_its_report_is_all_of_standard_output(tmp_path):
    done = command(tmp_path, "test", "demo:python", "--json")
    assert (done.returncode, done.report["counts"]["passed"], done.report["counts"]["failed"]) == (1, 7, 4)
    assert [sorted(result) for result in done.report["results"]] == [
        ["message", "name", "outcome", "pass"]
    ] * 11


def test_the_chosen_tests_decide_the_status_and_skipped_files_are_listed(invoke, tmp_path):
    shop(tmp_path, {".env": "TOKEN=1"})
    done = invoke(tmp_path, "test", "shop", "--tests", "shop/tests/test_calc.py::test_double")
    assert done.returncode == 0
    assert ".env" in done.stdout
    assert done.stdout.endswith("1 / 1 passing; only tests/test_calc.py::test_double\n")


@pytest.mark.slow
def test_unrun_tests_are_named_and_one_flag_runs_them(invoke, tmp_path):
    shop(tmp_path, {"app/tests.py": "def test_app(): pass", "node_modules/a.js": ""})
    done = invoke(tmp_path, "test", "shop", "--include", "node_modules")
    assert "--include node_modules has no effect: node_modules/ is skipped (installed" in done.stdout
    assert "The tests in app/tests.py were not run" in done.stdout
    assert invoke(tmp_path, "test", "shop", "--json").report["unrun"] == ["app/tests.py"]
    assert invoke(tmp_path, "test", "shop", "--all-tests").stdout.endswith("2 / 3 passing (1 failed)\n")


@pytest.mark.slow
def test_a_failure_message_stays_text_even_where_only_ascii_can_be_shown(tmp_path):
    shop(tmp_path, {"tests/test_loud.py": HOSTILE})
    done = command(tmp_path, "test", "shop", PYTHONIOENCODING="ascii")
    assert "FAILED tests/test_loud.py::test_loud" in done.stdout
    assert r"\x07 [red]a[/red] \u732b" in done.stdout
    assert (done.returncode, "\x1b" in done.stdout) == (1, False)


STUCK = {"tests/test_stuck.py": "def test_loop():\n    while True: pass\ndef test_later(): pass\n"}


@pytest.mark.parametrize("arguments", [["test"], ["run", "--yes"]])
@pytest.mark.slow
def test_a_terminal_shows_progress_and_ctrl_c_prints_the_results_so_far(tmp_path, arguments):
    shop(tmp_path, STUCK)
    with terminal(tmp_path, *arguments, "shop", "--timeout", "300") as screen:
        screen.wait_for("2/4")
        screen.type("\x03")
        screen.wait_for("FAILED tests/test_calc.py::test_add")
        screen.wait_for("not run: tests/test_stuck.py::test_later")
        screen.wait_for("1 / 4 passing (1 failed, 2 not run)")
        assert screen.exit_status() == 1


@pytest.mark.slow
def test_the_report_has_the_results_so_far_after_ctrl_c(tmp_path):
    shop(tmp_path, STUCK)
    with terminal(tmp_path, "test", "shop", "--timeout", "300", "--json") as screen:
        screen.wait_for("2/4")
        screen.type("\x03")
        assert screen.exit_status() == 1
    report = json.loads(screen.text.splitlines()[-1])
    assert [result["outcome"] for result in report["results"]] == ["failed", "passed", "not_run", "not_run"]
    assert report["error"]["kind"] == "stopped"


@pytest.mark.slow
def test_no_bar_is_drawn_on_a_pipe(tmp_path):
    shop(tmp_path, STUCK)
    assert command(tmp_path, "test", "shop", "--timeout", "1", "--json", FORCE_COLOR="1").stderr == ""
