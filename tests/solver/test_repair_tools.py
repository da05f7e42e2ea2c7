"""locate_fault and search_fixes, in the real sandbox."""

import asyncio
import math

import pytest

import pocket_agent as pa
from pocket_agent.demos import load_demo
from pocket_agent.solver.search import rank_lines
from tests.engine import rule
from tests.solver.projects import clamp, project, use

TOOLS = {"locate_fault", "search_fixes"}


async def best(runner, project, **options):
    """The file as the first fix leaves it."""
    result = await use(runner, project, "search_fixes", **options)
    assert result.data and result.data["fixes"], result.content
    fix = result.data["fixes"][0]
    return project.files.str_replace(fix["path"], fix["find"], fix["replace"])[fix["path"]].decode()


@pytest.mark.parametrize("mode", ["fix", "feature", "refactor"])
def test_every_mode_offers_them_for_python_alone(mode):
    offered = (
        {t.name for t in pa.start_run(load_demo(each), mode=mode).prompt.tools}
        for each in ("python", "javascript")
    )
    assert [names & TOOLS for names in offered] == [TOOLS, set()]


async def test_lines_are_ranked_by_ochiai(runner):
    result = await use(runner, clamp(), "locate_fault")
    ranked = [(s["line"], s["score"], s["failing"], s["passing"]) for s in result.data["suspects"]]
    assert ranked == [(3, 1, 2, 0), (2, round(2 / math.sqrt(2 * 3), 3), 2, 1)]
    assert "1.00 app.py:3 (2 failing, 0 passing) return high" in result.content


async def test_the_list_is_short_and_a_traceback_breaks_a_tie(runner):
    source = "def f(n):\n" + "    n += 1\n" * 30 + "    return 1 / (n - 30)\n"
    result = await use(runner, project(source, "f(0)"), "locate_fault")
    assert [each["line"] for each in result.data["suspects"]] == [32, *range(2, 11)]
    assert "21 more lines scored 1.00" in result.content


@pytest.mark.parametrize("tool", sorted(TOOLS))
async def test_with_nothing_red_they_say_so(runner, tool):
    result = await use(runner, project("ONE = 1\n", "ONE == 1"), tool)
    assert (result.status, result.content) == ("ok", "No test fails, so there is no fault to look for.")


async def test_a_fix_is_a_ready_edit_that_keeps_every_other_byte(runner):
    source = (
        "# coding: latin-1\r\ndef f(a):\r\n\tif a:\r\n\t\treturn 'é', a  -  1  # très\r\n"
        "def g(a):\r\n\tif a:\r\n\t\treturn 'é', a  -  1  # très\r\n"
    )
    broken = project(source.encode("latin-1"), "f(3)[1] == 2", "g(3)[1] == 4")
    result = await use(runner, broken, "search_fixes")
    fix = result.data["fixes"][0]
    assert (fix["line"], fix["tests"]) == (7, ["test_app.py::test_1"])
    assert f"Tried {result.data['tried']} of " in result.content
    assert f"find:\n{fix['find']}\nreplace:\n{fix['replace']}" in result.content
    edited = broken.files.str_replace("app.py", fix["find"], fix["replace"])["app.py"]
    assert edited == "+".join(source.rsplit("-", 1)).encode("latin-1")


async def test_a_change_that_breaks_another_test_is_not_offered(runner):
    result = await use(runner, project("def f(a):\n    return a > 3\n", "f(3)", "not f(3)"), "search_fixes")
    assert result.data["fixes"] == []
    assert result.data["tried"] > 10
    assert "None fixes a test without breaking another" in result.content


async def test_a_change_that_passes_only_when_patched_into_live_code_is_not_offered(runner):
    source = "def limit():\n    return 3\n\n\nAT_IMPORT = limit()\n"
    result = await use(runner, project(source, "limit() == 4", "AT_IMPORT == 3"), "search_fixes")
    assert result.data["fixes"] == []


