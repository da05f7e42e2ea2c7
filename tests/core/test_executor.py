"""What holds for every tool, whoever wrote it."""

import asyncio
import sys

import pytest

import pocket_agent as pa
from tests.engine import (
    CALC,
    FINISH,
    FIX,
    TESTS,
    Verdicts,
    decisions,
    edit,
    new_log,
    play,
    results,
    rule,
    statuses,
)
from tests.library.own_tools import EXTRA, TIDIED, count_lines, returning, tidy
from tests.mocking import NO, YES, Answers
from tests.quick_runner import QuickRunner

RUNNER = QuickRunner()
CHANGE, TIDY = pa.call("change"), pa.call("tidy")
MEND = pa.Edit("calc.py", CALC.encode(), CALC.replace("-", "+").encode())


async def one_step(calls, log, reviewer=None):
    await play(RUNNER, [calls], log, reviewer, max_steps=1)
    loaded = pa.load_trace(pa.dump_trace(log), tools=log.custom_tools.values(), files=log.files)
    assert await pa.replay(loaded, RUNNER) == pa.ReplayReport(None)
    return log


@pytest.mark.parametrize("kind", ["read", "edit", "run"])
@pytest.mark.parametrize("after", [b"", None], ids=["changed", "deleted"])
async def test_no_kind_of_tool_can_touch_a_protected_test_and_the_rest_of_its_change_goes_too(kind, after):
    tool = returning(MEND, pa.Edit("tests/./test_calc.py", TESTS.encode(), after), kind=kind)
    reviewer = Answers()
    log = await one_step(CHANGE, new_log(policy=rule("allow", "*"), tools=[tool]), reviewer)
    assert (statuses(log), log.files, reviewer.asked) == (["denied"], log.start.project.files, [])
    assert "on tests/test_calc.py (protect_tests" in results(log)[0]


@pytest.mark.parametrize("kind", ["read", "edit", "run"])
async def test_edits_are_reviewed_whatever_the_kind_of_tool_and_a_rule_about_edits_holds(kind):
    tools, allowed = [returning(MEND, kind=kind)], rule("allow", "run") + rule("allow", "read")
    rejected = await one_step(CHANGE, new_log(policy=allowed, tools=tools), Answers(NO))
    denied = await one_step(CHANGE, new_log(policy=rule("deny", "edit", "*.py"), tools=tools))
    assert (statuses(rejected), statuses(denied)) == (["rejected"], ["denied"])
    assert rejected.files == denied.files == denied.start.project.files


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (lambda: {}["x"], "broken failed with KeyError: 'x'"),
        (lambda: sys.exit(3), "SystemExit: 3"),
        (lambda: 7, "must return text, or an Outcome with text, and not int"),
        (lambda: pa.Outcome("", data={"a": {1}}), "a dict that JSON can hold"),
        (lambda: pa.Outcome("", [MEND, MEND]), "two edits to one file"),
        (lambda: pa.Outcome("", [pa.Edit("a.py", None, "text")]), "bytes or None"),
        (lambda: pa.Outcome("", [pa.Edit("../a.py", None, b"")]), "outside the project"),
        (lambda: pa.Outcome("", [pa.Edit("calc.py/a", None, b"")]), "clashes"),
        (lambda: pa.Outcome("", [pa.Edit("calc.py", None, b"")]), "exists already"),
        (lambda: pa.Outcome("", [pa.Edit("calc.py", b"never", b"")]), "Read it again"),
    ],
)
async def test_a_tool_that_fails_in_any_way_is_a_tool_error_and_the_run_goes_on(body, words):
    @pa.tool
    def broken() -> str:
        """Go wrong."""
        return body()

    reviewer = Answers()
    log = await play(
        RUNNER, [pa.call("broken"), FIX, FINISH], new_log(tools=[broken, "propose_edit"]), reviewer
    )
    assert words in results(log)[0]
    assert (statuses(log), len(reviewer.asked)) == (["error", "ok", "ok"], 1)
    assert pa.summarise(log).verified


async def test_a_sandbox_that_fails_under_a_tool_still_ends_the_run():
    class Failing(QuickRunner):
        async def run_python(self, project, code):
            raise pa.SandboxError("It has gone.")

    log = await play(Failing(), [pa.call("run_python", code="1")])
    assert (log.ended.error.kind, statuses(log)) == ("sandbox", ["interrupted"])


@pytest.mark.parametrize("tool", ["run", "*"])
async def test_a_rule_that_denies_running_leaves_finish_working(tool):
    log = await one_step([pa.call("run_tests"), FINISH], new_log(policy=rule("deny", tool)))
    assert (statuses(log), log.ended.status) == (["denied", "ok"], "finished")


async def test_a_rule_that_names_finish_denies_it_and_does_not_advise_calling_it():
    log = await one_step(FINISH, new_log(policy=rule("deny", "run") + rule("deny", "finish")))
    assert results(log) == ["The policy denies finish (rule 2: deny finish)."]


