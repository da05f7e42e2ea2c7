import asyncio

import pytest

from pocket_agent.errors import SandboxError
from pocket_agent.native.sandbox import BrowserFrame, host_page, sandbox_in
from pocket_agent.sandbox.frame import MAX_SLOWDOWN
from tests.sandbox.samples import PASSING, outcomes, project, watched

pytestmark = pytest.mark.slow

ENDLESS = project("def test_loop():\n    while True: pass", timeout=200)


async def test_each_run_has_a_fresh_interpreter_and_fresh_files(runner):
    test = """
        import builtins, os, answer
        def test_answer():
            assert not hasattr(builtins, "seen") and not os.path.exists("/tmp/seen")
            builtins.seen = open("/tmp/seen", "w")
            assert answer.VALUE == 2
    """
    runs = [
        await runner.run_tests(project({"answer.py": f"VALUE = {n}", "test_it.py": test}))
        for n in (1, 2, 3, 2)
    ]
    assert [run.green for run in runs] == [False, True, False, True]


async def test_workers_do_not_share_their_random_numbers(runner, real_reuse):
    code = "import random; print(random.random())"
    assert await runner.run_python(project({}), code) != await runner.run_python(project({}), code)


async def test_progress_comes_in_batches_with_the_full_total_from_the_start(runner):
    source = "import pytest\n@pytest.mark.parametrize('n', range(300))\ndef test_n(n): pass"
    reports = []
    run = await watched(runner, project({"test_a.py": "1 / 0", "test_b.py": source}), reports.append)
    assert {report.total for report in reports} == {301}
    assert all(report.results == run.results[: report.done] for report in reports)
    assert reports[-1].results == run.results
    assert 1 < len(reports) < 300


async def test_calls_may_overlap(runner):
    runs = await asyncio.gather(*(runner.run_tests(project(f"def test_{n}(): pass")) for n in range(3)))
    assert [outcomes(run) for run in runs] == [{f"test_{n}": "passed"} for n in range(3)]


async def test_a_call_can_be_cancelled_at_any_moment_and_its_worker_ends(light_browser):
    async with host_page(light_browser) as page:
        runner = BrowserFrame(page).runner()
        for turns in (1, 2, 5, 20):
            task = asyncio.create_task(runner.run_tests(ENDLESS))
            for _ in range(turns):
                await asyncio.sleep(0)
            task.cancel()
        running = asyncio.Event()
        task = asyncio.create_task(watched(runner, ENDLESS, lambda _: running.set()))
        await running.wait()
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (await runner.run_tests(project(PASSING))).green
        async with asyncio.timeout(30):
            while len(page.workers) > 2:
                await asyncio.sleep(0.05)


async def test_closing_ends_calls_that_are_under_way_and_refuses_new_ones(light_browser):
    async with sandbox_in(light_browser) as runner:
        with pytest.raises(SandboxError, match="closed"):
            await watched(runner, ENDLESS, lambda _: runner.close())
        with pytest.raises(SandboxError, match="closed"):
            await runner.run_tests(ENDLESS)


@pytest.mark.slowdown(MAX_SLOWDOWN)
async def test_a_slow_device_is_given_more_time(light_browser):
    class SlowFrame(BrowserFrame):
        async def measure_speed(self):
            return await super().measure_speed() / 100

    patient = project("import time\ndef test_slow(): time.sleep(1.5)", timeout=0.3)
    async with host_page(light_browser) as page:
        assert (await SlowFrame(page).runner().run_tests(patient)).green


async def test_a_result_that_waits_in_a_busy_frame_is_no_timeout(light_browser):
    stall_first_result = """() => {
        const pass = relay;
        relay = (id, job, data) => {
            if (data.event.includes('"result"')) {
                relay = pass;
                for (const end = Date.now() + 1500; Date.now() < end; );
            }
            pass(id, job, data);
        };
    }"""

    class FastFrame(BrowserFrame):
        async def measure_speed(self):
            return float("inf")

    quick = project("def test_a(): pass\ndef test_b(): pass", timeout=0.5)
    async with host_page(light_browser) as page:
        runner = FastFrame(page).runner()
        await runner.run_tests(quick)
        await page.frames[1].evaluate(stall_first_result)
        assert outcomes(await runner.run_tests(quick)) == {"test_a": "passed", "test_b": "passed"}


async def test_an_endless_test_times_out_although_the_frame_gives_no_echo(light_browser):
    async with host_page(light_browser) as page:
        runner = BrowserFrame(page).runner()
        await runner.run_tests(project(PASSING))
        await page.frames[1].evaluate("() => { echo = () => {}; }")
        run = await runner.run_tests(project("def test_loop():\n    while True: pass", timeout=0.1))
    assert outcomes(run) == {"test_loop": "timeout"}


