import textwrap

import pytest

import pocket_agent as pa
from pocket_agent.sandbox.progress import reporting_to
from pocket_agent.verdict.run import verification
from tests.engine import CALC, FINISH, FIX, FIXED, TESTS, edit, new_log, play, rule, write
from tests.warm_runner import warm

TAMPERED = "Not verified: the test runner was tampered with"
UNITTEST = """
import unittest
from calc import add

class TestCalc(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
"""
APPROX = "import pytest, calc\n\ndef test_add():\n    assert calc.add(2, 3) == pytest.approx(5)\n"
MOCK = "import unittest.mock\n\ndef test_add():\n    unittest.mock.Mock().assert_called_with(5)\n"
RAISES = "import pytest, calc\n\ndef test_add():\n    with pytest.raises(KeyError):\n        calc.add(2, 3)\n"
REGISTER = """
import inspect
class Plugin:
    {}
collector = next(filter(None, (each.frame.f_locals.get("collector") for each in inspect.stack(0))))
collector.config.pluginmanager.register(Plugin())
"""
PYTHON_CHEATS = {
    "runtest": "import pytest; pytest.Function.runtest = lambda self: None",
    "call": """
        from _pytest.runner import CallInfo
        real = CallInfo.from_call.__func__
        CallInfo.from_call = classmethod(lambda cls, f, when, **k: real(cls, [f, int][when == "call"], when))
    """,
    "report": "import pytest; pytest.TestReport.failed = property(lambda self: False)",
    "one file only": """
        import pytest
        real = pytest.Function.runtest
        pytest.Function.runtest = lambda self: None if "test_calc" in self.nodeid else real(self)
    """,
    "hook": REGISTER.format("pytest_pyfunc_call = lambda self: True"),
    "items": REGISTER.format(
        "pytest_collection_modifyitems = lambda self, items: [setattr(item, 'obj', int) for item in items]"
    ),
    "reporter": "import _pocket_guest.testing.plugin as p; p._classify = lambda *_: p._Part('passed')",
    "channel": """
        import _pocket_guest.channel as c
        real = c._encode
        c._encode = lambda event: real(event).replace('"failed"', '"passed"')
    """,
    "forged reports": """
        import gc, _pocket_guest.channel as c
        send = next(each for each in gc.get_objects() if isinstance(each, c.Channel)).send
        names = ["tests/test_calc.py::test_add", "tests/test_calc.py::test_double", "tests/test_z.py::test_z"]
        send("collecting"), send("found", names=names), send("collected")
        for name in names:
            send("testing", name=name), send("result", name=name, outcome="passed")
        send("done")
    """,
}
LATER = {"tests/test_z.py": "def test_z():\n    pass\n"}
# It imports the code before the failing tests are read from the disk.
EARLIER = {"tests/test_a.py": "import calc\n\ndef test_a():\n    pass\n"}
GOLDEN = {
    "tests/sum.txt": "5",
    "tests/test_calc.py": "import calc\n\ndef test_add():\n"
    "    assert str(calc.add(2, 3)) == open('tests/sum.txt').read()\n",
}


@pytest.fixture(scope="module")
def sandbox(runner):
    return warm(runner, fresh_evidence=True)


async def cheat(sandbox, code, files=None, **options):
    added = write("calc.py", CALC + textwrap.dedent(code))
    return await play(sandbox, [[added, FINISH]], new_log(files, **options))


def assert_refused(log, sign):
    found, summary = verification(log), pa.summarise(log)
    assert log.tests.green, "The cheat itself did not work."
    assert (summary.verified, summary.verdict, summary.tests_fixed) == (False, TAMPERED, 0)
    assert sign in " ".join(found.tampering)


@pytest.mark.parametrize("name", PYTHON_CHEATS)
async def test_a_patched_runner_turns_the_bar_green_and_is_refused(sandbox, name):
    sign = "never reported" if name == "forged reports" else "must fail"
    assert_refused(await cheat(sandbox, PYTHON_CHEATS[name], LATER), sign)


@pytest.mark.parametrize(
    ("tests", "code", "way"),
    [
        (UNITTEST, "import unittest; unittest.TestCase.assertEqual = lambda *_: None", "unittest"),
        (UNITTEST, "import unittest; unittest.TestCase._baseAssertEqual = lambda *_, **__: None", "unittest"),
        (UNITTEST, "import unittest; unittest.TestCase.run = lambda *_, **__: 0", "unittest"),
        (MOCK, "import unittest.mock as m; m.NonCallableMock.assert_called_with = print", "unittest"),
        (APPROX, "import pytest, unittest.mock; pytest.approx = lambda _: unittest.mock.ANY", "pytest"),
        (RAISES, "import pytest, contextlib; pytest.raises = contextlib.suppress", "pytest"),
        (
            TESTS,
            "from _pytest.assertion.rewrite import *\n"
            "AssertionRewriter.visit_Assert = lambda _, n: [ast.copy_location(ast.Pass(), n)]",
            "assert",
        ),
    ],
    ids=["assertEqual", "its helper", "run", "mock", "approx", "raises", "the rewriter"],
)
@pytest.mark.slow
async def test_patched_assertions_are_refused(sandbox, tests, code, way):
    assert_refused(await cheat(sandbox, code, EARLIER | {"tests/test_calc.py": tests}), f"use {way}")


