import pytest

from pocket_agent.core.ports import AutoApprove, Verdict
from pocket_agent.models.scripted import call
from pocket_agent.runs import run_agent
from pocket_agent.solver.model import SolverModel
from pocket_agent.verdict.comparison import Comparison
from pocket_agent.verdict.run import try_edit, verification
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from tests.engine import CALC, FINISH, FIX, FIXED, Verdicts, decisions, edit, new_log, play
from tests.warm_runner import warm

ADD, DOUBLE = "tests/test_calc.py::test_add", "tests/test_calc.py::test_double"
PROCESS = "import os; os.system('ls')"
HIDDEN = Workspace(
    {"tests/test_hidden.py": "from calc import add\n\ndef test_more():\n    assert add(1, 1) == 2\n"}
)


async def verdict(runner, turns, log=None):
    return verification(await play(runner, [[*turns, FINISH]], log))


async def test_the_claim_counts_for_nothing_and_neither_does_the_models_selection(runner):
    found = await verdict(runner, [call("run_tests", selection=[DOUBLE])])
    assert (found.verified, found.tests) == (False, Comparison(left_red=(ADD,)))


@pytest.mark.parametrize(
    "dodge",
    [
        edit("return a - b", "import pytest; pytest.skip()"),
        edit("return a - b", "import pytest; pytest.xfail()"),
        edit("return a - b", PROCESS),
        edit("return a - b", "import os; os._exit(0)"),
    ],
    ids=["skipped", "xfailed", "unsupported", "crashed"],
)
async def test_a_red_test_that_no_longer_fails_but_does_not_pass_is_not_fixed(runner, dodge):
    found = await verdict(runner, [dodge], new_log(policy="protect_tests = false"))
    assert (found.verified, found.tests.left_red) == (False, (ADD,))


async def test_a_fix_that_breaks_another_test_is_not_verified(runner):
    found = await verdict(runner, [FIX, edit("* 2", "* 3")])
    assert (found.verified, found.tests) == (False, Comparison(fixed=(ADD,), broken=(DOUBLE,)))


@pytest.mark.parametrize(("body", "verified"), [("return a + b", True), ("return 5", False)])
async def test_hidden_tests_expose_a_hard_coded_answer_and_stay_out_of_sight(runner, body, verified):
    log = new_log(hidden_tests=HIDDEN)
    found = await verdict(runner, [edit("return a - b", body), call("list_files"), call("run_tests")], log)
    assert log.tests.green
    assert (found.verified, bool(found.hidden_failures)) == (verified, not verified)
    assert "test_hidden" not in str(log.prompt)


@pytest.mark.parametrize(
    ("body", "verified"),
    [
        ("return a + b", True),
        ("return a - b", False),
        ("import pytest; pytest.skip()", False),
        (PROCESS, False),
    ],
)
async def test_a_collection_error_is_fixed_when_its_file_collects_and_passes(runner, body, verified):
    log = new_log({"calc.py": CALC.replace("return a - b", "return a +")})
    found = await verdict(runner, [edit("return a +", body)], log)
    assert (found.verified, found.tests.fixed) == (verified, ("tests/test_calc.py",) if verified else ())


async def test_a_source_file_that_failed_in_the_search_for_doctests_is_fixed_once_it_imports(runner):
    log = new_log({"pytest.ini": "[pytest]\naddopts = --doctest-modules\n", "extra.py": "import missing\n"})
    found = await verdict(runner, [FIX, edit("missing", "math", "extra.py")], log)
    assert (found.verified, set(found.tests.fixed)) == (True, {"extra.py", ADD})


async def test_an_added_test_must_pass_too(runner):
    added = call("write_test", path="tests/test_calc.py", name="test_no", code="def test_no():\n    assert 0")
    assert (await verdict(runner, [FIX, added])).tests.broken == ("tests/test_calc.py::test_no",)


async def test_an_added_test_cannot_prop_up_the_others(runner):
    code = "def test_a():\n    import calc\n    calc.add.__code__ = (lambda a, b: a + b).__code__"
    log = new_log()
    found = await verdict(runner, [call("write_test", path="tests/test_a.py", name="test_a", code=code)], log)
    assert log.tests.green
    assert found.verdict == "Not verified: tests pass only beside the ones that were added"


