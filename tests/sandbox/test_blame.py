"""Where the sandbox is the cause of a result, or may be, the result says so."""

import hashlib
from dataclasses import replace

import pytest

from pocket_agent.tools.report import report
from tests.package_index import PackageIndex, published_wheels, wheel
from tests.sandbox.samples import PASSING, outcomes, project, result_of

pytestmark = pytest.mark.slow

HINT = "The sandbox may be the cause."


async def run_with(runner, pins, files):
    with PackageIndex(*published_wheels(*pins.split())) as index:
        installed = await runner.packages.install(pins.split(), index_url=index.url)
    assert installed.complete, installed.warnings
    return await runner.run_tests(replace(project(files, timeout=30), dependencies=installed.pins))


async def test_a_refusal_that_was_caught_is_named_in_the_failure_and_in_no_other(runner):
    tools = """
        import shutil, socket, subprocess, time
        def attempt(action):
            try: return action()
            except Exception: return None
        def version(): return attempt(lambda: subprocess.check_output(["git", "--version"]))
        def connection(): return attempt(lambda: socket.create_connection(("shop.invalid", 80)))
        def pager(): return shutil.which("less")
    """
    tests = """
        from tools import *
        def test_process(): assert version()
        def test_network(): assert connection()
        def test_program(): assert pager() == 1
        def test_bug(): assert 1 == 2
        def test_retrying():
            while not connection(): pass
    """
    run = await runner.run_tests(project({"tools.py": tools, "test_it.py": tests}, timeout=1))
    assert list(outcomes(run).values()) == ["failed"] * 4 + ["timeout"]
    lacks = "which the browser's sandbox does not have."
    assert [result.message.partition(HINT)[2] for result in run.results] == [
        f" tools.py:5 asked for the program git, {lacks}",
        f" tools.py:6 asked for the network, {lacks}",
        f" tools.py:7 asked for the program less, {lacks}",
        "",
        f" tools.py:6 asked for the network, {lacks}",
    ]
    assert report(run).count(HINT) == 4
    assert run.notes == ()


async def test_a_refusal_that_fails_nothing_at_once_is_a_note(runner):
    source = """
        import shutil
        try: import resource
        except ImportError: resource = None
        def test_limit(): assert resource
        def test_plan_b(): assert shutil.which("git") or "builtin"
    """
    run = await runner.run_tests(project(source))
    assert outcomes(run) == {"test_limit": "failed", "test_plan_b": "passed"}
    assert [note.partition(",")[0] for note in run.notes] == [
        "test_it.py:2 asked for the resource module",
        "test_it.py:5 asked for the program git",
    ]


async def test_an_import_of_what_is_missing_costs_only_the_tests_that_use_it(runner):
    system = """
        import syslog
        from os import mkfifo
        def log(): syslog.syslog("hello")
    """
    tests = """
        import os, pytest, system
        HAS_FIFOS = hasattr(os, "mkfifo")
        def test_other(): assert not HAS_FIFOS and os.geteuid() == os.stat(".").st_uid
        def test_plan_b():
            with pytest.raises(ImportError): import syslog
        def test_constant(): system.syslog.LOG_INFO
        def test_log(): system.log()
        def test_fifo(): system.mkfifo("fifo")
    """
    files = {"system.py": system, "conftest.py": "import system", "test_it.py": tests}
    others = {
        "test_class.py": "import tkinter\nclass Window(tkinter.Frame): pass",
        "test_star.py": "from turtle import *\nforward(1)",
        "test_inner.py": "import dbm.dumb",
        "test_skips.py": "import pytest\npytest.importorskip('curses')",
    }
    assert outcomes(await runner.run_tests(project(files | others))) == {
        "test_other": "passed",
        "test_plan_b": "passed",
        "test_skips.py": "skipped",
        **dict.fromkeys(["test_constant", "test_log", "test_fifo", *list(others)[:3]], "unsupported"),
    }


