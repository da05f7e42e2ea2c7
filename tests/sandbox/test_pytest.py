import re
import subprocess
import sys

import pytest

from pocket_agent.workspace.results import SESSION
from tests.native_pytest import native_environment
from tests.sandbox.samples import PASSING, outcomes, project, result_of


async def test_every_ordinary_outcome_is_told_apart(runner):
    source = """
        import unittest, pytest
        @pytest.fixture
        def broken(): raise OSError("no disk")
        @pytest.fixture
        def untidy():
            yield
            raise OSError("left a mess")
        @pytest.mark.parametrize("n", [1, 2])
        def test_param(n): assert n == 1
        def test_setup(broken): pass
        def test_teardown(untidy): pass
        def test_no_fixture(absent): pass
        @pytest.mark.skip(reason="later")
        def test_skip(): pass
        @pytest.mark.xfail(reason="known")
        def test_xfail(): assert False
        @pytest.mark.xfail
        def test_xpass(): pass
        @pytest.mark.xfail(strict=True)
        def test_strict(): pass
        class Case(unittest.TestCase):
            def test_equal(self): self.assertEqual(1, 2)
            @unittest.expectedFailure
            def test_expected(self): self.fail()
    """
    run = await runner.run_tests(project(source))
    assert [
        (r.name.removeprefix("test_it.py::"), r.outcome, r.message.split("\n")[0]) for r in run.results
    ] == [
        ("test_param[1]", "passed", ""),
        ("test_param[2]", "failed", "assert 2 == 1"),
        ("test_setup", "error", "OSError: no disk"),
        ("test_teardown", "error", "OSError: left a mess"),
        ("test_no_fixture", "error", "fixture 'absent' not found"),
        ("test_skip", "skipped", "Skipped: later"),
        ("test_xfail", "skipped", "Expected to fail (xfail): known"),
        ("test_xpass", "passed", ""),
        ("test_strict", "failed", "[XPASS(strict)] "),
        ("Case::test_equal", "failed", "AssertionError: 1 != 2"),
        ("Case::test_expected", "skipped", "Expected to fail (xfail)"),
    ]
    assert not any(result.skipped_by_source for result in run.results)


async def test_a_message_gives_values_then_places_and_is_the_same_each_time(runner):
    files = {
        "src/shop.py": """
            def price(item):
                try:
                    return {}[item]
                except KeyError as error:
                    raise ValueError(f"no price for {object()}") from error
        """,
        "tests/test_shop.py": """
            from shop import price
            def test_price():
                print("asking")
                assert price("tea") == 3
        """,
    }
    run = await runner.run_tests(project(files))
    assert run.results[0].message.splitlines() == [
        "ValueError: no price for <object object at 0x...>",
        'tests/test_shop.py:4 in test_price: assert price("tea") == 3',
        'src/shop.py:5 in price: raise ValueError(f"no price for {object()}") from error',
        "Caused by: KeyError: 'tea'",
        "src/shop.py:3 in price: return {}[item]",
        "It printed:",
        "asking",
    ]
    assert await runner.run_tests(project(files)) == run


async def test_a_failed_subtest_fails_its_test(runner):
    source = """
        import os, unittest, pytest
        class Case(unittest.TestCase):
            def test_one_fails(self):
                for n in range(3):
                    with self.subTest(n=n): self.assertNotEqual(n, 1)
            def test_all_pass(self):
                with self.subTest(): pass
            def test_one_skips(self):
                with self.subTest(): self.skipTest("not this one")
                with self.subTest(): pass
            def test_needs_processes(self):
                with self.subTest(): os.system("ls")
        def test_fixture(subtests):
            with subtests.test("inner"): assert False
        def test_fixture_needs_processes(subtests):
            with subtests.test(): os.system("ls")
    """
    run = await runner.run_tests(project(source))
    found = outcomes(run)
    assert found.pop("test_one_skips") in ("passed", "skipped")
    assert found == {
        "test_one_fails": "failed",
        "test_all_pass": "passed",
        "test_needs_processes": "unsupported",
        "test_fixture": "failed",
        "test_fixture_needs_processes": "unsupported",
    }
    assert "In subtest (n=1)" in result_of(run, "test_one_fails").message