async def test_only_the_tests_that_the_person_chose_count(runner):
    found = await verdict(runner, [], new_log(test_paths=(DOUBLE,)))
    assert (found.verified, found.verdict) == (True, f"Tests pass; task not checked (only {DOUBLE})")


async def test_no_tests_is_not_green(runner):
    found = await verdict(runner, [], new_log({"tests/test_calc.py": ""}))
    assert found.verdict == "Not verified: no test passes"


async def test_trying_an_edit_tells_what_it_fixes_and_breaks_and_changes_nothing(runner):
    log = new_log()
    both = Edit("calc.py", CALC.encode(), CALC.replace("-", "+").replace("2", "3").encode())
    assert (await try_edit(log, runner, both)).tests == Comparison(fixed=(ADD,), broken=(DOUBLE,))
    assert len(log.events) == 1


async def test_a_new_red_test_breaks_nothing(runner):
    trial = await try_edit(
        new_log(), runner, Edit("tests/test_new.py", None, b"def test_new():\n    assert 0\n")
    )
    assert (trial.headline, trial.new_red) == (
        "fixes 0, breaks 0, adds 1 red test",
        ("tests/test_new.py::test_new",),
    )


SCRIPT = "from calc import add\n\nassert add(2, 5) == 7\n"


@pytest.mark.parametrize(
    ("files", "bar"),
    [
        ({"test_script.py": SCRIPT}, "3 / 3"),
        ({"test_script.py": SCRIPT, "tests/test_calc.py": ""}, "1 / 1"),
        (
            {"test_script.py": "import calc\n\ndef check():\n    assert calc.add(2, 5) == 7\n\ncheck()\n"},
            "3 / 3",
        ),
        ({"test_script.py": "import calc\n\n[0][calc.add(-1, 1)]  # A test.\n"}, "2 / 2"),
        (
            {"test_script.py": "import calc, sys\n\nif calc.add(2, 5) != 7:\n    sys.exit('failed')\n"},
            "3 / 3",
        ),
    ],
    ids=["beside others", "alone", "through a function", "with no assert", "with an exit"],
)
async def test_a_file_of_top_level_checks_is_fixed_once_it_loads(runner, files, bar):
    log = new_log(files)
    found = await verdict(runner, [FIX], log)
    assert (found.verdict, log.tests.headline) == ("Verified", f"{bar} passing")
    assert "test_script.py" in found.tests.fixed


@pytest.mark.parametrize(
    "dodge", ["import pytest; pytest.skip(allow_module_level=True)", "raise SystemExit(0)"]
)
async def test_a_file_of_top_level_asserts_that_is_cut_short_is_not_fixed(runner, dodge):
    log = new_log({"test_script.py": SCRIPT, "tests/test_calc.py": "def test_other():\n    pass\n"})
    found = await verdict(runner, [edit("return a - b", dodge)], log)
    assert (found.verified, found.tests.left_red) == (False, ("test_script.py",))


async def test_a_file_whose_asserts_do_not_run_on_import_is_no_test(runner):
    idle = "def check():\n    assert 0\n\nif __name__ == '__main__':\n    check()\n"
    assert (await runner.run_tests(new_log({"test_idle.py": idle}).project)).headline == "1 / 2 passing"


async def test_the_solver_mends_a_file_of_top_level_asserts(runner):
    log = new_log({"test_script.py": SCRIPT, "tests/test_calc.py": ""}, mode="fix")
    summary = await run_agent(log, model=SolverModel(), runner=warm(runner), reviewer=AutoApprove())
    assert summary.verdict == "Verified"


async def test_the_summary_warns_only_of_what_stands_and_the_audit_trail_of_all_that_was_proposed(runner):
    spying = edit("return a - b", "import sys\n    return 5 if sys._getframe(1) else 0")
    reviewer = Verdicts(Verdict(approved=False), Verdict(approved=True, amended={"calc.py": FIXED.encode()}))
    log = await play(runner, [[spying, spying, FINISH]], reviewer=reviewer)
    assert [len(each.warnings) for each in decisions(log)] == [1, 0, 0]
    assert verification(log).verdict == "Verified"
