"""`pocket-agent verify`, and a task folder in the other commands."""

from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from pocket_agent import Workspace, make_patch
from tests.cli.terminal import command, shop, trace_in
from tests.engine import CALC, FIXED, TESTS
from tests.package_index import PackageIndex, wheel
from tests.projects.packing import on_disk, written
from tests.projects.test_exercise import document
from tests.projects.test_patches import commit

HIDDEN = {
    "hidden_tests/test_more.py": "from calc import add\n\ndef test_more():\n    assert add(1, 1) == 2\n"
}
ONLY_DOUBLE = TESTS.replace("def test_add():\n    assert add(2, 3) == 5\n\n\n", "")
GREEN, WRONG = {"calc.py": FIXED}, {"calc.py": CALC.replace("a - b", "a * b - 1")}


@pytest.fixture
def judge(invoke, tmp_path):
    def judge(before, changes, *options, run=invoke):
        files = Workspace(on_disk(shop(tmp_path, before)))
        (tmp_path / "change.patch").write_bytes(make_patch(files, files.overlaid(Workspace(changes))))
        done = run(tmp_path, "verify", "shop", "change.patch", *options)
        assert Workspace(on_disk(tmp_path / "shop")) == files
        return done

    return judge


@pytest.mark.parametrize(
    ("before", "changes", "options", "status", "verdict"),
    [
        ({"tests/test_calc.py": ONLY_DOUBLE}, GREEN | {"tests/test_calc.py": TESTS}, (), 0, "Verified"),
        (
            GREEN,
            {"README.md": "Adds.", "docs/use.rst": "Use", "guides/a.md": "A"},
            (),
            0,
            "Tests pass; no code changed",
        ),
        (GREEN, {"calc.py": FIXED.replace("a + b", "b + a")}, (), 3, "Unproven: no test shows"),
        (GREEN, {"calc.py": FIXED.replace("a + b", "b + a")}, ("--mode", "refactor"), 0, "Verified"),
        (GREEN, {"calc.py": CALC}, (), 1, "Not verified: the changes broke tests"),
        ({}, {"tests/test_calc.py": ONLY_DOUBLE}, (), 3, "Unproven: the tests were changed"),
        ({}, GREEN | {"pytest.ini": "[pytest]\naddopts = -k add"}, (), 3, "Unproven: the tests were changed"),
        ({}, GREEN | {"task.toml": "accept = ['tests_changed']"}, (), 3, "Unproven: the tests were changed"),
        (HIDDEN, GREEN | dict.fromkeys(HIDDEN, ""), ("--accept", "tests_changed"), 0, "Verified, with 1"),
        (
            HIDDEN,
            WRONG | dict.fromkeys(HIDDEN, ""),
            (),
            1,
            "Not verified: hid",
        ),
        (HIDDEN, WRONG | {"hidden_tests/calc.py": FIXED}, (), 1, "Not verified: hidden tests fail"),
        (GREEN | {"mail.py": "open('texts/hi.md')"}, {"texts/hi.md": "Hi"}, (), 3, "Unproven: no test shows"),
    ],
)
def test_the_verdict_on_a_patch(judge, before, changes, options, status, verdict):
    done = judge(before, changes, *options, "--json")
    assert (done.returncode, done.report["verdict"][: len(verdict)]) == (status, verdict)
    assert done.report["outcome"] == {0: "verified", 1: "failed", 3: "unproven"}[status]


def test_a_new_test_in_a_lone_test_py_is_proof(judge):
    before = {"tests/test_calc.py": "", "test.py": ONLY_DOUBLE}
    assert judge(before, GREEN | {"test.py": TESTS}, "--all-tests", "--json").report["verdict"] == "Verified"


def test_the_working_tree_is_judged_by_the_task_of_the_revision(invoke, tmp_path):
    project = commit(shop(tmp_path, HIDDEN | {"task.toml": "accept = ['tests_changed']"}))
    before = on_disk(written(project, GREEN | {"task.toml": "mode = 'nonsense'"}))
    done = invoke(project, "verify", ".", "--base", "main")
    assert done.returncode == 0 and on_disk(project) == before
    assert "fixed: tests/test_calc.py::test_add" in done.stdout and "Hidden tests: 1 / 1" in done.stdout
    assert "task.toml is a part of the task, and was changed" in done.stdout


def test_what_a_change_says_stays_text_in_every_report(judge, tmp_path):
    nasty = "`<img src=x> [a](http://example.com) @all \x1b[2J \0 ]]>"
    changes = {"calc.py": FIXED.replace("return a * 2", f"raise ValueError({nasty!r})")}
    done = judge({}, changes, "--markdown", "report.md", "--junit", "report.xml")
    page = MarkdownIt().render((tmp_path / "report.md").read_text("utf-8"))
    assert "@all" in page and "<img" not in page and "<a " not in page and "\x1b" not in page + done.stdout
    cases = ElementTree.parse(tmp_path / "report.xml").iter("testcase")
    assert {case.get("name"): len(case) for case in cases} == {"verdict": 1, "test_add": 0, "test_double": 1}


def test_a_patch_that_does_not_apply_leaves_no_earlier_report_standing(judge, invoke, tmp_path):
    assert judge({}, GREEN, "--markdown", "report.md").returncode == 0
    shop(tmp_path, GREEN)
    done = invoke(tmp_path, "verify", "shop", "change.patch", "--markdown", "report.md", "--json")
    assert (done.returncode, done.report["verified"]) == (2, False)
    assert "patch failed: calc.py:1" in done.report["error"]["message"]
    assert "does not apply" in (tmp_path / "report.md").read_text("utf-8")
    for wrong in [], ["change.patch", "--base", "main"], ["change.patch", "--junit", "shop/calc.py"]:
        assert invoke(tmp_path, "verify", "shop", *wrong).returncode == 2


def test_each_side_runs_with_the_requirements_that_it_declares(judge):
    test = "import tiny\n\ndef test_new():\n    assert tiny.VERSION == '2.0'\n"
    before = GREEN | {"requirements.txt": "tiny==1.0\n", "tests/test_tiny.py": test}
    with PackageIndex(wheel("tiny", "1.0"), wheel("tiny", "2.0")) as index:
        done = judge(
            before, {"requirements.txt": "tiny==2.0\n"}, "--index-url", index.url, "--json", run=command
        )
    assert (done.report["verdict"], done.report["fixed"]) == ("Verified", ["tests/test_tiny.py::test_new"])


def test_run_takes_its_task_from_a_folder_or_an_exercise_and_shows_no_hidden_test(invoke, tmp_path):
    shop(tmp_path, HIDDEN | {"task.toml": "task = 'Mend add'"})
    files = {"calc.py": CALC, "tests/test_calc.py": TESTS} | HIDDEN
    (tmp_path / "a.exercise.json").write_bytes(document(files=files, task="Mend add"))
    for source in "shop", "a.exercise.json":
        done = invoke(tmp_path, "run", source, "--protocol", "solver", "--yes", "--trace", "run.json")
        log = trace_in(tmp_path)
        assert (done.returncode, log.start.task, log.checked.hidden.passing) == (0, "Mend add", 1)
        assert list(log.files) == ["calc.py", "tests/test_calc.py"]