CASES = {
    "a method with super() and a private name": (
        "class A:\n    def size(self):\n        return 4\n\n\nclass B(A):\n    __extra = 3\n\n"
        "    @property\n    def whole(self):\n        return super().size() - self.__extra\n",
        ["B().whole == 7"],
        ("() - self", "() + self"),
    ),
    "a closure that was made on import": (
        "def twice(f):\n    def both(a):\n        return f(a) - f(a)\n    return both\n\n\n"
        "@twice\ndef g(a):\n    return a\n",
        ["g(3) == 6", "g(5) == 10"],
        ("f(a) - f(a)", "f(a) + f(a)"),
    ),
    "a constant that another is made from": (
        "HOURS = 23\nWEEK = 7 * HOURS\n\n\ndef hours(weeks):\n    return weeks * WEEK\n",
        ["hours(2) == 336", "hours(1) == WEEK"],
        ("23", "24"),
    ),
    "a default": (
        "def tail(a, n=2):\n    return a[-n:]\n",
        ["tail('abc') == 'c'", "tail('abc', 2) == 'bc'"],
        ("n=2", "n=1"),
    ),
    "a cache that wrong changes fill": (
        "from functools import cache\nSEEN = {}\n\n\n@cache\ndef f(a, b):\n    if a not in SEEN:\n"
        "        SEEN[a] = b * b\n    return SEEN[a]\n",
        ["f(3, 5) == 15", "f(7, 2) == 14"],
        ("b * b", "a * b"),
    ),
    "a method of a module with postponed annotations": (
        "from __future__ import annotations\n\nclass A:\n    def f(_, a: int):\n        return a - 2\n",
        ["A().f(3) == 5", "A().f(0) == 2"],
        ("a - 2", "a + 2"),
    ),
    "a method of a generic class": (
        "class A[T]:\n    def top(self, items: list[T]) -> T:\n        return T and items[2]\n",
        ["A().top('abc') == 'b'", "A().top('abcde') == 'b'"],
        ("[2]", "[1]"),
    ),
    "a class's attribute that another inherits": (
        "class Animal:\n    legs = 3\n\nclass Dog(Animal):\n    pass\n",
        ["Dog().legs == 4"],
        ("3", "4"),
    ),
    "a constant that is a default": (
        "TRIES = 2\n\ndef marks(n=TRIES):\n    return 'x' * n\n",
        ["marks() == 'xxx'", "marks(1) == 'x'"],
        ("= 2", "= 3"),
    ),
    "code that writes to a file": (
        "def note(text):\n    with open('log.txt', 'a') as log:\n        log.write(text.lower())\n",
        ["note('a') or open('log.txt').read() == 'A'"],
        ("lower", "upper"),
    ),
    "a step that is not indented into its loop": (
        "def total(n):\n    t = i = 0\n    while i < n:\n        t += i\n    i += 1\n    return t\n",
        ["total(4) == 6"],
        ("    i += 1", "        i += 1"),
    ),
    "endless recursion": (
        "def total(n):\n    return n and n + total(n)\n",
        ["total(4) == 10", "total(300) == 45150"],
        ("total(n)\n", "total(n - 1)\n"),
    ),
    "a misspelt method": ("def f(a):\n    return a.uper()\n", ["f('a') == 'A'"], ("uper", "upper")),
    "an error on import": (
        "SIZES = [1, 2]\nLAST = SIZES[2]\n",
        ["LAST == 2"],
        ("SIZES[2]", "SIZES[1]"),
    ),
    "a test that is long once it passes": (
        "def count(n):\n    total = 0\n    for i in range(1, n, 0):\n        total += i\n    return total\n",
        ["count(50_000) == 1249975000"],
        ("n, 0", "n, 1"),
    ),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.slow
async def test_it_finds_the_fix_for(runner, case):
    source, checks, (wrong, right) = CASES[case]
    assert await best(runner, project(source, *checks)) == source.replace(wrong, right)


async def test_it_follows_a_constant_into_a_module_that_renames_it(runner):
    source = "from rates import FREE_FROM as FREE\n\ndef is_free(total):\n    return total >= FREE\n"
    broken = project(source, "is_free(50)", "not is_free(49)", files={"rates.py": "FREE_FROM = 51\n"})
    assert await best(runner, broken) == "FREE_FROM = 50\n"


@pytest.mark.slow
async def test_a_change_that_makes_a_failing_test_endless_is_not_offered(runner):
    source = "def steps(n):\n    c = 0\n    while n != 0:\n        n -= 1\n        c += 1\n    return c\n"
    result = await use(
        runner, project(source, "steps(4) == 2", "steps(5) == 77", timeout=0.5), "search_fixes"
    )
    assert result.data["fixes"]
    assert not [fix for fix in result.data["fixes"] if "n -= 2" in fix["replace"]]


async def test_it_weakens_no_check_that_is_kept_among_the_source(runner):
    source = "def check(got, want):\n    if got != want:\n        raise AssertionError\n    return True\n"
    assert (await use(runner, project(source, "check('a', 'b')"), "search_fixes")).data["fixes"] == []


async def test_it_reaches_a_module_that_only_a_test_imports(runner):
    lazy = {"test_app.py": "def test_it():\n    from app import f\n    assert (f(1, 2), f(5, 4)) == (3, 9)\n"}
    assert "a + b" in await best(runner, project("def f(a, b):\n    return a - b\n", files=lazy))


@pytest.mark.parametrize(
    "tests",
    [
        "import pytest\nfrom app import f\n\n@pytest.mark.parametrize('a', [[1, 2, 3]])\n"
        "def test_it(a):\n    assert f(a) == 3\n    assert a == [1, 2]\n",
        "import unittest\nfrom app import f\n\nclass Test(unittest.TestCase):\n    def test_it(self):\n"
        "        for a in [1, 2], [4, 5, 6]:\n            with self.subTest():\n"
        "                self.assertEqual(a[-1], f(a))\n",
        '"""\n>>> f([4, 5, 6])\n6\n>>> f([1, 2])\n2\n"""\nfrom app import f\n',
    ],
    ids=["parameters that it changes", "subtests", "doctests"],
)
async def test_it_runs_again_and_again_a_test_with(runner, tests):
    files = {"test_app.py": tests, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"}
    assert "a.pop(-1)" in await best(runner, project("def f(a):\n    return a.pop(0)\n", files=files))


@pytest.mark.slow
@pytest.mark.parametrize(
    "fatal",
    # Several changes make `a == b` true, and only one `not b`. Each that hangs costs seconds.
    ["a == b: os._exit(1)", "not b: sum(itertools.repeat(1))", "a == b: __import__('pytest').exit('no')"],
)
@pytest.mark.slowdown(1)
async def test_it_goes_on_after_a_change_that_ends_its_worker(runner, fatal):
    branch = fatal.replace(": ", ":\n        ")
    source = f"import itertools, os\n\ndef f(a, b):\n    if {branch}\n    return a * a\n"
    assert "return b * a" in await best(runner, project(source, "f(2, 5) == 10", "f(3, 7) == 21"))


async def test_a_test_that_ends_its_worker_is_left_out_of_the_ranking(runner):
    crash = {"test_crash.py": "import os\n\ndef test_it():\n    os._exit(1)\n"}
    assert (await use(runner, clamp(files=crash), "locate_fault")).data["suspects"][0]["line"] == 3


async def test_it_finds_a_fix_among_tests_that_depend_on_their_order(runner):
    source = "ITEMS = []\n\ndef count(n):\n    return sum(1 for _ in ITEMS + [0] * n) + (n > 90)\n"
    checks = "count(50) == 50", "ITEMS.append(1) or count(0) == 1", "count(91) == len(ITEMS) + 91"
    assert "n > 91" in await best(runner, project(source, *checks))


async def test_a_recursion_that_overflows_the_browsers_stack_is_still_traced(runner):
    source = "class A:\n    def __repr__(self):\n        return repr(self)\n"
    assert (await use(runner, project(source, "repr(A())"), "locate_fault")).data["suspects"][0]["line"] == 3


async def test_a_session_that_cannot_start_is_an_error_with_its_cause(runner):
    result = await use(runner, clamp(files={"conftest.py": "import nowhere\n"}), "locate_fault")
    assert result.status == "error"
    assert "No module named 'nowhere'" in result.content


@pytest.mark.parametrize(("policy", "folder"), [("", "unit_testcases"), ("protect_tests = false", "tests")])
async def test_it_never_changes_a_test_or_its_helpers(runner, policy, folder):
    files = {
        "conftest.py": "import pytest\n\n@pytest.fixture\ndef one():\n    return 2\n",
        f"{folder}/helpers.py": "def two():\n    return 3\n",
        f"{folder}/test_more.py": "from helpers import two\n\ndef test_one(one):\n    assert one == 1\n\n"
        "def test_two():\n    assert two() == 2\n",
    }
    result = await use(runner, clamp(files=files), "search_fixes", policy, "refactor")
    assert {fix["path"] for fix in result.data["fixes"]} == {"app.py"}


@pytest.mark.parametrize(
    ("decision", "tool"),
    [
        ("deny", "edit"),
        ("deny", "propose_edit"),
        ("deny", "read"),
        ("ask", "read"),
        ("deny", "search_fixes"),
        ("ask", "search_fixes"),
    ],
)
async def test_it_leaves_out_a_file_that_the_policy_keeps_from_it(runner, decision, tool):
    broken = clamp(files={"other.py": "def f():\n    return 1\n"})
    result = await use(runner, broken, "search_fixes", rule(decision, tool, "app.py"))
    assert (result.status, result.data["fixes"]) == ("ok", [])
    assert "app.py" not in result.content


async def test_no_line_of_a_file_that_may_not_be_read_is_ranked(runner):
    result = await use(runner, clamp(), "locate_fault", rule("deny", "read", "app.py"))
    assert result.data["suspects"] == []


@pytest.mark.slow
async def test_a_path_narrows_the_search(runner):
    result = await use(runner, load_demo("python"), "search_fixes", path="./src/dates.py")
    assert {fix["path"] for fix in result.data["fixes"]} == {"src/dates.py"}
    assert (await use(runner, load_demo("python"), "search_fixes", path="src/")).data["fixes"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"path": "test_app.py"}, "test_app.py has no Python source that may be changed"),
        ({"path": "ap.py"}, "There is no file ap.py. Did you mean app.py"),
        ({"seconds": 0}, "Give 1 to 600"),
    ],
)
async def test_bad_arguments_name_their_cause(runner, arguments, cause):
    result = await use(runner, clamp(), "search_fixes", **arguments)
    assert result.status == "error"
    assert cause in result.content