async def test_a_difference_that_refuses_nothing_is_named_where_it_shows(runner):
    cases = {
        "assert str(pytest.raises(OSError, open, 'absent').value).startswith('[Errno 2]')": "Error numbers",
        "len(range(2**33))": "32-bit",
        "assert sys.platform == 'linux'": "The platform",
        "from _pytest.python import Instance": "on pytest 9",
        "import distutils": "on Python 3.14",
        "locale.setlocale(locale.LC_ALL, 'de_DE'); assert locale.atof('1,5')": "locales such as de_DE",
        "open('.env')": ".env files are left out",
        "open('absent')": "",
        "import pytest_absent": "",
        "2.0**10000": "",
    }
    tests = "".join(f"def test_{index}(): {code}\n" for index, code in enumerate(cases))
    run = await runner.run_tests(project(f"import locale, sys, pytest\n{tests}"))
    for result, words in zip(run.results, cases.values(), strict=True):
        hint = result.message.partition(HINT)[2]
        assert result.outcome == "failed" and words in hint and bool(hint) == bool(words), result


async def test_a_shared_fixture_that_exits_on_a_refusal_excuses_all_its_tests(runner):
    source = """
        import socket, sys, pytest
        @pytest.fixture(scope="session")
        def server():
            try: socket.socket().bind(("127.0.0.1", 0))
            except OSError: sys.exit(1)
        def test_first(server): pass
        def test_second(server): pass
    """
    assert list(outcomes(await runner.run_tests(project(source))).values()) == ["unsupported"] * 2


async def test_a_package_that_rejects_the_platform_is_unsupported_but_the_project_is_not(runner):
    rejects = "raise NotImplementedError('unsupported platform')"
    with PackageIndex(wheel("picky", files={"picky/__init__.py": rejects})) as index:
        subject = project({"test_package.py": "import picky", "test_own.py": rejects})
        run = await runner.run_tests(await runner.install(subject, ["picky"], index_url=index.url))
    assert outcomes(run) == {"test_package.py": "unsupported", "test_own.py": "error"}
    assert result_of(run, "test_package.py").message.startswith("Needs a platform that picky runs on")


async def test_key_derivation_gives_the_keys_that_it_gives_in_native_python(runner):
    cases = [("sha1", b"pw", b"salt", 1), ("SHA256", b"x" * 99, b"", 300, 70), ("sha512", b"", b"s", 2, 5)]
    code = f"import hashlib\nprint([hashlib.pbkdf2_hmac(*case) for case in {cases}])"
    keys = [hashlib.pbkdf2_hmac(*case) for case in cases]
    assert await runner.run_python(project(""), code) == f"{keys}\n"


async def test_key_derivation_is_named_as_slow_only_in_a_timeout(runner):
    source = """
        from hashlib import pbkdf2_hmac
        def test_wrong(): assert pbkdf2_hmac("sha1", b"", b"", 50_001) == b""
        def test_slow(): pbkdf2_hmac("sha1", b"", b"", 10**9)
    """
    run = await runner.run_tests(project(source, timeout=2))
    assert [(each.outcome, HINT in each.message) for each in run.results] == [
        ("failed", False),
        ("timeout", True),
    ]


ZONES = """
    import os, time, pytest
    from datetime import datetime
    JULY = 1593604800
    def test_utc_at_first():
        assert (time.tzname, time.strftime("%H %Z", time.localtime(JULY))) == (("UTC", "UTC"), "12 UTC")
    @pytest.mark.parametrize("zone, names, west, local", [
        ("UTC", ("UTC", "UTC"), 0, "12:00 UTC +0000"),
        ("JST-9", ("JST", "JST"), -32400, "21:00 JST +0900"),
        ("EST+05EDT,M4.1.0,M10.5.0", ("EST", "EDT"), 18000, "08:00 EDT -0400"),
        ("Australia/Adelaide", ("ACST", "ACDT"), -34200, "21:30 ACST +0930"),
        ("America/New_York", ("EST", "EDT"), 18000, "08:00 EDT -0400"),
    ])
    def test_zone(zone, names, west, local):
        os.environ["TZ"] = zone
        time.tzset()
        assert (time.tzname, time.timezone) == (names, west)
        assert time.strftime("%H:%M %Z %z", time.localtime(JULY)) == local
        assert f"{datetime.fromtimestamp(JULY).astimezone():%H:%M %Z %z}" == local
        assert time.mktime(time.localtime(JULY)) == datetime.fromtimestamp(JULY).timestamp() == JULY
"""


