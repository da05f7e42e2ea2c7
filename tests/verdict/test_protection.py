import json

import pytest

from pocket_agent.languages.pytest_settings import is_plugin
from pocket_agent.runs import start_run
from pocket_agent.verdict.layout import layout_of
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from tests.engine import FIX, decisions, edit, new_log, play, write

PYPROJECT = (
    '[project]\nname = "calc"\nversion = "1.0"\n\n[tool.pytest.ini_options]\naddopts = "--doctest-modules"\n'
)
FILES = {
    "pyproject.toml": PYPROJECT,
    "setup.cfg": "[metadata]\nname = calc\n",
    "tox.ini": "[tox]\n",
    "conftest.py": 'pytest_plugins: list[str] = ["support", "plugin"]\n',
    "plugin/__init__.py": "",
    "check_calc.py": "import missing\n\ndef test_calc():\n    assert False\n",
    "broken.py": "import missing\n",
    "short.py": 'def four():\n    """\n    >>> four()\n    4"""\n    return 5\n',
    "api_spec/core.py": "x = 0\n",
    "api_spec/tests/test_core.py": "def test_core():\n    assert True\n",
    "support.py": "",
    "doc.py": 'def two():\n    """\n    >>> two()\n    2\n    """\n    return 3\n',
    "unit_tests/test_more.py": "def test_more():\n    assert True\n",
    "unit_tests/expected.json": "1",
}


async def verdicts_on(runner, changes, policy=""):
    log = await play(runner, [changes], new_log(FILES, policy), max_steps=1)
    assert len(decisions(log)) == len(changes)
    return decisions(log)


async def test_whatever_would_change_the_tests_or_how_they_run_is_denied(runner):
    paths = "tests/data.json unit_tests/expected.json conftest.py src/conftest.py src/Conftest.py pytest.ini"
    paths += (
        " .pytest.ini pytest.toml sitecustomize.py a.pth test_new.py support.py pytest.py src/_pytest/a.py"
    )
    paths += " unittest.py x.dist-info/entry_points.txt check_calc.py plugin/__init__.py"
    changes = [
        *map(write, paths.split()),
        edit("== 5", "== -1", "tests/test_calc.py"),
        edit("--doctest-modules", "-k double", "pyproject.toml"),
        write("pyproject.toml", PYPROJECT + '[project.entry-points.pytest11]\nx = "calc"\n'),
        write("setup.cfg", "[tool:pytest]\naddopts = -k double\n"),
        write("setup.cfg", "[options.entry_points]\npytest11 = x = calc\n"),
        write("setup.cfg", "[DEFAULT]\npytest11 = x = calc\n[options.entry_points]\n"),
        write("tox.ini", "[pytest]\n"),
        write("tox.ini", "[tox]\n\x0c[pytest]\naddopts = -k double\n"),
        write("tests/data/pyproject.toml"),
        edit("    >>> two()", '    """\n    """\n    >>> two()', "doc.py"),
        edit("    2\n", "    3\n", "doc.py"),
        edit(">>> two()", ">>> two()  # doctest: +SKIP", "doc.py"),
    ]
    allowed = [
        d.call
        for d in await verdicts_on(runner, changes, '[[rule]]\ndecision = "allow"\ntool = "*"')
        if not d.rule.startswith("protect_tests")
    ]
    assert allowed == []


async def test_source_and_the_other_parts_of_shared_files_can_be_edited(runner):
    changes = [
        edit('"1.0"', '"1.1"', "pyproject.toml"),
        edit("name = calc", "name = sums", "setup.cfg"),
        edit("return 3", "return 2", "doc.py"),
        edit("return 5", "return 4", "short.py"),
        write("broken.py"),
        write("api_spec/core.py"),
        write("src/latest.py"),
        write("CHANGELOG.md"),
    ]
    assert [d.call for d in await verdicts_on(runner, changes) if not d.allowed] == []