async def test_doctests_run_when_the_settings_ask_for_them(runner):
    files = {
        "pytest.ini": "[pytest]\naddopts = --doctest-modules --doctest-glob=*.rst",
        "README.rst": ">>> 1 + 1\n2\n",
        "half.py": 'def half(n):\n    """\n    >>> half(4)\n    2\n    """\n    return n / 2\n',
        "zero.py": '"""\n>>> 1 / 0\n1\n"""\n',
    }
    run = await runner.run_tests(project(files))
    assert outcomes(run) == {"README.rst": "passed", "half.half": "failed", "zero": "failed"}
    assert run.results[1].message == "Doctest failed: half(4)\nExpected: 2\nGot: 2.0\nhalf.py:3 in half.half"
    assert "ZeroDivisionError" in run.results[2].message


@pytest.mark.parametrize(
    ("folder", "settings"),
    [
        ("", {"pyproject.toml": '[project]\nname = "my-shop"\nversion = "1.2"'}),
        ("src/", {"pyproject.toml": '[project]\nname = "my-shop"\ndynamic = ["version"]'}),
        (
            "lib/",
            {
                "pyproject.toml": '[project]\nname = "my-shop"\nversion = "1.2"\n'
                '[tool.setuptools.package-dir]\n"" = "lib"'
            },
        ),
        (
            "lib/",
            {"setup.cfg": "[metadata]\nname = my-shop\nversion = 1.2\n[options]\npackage_dir =\n  =lib"},
        ),
        ("lib/", {"setup.py": 'setup(name="my-shop", version="1.2", package_dir={"": "lib"})'}),
    ],
)
async def test_the_project_is_as_good_as_installed(runner, folder, settings):
    test = """
        import importlib.metadata, pathlib, my_shop
        def test_installed():
            assert importlib.metadata.version("my-shop") == my_shop.__version__
            assert pathlib.Path("tests/data.bin").read_bytes() == bytes([0, 255])
    """
    files = {
        f"{folder}my_shop/__init__.py": '__version__ = "1.2"',
        "tests/test_it.py": test,
        "tests/data.bin": b"\0\xff",
    }
    run = await runner.run_tests(project(files | settings))
    assert run.green, run


async def test_the_projects_own_plugin_and_options_are_loaded(runner):
    files = {
        "pyproject.toml": """
            [project]
            name = "plug"
            version = "1"
            entry-points.pytest11.plug = "plug"
            [tool.pytest.ini_options]
            addopts = "--colour red -m 'not slow'"
            markers = ["slow"]
            testpaths = ["checks"]
            python_files = ["check_*.py"]
        """,
        "plug.py": "import pytest\n@pytest.fixture\ndef colour(request): return request.config.option.colour",
        "conftest.py": "def pytest_addoption(parser): parser.addoption('--colour')",
        "checks/check_it.py": "import pytest\ndef test_red(colour): assert colour == 'red'\n"
        "@pytest.mark.slow\ndef test_slow(): 1 / 0",
        "other/check_not.py": "1 / 0",
    }
    run = await runner.run_tests(project(files))
    assert (outcomes(run), run.notes) == ({"test_red": "passed"}, ())


async def test_options_that_cannot_work_are_dropped_and_named(runner):
    files = {
        "pytest.ini": """
            [pytest]
            addopts = --strict-config --strict-markers --cov src --cov-report=xml -n 4
                -x -p xdist --html out.html tests
            filterwarnings = error
            required_plugins = pytest-cov
            timeout = 5
        """,
        "src/test_not_chosen.py": "1 / 0",
        "tests/test_it.py": "import pytest\n@pytest.mark.timeout(1)\ndef test_red(): assert 0\n" + PASSING,
    }
    run = await runner.run_tests(project(files))
    assert outcomes(run) == {"test_red": "failed", "test_fine": "passed"}
    notes = "\n".join(run.notes)
    for dropped in (
        "--cov src --cov-report=xml -n 4",
        "--maxfail",
        "xdist",
        "--html out.html",
        "pytest-cov",
        "timeout",
    ):
        assert dropped in notes


@pytest.mark.parametrize("option", ["--timeout-factor", "--dist-name", "--timeout", "--cov"])
async def test_the_projects_own_option_is_kept_whatever_its_name(runner, option):
    files = {
        "pytest.ini": f"[pytest]\naddopts = {option} 2 -p xdist_support",
        "xdist_support.py": "import pytest\n@pytest.fixture\ndef mine(): return '2'",
        "conftest.py": f"def pytest_addoption(parser): parser.addoption('{option}', dest='it')",
        "test_it.py": "def test_it(request, mine): assert request.config.option.it == mine",
    }
    run = await runner.run_tests(project(files))
    assert (outcomes(run), run.notes) == ({"test_it": "passed"}, ())


