import pytest

from pocket_agent.workspace.results import SESSION
from tests.sandbox.samples import PASSING, outcomes, project, result_of

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("real_reuse")]


def between_passing_tests(body, **settings):
    source = f"def test_before(): pass\n\ndef test_accident(request):\n    {body}\n\ndef test_after(): pass\n"
    return project(f"import asyncio, os, re, sys, time, pytest\n{source}", **settings)


@pytest.mark.parametrize(
    "body",
    [
        "while True: pass",
        "time.sleep(1000)",
        "re.match(r'(a+)+$', 'a' * 60 + 'b')",
        "sum(range(10**12))",
        "while True: print('x' * 10_000)",
        "asyncio.run(asyncio.sleep(1000))",
        "request.addfinalizer(lambda: time.sleep(1000))",
    ],
)
async def test_a_test_that_never_ends_times_out_and_the_rest_still_run(runner, body):
    run = await runner.run_tests(between_passing_tests(body, timeout=0.5))
    assert outcomes(run) == {"test_before": "passed", "test_accident": "timeout", "test_after": "passed"}
    assert "0.5 s" in result_of(run, "test_accident").message


async def test_a_loop_that_swallows_every_exception_still_times_out(runner):
    source = """
        def test_stubborn():
            while True:
                try:
                    while True: pass
                except BaseException:
                    pass
    """
    assert outcomes(await runner.run_tests(project(source, timeout=0.3))) == {"test_stubborn": "timeout"}


@pytest.mark.parametrize(
    ("body", "outcome", "cause"),
    [
        ("os._exit(0)", "crashed", "exit status 0"),
        ("os.abort()", "crashed", "died"),
        ("sys.exit(0)", "failed", "SystemExit"),
        ("raise KeyboardInterrupt", "error", "KeyboardInterrupt"),
        ("pytest.exit('enough', returncode=0)", "error", "enough"),
    ],
)
async def test_ending_the_interpreter_is_never_a_pass(runner, body, outcome, cause):
    run = await runner.run_tests(between_passing_tests(body))
    assert outcomes(run) == {"test_before": "passed", "test_accident": outcome, "test_after": "passed"}
    assert cause in result_of(run, "test_accident").message


@pytest.mark.parametrize(
    ("source", "outcome"),
    [
        ("while True: pass", "timeout"),
        ("import os; os._exit(0)", "crashed"),
        ("raise SystemExit(0)", "error"),
    ],
)
@pytest.mark.slowdown(1)
async def test_a_file_that_ends_collection_is_named_and_other_files_still_run(runner, source, outcome):
    run = await runner.run_tests(
        project({"test_a.py": PASSING, "test_b.py": source, "test_c.py": PASSING}, timeout=0.5)
    )
    assert {result.name: result.outcome for result in run.results} == {
        "test_a.py::test_fine": "passed",
        "test_b.py": outcome,
        "test_c.py::test_fine": "passed",
    }


@pytest.mark.slowdown(1)
async def test_a_loop_in_the_root_conftest_fails_the_session(runner):
    run = await runner.run_tests(
        project({"conftest.py": "while True: pass", "test_a.py": PASSING}, timeout=0.5)
    )
    assert outcomes(run) == {SESSION: "timeout"}


async def test_tests_whose_names_change_after_a_crash_are_not_lost(runner):
    source = """
        import os, random, pytest
        def test_dies(): os._exit(1)
        @pytest.mark.parametrize("value", [random.random()])
        def test_random(value): pass
    """
    run = await runner.run_tests(project(source))
    assert [result.outcome for result in run.results] == ["crashed", "error"]


async def test_a_deep_failure_is_a_short_failure(runner):
    source = """
        def down(depth):
            return down(depth - 1) if depth else 1 / 0
        def test_deep(): down(900)
        def test_endless(): down(-1)
    """
    run = await runner.run_tests(project(source, timeout=0.5))
    assert outcomes(run) == {"test_deep": "failed", "test_endless": "failed"}
    assert run.results[0].message.splitlines() == [
        "ZeroDivisionError: division by zero",
        "test_it.py:3 in test_deep: def test_deep(): down(900)",
        "test_it.py:2 in down (901 times): return down(depth - 1) if depth else 1 / 0",
    ]
    assert run.results[1].message.startswith("RecursionError")


