"""Rules and the protection of tests hold for every name of a file."""

import pytest

from pocket_agent.core.events import FilesChanged
from pocket_agent.core.ports import AutoApprove
from pocket_agent.core.tool import Outcome
from pocket_agent.models.scripted import call
from pocket_agent.runs import run_agent, start_run
from pocket_agent.solver.model import SolverModel
from pocket_agent.toolbox import TOOLS, parse_policy
from pocket_agent.tools.context import Context
from pocket_agent.tools.define import tool
from pocket_agent.traces.file import dump_trace, load_trace
from pocket_agent.traces.replay import replay
from pocket_agent.traces.timeline import adopt, fork
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from tests.engine import (
    CALC,
    FINISH,
    TESTS,
    decisions,
    delete,
    edit,
    move,
    play,
    results,
    rule,
    statuses,
    write,
)
from tests.warm_runner import warm

FILES = {
    "lib/sums.py": CALC,
    "tests/test_calc.py": TESTS,
    "shared/checks.py": "def test_shared():\n    assert 1 == 1\n",
    "shared/cases.txt": "1 == 1\n",
    "shared/hooks.py": "ready = 1 == 1\n",
    "private/token.txt": "hunter2hunter2\n",
}
LINKS = {
    "calc.py": "lib/sums.py",
    "alias.py": "tests/test_calc.py",
    "specs": "tests",
    "tests/test_shared.py": "shared/checks.py",
    "tests/cases.txt": "shared/cases.txt",
    "conftest.py": "shared/hooks.py",
    "notes.txt": "private/token.txt",
}
FIX = edit("a - b", "a + b")


def linked_log(policy="", tools=tuple(TOOLS)):
    project = Project(Workspace(FILES, links=LINKS), test_paths=["tests"])
    return start_run(project, tools=tools, policy=parse_policy(policy), mode="fix")


async def test_an_edit_through_a_link_is_verified_and_the_trace_replays(runner):
    log = await play(runner, [call("search", text="a - b"), FIX, FINISH], linked_log())
    assert results(log)[:2] == ["lib/sums.py:2: return a - b", "Edit applied to lib/sums.py."]
    assert "calc.py -> lib/sums.py" in log.prompt.messages[0].blocks[1].text
    assert log.tests.headline == "3 / 3 passing"
    loaded = load_trace(dump_trace(log))
    assert loaded.files == log.files
    assert (await replay(loaded, warm(runner))).difference is None


async def test_a_test_its_data_and_its_settings_are_protected_by_either_name(runner):
    calls = [
        edit("== 5", "== -1", "alias.py"),
        edit("== 5", "== -1", "specs/test_calc.py"),
        *(edit("1 == 1", "True", f"shared/{name}") for name in ("checks.py", "cases.txt", "hooks.py")),
        delete("alias.py"),
        write("specs/data.txt"),
    ]
    log = await play(runner, [calls], linked_log(), max_steps=1)
    assert statuses(log) == ["denied"] * len(calls)
    assert "tests may not change, and it is also tests/test_shared.py" in results(log)[2]


@pytest.mark.parametrize("denied", ["private/", "notes.txt"])
async def test_a_file_that_is_denied_by_one_name_is_denied_by_all(runner, denied):
    calls = [
        call("read_file", path="notes.txt"),
        call("read_file", path="private/token.txt"),
        write("notes.txt"),
        call("search", text="hunter"),
        call("list_files"),
        call("run_python", code="import os; print(os.path.lexists('notes.txt'), os.path.exists('private'))"),
    ]
    log = fork(load_trace(dump_trace(linked_log())))
    adopt(log, log, parse_policy(rule("deny", "read", denied)))
    await play(runner, [calls], log, max_steps=1)
    assert statuses(log) == ["denied"] * 3 + ["ok"] * 3
    assert results(log)[-1] == "False False\n"
    told = log.prompt.messages[0].blocks[1].text + "".join(results(log)[3:])
    assert not any(word in told for word in ("hunter2", "notes.txt", "token.txt"))


@pytest.mark.parametrize(("allowed", "by"), [("/calc.py", "auto-approve"), ("lib/", "policy")])
async def test_only_an_allow_for_the_real_path_spares_the_review(runner, allowed, by):
    log = await play(runner, [FIX], linked_log(rule("allow", "edit", allowed)), max_steps=1)
    assert decisions(log)[-1].by == by


async def test_the_model_is_told_why_a_linked_file_cannot_go(runner):
    log = await play(runner, [[delete("calc.py"), move("lib/sums.py", "b.py")]], linked_log(), max_steps=1)
    assert ["calc.py is a link to lib/sums.py" in text for text in results(log)] == [True, True]
    assert not log.changes


async def test_the_edit_of_a_tool_of_ones_own_is_logged_under_the_real_path(runner):
    @tool(kind="edit")
    async def blank_calc(context: Context) -> Outcome:
        """Empty it."""
        return Outcome("Done.", [Edit("calc.py", context.files["calc.py"], b"")])

    log = await play(runner, [call("blank_calc")], linked_log(tools=[blank_calc]), max_steps=1)
    assert [e.edits[0].path for e in log.events if isinstance(e, FilesChanged)] == ["lib/sums.py"]


@pytest.mark.slow
async def test_the_solver_fixes_code_that_is_imported_through_a_link(runner):
    log = linked_log()
    summary = await run_agent(log, model=SolverModel(), runner=warm(runner), reviewer=AutoApprove())
    assert (summary.verified, b"a + b" in log.files["lib/sums.py"]) == (True, True)
