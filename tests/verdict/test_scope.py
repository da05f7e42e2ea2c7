import pytest

import pocket_agent as pa
from pocket_agent.verdict import outside
from pocket_agent.verdict.run import verification
from pocket_agent.workspace.project import find_set_aside
from tests.engine import CALC, FINISH, FIX, FIXED, edit, new_log, play, results
from tests.verdict.test_verification import ADD, DOUBLE
from tests.warm_runner import warm

BROKE_OUTSIDE = "Not verified: the changes broke tests outside those chosen"
BREAK = edit("* 2", "* 3")
OTHERS = {
    "tests/test_other.py": "import calc\n\ndef test_twice():\n    assert calc.double(1) == 2\n\n"
    "def test_always_red():\n    assert 0\n"
}
TWICE, RED = "tests/test_other.py::test_twice", "tests/test_other.py::test_always_red"


async def narrowed(runner, turns, files=OTHERS):
    return pa.summarise(await play(runner, [[*turns, FINISH]], new_log(files, test_paths=[ADD])))


async def test_the_verdict_says_that_it_is_narrowed_and_minds_no_test_that_was_red_anyway(runner):
    summary = await narrowed(runner, [FIX])
    assert (summary.verdict, summary.warnings) == (f"Verified (only {ADD})", ())


async def test_what_broke_outside_the_chosen_tests_fails_the_change(runner):
    summary = await narrowed(runner, [FIX, BREAK])
    assert (summary.verified, summary.verdict) == (False, f"{BROKE_OUTSIDE} (only {ADD})")
    assert summary.to_json()["warnings"] == [
        {
            "kind": "outside_scope",
            "message": f"The changes broke 2 tests outside those chosen: {DOUBLE}, {TWICE}.",
            "accepted": False,
        }
    ]


async def test_a_file_outside_that_no_longer_loads_is_broken(runner):
    files = {
        "calc.py": f"{CALC}ONE = 1\n",
        "test_one.py": "from calc import ONE\n\ndef test_one():\n    pass\n",
    }
    summary = await narrowed(runner, [FIX, edit("ONE", "UNO")], files)
    assert "test_one.py::test_one" in summary.warnings[0].message


async def test_a_test_outside_that_is_gone_is_broken(runner):
    test = "import calc, pytest\n\n@pytest.mark.parametrize('n', calc.SIZES)\ndef test_size(n):\n    pass\n"
    files = {"calc.py": f"{CALC}SIZES = [7, 8]\n", "test_sizes.py": test}
    summary = await narrowed(runner, [FIX, edit(", 8", "")], files)
    assert summary.warnings[0].message.endswith(": test_sizes.py::test_size[8].")


@pytest.mark.slow
async def test_when_the_time_runs_out_what_was_seen_to_break_is_still_told(runner, monkeypatch):
    monkeypatch.setattr(outside, "SECONDS", 8)
    endless = {"tests/test_z.py": "def test_z():\n    while True:\n        pass\n"}
    log = await play(runner, [[FIX, BREAK, FINISH]], new_log(endless, test_paths=[ADD], timeout=1000))
    assert log.ended.status == "finished", log.ended.error
    broke, unfinished = (warning.message for warning in verification(log).warnings)
    assert DOUBLE in broke
    assert unfinished.startswith("Not all the tests outside those chosen could run")


@pytest.mark.slow
async def test_a_runner_with_only_run_tests_tries_the_others_too(runner):
    class Plain:
        run_tests = staticmethod(runner.run_tests)

    assert TWICE in (await narrowed(Plain(), [FIX, BREAK])).warnings[0].message


@pytest.mark.parametrize(
    ("entry", "count"),
    [(RED, "1 test"), ("test_always_red", "1 test"), ("tests/test_other.py", "2 tests")],
)
async def test_tests_that_are_set_aside_do_not_stand_in_the_way_and_are_counted(runner, entry, count):
    log = await play(runner, [[FIX, pa.call("run_tests"), FINISH]], new_log(OTHERS, set_aside=[entry]))
    assert pa.summarise(pa.load_trace(pa.dump_trace(log))).verdict == f"Verified ({count} set aside)"
    assert f"The person has set {count} aside" in results(log)[1]


