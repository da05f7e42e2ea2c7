"""Files that hold tests which pytest does not collect are named, and run when that is asked for."""

from dataclasses import replace

import pytest

from pocket_agent.core.ports import AutoApprove
from pocket_agent.models.scripted import call
from pocket_agent.runs import run_agent, start_run
from pocket_agent.solver.model import SolverModel
from pocket_agent.toolbox import parse_policy
from pocket_agent.traces.file import dump_trace, load_trace
from pocket_agent.verdict.summary import summarise
from pocket_agent.workspace.files import Workspace
from tests.engine import CALC, FINISH, FIX, TESTS, add_test, edit, play, results, rule, statuses
from tests.sandbox.samples import PASSING, project
from tests.warm_runner import warm

CASE = "import unittest\nclass Sums(unittest.TestCase):\n    def test_sum(self): self.assertEqual(1 + 1, 3)\n"
SETTINGS = "[pytest]\ntestpaths = tests\naddopts = --ignore=scripts\nnorecursedirs = legacy\n"
FOUND = {
    "app/tests.py": CASE,
    "tests/api_tests.py": "import pytest\n@pytest.mark.parametrize(\n    'n', [1]\n)\n"
    "def test_n(n):\n    assert n == 2\n",
    "test_smoke.py": b"\xef\xbb\xbfdef test_imports():\r\n    import json\r\n",
    "shop/tests/__init__.py": "from unittest import TestCase as Base\n"
    "class Shop(Base):\n    def test_it(self): pass\n",
    "example/tests.py": "class TestApp:\n    def test_app(self): pass\n",
}
NO_ALARMS = {
    "pytest.ini": SETTINGS,
    "conftest.py": "collect_ignore = ['tools/test_manual.py']\ncollect_ignore_glob = ['*_slow.py']\n",
    "tests/test_main.py": f"from lent_tests import test_lent\n{PASSING}",
    "tests/lent_tests.py": "def test_lent(): pass\n",
    "app/__init__.py": "",
    "example/__init__.py": "",
    "jinja/tests.py": "def test_odd(value):\n    '''We assert nothing.'''\n    return value % 2 == 1\n",
    "app/test_utils.py": "import pytest\n@pytest.fixture\ndef test_client():\n    assert 1\n    yield 1\n",
    "app/test_base.py": "import unittest\nclass Base(unittest.TestCase):\n    def check(self): pass\n",
    "app/test_template.py": f"SOURCE = '''\n{PASSING}'''\n",
    "app/test_off.py": f"__test__ = False\n{PASSING}",
    "app/db.py": "def test_connection():\n    assert True\n",
    "app/_vendor/six/tests.py": PASSING,
    "examples/blog/test_blog.py": PASSING,
    "tests/data/site/tests.py": PASSING,
    "scripts/test_a.py": PASSING,
    "legacy/test_b.py": PASSING,
    "tools/test_manual.py": PASSING,
    "tools/test_slow.py": PASSING,
}
LAID_OUT = project(FOUND | NO_ALARMS)


def files_of(tests):
    return {result.name.partition("::")[0] for result in tests.results}


async def test_unrun_tests_are_named_but_not_helpers_examples_or_what_the_project_ignores(runner):
    tests = await runner.run_tests(LAID_OUT)
    assert (tests.headline, tests.unrun) == ("2 / 2 passing", tuple(sorted(FOUND)))


async def test_all_tests_runs_them_with_their_asserts_explained(runner):
    everything = replace(LAID_OUT, all_tests=True)
    tests = await runner.run_tests(everything, fresh=True)
    assert files_of(tests) == {*FOUND, "tests/test_main.py"}
    assert (tests.unrun, tests.tampering) == ((), ())
    assert [r.message.splitlines()[0] for r in tests.results if "test_n" in r.name] == ["assert 1 == 2"]
    for selection in "test_sum", "app":
        assert files_of(await runner.run_tests(everything, [selection])) == {"app/tests.py"}