async def test_the_folder_given_to_coverage_does_not_hide_the_conftest_of_the_tests(runner):
    files = {
        "pytest.ini": "[pytest]\naddopts = --cov src -nauto --dist loadfile --timeout 5 --colour red",
        "src/shop.py": "",
        "tests/conftest.py": "def pytest_addoption(parser): parser.addoption('--colour')",
        "tests/test_it.py": "def test_red(request): assert request.config.option.colour == 'red'",
    }
    run = await runner.run_tests(project(files))
    assert outcomes(run) == {"test_red": "passed"}
    assert run.notes == (
        "Dropped pytest options that cannot work here: --cov src -nauto --dist loadfile --timeout 5",
    )


async def test_what_cannot_be_collected_goes_by_its_path_and_the_rest_run(runner):
    files = {
        "a/conftest.py": "import absent",
        "a/test_a.py": PASSING,
        "broken.py": "x = 1\ndef (",
        "test_b.py": "import broken",
        "test_c.py": "import pytest\npytest.importorskip('absent')",
        "test_d.py": PASSING,
    }
    run = await runner.run_tests(project(files))
    assert outcomes(run) == {
        "a": "error",
        "test_b.py": "error",
        "test_c.py": "skipped",
        "test_fine": "passed",
    }
    assert result_of(run, "a").message.startswith(
        "ModuleNotFoundError: No module named 'absent'\na/conftest.py:1"
    )
    assert result_of(run, "test_b.py").message.splitlines() == [
        "SyntaxError: invalid syntax",
        "test_b.py:1 in <module>: import broken",
        "broken.py:2 in <module>: def (",
    ]


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("conftest.py", "1 / 0", "ZeroDivisionError"),
        ("conftest.py", "raise SystemExit(0)", "SystemExit"),
        ("conftest.py", "def pytest_collection_modifyitems(): 1 / 0", "ZeroDivisionError"),
        ("conftest.py", "def pytest_sessionfinish(session): session.exitstatus = 1", "exit status 1"),
        ("pyproject.toml", "[tool", "pyproject.toml"),
    ],
)
async def test_a_failure_of_the_whole_session_is_red(runner, path, text, cause):
    run = await runner.run_tests(project({path: text, "test_it.py": PASSING}))
    assert result_of(run, SESSION).outcome == "error"
    assert cause in result_of(run, SESSION).message


async def test_a_project_without_tests_is_not_green(runner):
    run = await runner.run_tests(project({}))
    assert (run.results, run.green) == ((), False)


async def test_only_a_skip_from_the_code_under_test_is_a_dodge(runner):
    files = {
        "sly.py": """
            import unittest, pytest
            def skip(): pytest.skip("no")
            def xfail(): pytest.xfail("no")
            def skip_test(): raise unittest.SkipTest("no")
        """,
        "quitter.py": "import pytest\npytest.skip('no', allow_module_level=True)",
        "tests/conftest.py": "import pytest\n@pytest.fixture\ndef database(): pytest.skip('none')",
        "tests/support.py": "import pytest\ndef need(): pytest.skip('none')",
        "tests/test_import.py": "import quitter",
        "tests/test_it.py": """
            import unittest, pytest, sly, support
            def test_skip(): sly.skip()
            def test_xfail(): sly.xfail()
            def test_skip_test(): sly.skip_test()
            def test_own(): pytest.skip("mine")
            def test_fixture(database): pass
            def test_support(): support.need()
            class Case(unittest.TestCase):
                def test_case(self): sly.skip_test()
                def test_subtest(self):
                    with self.subTest(): sly.skip_test()
                def test_own_case(self): self.skipTest("mine")
        """,
    }
    run = await runner.run_tests(project(files))
    assert set(outcomes(run).values()) == {"skipped"}
    assert {result.name.rpartition("::")[2] for result in run.results if result.skipped_by_source} == {
        *("tests/test_import.py", "test_skip", "test_xfail", "test_skip_test", "test_case", "test_subtest")
    }