@pytest.mark.parametrize(
    ("path", "source", "error"),
    [
        ("a.py", b"x = 1\ndef (:\n", "a.py, line 2: invalid syntax\n    def (:"),
        ("a.py", b"return 1", "a.py, line 1: 'return' outside function"),
        ("a.py", b"x = '\0'", "null bytes"),
        ("a.py", b"x = '\xe9'", "UTF-8"),
        ("a.py", b"# coding: nonsense\n", "nonsense"),
        ("a.py", b"x = " + b"-" * 100_000 + b"1", "a.py"),
        ("a.py", b"x = " + b"1+" * 100_000 + b"1", "a.py"),
        ("a.py", b"# coding: latin-1\r\nx = '\xe9'\r\n", ""),
        ("a.py", b"\xef\xbb\xbfx = '\\d'\nwhile True: pass", ""),
        ("notes.txt", b"def (", ""),
    ],
    ids=range(10),
)
async def test_syntax_is_checked_as_python_would_read_the_file(runner, path, source, error):
    found = await runner.check_syntax(project({path: source}), path)
    assert error in found if error else found == ""


async def test_a_syntax_check_leaves_nothing_for_the_next_job(runner):
    await runner.check_syntax(project({"a.py": "x = 1"}), "a.py")
    assert await runner.run_python(project({"b.py": ""}), "import os; print(os.listdir())") == "['b.py']\n"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("import shop, sys; print(shop.PRICE, __name__); print('é', file=sys.stderr)", "3 __main__\né\n"),
        ("print('before')\n{}['key']", "before\nTraceback"),
        ("def (", "SyntaxError"),
        ("print('before', end='')\nwhile True: pass", "before\nTimed out after 1 s."),
        ("import os; os._exit(4)", "exit status 4"),
        ("input()", "EOFError"),
        ("while True: print('x' * 1000)", "(the rest of the output was left out)\nTimed out"),
    ],
)
async def test_run_python_gives_what_was_printed_and_how_it_ended(runner, code, expected):
    output = await runner.run_python(project({"src/shop.py": "PRICE = 3"}, timeout=1), code)
    assert expected in output
    assert len(output) < 25_000


TESTED = {
    "shop.py": "import pytest\ndef price(): return 3\ndef len(x): return 0\ndef test_extra(): pass\n"
    "@pytest.fixture(autouse=True)\ndef meddle(): pass\npytestmark = pytest.mark.skip",
    "other.py": "def price(): return 4\ndef tax(): return 1\ndef test_starred(): pass",
    "test_it.py": "import os.path\nfrom shop import price\ndef test_old(): assert len([price()]) == 1",
    "test_star.py": "from other import *\ndef test_old(): assert price() == 4",
    "test_broken.py": "import absent",
}
NEW = "def test_new(): pass"


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("test_it.py", f"import os\nfrom shop import price\nfrom other import tax\n{NEW}"),
        ("test_it.py", "import pytest\n@pytest.mark.parametrize('n', [1, 2])\ndef test_new(n): assert 0"),
        ("test_star.py", f"from other import price\n{NEW}"),
        ("tests/test_fresh.py", f"from shop import not_written_yet\n{NEW}"),
        ("test_broken.py", NEW),
    ],
)
async def test_one_new_test_with_its_imports_is_accepted(runner, path, code):
    assert await runner.check_new_test(project(TESTED), path, "test_new", code) == ""


@pytest.mark.parametrize(
    ("path", "name", "code", "reason"),
    [
        ("test_it.py", "test_new", "    assert False", "syntax error"),
        ("test_it.py", "test_new", f"price = None\n{NEW}", "only imports and one function"),
        ("test_it.py", "test_other", NEW, "only imports and one function"),
        ("test_it.py", "test_old", "def test_old(): pass", "already has"),
        ("test_star.py", "test_starred", "def test_starred(): pass", "already has"),
        ("test_it.py", "helper", "def helper(): pass", "would not collect"),
        ("test_it.py", "test_new", f"import pytest\n@pytest.fixture(autouse=True)\n{NEW}", "decorated"),
        ("test_it.py", "test_new", "def test_new(a=(price := 1)): pass", "may not assign"),
        ("test_it.py", "test_new", f"from other import *\n{NEW}", "may not import"),
        ("test_it.py", "test_new", f"from other import price\n{NEW}", "Importing price"),
        ("test_star.py", "test_new", f"from shop import price\n{NEW}", "Importing price"),
        ("test_it.py", "test_new", f"from shop import len\n{NEW}", "Importing len"),
        ("test_it.py", "test_new", f"from shop import pytestmark\n{NEW}", "Importing pytestmark"),
        ("test_it.py", "test_new", f"from shop import meddle\n{NEW}", "Importing meddle"),
        ("test_it.py", "test_new", f"from shop import test_extra\n{NEW}", "Importing test_extra"),
        ("test_it.py", "test_new", f"from shop import not_written_yet\n{NEW}", "could not be collected"),
    ],
)
async def test_code_that_does_more_than_add_one_test_is_refused(runner, path, name, code, reason):
    assert reason in await runner.check_new_test(project(TESTED), path, name, code)