async def test_two_files_that_pytest_cannot_tell_apart_are_explained(runner):
    tests = await runner.run_tests(project({"a/tests.py": PASSING, "b/tests.py": PASSING}))
    [message] = [result.message for result in tests.results if result.red]
    assert message.startswith("a/tests.py and b/tests.py are both imported as `tests`. Rename one")


async def test_nothing_is_named_that_the_person_or_the_model_left_out(runner):
    assert (await runner.run_tests(replace(LAID_OUT, test_paths=["tests"]))).unrun == ()
    assert (await runner.run_tests(LAID_OUT, ["test_fine"])).unrun == ()
    aside = replace(LAID_OUT, set_aside=["app", "shop", "test_smoke.py"])
    assert (await runner.run_tests(aside)).unrun == ("example/tests.py", "tests/api_tests.py")


@pytest.mark.parametrize("all_tests", [False, True])
async def test_a_file_that_runs_through_a_link_is_not_named_or_run_again(runner, all_tests):
    files = {"pytest.ini": SETTINGS, "shared/test_it.py": PASSING}
    linked = project({}, all_tests=all_tests).with_files(Workspace(files, links={"tests/more": "shared"}))
    tests = await runner.run_tests(linked)
    assert (files_of(tests), tests.unrun) == ({"tests/more/test_it.py"}, ())


async def test_the_tests_go_on_in_a_new_worker_after_a_crash(runner):
    crashing = project({"tests.py": f"import os\ndef test_exit(): os._exit(1)\n{PASSING}"})
    assert [result.outcome for result in (await runner.run_tests(crashing)).results] == ["crashed", "passed"]


@pytest.mark.parametrize(
    ("files", "runs"),
    [
        ({"tests.py": CASE}, True),
        ({"a/tests.py": CASE, "b/test.py": CASE, "test_helpers.py": "x = 1"}, True),
        ({"a/tests.py": CASE, "test_a.py": PASSING}, False),
        ({"tests.py": CASE, "tox.ini": "[pytest]\npython_files = check_*.py"}, False),
        ({"tests.py": "# Create your tests here."}, False),
    ],
)
def test_all_tests_is_on_where_the_only_tests_are_in_tests_py(files, runs):
    assert project(files).all_tests is runs


async def test_a_tests_py_alone_runs_is_protected_and_stays_beside_a_new_test_file(runner):
    log = start_run(project({"calc.py": CALC, "app/tests.py": TESTS}), mode="fix")
    new = add_test("test_new", "from calc import add\ndef test_new(): assert add(1, 1) == 2", "test_new.py")
    await play(runner, [edit("== 5", "== -1", "app/tests.py"), new, FIX, FINISH], log)
    assert statuses(log) == ["denied", "ok", "ok", "ok"]
    assert (summarise(log).verdict, log.tests.headline) == ("Verified", "3 / 3 passing")
    assert load_trace(dump_trace(log)).project.all_tests


async def test_the_model_is_told_once_of_those_that_it_may_read_and_the_verdict_warns(runner):
    files = {"calc.py": CALC, "test_calc.py": TESTS, "api_tests.py": CASE, "private/tests.py": CASE}
    log = start_run(project(files), mode="fix", policy=parse_policy(rule("deny", "read", "private/")))
    await play(runner, [edit("3)", "2)", "api_tests.py"), FIX, call("run_tests"), FINISH], log)
    told = log.prompt.messages[0].blocks[1].text + "".join(results(log))
    assert (told.count("The tests in api_tests.py were not run"), "private" in told) == (1, False)
    assert statuses(log)[0] == "denied"
    (warning,) = summarise(load_trace(dump_trace(log))).warnings
    assert (warning.kind, "api_tests.py, private/tests.py" in warning.message) == ("unrun_tests", True)


@pytest.mark.slow
async def test_the_solver_works_from_a_tests_py(runner):
    log = start_run(project({"calc.py": CALC, "tests.py": TESTS}), mode="fix")
    assert (await run_agent(log, model=SolverModel(), runner=warm(runner), reviewer=AutoApprove())).verified