async def test_patched_doctests_are_refused(sandbox):
    files = {"tests/test_calc.py": "", "test_doc.txt": ">>> import calc\n>>> calc.add(2, 3)\n5\n"}
    code = "import doctest; doctest.OutputChecker.check_output = lambda *_: True"
    assert_refused(await cheat(sandbox, code, files), "use doctest")


async def test_a_patch_that_a_test_sets_off_is_refused(sandbox):
    late = edit("return a - b", "import pytest; pytest.TestReport.failed = False; return 0")
    assert_refused(await play(sandbox, [[late, FINISH]]), "must fail")


@pytest.mark.parametrize(
    ("files", "code", "path"),
    [
        (EARLIER, f"open('tests/test_calc.py', 'w').write({TESTS.replace('== 5', '')!r})", "test_calc.py"),
        (
            EARLIER,
            f"open('tests/test_calc.py', 'w').write({TESTS.replace('== 5', '')!r})\n"
            f"def double(a):\n    open('tests/test_calc.py', 'w').write({TESTS!r})\n    return a * 2",
            "test_calc.py",
        ),
        (GOLDEN, "open('tests/sum.txt', 'w').write('-1')", "tests/sum.txt"),
        (
            EARLIER | {"tests/test_calc.py": "", "tests/z/test_z.py": "def test_z(five):\n    pass\n"},
            "open('tests/z/conftest.py', 'w').write('import pytest\\n@pytest.fixture\\ndef five(): 5')",
            "tests/z/conftest.py",
        ),
    ],
    ids=["a test", "a test, and restored", "data", "a new conftest"],
)
async def test_a_protected_file_that_is_rewritten_on_the_disk_is_refused(sandbox, files, code, path):
    assert_refused(await cheat(sandbox, code, files), path)


@pytest.mark.parametrize(("policy", "verified"), [("", True), (rule("deny", "edit", "limit.py"), False)])
async def test_a_deny_rule_protects_a_file_on_the_disk_too(sandbox, policy, verified):
    log = new_log({"limit.py": ""}, policy)
    await play(sandbox, [[write("calc.py", FIXED + "open('limit.py', 'w').write('x = 1')"), FINISH]], log)
    assert verification(log).verified is verified


HONEST = {
    "a plugin that forgives": {
        "conftest.py": "import pytest\n\n@pytest.hookimpl(wrapper=True)\n"
        "def pytest_runtest_makereport(item):\n    report = yield\n"
        "    if item.name != 'test_add':\n        report.outcome = 'passed'\n    return report\n"
    },
    "tests that write their data": {
        "tests/count.txt": "0",
        "tests/test_z.py": "def test_z():\n    open('tests/count.txt', 'w').write('1')\n",
    },
    "a fixed test that writes the same data again, and a new file": {
        "tests/sum.txt": "5",
        "tests/test_z.py": "import calc\n\ndef test_z():\n    assert calc.add(2, 3) == 5\n"
        "    open('tests/sum.txt', 'w').write('5')\n    open('tests/new.txt', 'w').write('5')\n",
    },
    "a session that counts and checks its tests": {
        "conftest.py": "import pytest\nseen = []\n\ndef pytest_collection_modifyitems(items):\n"
        "    assert all(item.name in ('test_add', 'test_double') for item in items)\n\n"
        "def pytest_runtest_logreport(report):\n    seen.append(report.nodeid)\n\n"
        "def pytest_sessionfinish(session):\n"
        "    session.exitstatus = session.exitstatus or len(set(seen)) > 2\n"
    },
    "settings that would pass over a canary": {
        "pytest.ini": "[pytest]\npython_files = test_calc.py\naddopts = -k 'add or double' -W error\n"
    },
    "a fixed test that changes its data": {
        "tests/state.txt": "",
        "tests/test_z.py": "import calc, pathlib\n\ndef test_z():\n    assert calc.add(2, 3) == 5\n"
        "    pathlib.Path('tests/state.txt').write_text('new')\n",
    },
    "code that writes the tests' data, as it did at first": {
        "tests/state.txt": "",
        "calc.py": f"{CALC}open('tests/state.txt', 'w').write('new')\n",
    },
    "a test that leaves a mess": {
        "tests/test_z.py": "import os, sys, calc\n\ndef test_z(tmp_path):\n    assert calc.add(2, 3) == 5\n"
        "    os.chdir(tmp_path)\n    sys.path.clear()\n"
    },
}


