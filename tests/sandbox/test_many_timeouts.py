"""A run shortens its time limit once it has had five timeouts in a row."""

import asyncio
from dataclasses import replace

import pytest

from pocket_agent import dump_trace, load_trace, replay
from pocket_agent.core.events import TestsRan
from pocket_agent.models.scripted import call
from pocket_agent.sandbox import suite, time_limits
from pocket_agent.verdict.comparison import Comparison, compare, turned_green
from pocket_agent.verdict.run import verification
from pocket_agent.workspace.results import TestResult, TestRun
from tests.engine import FINISH, edit, new_log, play, results
from tests.sandbox.samples import outcomes, project, watched
from tests.warm_runner import warm

LOOP = "while True: pass"


def in_order(*bodies, before="", **settings):
    tests = "".join(f"def test_{n}(request):\n    {body}\n" for n, body in enumerate(bodies))
    return project(f"import pytest, time\n{before}\n{tests}", timeout=0.3, **settings)


async def outcome_list(runner, subject):
    return list(outcomes(await runner.run_tests(subject)).values())


@pytest.fixture
def two_in_a_row(monkeypatch):
    """Each timeout costs a worker, so only some tests wait for five."""
    monkeypatch.setattr(time_limits, "MAX_TIMEOUTS_IN_A_ROW", 2)


@pytest.mark.slow
async def test_what_is_cut_short_is_not_run_and_quick_tests_still_get_their_results(runner):
    run = await runner.run_tests(in_order(*[LOOP] * 45, "pass", "assert 0", "pytest.skip()"))
    assert list(outcomes(run).values()) == ["timeout"] * 5 + ["not_run"] * 40 + [
        "passed",
        "failed",
        "skipped",
    ]
    assert run.results[5].message.startswith("Not run: after 5 timeouts in a row")
    assert run.counts["not_run"] == 40


@pytest.mark.slow
async def test_timeouts_that_are_not_in_a_row_are_waited_for_up_to_a_total(runner, two_in_a_row, monkeypatch):
    monkeypatch.setattr(time_limits, "MAX_TIMEOUTS", 3)
    found = await outcome_list(runner, in_order(*[LOOP, "pass"] * 3, LOOP))
    assert found == ["timeout", "passed"] * 3 + ["not_run"]


@pytest.mark.slow
async def test_a_test_is_not_run_however_it_takes_the_interruption(runner, two_in_a_row):
    fixture = f"@pytest.fixture(scope='session')\ndef shared():\n    {LOOP}"
    bodies = [
        f"try:\n        {LOOP}\n    except BaseException: pass",
        f"with pytest.raises(BaseException):\n        {LOOP}",
        "request.getfixturevalue('shared')",
        "request.getfixturevalue('shared')",
        "time.sleep(100)",
        "sum(range(2**31 - 1))",
    ]
    found = await outcome_list(runner, in_order(*[LOOP] * 2, *bodies, "pass", before=fixture))
    assert found[2:] == ["not_run"] * len(bodies) + ["passed"]


@pytest.mark.slow
async def test_what_an_interrupted_test_left_half_done_fails_no_other(runner, two_in_a_row):
    bodies = [f"BUSY.append(1)\n    {LOOP}", "assert not BUSY", "assert BUSY"]
    found = await outcome_list(runner, in_order(*[LOOP] * 2, *bodies, before="BUSY = []"))
    assert found[2:] == ["not_run", "passed", "failed"]


@pytest.mark.slow
async def test_the_run_ends_once_it_has_lost_too_many_workers(runner, two_in_a_row, monkeypatch):
    monkeypatch.setattr(suite, "MAX_LOST_WORKERS", 2)
    found = await outcome_list(runner, in_order(*["time.sleep(100)"] * 4, "pass"))
    assert found == ["timeout"] * 2 + ["not_run"] * 3


@pytest.mark.slow
@pytest.mark.slowdown(1)
async def test_files_that_loop_on_import_are_cut_short_too(runner, two_in_a_row):
    files = {f"test_{n}.py": LOOP for n in range(4)} | {"test_last.py": "def test_it(): pass"}
    assert await outcome_list(runner, project(files, timeout=0.3)) == ["timeout"] * 2 + ["not_run"] * 2 + [
        "passed"
    ]


@pytest.mark.slow
async def test_javascript_tests_are_cut_short_too(runner, two_in_a_row):
    source = "import test from 'node:test';\n" + "".join(
        f"test('t{n}', () => {{ for (;;); }});" for n in range(5)
    )
    subject = project(
        {"a.test.mjs": f"{source} test('last', () => {{}});"}, language="javascript", timeout=0.3
    )
    assert await outcome_list(runner, subject) == ["timeout"] * 2 + ["not_run"] * 3 + ["passed"]


async def test_a_run_that_is_stopped_reports_the_rest_as_not_run(runner):
    seen, subject = [], replace(in_order("pass", LOOP, "pass"), timeout=200)

    def stop_after_the_first(progress):
        seen[:] = progress.results
        if len(seen) == 1:
            task.cancel()

    task = asyncio.create_task(watched(runner, subject, stop_after_the_first))
    with pytest.raises(asyncio.CancelledError):
        await task
    assert [result.outcome for result in seen] == ["passed", "not_run", "not_run"]


def test_a_test_that_was_not_run_blocks_green():
    assert not TestRun([TestResult("a::one", "passed"), TestResult("a::two", "not_run")]).green


@pytest.mark.parametrize("name", ["a.py::test", "a.py"])
@pytest.mark.parametrize(
    ("later", "is_left_red"),
    [
        ([TestResult("a.py::test", "passed")], False),
        ([TestResult("a.py::test", "skipped")], False),
        ([TestResult("a.py::test", "skipped", skipped_by_source=True)], True),
        ([TestResult("a.py::test", "failed")], True),
        ([TestResult("a.py::test", "not_run")], True),
        ([], True),
    ],
)
def test_it_is_never_fixed_and_may_turn_out_to_skip(name, later, is_left_red):
    before, after = TestRun([TestResult(name, "not_run")]), TestRun(later)
    found = compare(before, after)
    assert (replace(found, left_red=()), bool(found.left_red)) == (Comparison(), is_left_red)
    assert turned_green(before, after) == []


@pytest.mark.slow
async def test_mending_a_shared_loop_is_verified_and_replays(runner):
    tests = "import pytest\nfrom loop import spin\n@pytest.mark.parametrize('n', range(8))\n"
    tests += "def test_spin(n):\n    spin()\n    if n == 7: pytest.skip()\n"
    files = {"loop.py": f"def spin():\n    {LOOP}\n", "tests/test_calc.py": tests}
    mend = edit(LOOP, "pass", "loop.py")
    log = await play(runner, [[call("run_tests"), mend, FINISH]], new_log(files, timeout=0.3))
    assert "0 / 8 passing (5 timeout, 3 not run)" in results(log)[0]
    assert (verification(log).verdict, len(verification(log).tests.fixed)) == ("Verified", 5)
    assert load_trace(dump_trace(log)).first_tests == log.first_tests

    # As the first release recorded it, which waited for every test.
    waited = TestRun([replace(result, outcome="timeout") for result in log.first_tests.results])
    log.events[:] = [replace(e, tests=waited) if isinstance(e, TestsRan) else e for e in log.events]
    assert (await replay(log, warm(runner))).matches