@pytest.mark.parametrize("tool", ["read", "*"])
async def test_an_approved_search_finds_what_it_was_approved_for_and_nothing_that_another_rule_guards(tool):
    files = {"asked.py": "def add_a(): ...", "denied.py": "def add_d(): ..."}
    policy = rule("ask", tool) + rule("ask", "read", "asked.py") + rule("deny", "read", "denied.py")
    reviewer = Answers()
    log = await one_step(pa.call("search", text="def add"), new_log(files, policy), reviewer)
    assert len(reviewer.asked) == 1
    assert results(log)[0].split("\n") == [
        "calc.py:1: def add(a, b):",
        "[Not searched, since reading them needs approval: 1 of the files.]",
    ]


@pytest.mark.parametrize("named", ["read", "read_file", "*"])
@pytest.mark.parametrize("kind", ["read", "edit", "run"])
async def test_a_file_that_may_not_be_read_is_closed_to_any_tool(kind, named):
    @pa.tool(kind=kind, paths=["file"])
    def peek(context: pa.Context, file: str = "") -> str:
        """Show a file, or all of them."""
        return str(context.files[file] if file else dict(context.files))

    log = new_log(
        {"key.txt": "abc"}, rule("deny", named, "key.txt"), tools=[peek], hidden_tests={"h.py": "abc"}
    )
    await one_step([pa.call("peek", file="./key.txt"), pa.call("peek", file="../x"), pa.call("peek")], log)
    assert statuses(log) == ["denied", "denied", "ok"]
    assert "abc" not in results(log)[2]
    assert [decision.status for decision in decisions(log)] == statuses(log)


@pytest.mark.parametrize("kind", ["read", "edit", "run"])
async def test_a_file_that_needs_approval_is_not_shown_by_any_tool_without_it(kind):
    @pa.tool(kind=kind)
    def peek(context: pa.Context, path: str) -> str:
        """Show a file."""
        return context.files[path].decode()

    log = new_log(policy=rule("ask", "read_file", "calc.py"), tools=[peek])
    await one_step([pa.call("peek", path="calc.py")] * 2, log, Answers(NO, YES))
    assert results(log) == ["Call rejected by reviewer", CALC]


async def test_a_tool_must_say_that_it_runs_code_and_then_its_data_is_redacted_too(runner):
    async def probe(context: pa.Context) -> pa.Outcome:
        """Give the first failure."""
        message = next(each.message for each in (await context.run_tests()).results if each.red)
        return pa.Outcome(message, data={message: [message]})

    files = {
        "key.py": "KEY = 'swordfish'",
        "tests/test_calc.py": "import key\ndef test(): assert not key.KEY",
    }
    for kind, words in (
        ("read", "cannot run code"),
        ("edit", "cannot run code"),
        ("run", "[hidden by the policy]"),
    ):
        log = new_log(files, rule("deny", "read", "key.py"), tools=[pa.tool(probe, kind=kind)])
        await play(runner, [pa.call("probe")], log, max_steps=1)
        assert words in results(log)[0]
        assert "swordfish" not in repr(log.prompt)


async def test_a_change_of_several_files_is_reviewed_applied_audited_and_undone_as_one():
    reviewer = Answers()
    log = await one_step(TIDY, new_log(EXTRA, tools=[tidy]), reviewer)
    (review,), (_, decided) = reviewer.asked, decisions(log)
    assert [each.path for each in review.edits] == [file.path for file in decided.files] == TIDIED
    assert [(bool(file.hash_before), bool(file.hash_after)) for file in decided.files] == [
        (False, True),
        (True, True),
        (True, False),
        (False, True),
        (True, False),
    ]
    assert list(log.files) == ["NOTES.md", "calc.py", "lib/new.py", "tests/test_calc.py"]
    assert (pa.summarise(log).edits_approved, log.prompt.messages[-1].blocks[0].data) == (1, {"files": 5})
    log.undo()
    assert log.files == log.start.project.files
    assert (await pa.replay(log, RUNNER)).matches


async def test_one_answer_and_its_note_are_about_the_whole_change():
    log = await one_step(TIDY, new_log(EXTRA, tools=[tidy]), Answers(pa.Verdict(True, "Hm.")))
    assert results(log) == ["Tidied.\nNote from the reviewer: Hm."]
    log = await one_step(TIDY, new_log(EXTRA, tools=[tidy]), Answers(NO))
    assert (statuses(log), log.files) == (["rejected"], log.start.project.files)


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (lambda review: pa.Verdict(review.edit is None), AttributeError),
        (lambda review: pa.Verdict(True, amended=b"Mine.\n"), TypeError),
        (lambda review: pa.Verdict(True, always=("calc.py",)), TypeError),
    ],
)
async def test_a_reviewer_that_fails_ends_the_run_and_approves_nothing(answer, error):
    log = new_log(EXTRA, tools=[tidy])
    with pytest.raises(error):
        await one_step(TIDY, log, Answers(answer))
    assert (log.ended.status, log.files, log.policy.grants) == ("error", log.start.project.files, ())