async def test_tzset_changes_local_time_until_the_run_ends(runner):
    subject = project(ZONES)
    for _ in "a new worker", "the same, rewound":
        run = await runner.run_tests(subject)
        assert [(result.outcome, result.message) for result in run.results] == [("passed", "")] * 6


async def test_recursion_that_overflows_the_browsers_stack_is_a_recursion_error_with_its_place(runner):
    source = """
        import functools, pytest
        class Box:
            def _set(self, value): self.value = value
            value = property(None, _set)
        class Node:
            def __init__(self, next): self.next = next
        def forever(): functools.partial(forever)()
        def depth(n): return n and 1 + max(depth(m) for m in [n - 1])
        def test_setter(): Box().value = 1
        def test_expected(): pytest.raises(RecursionError, forever)
        def test_chain():
            head = None
            for _ in range(200_000): head = Node(head)
        def test_no_limit_is_left(): assert depth(300) == 300
        def test_beyond_help(): compile("x" + " + x" * 100_000, "", "eval")
    """
    run = await runner.run_tests(project(source))
    assert list(outcomes(run).values()) == ["failed", "passed", "passed", "passed", "crashed"]
    *account, hint = result_of(run, "test_setter").message.splitlines()
    assert account == [
        "RecursionError: maximum recursion depth exceeded",
        "test_it.py:9 in test_setter: def test_setter(): Box().value = 1",
        "test_it.py:3 in _set: def _set(self, value): self.value = value",
    ]
    assert hint.startswith(HINT)
    assert result_of(run, "test_beyond_help").message.endswith("\ntest_it.py:15 in test_beyond_help")


async def test_a_plugin_that_fails_the_session_is_quoted(runner):
    conftest = """
        def pytest_sessionfinish(session):
            print("Coverage is too low.")
            session.exitstatus = 1
        def pytest_terminal_summary(terminalreporter):
            terminalreporter.section("snapshots")
            terminalreporter.write_line("\\x1b[31m1 snapshot unused\\x1b[0m")
    """
    run = await runner.run_tests(project({"conftest.py": conftest, "test_it.py": PASSING}), fresh=True)
    assert run.results[-1].message.splitlines() == [
        "No test failed, but pytest ended with exit status 1.",
        "Coverage is too low.",
        "snapshots",
        "1 snapshot unused",
    ]


async def test_hypothesis_finds_the_smallest_failure(runner):
    source = """
        from hypothesis import given, settings, strategies
        @settings(deadline=None, derandomize=True)
        @given(strategies.integers())
        def test_small(n): assert n < 50
    """
    run = await run_with(runner, "hypothesis==6.179.0 sortedcontainers==2.4.0", source)
    [result] = run.results
    assert result.outcome == "failed" and "n=50" in result.message
    assert HINT not in result.message


async def test_every_http_client_needs_the_network(runner):
    pins = """requests==2.34.2 urllib3==2.8.1 charset-normalizer==3.5.3 idna==3.22 certifi==2026.10.19.post1
        httpx==0.29.0 httpcore==1.0.9 h11==0.16.0 anyio==4.17.0 typing-extensions==4.16.0"""
    source = """
        import asyncio, httpx, pytest, requests, urllib.request
        def in_a_loop(url): asyncio.run(httpx.AsyncClient().get(url))
        @pytest.mark.parametrize("url", ["http://127.0.0.1:9/", "https://localhost:9/", "https://shop.invalid/"])
        @pytest.mark.parametrize("get", [urllib.request.urlopen, requests.get, httpx.get, in_a_loop])
        def test_get(get, url): get(url)
    """
    run = await run_with(runner, pins, source)
    reasons = [(result.outcome, result.message.partition(",")[0]) for result in run.results]
    assert reasons == [("unsupported", "Needs the network")] * 12, run.results
    assert not any("asked for" in note for note in run.notes)  # urllib3 tries a socket as it is imported.


async def test_a_second_try_after_an_overflow_does_not_let_the_canaries_off(runner):
    source = """
        import functools, pytest
        def forever(): functools.partial(forever)()
        def test_it(request):
            request.session.items = []
            pytest.raises(RecursionError, forever)
    """
    run = await runner.run_tests(project(source), fresh=True)
    assert (outcomes(run), run.tampering) == ({"test_it": "passed"}, ("silent",))