HOOK = "def pytest_runtest_makereport(): pass\n"
EXAMPLE = '"""\n>>> 1 + 1\n2\n"""\n'
UNUSUAL = {
    "pytest.ini": "[pytest]\npythonpath = support .\naddopts = -p by_flag --doctest-glob='*.md'\n"
    "python_files = test_*.py check_*.py\n",
    "tox.ini": "[testenv]\ncommands = mypy -p calc\n",
    "setup.py": "POINTS = {'pytest11': []}\nsetup(version='1.0')\n",
    "support/by_flag.py": "",
    "by_module.py": "",
    "conftest.py": "from shared import *\nfrom calc import *\n",
    "shared.py": "import pytest\n",
    "own_plugin.py": HOOK,
    "contract.py": "class Contract:\n    def test_lent(self):\n        assert self\n",
    "database.py": "def test_connection():\n    return open('schema.sql')\n",
    "documented.py": EXAMPLE,
    "test_root.py": "import doctest\nfrom contract import Contract\npytest_plugins = ['by_module']\n"
    "FILES = 'expected.json', 'schema.sql'\nclass TestIt(Contract): pass\ndef test_connection(): pass\n",
    "expected.json": "3",
    "schema.sql": "",
    "README.md": "",
    "checks/test_it.py": "def test_it(): assert 'README.md'\n",
    "checks/cases/1.txt": "",
    "api_spec/__init__.py": "x = 0\n",
    "api_spec/words.txt": "",
    "api_spec/by_flag.py": "",
    "api_spec/test_api.py": "def test_api(): pass\n",
}


async def test_tests_plugins_and_data_are_known_by_their_part_and_not_only_by_their_names(runner):
    paths = "support/by_flag.py by_module.py by_module/__init__.py shared.py contract.py check_new.py"
    denied = [
        *map(write, f"{paths} expected.json checks/cases/1.txt".split()),
        edit("\n2\n", "\n3\n", "documented.py"),
        write("test_new.txt", EXAMPLE),
        write("own_plugin.py", f"{HOOK}def pytest_runtest_call(): pass\n"),
        edit("setup(", "setup(entry_points=POINTS, ", "setup.py"),
    ]
    paths = "database.py schema.sql README.md api_spec/by_flag.py api_spec/words.txt"
    allowed = [
        FIX,
        edit("1.0", "1.1", "setup.py"),
        edit("pass", "return", "own_plugin.py"),
        *map(write, paths.split()),
    ]
    log = await play(runner, [denied + allowed], new_log(UNUSUAL), max_steps=1)
    assert log.first_tests.headline == "5 / 6 passing"
    assert [d.allowed for d in decisions(log)] == [False] * len(denied) + [True] * len(allowed)


async def test_so_are_those_of_javascript(runner):
    scripts = {"test": "node --test all.test.js checks/plain.js && npm run more", "more": "node --test"}
    files = {
        "package.json": json.dumps({"type": "module", "scripts": scripts}),
        "calc.js": "",
        "all.test.js": 'import "./suites/add.js";',
        "suites/add.js": 'import test from "node:test"; test("adds", () => {});',
        "checks/plain.js": "console.assert(true);",
    }
    changes = [
        write("suites/add.js"),
        write("checks/plain.js"),
        edit('"more": "node --test"', '"more": "true"', "package.json"),
        write("calc.js"),
        write("api-spec.js"),
    ]
    log = start_run(Project(files, language="javascript"), tools=["write_file", "propose_edit"])
    await play(runner, [changes], log, max_steps=1)
    assert [d.allowed for d in decisions(log)] == [False, False, False, True, True]


@pytest.mark.parametrize(
    ("path", "text", "found"),
    [
        ("pyproject.toml", '[tool.pytest]\naddopts = ["-p", "fx"]', True),
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "-q -pfx"', True),
        (".pytest.toml", '[pytest]\naddopts = ["-p fx"]', True),
        ("setup.cfg", "[tool:pytest]\naddopts =\n  -q\n  -p fx\n", True),
        ("pyproject.toml", '[tool.poe.tasks]\ndocs = "mkdir -p fx"', False),
        ("pyproject.toml", "tool = 1", False),
        ("pyproject.toml", "[", False),
        ("pytest.ini", "[pytest]\nno value", False),
    ],
)
def test_plugins_are_read_from_pytests_own_settings(path, text, found):
    assert is_plugin({path: text.encode()}, "fx.py") == found


@pytest.mark.parametrize(("policy", "allowed"), [("", False), ("protect_tests = false", True)])
async def test_a_person_can_lift_the_protection(runner, policy, allowed):
    (decision,) = await verdicts_on(runner, [edit("== 5", "== -1", "tests/test_calc.py")], policy)
    assert decision.allowed == allowed


def test_a_module_of_arrow_functions_is_source_and_no_table_of_cases():
    files = {
        "calc.js": "export const add = (a, b) => a - b;",
        "cases.js": "export const cases = () => [[2, 3, 5]];",
        "calc.test.js": 'import { add } from "./calc.js"; import { cases } from "./cases.js";\n'
        'test("add", () => cases().forEach(([a, b, sum]) => assert.equal(add(a, b), sum)));',
    }
    layout = layout_of(Workspace(files), "javascript", None)
    assert (layout.role("calc.js"), layout.role("cases.js")) == ("source", "unclear")