async def test_an_amendment_reaches_only_the_file_that_it_was_for_and_a_grant_all_that_were_reviewed():
    reviewer = Answers(pa.Verdict(True, amended={"./NOTES.md": "Mine.\n"}, always=True))
    log = await one_step(TIDY, new_log(EXTRA, tools=[tidy]), reviewer)
    assert (log.files["NOTES.md"], log.files["calc.py"]) == (b"Mine.\n", MEND.after)
    assert log.policy.grants == tuple(sorted(TIDIED))
    assert log.prompt.messages[-1].blocks[0].data == {"amended": ["NOTES.md"]}


async def test_a_grant_for_one_file_does_not_answer_for_the_others():
    log = new_log(EXTRA, tools=[tidy, "propose_edit"])
    await one_step([edit("* 2", "* 3"), TIDY], log, Verdicts(pa.Verdict(True, always=True), NO))
    assert statuses(log) == ["ok", "rejected"]


async def test_a_file_can_move_to_another_case_or_into_a_folder_of_its_own_name_and_back():
    @pa.tool(kind="edit", paths=["path", "to"])
    def move(context: pa.Context, path: str, to: str) -> pa.Outcome:
        """Move a file."""
        return pa.Outcome("Moved.", context.files.move(path, to).changes_since(context.files))

    moves = [("a", "A"), ("A", "A/b"), ("A/b", "calc.py"), ("x", "y")]
    log = new_log({"a": "1", "x": "2", "X": "3"}, tools=[move])
    await one_step([pa.call("move", path=path, to=to) for path, to in moves], log)
    assert (statuses(log), log.files["A/b"]) == (["ok", "ok", "error", "ok"], b"1")
    while log.applied:
        log.undo()
    assert pa.load_trace(pa.dump_trace(log)).files == log.start.project.files


@pytest.mark.parametrize("about", ["run", "run_tests", "around"])
async def test_a_run_tool_that_was_approved_sees_more_than_the_file_that_it_names(about):
    @pa.tool(kind="run")
    def around(context: pa.Context, path: str) -> str:
        """List what is there."""
        return f"{len(context.files)} seen, {context.withheld} withheld"

    log = await one_step(
        pa.call("around", path="calc.py"), new_log(policy=rule("ask", about), tools=[around])
    )
    assert results(log) == ["2 seen, 0 withheld"]


async def test_a_rule_can_name_a_custom_tool():
    log = new_log(policy=rule("deny", "count_lines", "tests/"), tools=[count_lines])
    await one_step([pa.call("count_lines", path=path) for path in log.files], log)
    assert (results(log)[0], statuses(log)) == ("6", ["ok", "denied"])


@pa.tool(kind="edit", paths=["path", "to"])
def copy(context: pa.Context, to: str, path: str = "key.txt") -> pa.Outcome:
    """Copy a file."""
    return pa.Outcome("Copied.", context.files.write(to, context.files[path]).changes_since(context.files))


@pytest.mark.parametrize("named", ["read", "copy"])
@pytest.mark.parametrize("source", [{"path": "key.txt"}, {}], ids=["given", "by default"])
async def test_an_edit_tool_cannot_carry_off_a_file_that_needs_approval(named, source):
    log = new_log({"key.txt": "abc"}, rule("ask", named, "key.txt") + rule("allow", "edit"), tools=[copy])
    await one_step([pa.call("copy", to="open.txt", **source)] * 2, log, Answers(NO, YES))
    assert (statuses(log), len(log.applied)) == (["rejected", "ok"], 1)


async def test_a_path_can_be_a_folder_or_the_root_and_approval_opens_just_that():
    @pa.tool
    def names(context: pa.Context, path: str = ".") -> str:
        """List what can be seen."""
        return " ".join(context.files)

    calls = [pa.call("names", **path) for path in ({"path": "tests/"}, {"path": ""}, {})]
    log = await one_step(calls, new_log(policy=rule("ask", "read"), tools=[names]))
    assert results(log) == ["tests/test_calc.py", *["calc.py tests/test_calc.py"] * 2]


async def test_a_tool_can_neither_start_nor_fake_the_final_check():
    @pa.tool(kind="run")
    async def done(context: pa.Context, fake: bool) -> pa.Outcome:
        """End the run."""
        check = pa.FinalCheck("", pa.TestRun([])) if fake else await context.final_check("")
        return pa.Outcome("Done.", check=check)

    log = await one_step([pa.call("done", fake=False), pa.call("done", fake=True)], new_log(tools=[done]))
    assert (statuses(log), log.ended.status) == (["error", "ok"], "step_limit")


async def test_a_tool_whose_own_task_is_cancelled_fails_and_stop_still_stops_one_that_waits():
    waiting = asyncio.Event()

    @pa.tool
    async def wait(give_up: bool) -> str:
        """Wait for ever."""
        future = asyncio.Future()
        future.cancel() if give_up else waiting.set()
        return await future

    log = new_log(tools=[wait])
    task = asyncio.create_task(
        play(RUNNER, [pa.call("wait", give_up=True), pa.call("wait", give_up=False)], log)
    )
    await waiting.wait()
    task.cancel()
    await asyncio.wait([task])
    assert (statuses(log), log.ended.status) == (["error", "interrupted"], "stopped")
