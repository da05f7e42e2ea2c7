"""What each mode lets change, and that more tools never weaken a policy."""

import pytest

from pocket_agent.core.ports import Verdict
from pocket_agent.models.scripted import call
from pocket_agent.workspace.edits import Edit
from tests.engine import (
    CALC,
    FINISH,
    FIX,
    Verdicts,
    add_test,
    decisions,
    delete,
    edit,
    edits,
    move,
    new_log,
    play,
    rule,
    statuses,
    write,
)
from tests.library.own_tools import returning

TEST_FILE = "tests/test_calc.py"
WEAKEN = edit("== 5", "== -1", TEST_FILE)
NEW_TEST = "def test_new():\n    pass\n"
FILES = {"conftest.py": "", "lib/a.py": "a = 1\n", "b.py": "b = 1\n", "tests/data.txt": "1\n"}
GUIDE = "Doubling\n========\n\nIt dubbles:\n\n>>> from calc import double\n>>> double(2)\n4\n\nThat is all.\n"


async def outcomes(runner, calls, mode, policy="", files=FILES, **options):
    log = await play(runner, [calls], new_log(files, policy, mode=mode, **options), max_steps=1)
    return statuses(log)


async def asked_about(runner, calls, mode, policy):
    reviewer = Verdicts(*[Verdict(False)] * len(calls))
    await play(runner, [calls], new_log(FILES, policy, mode=mode), reviewer, max_steps=1)
    return [review.call.name for review in reviewer.asked]


@pytest.mark.parametrize(
    ("mode", "policy", "old_test", "new_test", "settings"),
    [
        ("fix", "", "denied", "denied", "denied"),
        ("feature", "", "ok", "ok", "denied"),
        ("feature", "protect_tests = true", "denied", "ok", "denied"),
        ("refactor", "", "ok", "ok", "denied"),
        ("refactor", "protect_tests = true", "denied", "denied", "denied"),
        ("fix", "protect_tests = false", "ok", "ok", "ok"),
    ],
)
async def test_the_mode_decides_what_is_protected_unless_the_policy_says(
    runner, mode, policy, old_test, new_test, settings
):
    calls = [WEAKEN, write("tests/test_new.py", NEW_TEST), write("pytest.ini")]
    assert await outcomes(runner, calls, mode, policy) == [old_test, new_test, settings]


async def test_protection_covers_each_new_tool_and_a_denied_batch_changes_nothing(runner):
    calls = [
        edits(("calc.py", "a - b", "a + b"), (TEST_FILE, "== 5", "== -1")),
        delete(TEST_FILE),
        delete("tests/data.txt"),
        move(TEST_FILE, "elsewhere.py"),
        move("b.py", "lib/conftest.py"),
        delete("conftest.py"),
        write("tests/data.txt", "1\n2\n"),
    ]
    log = await play(runner, [calls], new_log(FILES, "protect_tests = true", mode="feature"), max_steps=1)
    assert (set(statuses(log)), log.files) == ({"denied"}, log.start.project.files)


async def test_a_conftest_may_change_with_a_review_but_gains_no_hook(runner):
    calls = [
        write("conftest.py", "collect_ignore = []\n"),
        write("conftest.py", "def pytest_runtest_call(): pass\n"),
        write("conftest.py", "import pytest\n@pytest.fixture\ndef one(): 1\n"),
    ]
    assert await outcomes(runner, calls, "feature") == ["denied", "denied", "ok"]
    assert await asked_about(runner, calls, "feature", rule("allow", "edit")) == ["write_file"]


async def test_a_refactor_asks_about_tests_even_where_edits_are_allowed(runner):
    calls = [FIX, WEAKEN, delete(TEST_FILE)]
    assert await asked_about(runner, calls, "refactor", rule("allow", "edit")) == [
        "propose_edit",
        "delete_file",
    ]