async def test_memoised_recursion_goes_as_deep_as_in_native_python(runner):
    source = """
        from functools import cache, lru_cache
        @lru_cache(maxsize=64)
        def count(n): return count(n - 1) + 1 if n else 0
        @cache
        def total(n): return total(n - 1) + n if n else 0
        def test_deep():
            assert (count(480), total(480)) == (480, 115440)
            assert count.cache_info().misses == 481
    """
    assert outcomes(await runner.run_tests(project(source))) == {"test_deep": "passed"}


async def test_memory_is_capped_at_a_gibibyte_and_the_next_test_has_it_back(runner):
    source = """
        hoard = []
        def test_greedy():
            try:
                while True: hoard.append(bytes(50 * 2**20))
            finally:
                print(len(hoard))
        def test_after(): assert len(bytes(500 * 2**20))
    """
    run = await runner.run_tests(project(source, timeout=60))
    assert outcomes(run) == {"test_greedy": "failed", "test_after": "passed"}
    assert "1 GiB" in run.results[0].message
    assert 15 <= int(run.results[0].message.splitlines()[-1]) <= 20


async def test_files_have_a_quota_that_deleting_gives_back(runner):
    source = """
        import os
        def test_sparse(tmp_path):
            with open(tmp_path / "huge", "wb") as file: file.truncate(2**30)
        def test_greedy(tmp_path):
            for index in range(100): (tmp_path / str(index)).write_bytes(bytes(20 * 2**20))
        def test_tidy(tmp_path):
            for index in range(20):
                (tmp_path / "file").write_bytes(bytes(20 * 2**20))
                (tmp_path / "file").unlink()
    """
    run = await runner.run_tests(project(source, timeout=60))
    assert outcomes(run) == {"test_sparse": "failed", "test_greedy": "failed", "test_tidy": "passed"}
    assert "No space left" in run.results[1].message


async def test_a_flood_of_output_is_bounded_and_spares_the_next_test(runner):
    source = """
        def flood():
            for _ in range(1500): print("x" * 2**20)
        def test_captured():
            flood()
            assert False
        def test_in_memory(capsys): flood()
        def test_after(capfd):
            print("hello")
            assert capfd.readouterr().out == "hello\\n"
    """
    run = await runner.run_tests(project(source, timeout=60))
    assert outcomes(run) == {"test_captured": "failed", "test_in_memory": "passed", "test_after": "passed"}
    assert len(run.results[0].message) < 1000


async def test_what_a_browser_lacks_by_default_works_as_in_native_python(runner):
    source = """
        import asyncio, datetime, decimal, logging, signal, sqlite3, sys, time, unittest, zoneinfo
        async def double(value):
            await asyncio.sleep(0.01)
            return 2 * value
        async def both(): return await asyncio.gather(double(1), double(2))
        def test_asyncio():
            assert asyncio.run(both()) == [2, 4]
            assert asyncio.new_event_loop().run_until_complete(double(4)) == 8
        class Case(unittest.IsolatedAsyncioTestCase):
            async def test_signal(self):
                asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, (stop := asyncio.Event()).set)
                signal.raise_signal(signal.SIGUSR1)
                await stop.wait()
            async def test_case(self): self.assertEqual(await double(2), 4)
        def test_zones():
            noon = datetime.datetime(2020, 7, 1, 12, tzinfo=zoneinfo.ZoneInfo("Europe/Paris"))
            assert noon.astimezone(zoneinfo.ZoneInfo("UTC")).hour == 10
        def test_library(caplog):
            logging.getLogger().warning("careful")
            assert caplog.messages == ["careful"]
            assert sqlite3.connect(":memory:").execute("select 2").fetchone() == (decimal.Decimal(2),)
            assert sys.dont_write_bytecode
            assert not __file__.startswith(sys.prefix)
    """
    run = await runner.run_tests(project(source))
    assert [(result.outcome, result.message) for result in run.results] == [("passed", "")] * 5


