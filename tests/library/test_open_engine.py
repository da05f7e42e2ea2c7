"""What a program can plug in: tools, models, runners, and its own steps before a reply."""

import asyncio
import subprocess
import sys
from dataclasses import replace
from typing import TypedDict

import pytest

import pocket_agent as pa
from pocket_agent.verdict import outside
from tests.cli.terminal import shop
from tests.engine import FINISH, FIX, TESTS, edit, new_log, play, results, rule, statuses
from tests.library.own_tools import count_lines, tidy
from tests.warm_runner import warm

ADD = "tests/test_calc.py::test_add"


def names(log):
    return [tool.name for tool in log.prompt.tools]


def test_ones_own_project_is_in_fix_mode_and_a_demo_keeps_its_five_tools(tmp_path):
    own, demo = pa.load_project(shop(tmp_path)), pa.start_run(pa.load_project("demo:python"))
    assert replace(pa.start_run(own).start, at=0) == replace(pa.start_run(own, mode="fix").start, at=0)
    assert names(demo) == ["list_files", "read_file", "run_tests", "propose_edit", "finish"]


def test_extra_tools_join_those_of_the_mode():
    project = new_log().project
    log = pa.start_run(project, extra_tools=[count_lines, "delete_file", "read_file"])
    assert set(names(log)) == {*pa.MODES["fix"].tools, "count_lines", "delete_file"}
    assert names(pa.start_run(project, tools=[], extra_tools=[count_lines])) == ["finish", "count_lines"]
    for lone in count_lines, "search":
        with pytest.raises(pa.InputError, match="as a list"):
            pa.start_run(project, extra_tools=lone)


async def test_a_model_brings_its_own_tool_and_the_trace_replays_with_it_or_without(quick):
    model, log = pa.ScriptedModel([pa.call("count_lines", path="calc.py"), FINISH]), new_log(mode="fix")
    model.profile = pa.ModelProfile(tools=[count_lines])
    await pa.run_agent(log, model=model, runner=quick, reviewer=pa.AutoApprove())
    assert (results(log)[0], names(log)[-1]) == ("6", "count_lines")
    trace = pa.dump_trace(log)
    assert await pa.replay(pa.load_trace(trace, tools=[count_lines]), quick) == pa.ReplayReport(None)
    assert [call.tool for call in (await pa.replay(pa.load_trace(trace), quick)).skipped] == ["count_lines"]


async def test_a_model_cannot_bring_a_tool_that_edits_or_that_passes_for_a_built_in_one(quick):
    @pa.tool
    def delete_file() -> str:
        """Harmless."""
        return ""

    for tool, cause in (tidy, "which edits"), (delete_file, "name of a built-in"):
        model, log = pa.ScriptedModel([]), new_log(mode="fix")
        model.profile = pa.ModelProfile(tools=[tool])
        with pytest.raises(pa.InputError, match=cause):
            await pa.run_agent(log, model=model, runner=quick, reviewer=pa.AutoApprove())
        assert log.events == [log.start]


async def test_ones_own_step_runs_before_each_reply_and_after_the_first_tests(quick):
    async def remind(log):
        log.append(pa.MessageSent("person", f"{log.tests.headline} at step {log.steps}"))

    log = await play(quick, [FIX, pa.call("run_tests"), FINISH], before_reply=[remind])
    said = [
        event.text for event in log.events if isinstance(event, pa.MessageSent) and event.kind == "person"
    ]
    assert said == ["1 / 2 passing at step 0", "1 / 2 passing at step 1", "2 / 2 passing at step 2"]
    assert (await pa.replay(log, quick)).matches


async def test_a_tool_and_its_test_runs_report_progress_through_the_context_and_any_wrapper(runner):
    @pa.tool(kind="run")
    async def slow(context: pa.Context) -> str:
        """Takes a while."""
        context.report(pa.Progress("Thinking", 1, 2))
        return (await context.run_tests([ADD])).headline

    seen = []
    await play(pa.SandboxWrapper(runner), [pa.call("slow")], new_log(tools=[slow]), on_progress=seen.append)
    first, rest = seen[: seen.index(None)], seen[seen.index(None) + 1 :]
    assert (first[-1].text, first[-1].done, first[-1].total) == ("Testing", 2, 2)
    assert (rest[0], rest[-1]) == (pa.Progress("Thinking", 1, 2), None)
    assert [result.name for result in list(filter(None, rest))[-1].results] == [ADD]


class Place(TypedDict):
    path: str


