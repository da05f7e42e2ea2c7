"""A program that uses only the public names."""

import asyncio
import json
import subprocess
import sys
from typing import get_args

import pytest

import pocket_agent as pa
from tests.cli.terminal import shop
from tests.engine import (
    CALC,
    FINISH,
    FIX,
    Verdicts,
    assert_valid_history,
    new_log,
    play,
    results,
    rule,
    statuses,
)
from tests.package_index import PackageIndex, wheel
from tests.quick_runner import QuickRunner

RUNNER = QuickRunner()


async def test_the_system_prompt_reaches_the_model_and_the_trace():
    log = pa.start_run(new_log().project, system="Be brief.")
    assert log.prompt.system == pa.load_trace(pa.dump_trace(log)).prompt.system == "Be brief."


async def test_on_event_hears_each_event_of_that_call_as_a_public_type():
    heard = []
    log = await play(RUNNER, [FIX], max_steps=1, on_event=heard.append)
    assert heard == log.events[1:]
    assert [type(event) for event in heard if getattr(event, "call_id", None)] == [
        pa.ReviewAsked,
        pa.Decided,
        pa.FilesChanged,
        pa.ToolReturned,
    ]
    await play(RUNNER, [FINISH], log)
    assert heard[-1].status == "step_limit"
    assert all(getattr(pa, kind.__name__) is kind for kind in get_args(pa.Event))


async def test_an_on_event_that_fails_is_logged_and_costs_the_run_nothing(caplog):
    log = await play(RUNNER, [FIX, FINISH], on_event=lambda event: event.no_such_field)
    assert pa.summarise(log).verified
    assert "on_event failed on FilesChanged" in caplog.text
    with pytest.raises(pa.InputError, match="must not be async"):
        await play(RUNNER, [], on_event=asyncio.Queue().put)


async def test_the_summary_has_the_verdict_the_claim_and_the_tokens_by_kind():
    turns = [
        pa.Reply((FIX,), usage=pa.Usage(100, 10)),
        pa.Reply((FINISH,), usage=pa.Usage(200, 20, cached=90)),
    ]
    summary = await pa.run_agent(
        new_log(), model=pa.ScriptedModel(turns), runner=RUNNER, reviewer=pa.AutoApprove()
    )
    assert (summary.verdict, summary.claim) == ("Verified", "All tests pass.")
    assert (summary.tokens, summary.input_tokens, summary.cached_tokens, summary.output_tokens) == (
        330,
        300,
        90,
        30,
    )


async def test_a_runner_of_ones_own_needs_only_run_tests():
    class Grep:
        async def run_tests(self, project, selection=()):
            return pa.TestRun(
                [pa.TestResult("t::add", "passed" if b"a + b" in project.files["calc.py"] else "failed")]
            )

    log = await play(Grep(), [pa.call("run_python", code="1"), FIX, FINISH])
    assert "only runs tests, and run_python needs more" in results(log)[0]
    assert pa.summarise(log).verified
    assert (await pa.replay(pa.load_trace(pa.dump_trace(log)), Grep())).matches
    with pytest.raises(pa.InputError, match="'green' is no outcome"):
        pa.TestResult("t", "green")


async def test_a_program_can_drive_the_tools_itself_and_a_model_can_take_over():
    log = new_log(policy=rule("deny", "run_python"))
    calls = [pa.call("read_file", path="calc.py"), pa.call("run_python", code="1"), FIX, pa.call("run_tests")]
    read, denied, _, tested = await asyncio.gather(
        *(pa.call_tool(log, call, runner=RUNNER, reviewer=pa.AutoApprove()) for call in calls)
    )
    assert (read.data["lines"], denied.status, tested.data["passing"]) == (CALC.splitlines(), "denied", 2)
    assert pa.summarise(await play(RUNNER, [FINISH], pa.fork(log))).verified
    await pa.call_tool(log, FINISH, runner=RUNNER, reviewer=pa.AutoApprove())
    summary = pa.summarise(log)
    assert (summary.status, summary.verified, summary.steps, summary.tokens) == ("finished", True, 5, 0)
    assert (await pa.replay(pa.load_trace(pa.dump_trace(log)), RUNNER)).matches