NEEDS = {
    "import asyncio; asyncio.run(asyncio.create_subprocess_exec('python'))": "asyncio's subprocesses",
    "import subprocess; subprocess.run(['ls'])": "the program ls",
    "import os; os.system('ls')": "the program ls",
    "import multiprocessing; multiprocessing.Pool()": "processes",
    "import multiprocessing; multiprocessing.Process().start()": "",
    "import os; os.fork()": "processes",
    "import socket; socket.socket().bind(('127.0.0.1', 0))": "the network",
    "import socket; socket.gethostbyname('shop.invalid')": "the network",
    "import pty; pty.openpty()": "terminals",
    "from unittest import mock; mock.patch('os.link').start()": "os.link",
    "import pathlib; pathlib.Path('a').hardlink_to('b')": "PosixPath.hardlink_to",
    "import hashlib; hashlib.scrypt": "hashlib.scrypt",
    "from signal import alarm": "signal.alarm",
    "import os; os.mkfifo('pipe')": "os.mkfifo",
    "import tkinter": "the tkinter module",
    "import os; r, w = os.pipe(); os.close(w); os.read(r, 1)": "blocking pipes",
    "import shelve; shelve.open('shelf')": "the dbm module",
}


async def test_what_no_browser_has_is_unsupported_with_its_reason(runner):
    source = "".join(f"def test_{index}():\n    {code}\n" for index, code in enumerate(NEEDS))
    run = await runner.run_tests(
        project({"test_a.py": source + PASSING, "test_b.py": "import os; os.nice(1)"})
    )
    for index, (code, need) in enumerate(NEEDS.items()):
        result = result_of(run, f"test_{index}")
        assert result.outcome == "unsupported", (code, result.message)
        assert result.message.startswith(f"Needs {need}"), code
    assert result_of(run, "test_b.py").outcome == "unsupported"
    assert run.green


async def test_every_standard_module_of_linux_is_there_or_unsupported(runner):
    source = """
        import sys, pytest
        ELSEWHERE = "_aix_support _android_support _apple_support _ios_support _osx_support _scproxy".split()
        WINDOWS = "_overlapped _winapi _wmi msvcrt nt winreg winsound".split()
        NAMES = sys.stdlib_module_names - {"antigravity", *ELSEWHERE, *WINDOWS}
        @pytest.mark.parametrize("name", sorted(NAMES))
        def test_import(name): __import__(name)
    """
    run = await runner.run_tests(project(source))
    assert len(run.results) > 250
    assert [each.name for each in run.results if each.outcome not in ("passed", "unsupported")] == []


async def test_what_could_be_a_bug_at_home_too_is_not_excused_as_unsupported(runner):
    source = """
        import os
        def test_own_module(): from resource import absent
        def test_overflow(): len(range(2**33))
        def test_impatient_pipe():
            r, w = os.pipe()
            os.set_blocking(r, False)
            os.read(r, 1)
    """
    run = await runner.run_tests(project({"resource.py": "", "test_it.py": source}))
    assert [(result.outcome, result.message.partition(":")[0]) for result in run.results] == [
        ("failed", "ImportError"),
        ("failed", "OverflowError"),
        ("failed", "BlockingIOError"),
    ]


async def test_a_typo_or_a_missing_package_is_not_excused_as_unsupported(runner):
    source = """
        import os
        def test_typo(): os.getuidd()
        def test_package(): import requests
        def test_windows(): import winreg
    """
    assert set(outcomes(await runner.run_tests(project(source))).values()) == {"failed"}


@pytest.mark.parametrize(
    "path",
    [
        "iniconfig.py",
        "src/iniconfig/__init__.py",
        "py.py",
        "token.py",
        "fractions.py",
        "tests/calendar.py",
        "src/pathspec.py",
    ],
)
async def test_a_module_named_like_one_already_loaded_is_the_one_tested(runner, path):
    name = path.removesuffix("/__init__.py").removesuffix(".py").rpartition("/")[2]
    test = f"import {name}\ndef test_own():\n    assert {name}.ANSWER == 42\n"
    run = await runner.run_tests(project({path: "ANSWER = 41", "tests/test_it.py": test}))
    assert outcomes(run) == {"test_own": "failed"}
    assert run.results[0].message.startswith("assert 41 == 42")


async def test_a_module_that_is_not_on_the_path_displaces_nothing(runner):
    test = (
        "import logging\ndef test_log(caplog):\n    logging.warning('a')\n    assert caplog.messages == ['a']"
    )
    run = await runner.run_tests(project({"scripts/logging.py": "1 / 0", "test_it.py": test}))
    assert run.green
    assert not run.notes


async def test_a_clash_that_the_project_cannot_win_is_reported(runner):
    run = await runner.run_tests(project({"pytest.py": "", "time.py": "", "test_it.py": PASSING}))
    assert outcomes(run) == {"test_fine": "passed", "pytest.py": "error"}
    assert "time.py" in run.notes[0]
