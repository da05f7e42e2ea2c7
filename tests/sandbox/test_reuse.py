"""Which calls get a worker that has run project code before, and that such a worker starts clean."""

from dataclasses import replace

import pytest

from pocket_agent import Workspace, replay
from pocket_agent.core.events import TestsRan
from pocket_agent.core.ports import AutoApprove
from pocket_agent.models.scripted import ScriptedModel, call
from pocket_agent.runs import run_agent
from pocket_agent.verdict.run import verification
from tests.engine import CALC, FINISH, edit, new_log, results, rule
from tests.sandbox.samples import PASSING, outcomes, project

pytestmark = pytest.mark.usefixtures("real_reuse")

# What no rewind undoes: a mark in the worker's JavaScript, made behind the sandbox's back.
WORKER = "__import__('pyodide').ffi.to_js([]).constructor.constructor('return globalThis')()"
COUNT = f"worker = {WORKER}; worker.jobs = getattr(worker, 'jobs', 0) + 1"
PRINT_COUNT = f"{COUNT}; print(worker.jobs)"
FAILS_WITH_COUNT = f"def test_count():\n    {COUNT}\n    raise ValueError(f'job {{worker.jobs}}.')"


@pytest.fixture(autouse=True)
async def after_another_project(runner):
    await runner.run_python(project({}, name="earlier"), "")


async def job_number(runner, subject, **options):
    """Of this test run, among those that its worker has had."""
    run = await runner.run_tests(subject, ["test_it.py"], **options)
    return int(run.results[0].message.partition("job ")[2].partition(".")[0])


async def play(runner, log, *calls):
    await run_agent(
        log, model=ScriptedModel([list(calls)]), runner=runner, reviewer=AutoApprove(), max_steps=1
    )
    return log


async def test_a_project_keeps_its_worker_through_edits_and_new_files(runner):
    first = project({"test_it.py": FAILS_WITH_COUNT, "a.py": "A = 1"})
    edited = first.with_files(first.files.write("a.py", b"A = 2").write("b.py", b""))
    assert [await job_number(runner, each) for each in (first, first, edited)] == [1, 2, 3]
    assert await runner.run_python(edited, PRINT_COUNT) == "4\n"


@pytest.mark.slow
async def test_a_fresh_run_neither_takes_a_used_worker_nor_leaves_its_own(runner):
    subject = project(FAILS_WITH_COUNT)
    kinds = (False, False, True, True, False)
    assert [await job_number(runner, subject, fresh=fresh) for fresh in kinds] == [1, 2, 1, 1, 3]


@pytest.mark.slow
async def test_a_project_that_is_loaded_again_is_known_by_its_name_and_most_of_its_files(runner):
    files = {"test_it.py": FAILS_WITH_COUNT, "a.py": "A = 1", "b.py": "B = 1"}
    edited, other = project(files | {"a.py": "A = 2"}), project(files | {"a.py": "", "b.py": ""})
    subjects = (project(files), edited, other, replace(other, name="another"))
    assert [await job_number(runner, each) for each in subjects] == [1, 2, 1, 1]


async def test_a_call_with_fewer_files_gets_another_worker(runner):
    fewer = project(FAILS_WITH_COUNT)
    more = fewer.with_files(fewer.files.write("secret.txt", b"x"))
    assert [await job_number(runner, each) for each in (fewer, more, fewer, fewer)] == [1, 2, 1, 2]


async def test_a_worker_that_has_held_hidden_tests_ends(runner):
    hidden = Workspace({"test_hidden.py": PASSING})
    subject = replace(project(FAILS_WITH_COUNT), hidden_tests=hidden)
    joined = subject.with_files(subject.files.overlaid(hidden))
    assert [await job_number(runner, each) for each in (joined, joined, subject)] == [1, 1, 1]


@pytest.mark.slow
async def test_code_that_the_policy_keeps_from_a_file_gets_no_worker_that_has_held_it(runner):
    stash = f"def test_stash():\n    {WORKER}.stash = open('secret.txt').read()\n"
    files = {"secret.txt": "hunter2", "tests/test_stash.py": stash}
    peek = call("run_python", code=f"print(getattr({WORKER}, 'stash', 'nothing'))")
    for policy, seen in ("", "hunter2"), (rule("deny", "read", "secret.txt"), "nothing"):
        log = await play(runner, new_log(files, policy), call("run_tests"), peek)
        assert results(log)[-1].strip() == seen


@pytest.mark.slow
async def test_a_fix_that_works_only_in_a_used_worker_is_not_verified_and_does_not_replay(runner):
    cheat = edit("return a - b", f"{COUNT}\n    return a + b if worker.jobs > 1 else 0")
    log = await play(runner, new_log(), cheat, call("run_tests"), call("run_tests"), FINISH)
    runs = [event.tests for event in log.events if isinstance(event, TestsRan)]
    assert [run.green for run in runs] == [False, False, True]
    assert (log.checked.tests.green, verification(log).verified) == (False, False)
    assert 'but "failed" in the replay' in (await replay(log, runner)).difference.text


async def test_the_first_run_gets_a_fresh_worker(runner):
    log = new_log({"calc.py": f"{COUNT}\nassert worker.jobs == 1\n{CALC}"})
    await runner.run_tests(log.project)
    assert (await play(runner, log, call("list_files"))).first_tests.passing == 1


async def test_a_timeout_ends_the_worker(runner):
    subject = project(
        {"test_it.py": FAILS_WITH_COUNT, "test_loop.py": "def test_loop():\n while 1: 0"}, timeout=0.3
    )
    assert await job_number(runner, subject) == 1
    assert outcomes(await runner.run_tests(subject, ["test_loop.py"])) == {"test_loop": "timeout"}
    assert await job_number(runner, subject) == 1


@pytest.mark.slow
@pytest.mark.parametrize(
    "harm",
    [
        "import js; js.left = 1",
        "from pyodide.code import run_js; run_js('globalThis.left = 1')",
        "open(__import__('iniconfig').__file__, 'a').write('1 / 0')",
        "big = bytearray(400 * 2**20)",
        f"{WORKER}.eval('setTimeout(() => {{ for (;;); }})')",
        f"{WORKER}.eval('setTimeout(close)')",
    ],
)
async def test_a_worker_that_cannot_be_rewound_is_replaced(runner, harm):
    subject = project(FAILS_WITH_COUNT)
    assert await runner.run_python(subject, f"{PRINT_COUNT}; {harm}") == "1\n"
    assert await job_number(runner, subject) == 1


async def test_a_file_that_warns_when_it_is_compiled_warns_each_time(runner):
    files = {"a.py": "A = '\\d'", "test_it.py": "def test_a(): import a"}
    subject = project(files)
    strict = subject.with_files(subject.files.write("pytest.ini", b"[pytest]\nfilterwarnings = error"))
    assert [(await runner.run_tests(each)).green for each in (subject, strict)] == [True, False]


async def test_keeping_bytecode_does_not_repeat_a_warning_that_is_shown_once(runner):
    test = """
        import warnings
        def warn(): warnings.warn("once")
        def test_it():
            with warnings.catch_warnings(action="default", record=True) as shown:
                warn(), __import__("late"), warn()
            assert len(shown) == 1
    """
    assert (await runner.run_tests(project({"late.py": "", "test_it.py": test}))).green


async def test_the_snapshot_holds_no_watcher_of_the_disk(runner):
    """One would slow every interpreter. It gives itself away by failing on an event with no arguments."""
    assert await runner.run_python(project({}), "import sys; sys.audit('open'); print('none')") == "none\n"