async def test_a_call_after_finish_leaves_a_verdict_that_says_so_until_the_next_finish():
    log, verdicts = new_log(), []
    for call in FIX, FINISH, pa.call("list_files"), FINISH:
        await pa.call_tool(log, call, runner=RUNNER, reviewer=pa.AutoApprove())
        verdicts.append(pa.summarise(log).verdict.removeprefix("Not verified: the agent "))
    assert verdicts == ["did not finish", "Verified", "went on after the final check", "Verified"]


async def test_a_direct_call_that_is_cancelled_leaves_a_log_that_can_go_on():
    log, reviewer = new_log(), Verdicts()
    task = asyncio.create_task(pa.call_tool(log, FIX, runner=RUNNER, reviewer=reviewer))
    await reviewer.waiting.wait()
    with pytest.raises(pa.InputError, match="still open"):
        await pa.call_tool(pa.fork(log), FINISH, runner=RUNNER, reviewer=reviewer)
    task.cancel()
    await asyncio.wait([task])
    await pa.call_tool(log, FIX, runner=RUNNER, reviewer=pa.AutoApprove())
    assert statuses(log) == ["interrupted", "ok"]
    assert_valid_history(log)


async def test_a_fork_after_a_step_has_that_steps_results_and_nothing_later():
    log = await play(RUNNER, [pa.call("list_files"), FIX, FINISH])
    forks = [pa.fork(log, step=step) for step in range(3)]
    assert [(each.steps, len(results(each)), len(each.applied)) for each in forks] == [
        (0, 0, 0),
        (1, 1, 0),
        (2, 2, 1),
    ]
    with pytest.raises(pa.InputError, match="has 3 steps"):
        pa.fork(log, step=4)


def test_load_project_takes_test_paths_and_a_timeout(tmp_path):
    project = pa.load_project(shop(tmp_path), test_paths=[".\\tests\\test_calc.py::test_add"], timeout=3)
    assert (project.test_paths, project.timeout) == (("tests/test_calc.py::test_add",), 3)
    assert pa.load_project("demo:python").timeout == 0.5
    for options, cause in (
        ({"test_paths": ["test"]}, "names nothing"),
        ({"test_paths": "tests"}, "is a list"),
        ({"timeout": 0}, "timeout is 0"),
    ):
        with pytest.raises(pa.InputError, match=cause):
            pa.load_project(shop(tmp_path), **options)


@pytest.mark.slow
async def test_install_gives_a_project_whose_tests_have_what_it_declares_and_what_was_added(runner):
    files = {
        "requirements.txt": "lib-own\nlib-gone\n",
        "test_it.py": "def test(): import lib_own, lib_one, lib_two",
    }
    with PackageIndex(wheel("lib_own"), wheel("lib_one"), wheel("lib_two")) as index:
        with pytest.warns(UserWarning, match="lib-gone"):
            project = await runner.install(pa.Project(files), ["Lib_One"], index_url=index.url)
            project = await runner.install(project, ["lib-two"], index_url=index.url)
        with pytest.raises(pa.InputError, match="lib-absent could not be installed"):
            await runner.install(project, ["lib-absent"], index_url=index.url)
    assert sorted(project.dependencies) == ["lib-one==1.0", "lib-own==1.0", "lib-two==1.0"]
    assert [(each.name, each.passed) for each in (await runner.run_tests(project)).results] == [
        ("test_it.py::test", True)
    ]


def test_the_library_loads_nothing_of_the_command_or_the_page():
    code = "import json, sys; from pocket_agent import *; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert "pocket_agent.native.sandbox" in loaded
    assert [name for name in loaded if name.startswith(("pocket_agent.cli", "pocket_agent.web"))] == []