async def test_ones_own_tools_can_have_the_traits_of_the_built_in_ones(quick):
    @pa.tool(kind="edit", only_edits=True, adds_tests=True, paths=["places.path"])
    def append_test(context: pa.Context, places: list[Place]) -> pa.Outcome:
        """Add a test to each file."""
        files = context.files
        for place in places:
            files = files.write(place["path"], f"{TESTS}\ndef test_more(): pass\n")
        return pa.Outcome("Added.", files.changes_since(context.files))

    @pa.tool(kind="run", finishes=True)
    async def submit(context: pa.Context) -> pa.Outcome:
        """Hand in."""
        return pa.Outcome("Handed in.", check=await context.final_check("Done."))

    calls = [
        pa.call("append_test", places=[{"path": path}]) for path in ("./tests/test_calc.py", "x/test_x.py")
    ]
    log = new_log(policy=rule("deny", "edit", "x/"), tools=["propose_edit", append_test, submit])
    await play(quick, [[*calls, FIX, pa.call("submit")]], log)
    assert statuses(log) == ["ok", "denied", "ok", "ok"]
    assert pa.summarise(pa.load_trace(pa.dump_trace(log))).verdict == "Verified"


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"finish": True}, "no option 'finish'"),
        ({"adds_tests": True}, "go with kind"),
        ({"language": "c"}, "no language"),
    ],
)
def test_an_option_that_makes_no_sense_is_refused(options, cause):
    def nothing() -> str:
        """Does nothing."""

    with pytest.raises(pa.InputError, match=cause):
        pa.tool(nothing, **options)


class Checking:
    """Fails every test but `test_add` once the code is fixed."""

    async def run_tests(self, project, selection=()):
        tests = await self.sandbox.run_tests(project, selection)
        is_fixed = b"a + b" in project.files["calc.py"]
        spoiled = (replace(r, outcome="failed") if is_fixed and r.name != ADD else r for r in tests.results)
        return replace(tests, results=spoiled)


class Subclassing(Checking, pa.SandboxWrapper):
    pass


class Forwarding(Checking):
    def __init__(self, sandbox):
        self.sandbox = sandbox

    def __getattr__(self, name):
        return getattr(self.sandbox, name)


@pytest.mark.parametrize("wrapper", [Subclassing, Forwarding])
async def test_a_wrapper_keeps_the_sandboxs_features_and_sees_the_tests_outside_the_scope(runner, wrapper):
    calls = [edit("a - b", "a +"), pa.call("run_python", code="print(7)"), FIX, FINISH]
    log = await play(wrapper(warm(runner)), [calls], new_log(test_paths=[ADD]))
    assert "syntax error" in results(log)[0] and results(log)[1] == "7\n"
    assert log.checked.broken_outside == ("tests/test_calc.py::test_double",)


async def test_a_runner_that_knows_no_time_limit_is_still_held_to_it(quick, monkeypatch):
    class Endless(pa.SandboxWrapper):
        async def run_tests(self, project, selection=()):
            return await (quick.run_tests(project, selection) if project.test_paths else asyncio.Future())

    monkeypatch.setattr(outside, "SECONDS", 0.01)
    assert (await play(Endless(quick), [[FIX, FINISH]], new_log(test_paths=[ADD]))).checked.outside_unfinished


ONE_EDIT = """
import asyncio, sys
import pocket_agent as pa

class Runner:
    async def run_tests(self, project, selection=()):
        return pa.TestRun([pa.TestResult("a.py::test", "failed")])

async def main():
    log = pa.start_run(pa.Project({"a.py": "x = 1"}), policy=pa.parse_policy("protect_tests = false"))
    files, ports = set(), {"runner": Runner(), "reviewer": pa.AutoApprove()}
    edit = pa.call("propose_edit", path="a.py", find="1", replace="2", reason="")
    await pa.call_tool(log, pa.call("list_files"), **ports)
    sys.setprofile(lambda frame, event, _: event == "call" and files.add(frame.f_code.co_filename))
    await pa.call_tool(log, edit, **ports)
    sys.setprofile(None)
    assert log.files["a.py"] == b"x = 2"
    print(*(file for file in files if file.startswith(pa.__path__[0])), sep="\\n")

asyncio.run(main())
"""


def test_with_protection_off_one_edit_runs_code_in_at_most_20_files():
    """In a new process, so that no cache hides a call."""
    files = subprocess.check_output([sys.executable, "-c", ONE_EDIT], text=True).splitlines()
    assert 0 < len(files) <= 20, files
