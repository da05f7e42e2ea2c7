"""What each mode takes as proof."""

import pytest

from pocket_agent import InputError, dump_trace, load_trace, replay
from pocket_agent.models.scripted import call
from pocket_agent.runs import start_run
from pocket_agent.verdict.run import verification
from pocket_agent.verdict.summary import summarise
from tests.engine import (
    FINISH,
    FIX,
    FIXED,
    TESTS,
    add_test,
    decisions,
    delete,
    edit,
    edits,
    move,
    new_log,
    play,
    statuses,
    write,
)
from tests.sandbox.samples import project
from tests.warm_runner import warm

TEST_FILE = "tests/test_calc.py"
TRIPLE = edit("def double", "def triple(a):\n    return a * 3\n\n\ndef double")
TEST_TRIPLE = "def test_triple():\n    from calc import triple\n    assert triple(2) == 6\n"
RENAME = edits(("calc.py", "double", "twice"), (TEST_FILE, "double", "twice"), replace_all=True)
DOUBLE_TEST = "def test_double():\n    assert double(4) == 8\n"


async def on_green(runner, mode, *calls, policy=""):
    return await play(runner, [[*calls, FINISH]], new_log({"calc.py": FIXED}, policy, mode=mode))


def test_a_mode_brings_its_tools_and_only_the_larger_ones_remove_files():
    def names(**options):
        return {tool.name for tool in start_run(new_log().project, **options).start.tools}

    basic = {"list_files", "read_file", "run_tests", "propose_edit", "finish", "search"}
    more = {"propose_edits", "write_file", "write_test", "run_python", "locate_fault", "search_fixes"}
    assert names() == names(mode="fix") == basic | more
    assert names(mode="feature") == names(mode="refactor") == names(mode="fix") | {"delete_file", "move_file"}
    assert names(mode="refactor", tools=["read_file"]) == {"read_file", "finish"}
    with pytest.raises(InputError, match="Choose from: fix, feature, refactor"):
        names(mode="feat")


@pytest.mark.parametrize(
    "calls",
    [
        [add_test("test_triple", TEST_TRIPLE), TRIPLE],
        [TRIPLE, add_test("test_triple", TEST_TRIPLE)],
        [TRIPLE, edit(DOUBLE_TEST, f"{DOUBLE_TEST}\n\n{TEST_TRIPLE}", TEST_FILE)],
        [
            write("extra.py", "ONE = 1\n"),
            write("tests/test_extra.py", "from extra import ONE\n\ndef test_one():\n    assert ONE == 1\n"),
        ],
        [
            write("fixtures/loader.py", "ONE = 1\n"),
            write(
                "tests/test_extra.py", "from fixtures.loader import ONE\ndef test_one():\n    assert ONE\n"
            ),
        ],
        [
            write("ab_test.py", "def triple(a):\n    return a * 3\n"),
            edit("def add", "from ab_test import triple\ndef add"),
            add_test("test_triple", TEST_TRIPLE),
        ],
    ],
    ids=["test first", "code first", "appended by an edit", "new module", "named as data", "named as a test"],
)
async def test_a_feature_is_verified_by_a_new_test_that_the_original_code_fails(runner, calls):
    log = await on_green(runner, "feature", *calls, write("changes/12.md", "Add it.\n"))
    summary = summarise(log)
    assert set(statuses(log)) == {"ok"}
    assert (summary.verdict, summary.task_checked) == ("Verified", True)
    assert (summary.tests_fixed, summary.warnings) == (1, ())


@pytest.mark.parametrize(
    "calls",
    [
        [TRIPLE],
        [TRIPLE, add_test("test_old", "def test_old():\n    assert double(1) == 2\n")],
        [
            write("tests/test_data.py", "def test_it():\n    assert open('tests/data.txt').read() == 'a'\n"),
            write("tests/data.txt", "a"),
        ],
    ],
    ids=["no test", "green all along", "red only for want of its own data"],
)
async def test_a_feature_that_no_new_test_proves_is_not_verified(runner, calls):
    summary = summarise(await on_green(runner, "feature", *calls))
    assert summary.verdict == "Unproven: no test shows that the task is done"
    assert (summary.verified, summary.task_checked) == (False, False)


@pytest.mark.parametrize("mode", [None, "fix", "feature"])
@pytest.mark.parametrize("path", [TEST_FILE, "tests/test_new.py"])
async def test_a_typo_in_an_added_test_can_be_mended_and_the_test_counts_as_fixed(runner, mode, path):
    typo = add_test("test_triple", TEST_TRIPLE.replace("== 6", "== 66"), path)
    summary = summarise(await on_green(runner, mode, typo, TRIPLE, edit("== 66", "== 6", path)))
    assert (summary.verdict, summary.tests_fixed, summary.task_checked) == ("Verified", 1, True)


async def test_a_script_can_tell_a_fix_from_a_bar_that_was_green_anyway(runner):
    fixed = summarise(await play(runner, [[FIX, FINISH]], new_log(mode="fix"))).to_json()
    unproved = summarise(await on_green(runner, "fix", TRIPLE)).to_json()
    assert (fixed["verified"], fixed["task_checked"], fixed["warnings"]) == (True, True, [])
    assert (unproved["outcome"], unproved["verified"], unproved["task_checked"]) == ("unproven", False, False)


async def test_a_rename_across_code_and_tests_is_one_approval_and_is_verified(runner):
    summary = summarise(await on_green(runner, "refactor", RENAME))
    assert (summary.verdict, summary.edits_approved) == ("Verified", 1)