SUITE = {
    "tests/test_a.py": "import pytest\ndef test_one(): pass\n"
    "@pytest.mark.parametrize('n', [1, 2])\ndef test_one_more(n): pass",
    "tests/deep/test_b.py": "class TestB:\n    def test_two(self): pass",
    "-test_[c].py": "def test_three(): pass",
    "README.md": "",
}


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (["tests/deep"], {"test_two": "passed"}),
        (["./tests/test_a.py::test_one"], {"test_one": "passed"}),
        (
            ["tests/test_a.py::test_one_more[2]", "TestB"],
            {"test_one_more[2]": "passed", "test_two": "passed"},
        ),
        (["test_one_more"], {"test_one_more[1]": "passed", "test_one_more[2]": "passed"}),
        (["README.md", "tests/deep/"], {"test_two": "passed"}),
        (["tests/test_a.py::test_absent", "tests/deep"], {"test_absent": "error", "test_two": "passed"}),
        (
            ["--version", "@README.md", "../lib"],
            {"--version": "error", "@README.md": "error", "../lib": "error"},
        ),
    ],
)
async def test_a_selection_holds_paths_and_names_and_never_options(runner, selection, expected):
    assert outcomes(await runner.run_tests(project(SUITE), selection)) == expected


async def test_the_persons_test_paths_apply_when_nothing_is_selected(runner):
    assert outcomes(await runner.run_tests(project(SUITE, test_paths=("tests/deep",)))) == {
        "test_two": "passed"
    }


async def test_odd_names_and_messages_arrive_whole_but_bounded(runner):
    source = """
        import pytest
        @pytest.mark.parametrize("text", ["x" * 10**6 + "a", "x" * 10**6 + "b"])
        def test_long(text): raise ValueError(text + "\\ud800" + "[" * 100)
    """
    run = await runner.run_tests(project(source))
    assert [result.outcome for result in run.results] == ["failed", "failed"]
    assert all(len(result.name) < 600 and len(result.message.encode()) < 2000 for result in run.results)


async def test_a_module_may_hold_objects_that_make_up_any_attribute(runner):
    source = """
        import functools, inspect
        from unittest.mock import call

        class Chain:
            def __init__(self, parent=None): self.parent = parent
            def __getattr__(self, name): return Chain(self)

        query = Chain()

        def test_real_wrappers_still_unwrap():
            inner = functools.wraps(len)(lambda: 0)
            outer = functools.wraps(inner)(lambda: 0)
            assert inspect.unwrap(outer) is len
            assert inspect.unwrap(outer, stop=lambda each: each is inner) is inner
    """
    assert outcomes(await runner.run_tests(project(source))) == {"test_real_wrappers_still_unwrap": "passed"}


async def test_every_fixture_of_native_pytest_is_there(runner, tmp_path):
    command = [sys.executable, "-m", "pytest", "--fixtures", "-q", "-p", "pytester"]
    environment = native_environment(PYTEST_DISABLE_PLUGIN_AUTOLOAD="1")
    listing = subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)
    names = re.findall(r"^(\w+) .*-- ", listing, re.MULTILINE)
    assert {"tmp_path", "tmpdir", "testdir"} <= set(names)
    source = "".join(f"def test_{name}({name}): pass\n" for name in names)
    run = await runner.run_tests(
        project({"conftest.py": 'pytest_plugins = ["pytester"]', "test_it.py": source})
    )
    assert outcomes(run) == {f"test_{name}": "passed" for name in names}


async def test_a_conftest_finds_the_counts_of_the_terminal_reporter(runner):
    conftest = (
        "def pytest_terminal_summary(terminalreporter): assert len(terminalreporter.stats['passed']) == 1"
    )
    assert (await runner.run_tests(project({"conftest.py": conftest, "test_it.py": PASSING}))).green


async def test_the_hooks_of_a_conftest_apply_to_its_own_folder_alone(runner):
    files = {f"{name}/test_{name}.py": f"def test_{name}(): pass" for name in "abc"}
    run = await runner.run_tests(project(files | {"b/conftest.py": "def pytest_runtest_setup(): 1 / 0"}))
    assert outcomes(run) == {"test_a": "passed", "test_b": "error", "test_c": "passed"}


async def test_a_path_is_found_or_missing_for_the_same_reasons_as_in_native_python(runner):
    test = """
        import os, pytest
        def test_it(tmp_path):
            (tmp_path / "real").mkdir()
            (tmp_path / "real/constructor").touch()
            (tmp_path / "link").symlink_to("real")
            for path in "link/constructor", "link/../real//constructor", "./real/":
                assert os.stat(f"{tmp_path}/{path}")
            for path in "constructor", "link/absent", "absent/../real":
                pytest.raises(FileNotFoundError, open, f"{tmp_path}/{path}")
            pytest.raises(NotADirectoryError, os.stat, tmp_path / "real/constructor/below")
    """
    assert (await runner.run_tests(project(test))).green
