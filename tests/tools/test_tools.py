import re

import pytest

from pocket_agent.core.executor import RESULT_LIMIT
from pocket_agent.models.scripted import call
from pocket_agent.tools.report import report
from pocket_agent.workspace.results import TestResult, TestRun
from tests.engine import CALC, TESTS, add_test, answers, edit, new_log, play, results


async def test_read_file_numbers_lines_hides_the_mark_and_takes_a_range(runner):
    calls = [
        call("read_file", path="a.txt", start_line=None),
        call("read_file", path="a.txt", start_line=2, end_line=2),
        call("read_file", path="a.txt", start_line=9),
        call("read_file", path="a.png"),
    ]
    whole, part, beyond, binary = await answers(
        runner, calls, {"a.txt": "\ufeffa\r\nb\x0cc\r\n", "a.png": "\0"}
    )
    assert (whole, part) == ("   1\ta\n   2\tb\x0cc", "   2\tb\x0cc")
    assert "has lines 1 to 2" in beyond
    assert "binary" in binary


@pytest.mark.slow
async def test_large_answers_are_bounded_and_say_how_to_get_the_rest(runner):
    files = {"big.txt": "0123456789\n" * 100_000, "wide.txt": "w" * 1_000_000}
    files |= {f"data/{n % 9}/file_{n}.txt": "" for n in range(2000)}
    calls = [
        call("read_file", path="big.txt"),
        call("read_file", path="wide.txt"),
        call("list_files"),
        call("list_files", folder="./data/8/"),
        call("search", text="345"),
        call("run_python", code="print('x' * 1_000_000)"),
    ]
    big, wide, listed, folder, found, printed = everything = await answers(runner, calls, files)
    assert max(map(len, everything)) < RESULT_LIMIT
    last, following = re.search(r"(\d+)\t\d+\n\[.*start_line=(\d+)", big).groups()
    assert int(following) == int(last) + 1
    assert "998,000 more characters" in wide
    assert "data/ (2,000 files)" in listed
    assert len(folder.split()) == 222
    assert found.startswith("big.txt:1: 0123456789")
    assert "99,900 more lines" in found
    assert "left out" in printed


def test_a_report_of_500_failures_is_bounded_and_explains_unsupported_tests():
    failures = [TestResult(f"t.py::test_{n}", "failed", "E" * 5000) for n in range(500)]
    text = report(TestRun((*failures, TestResult("t.py::test_x", "unsupported", "needs threads"))))
    assert len(text) < RESULT_LIMIT
    assert text.startswith("0 / 501 passing (500 failed, 1 unsupported)")
    assert "Pass names as selection" in text
    assert "do not try to fix them" in text


async def test_a_selection_updates_the_bar_without_narrowing_it(runner):
    selected = call("run_tests", selection=["tests/test_calc.py::test_add"])
    log = await play(runner, [[edit("a - b", "a + b"), selected]], max_steps=1)
    assert (results(log)[1].split("\n")[0], log.tests.headline) == ("1 / 1 passing", "2 / 2 passing")


async def test_a_file_with_two_syntax_errors_can_be_mended_one_at_a_time(runner):
    calls = [edit("x = (", "x = 1", "b.py"), edit("y = = 2", "y = 2", "b.py")]
    assert await answers(runner, calls, {"b.py": "x = (\ny = = 2\n"}) == ["Edit applied to b.py."] * 2


async def test_write_test_appends_in_the_files_own_line_endings_and_says_how_it_starts(runner):
    log = new_log({"tests/test_calc.py": TESTS.replace("\n", "\r\n")})
    red = add_test("test_red", "def test_red():\n    assert add(1, 1) == 2\n")
    await play(
        runner, [[red, add_test("test_ok", "def test_ok():\n    pass", "tests/test_b.py")]], log, max_steps=1
    )
    assert "It starts red" in results(log)[0]
    assert "It starts green" in results(log)[1]
    assert log.files["tests/test_calc.py"].endswith(
        b"8\r\n\r\n\r\ndef test_red():\r\n    assert add(1, 1) == 2\r\n"
    )
    assert log.tests.headline == "2 / 4 passing"


@pytest.mark.parametrize(
    "attempt",
    [
        add_test("test_add", "def test_add():\n    pass"),
        add_test("test_x", "add = lambda a, b: 5\n\ndef test_x():\n    pass"),
        add_test("test_x", "def test_x():\n    pass", "calc.py"),
        add_test("test_x", "def test_x():\n    pass", "tests/conftest.py"),
        add_test("test_x", "def test_x():\n    pass", "build/test_x.py"),
    ],
    ids=["replaces a test", "rebinds a name", "source file", "conftest", "never collected"],
)
async def test_write_test_does_nothing_but_add_a_test(runner, attempt):
    log = await play(runner, [attempt], max_steps=1)
    assert log.files == log.start.project.files
    assert log.prompt.messages[-1].blocks[0].is_error


async def test_run_python_sees_the_project_and_its_changes_are_discarded(runner):
    code = "import calc; print(calc.double(21)); open('calc.py', 'w').close()"
    calls = [call("run_python", code=code), call("run_python", code="print(open('calc.py').read())")]
    printed, after = await answers(runner, calls)
    assert printed.startswith("42\n[Discarded: calc.py (edited). To propose")
    assert after.strip() == CALC.strip()