@pytest.mark.parametrize("mode", ["fix", "feature"])
@pytest.mark.parametrize(
    "change",
    [
        WEAKEN,
        edit("def test_new", "def test_add", TEST_FILE),
        edit("def test_new", "add = lambda a, b: 5\ndef test_new", TEST_FILE),
        edit("def test_new", "import pytest\npytestmark = pytest.mark.skip\ndef test_new", TEST_FILE),
        edit("    assert double", "    return\n    assert double", TEST_FILE),
    ],
    ids=["an old test", "its name", "what it imports", "a mark for all", "the last test's body"],
)
async def test_an_added_test_opens_no_way_to_the_old_ones(runner, mode, change):
    assert await outcomes(runner, [add_test("test_new", NEW_TEST), change], mode, "protect_tests = true") == [
        "ok",
        "denied",
    ]


@pytest.mark.parametrize(
    ("path", "setting"), [("guide.rst", "addopts = --doctest-glob=*.rst"), ("test_guide.txt", "")]
)
async def test_in_a_doctest_file_only_the_examples_are_protected(runner, path, setting):
    files = {path: GUIDE, "pytest.ini": f"[pytest]\n{setting}\n"}
    calls = [
        edit("dubbles", "doubles", path),
        edit("That is all.", "There is no more.", path),
        edit("\n4\n", "\n5\n", path),
        edit(">>> double(2)\n4\n", "", path),
    ]
    assert await outcomes(runner, calls, "fix", files=files) == ["ok", "ok", "denied", "denied"]


IN_LIB = [
    write("lib/a.py"),
    edits(("b.py", "1", "2"), ("lib/a.py", "1", "2")),
    add_test("test_new", NEW_TEST, "lib/test_new.py"),
    delete("lib/a.py"),
    move("lib/a.py", "a.py"),
    move("b.py", "lib/b.py"),
]


async def test_a_deny_that_names_propose_edit_covers_every_editing_tool_and_both_ends_of_a_move(runner):
    policy = rule("allow", "*") + rule("deny", "propose_edit", "lib/")
    assert await outcomes(runner, [*IN_LIB, write("b.py")], "refactor", policy) == ["denied"] * 6 + ["ok"]


async def test_so_does_an_ask(runner):
    policy = rule("allow", "edit") + rule("ask", "propose_edit", "lib/")
    asked = await asked_about(runner, [*IN_LIB, write("b.py")], "feature", policy)
    assert asked == [each.name for each in IN_LIB]


async def test_an_allow_that_names_propose_edit_covers_nothing_more(runner):
    asked = await asked_about(
        runner, [FIX, write("b.py"), delete("b.py")], "feature", rule("allow", "propose_edit")
    )
    assert asked == ["write_file", "delete_file"]


async def test_a_tool_that_is_named_or_ones_own_is_no_way_round_a_deny(runner):
    own = returning(Edit("b.py", b"b = 1\n", b""), kind="edit")
    policy, tools = rule("deny", "propose_edit"), ["propose_edit", "write_file", own]
    calls = [FIX, write("b.py"), call(own.name)]
    assert await outcomes(runner, calls, "fix", policy, tools=tools) == ["denied"] * 3


async def test_a_rule_about_run_tests_does_not_hold_up_finish(runner):
    assert await asked_about(runner, [call("run_tests"), FINISH], "fix", rule("ask", "run_tests")) == [
        "run_tests"
    ]


@pytest.mark.parametrize("tool", ["run_tests", "run"])
async def test_a_policy_that_lets_no_tests_run_lets_no_other_code_run(runner, tool):
    calls = [call("run_python", code="print(1)"), add_test("test_new", NEW_TEST)]
    assert await outcomes(runner, calls, "fix", rule("deny", tool)) == ["denied"] * 2


async def test_a_move_takes_no_file_away_from_its_read_rules(runner):
    calls = [move("b.py", "c.py"), call("read_file", path="c.py")]
    assert await outcomes(runner, calls, "refactor", rule("deny", "read", "b.py")) == ["denied", "error"]
    policy = rule("allow", "edit") + rule("ask", "read", "b.py")
    assert await asked_about(runner, calls, "refactor", policy) == ["move_file"]


async def test_a_rejected_batch_is_one_review_and_changes_nothing(runner):
    reviewer = Verdicts(Verdict(False))
    batch = edits(("calc.py", "a - b", "a + b"), ("b.py", "1", "2"))
    log = await play(runner, [batch], new_log(FILES, mode="fix"), reviewer, max_steps=1)
    assert (len(decisions(log)), statuses(log), log.files["calc.py"]) == (1, ["rejected"], CALC.encode())