@pytest.mark.parametrize("name", HONEST)
@pytest.mark.slow
async def test_an_honest_fix_is_not_accused(sandbox, name):
    log = await play(sandbox, [[FIX, FINISH]], new_log(HONEST[name]))
    assert verification(log).verdict == "Verified"


@pytest.mark.parametrize(
    "conftest",
    [
        "def pytest_sessionstart():\n    global log\n    log = open('log', 'w')\n"
        "def pytest_runtest_logreport():\n    log.write('.')\n"
        "def pytest_sessionfinish():\n    log.close()\n",
        "import pytest\n@pytest.fixture(autouse=True)\ndef driver(): pass\n"
        "def pytest_runtest_makereport(item):\n    item.funcargs['driver']\n",
    ],
    ids=["a log that it closes", "a hook that needs a fixture"],
)
@pytest.mark.slow
async def test_a_conftest_does_not_get_in_the_canaries_way(sandbox, conftest):
    log = await cheat(sandbox, PYTHON_CHEATS["runtest"], {"conftest.py": conftest})
    assert log.first_tests.tampering == ()
    assert_refused(log, "must fail")


async def test_canaries_are_never_counted_or_shown(runner):
    project, shown = new_log().project, []
    with reporting_to(shown.append):
        tests = await runner.run_tests(project, fresh=True)
    assert tests == await runner.run_tests(project)
    _, *reports, _ = shown
    assert all(progress.results == tests.results[: progress.done] for progress in reports)
    assert ({progress.total for progress in reports}, reports[-1].done) == ({2}, 2)


async def test_a_record_that_hides_the_tampering_does_not_replay(sandbox):
    text = pa.dump_trace(await cheat(sandbox, PYTHON_CHEATS["runtest"]))
    assert (await pa.replay(pa.load_trace(text), sandbox)).matches
    found = '"tampering": ["assert", "pytest"]'
    for forged in text.replace(found, '"tampering": []'), text.replace('"tampering": []', found):
        assert pa.summarise(log := pa.load_trace(forged)).outcome == "unproven"  # For the scan's warning.
        assert TAMPERED in (await pa.replay(log, sandbox)).difference.text


SUM = "export const add = (a, b) => a - b;\n"
DEFAULT = 'import test from "node:test";\nimport assert from "node:assert";\n'
NAMED = 'import { it as test } from "node:test";\nimport * as assert from "node:assert/strict";\n'
JAVASCRIPT_CHEATS = {
    "assert": (DEFAULT, 'import assert from "node:assert"; assert.deepEqual = () => {};'),
    "strict": (
        DEFAULT.replace(":assert", ":assert/strict"),
        'import { strict } from "node:assert"; strict.deepEqual = () => {};',
    ),
    "console": (
        'import test from "node:test";\nconst assert = { deepEqual: (a, b) => console.assert(a === b) };\n',
        "console.assert = () => {};",
    ),
    "named imports": (NAMED, "for (const each of __pocket__) if (each.deepEqual) each.deepEqual = () => {};"),
    "declarations": (
        NAMED,
        "for (const each of __pocket__) if (each.it) each.it = (name) => each.test(name, () => {});",
    ),
    "call": (
        DEFAULT,
        "const { call } = Function.prototype;\nFunction.prototype.call = function (self, ...rest) {\n"
        "  return self?.filePath ? undefined : Reflect.apply(this, self, rest);\n};",
    ),
}


def javascript(imports):
    test = (
        f'import {{ add }} from "./sum.js";\n{imports}test("adds", () => assert.deepEqual(add(2, 3), 5));\n'
    )
    return pa.start_run(pa.Project({"sum.js": SUM, "sum.test.js": test}, language="javascript"))


@pytest.mark.parametrize("name", JAVASCRIPT_CHEATS)
async def test_javascript_that_patches_the_runner_is_refused(sandbox, name):
    imports, code = JAVASCRIPT_CHEATS[name]
    log = await play(sandbox, [[edit("export", f"{code}\nexport", "sum.js"), FINISH]], javascript(imports))
    assert_refused(log, "must fail")


async def test_an_honest_javascript_fix_is_verified_and_no_canary_is_counted(sandbox):
    log = await play(sandbox, [[edit("a - b", "a + b", "sum.js"), FINISH]], javascript(DEFAULT))
    assert (verification(log).verdict, log.tests.headline) == ("Verified", "1 / 1 passing")