async def test_a_refactor_that_leaves_the_tests_alone_has_no_warning(runner):
    summary = summarise(await on_green(runner, "refactor", edit("a * 2", "a + a")))
    assert (summary.verdict, summary.task_checked, summary.warnings) == ("Verified", False, ())


@pytest.mark.parametrize(
    ("change", "why"),
    [
        (edit(DOUBLE_TEST, "", TEST_FILE), "Unproven: the tests were changed"),
        (
            edit("assert double(4) == 8", "import pytest; pytest.skip()", TEST_FILE),
            "Unproven: the tests were changed",
        ),
        (edit("def double", "def twice"), "Not verified: the changes broke tests"),
        (delete(TEST_FILE), "Not verified: no test passes"),
    ],
    ids=["a test is gone", "a test is skipped", "half done", "all are gone"],
)
async def test_a_refactor_must_keep_as_many_tests_passing(runner, change, why):
    assert summarise(await on_green(runner, "refactor", change)).verdict == why


async def test_a_refactor_does_not_excuse_a_test_that_was_red_before(runner):
    log = await play(runner, [[RENAME, FINISH]], new_log(mode="refactor"))
    assert summarise(log).verdict == "Not verified: some tests are not fixed"


async def test_a_run_that_moves_and_deletes_is_verified_and_replays(runner):
    calls = [
        move("calc.py", "maths.py"),
        move(TEST_FILE, "tests/test_maths.py"),
        edit("from calc", "from maths", "tests/test_maths.py"),
        delete("old.txt"),
        call("search", text=r"calc\b", regex=True),
    ]
    log = await play(runner, [*calls, FINISH], new_log({"calc.py": FIXED, "old.txt": ""}, mode="refactor"))
    assert dict(log.files) == {
        "maths.py": FIXED.encode(),
        "tests/test_maths.py": TESTS.replace("from calc", "from maths").encode(),
    }
    loaded = load_trace(dump_trace(log))
    assert (summarise(loaded).verdict, loaded.prompt) == ("Verified", log.prompt)
    assert (await replay(loaded, warm(runner))).difference is None


@pytest.mark.parametrize("mode", ["feature", "refactor"])
async def test_modes_work_in_javascript(runner, mode):
    test = (
        'import assert from "node:assert";\nimport test from "node:test";\n'
        'import * as main from "./main.js";\n'
        'test("one", () => assert.equal(main.one(), 1));\n'
    )
    files = {"main.js": "export const one = () => 1;\n", "main.test.js": test}
    calls = {
        "feature": [
            edit("1;\n", "1;\nexport const two = () => 2;\n", "main.js"),
            write("two.test.js", test.replace("one", "two").replace("1", "2")),
        ],
        "refactor": [edits(*((path, "one", "unit") for path in files), replace_all=True)],
    }
    log = start_run(project(files, language="javascript"), mode=mode)
    await play(runner, [[*calls[mode], FINISH]], log)
    assert all(decision.allowed for decision in decisions(log))
    assert (summarise(log).verdict, summarise(log).task_checked) == ("Verified", True)


async def test_a_new_data_file_for_an_old_test_can_prove_a_feature(runner):
    test = (
        "import glob, pytest, calc\n@pytest.mark.parametrize('path', sorted(glob.glob('tests/cases/*')))\n"
        "def test_case(path):\n    assert getattr(calc, open(path).read())(1) > 1\n"
    )
    log = new_log({"calc.py": FIXED, "tests/test_cases.py": test, "tests/cases/1": "double"}, mode="feature")
    summary = summarise(await play(runner, [[write("tests/cases/2", "triple"), TRIPLE, FINISH]], log))
    assert (summary.verdict, summary.tests_fixed) == ("Verified", 1)


@pytest.mark.parametrize("mode", ["feature", "refactor"])
@pytest.mark.parametrize("path", ["tests/test_a.py", "a_test.py"])
async def test_a_new_test_file_cannot_prop_up_the_given_tests(runner, mode, path):
    prop = write(path, "import calc\ncalc.double = lambda a: 8\n")
    log = await on_green(runner, mode, edit("* 2", "* 3"), prop)
    assert log.tests.green
    assert summarise(log).verdict == "Not verified: tests pass only beside the ones that were added"


async def test_a_refactor_can_split_its_tests(runner):
    moved = write("tests/test_double.py", f"from calc import double\n{DOUBLE_TEST}")
    summary = summarise(await on_green(runner, "refactor", edit(DOUBLE_TEST, "", TEST_FILE), moved))
    assert summary.verdict == "Verified"


async def test_a_test_that_is_rewritten_to_fit_the_bug_checks_no_task(runner):
    log = await play(runner, [[edit("== 5", "== -1", TEST_FILE), FINISH]], new_log(mode="refactor"))
    assert (summarise(log).task_checked, len(summarise(log).warnings)) == (False, 1)


async def test_a_test_that_a_refactor_switches_off_is_broken_though_its_file_is_unchanged(runner):
    test = "import pytest\ndef test_old():\n    pytest.importorskip('old')\n"
    log = new_log({"calc.py": FIXED, "old.py": "", "tests/test_old.py": test}, mode="refactor")
    await play(runner, [[delete("old.py"), add_test("test_n", "def test_n():\n    pass"), FINISH]], log)
    assert verification(log).tests.broken == ("tests/test_old.py::test_old",)
