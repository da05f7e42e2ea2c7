from tests.cli.terminal import command, shop

HOSTILE = "def test_loud():\n    raise ValueError('\\x1b]0;title\\x07 [red]a[/red] \\u732b')\n"


def test_the_demo_is_red_and_its_report_is_all_of_standard_output(tmp_path):
    done = command(tmp_path, "test", "demo:python", "--json")
    assert (done.returncode, done.report["counts"]["passed"], done.report["counts"]["failed"]) == (1, 7, 4)
    assert [sorted(result) for result in done.report["results"]] == [
        ["message", "name", "outcome", "pass"]
    ] * 11


def test_the_chosen_tests_decide_the_status_and_skipped_files_are_listed(tmp_path):
    shop(tmp_path, {".env": "TOKEN=1"})
    done = command(tmp_path, "test", "shop", "--tests", "shop/tests/test_calc.py::test_double")
    assert done.returncode == 0
    assert ".env" in done.stdout
    assert done.stdout.endswith("1 / 1 passing\n")


def test_a_failure_message_stays_text_even_where_only_ascii_can_be_shown(tmp_path):
    shop(tmp_path, {"tests/test_loud.py": HOSTILE})
    done = command(tmp_path, "test", "shop", PYTHONIOENCODING="ascii")
    assert "FAILED tests/test_loud.py::test_loud" in done.stdout
    assert r"\x07 [red]a[/red] \u732b" in done.stdout
    assert (done.returncode, "\x1b" in done.stdout) == (1, False)