async def test_the_model_can_neither_run_a_test_that_is_set_aside_nor_set_one_aside(runner):
    turns = [pa.call("run_tests", selection=[RED]), pa.call("run_tests", set_aside=[ADD]), FINISH]
    log = await play(runner, [turns], new_log(OTHERS, set_aside=[RED]))
    assert results(log)[0].startswith("0 / 0 passing")
    assert verification(log).verdict == "Not verified: some tests are not fixed (1 test set aside)"


async def test_a_file_that_cannot_load_and_a_folder_can_be_set_aside(runner):
    files = {"test_gone.py": "import missing\n", "slow/test_s.py": "def test_s():\n    while 1: pass\n"}
    tests = await runner.run_tests(new_log(files, set_aside=["test_gone.py", "slow", "test_no"]).project)
    assert ([r.name for r in tests.results], set(tests.set_aside)) == (
        [ADD, DOUBLE],
        {"test_gone.py", "slow/test_s.py::test_s"},
    )
    assert tests.notes == ("test_no matches no test in this run, so nothing was set aside for it.",)


async def test_a_hidden_test_is_never_set_aside(runner):
    hidden = {"tests/test_hidden.py": "def test_always_red():\n    assert 0\n\ndef test_ok():\n    pass\n"}
    log = await play(
        runner, [[FIX, FINISH]], new_log(OTHERS, set_aside=["test_always_red"], hidden_tests=hidden)
    )
    assert verification(log).finding == "Not verified: hidden tests fail"


@pytest.mark.parametrize("entry", ["a.test.js::outer > red", "red"])
async def test_a_javascript_subtest_is_set_aside_without_its_siblings(runner, entry):
    test = (
        'import test from "node:test";\ntest("outer", async (t) => {\n'
        '  await t.test("red", () => { throw 1; });\n  await t.test("green", () => {});\n});\n'
    )
    tests = await runner.run_tests(pa.Project({"a.test.js": test}, language="javascript", set_aside=[entry]))
    assert (tests.headline, tests.set_aside, tests.notes) == (
        "2 / 2 passing",
        ("a.test.js::outer > red",),
        (),
    )


async def test_the_solver_leaves_alone_what_is_set_aside(runner):
    log = new_log(OTHERS, mode="fix", set_aside=[RED])
    summary = await pa.run_agent(log, model=pa.SolverModel(), runner=warm(runner), reviewer=pa.AutoApprove())
    assert (summary.verdict, log.files["calc.py"].decode()) == ("Verified (1 test set aside)", FIXED)


async def test_javascript_is_narrowed_and_set_aside_in_the_same_way(runner):
    head = 'import test from "node:test";\nimport assert from "node:assert";\nimport { n } from "./n.js";\n'
    files = {
        "n.js": "export const n = 1;\n",
        "a.test.js": head
        + 'test("two", () => assert.equal(n, 2));\ntest("own reasons", () => assert.fail());\n',
        "b.test.js": head + 'test("odd", () => assert.ok(n % 2));\n',
        "c.test.js": 'import "missing";\n',
    }
    chosen = {"test_paths": ["a.test.js", "c.test.js"], "set_aside": ["own reasons", "c.test.js"]}
    log = pa.start_run(pa.Project(files, language="javascript", **chosen))
    found = verification(await play(runner, [[edit("1", "2", "n.js"), FINISH]], log))
    assert found.verdict == f"{BROKE_OUTSIDE} (only a.test.js, c.test.js; 1 test and 1 file set aside)"
    assert "b.test.js::odd" in found.warnings[0].message


def test_an_entry_to_set_aside_must_name_something():
    files = new_log().files
    assert find_set_aside(files, ".\\tests\\test_calc.py::test_add") == ADD
    assert find_set_aside(files, "test_add[1/2]") == "test_add[1/2]"
    for entry in "test_sub", "tests/test_gone.py::test_add":
        with pytest.raises(pa.InputError, match="names nothing in the project"):
            find_set_aside(files, entry)