async def test_for_javascript_they_say_that_they_work_on_python_only(runner):
    log = pa.start_run(load_demo("javascript"), tools=["locate_fault"])
    result = await pa.call_tool(log, pa.call("locate_fault"), runner=runner, reviewer=pa.AutoApprove())
    assert "works on Python only" in result.content


def hopeless():
    """With far more changes than can be tried."""
    source = (
        "def f(a, b):\n" + "".join(f"    a = (a * {n} + b) % 7\n" for n in range(2, 150)) + "    return a\n"
    )
    return project(source, "f(1, 2) == 'never'")


async def test_it_ends_at_its_time_limit_and_says_so(runner):
    result = await use(runner, hopeless(), "search_fixes", seconds=3)
    assert (result.status, result.data["timed_out"]) == ("ok", True)
    assert "until the time limit of 3 s" in result.content


@pytest.mark.slow
async def test_it_reports_progress_and_can_be_stopped(runner):
    seen, under_way = [], asyncio.Event()

    def watch(progress):
        if progress and progress.results is None:
            seen.append(progress)
            if progress.done > 5:
                under_way.set()

    model, log = pa.ScriptedModel([pa.call("search_fixes", seconds=600)]), pa.start_run(hopeless())
    search = asyncio.create_task(
        pa.run_agent(log, model=model, runner=runner, reviewer=pa.AutoApprove(), on_progress=watch)
    )
    await under_way.wait()
    search.cancel()
    with pytest.raises(asyncio.CancelledError):
        await search
    assert seen[0].text == "Recording which lines each test runs"
    assert 5 < seen[-1].done < seen[-1].total
    assert (await runner.run_tests(clamp())).passing == 1


async def test_a_search_leaves_nothing_behind_in_a_worker_that_is_used_again(runner):
    check = "__import__('sys').monitoring.get_tool(4) is None"
    broken = project("def f():\n    return 1\n", "f() == 2", check)
    tests = await runner.run_tests(broken)
    assert await runner.run_jobs(broken, lambda jobs: rank_lines(jobs, tests, ["app.py"]))
    again = await runner.run_tests(broken)
    assert [result.outcome for result in again.results] == ["failed", "passed"]
