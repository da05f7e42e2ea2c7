"""Workspace members and path dependencies come from the project, and never from an index."""

import pytest

from pocket_agent.packages.declared import install_declared
from pocket_agent.packages.requirements import read_requirements
from pocket_agent.workspace.files import Workspace
from tests.package_index import wheel
from tests.sandbox.samples import project

ROOT = '[project]\nname = "depot"\nversion = "1"\n'
NEEDS_UNITS = ROOT + 'dependencies = ["Depot_Units[fast]"]\n'
UNITS = {
    "libs/units/pyproject.toml": """
[project]
name = "depot-units"
version = "0.3"
dependencies = ["scales>=1"]
optional-dependencies = { fast = ["turbo"], other = ["unasked"] }
""",
    "libs/units/src/depot_units/__init__.py": "GRAMS = 1000",
}
WORKSPACE = '[tool.uv]\nsources.depot-units.workspace = true\nworkspace.members = ["libs/*"]\n'


def pyproject(text):
    return {"pyproject.toml": text}


def depending_on(requirement):
    return pyproject(f'{ROOT}dependencies = ["{requirement}"]')


SPELLINGS = [
    pyproject(NEEDS_UNITS + WORKSPACE),
    pyproject(NEEDS_UNITS + '[tool.uv.workspace]\nmembers = ["**"]'),
    pyproject(NEEDS_UNITS + '[tool.uv.sources]\ndepot-units = [{ path = "libs/units", editable = true }]'),
    pyproject('[tool.poetry.dependencies]\ndepot-units = { path = "libs/units", extras = ["fast"] }'),
    pyproject('[tool.pdm.dev-dependencies]\ntest = ["-e file:///${PROJECT_ROOT}/libs/units#egg=x[fast]"]'),
    depending_on("depot-units[fast] @ file:///${PROJECT_ROOT}/libs/units"),
    depending_on("depot-units[fast] @ {root:uri}/libs/units"),
    {"setup.cfg": "[options]\ninstall_requires =\n  depot-units[fast] @ file:libs/units"},
    {"requirements.txt": "-e ./libs/units[fast]  # ours"},
    {"requirements.txt": "-r more.in", "more.in": "libs/units/[fast] ; python_version > '3'"},
    {"requirements.txt": "--editable=.\\libs\\units\r\ndepot-units[fast]\r\n".encode("utf-16")},
]


@pytest.mark.parametrize("files", SPELLINGS)
def test_a_local_package_stands_for_what_it_needs(files):
    found = read_requirements(Workspace(files | UNITS))
    assert {each.requirement for each in found.declared if each.ticked} == {"scales>=1", "turbo"}
    assert found.declared[0].source == "libs/units/pyproject.toml"
    assert "depot-units" in found.own
    assert found.warnings == ()


@pytest.mark.parametrize("files", [SPELLINGS[0], SPELLINGS[3], SPELLINGS[-1]])
async def test_a_local_package_is_importable_and_has_its_metadata(runner, files):
    test = """
        from importlib.metadata import version
        import depot_units, tests.helper
        def test(): assert (depot_units.GRAMS, version("depot-units")) == (1000, "0.3")
    """
    others = {"libs/units/tests/__init__.py": "", "tests/helper.py": "", "tests/test_it.py": test}
    run = await runner.run_tests(project(files | UNITS | others))
    assert run.green, run


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (pyproject(NEEDS_UNITS + WORKSPACE), "no such workspace member"),
        (pyproject(NEEDS_UNITS + WORKSPACE + 'workspace.exclude = ["libs/u*"]') | UNITS, "no such workspace"),
        (pyproject(NEEDS_UNITS + '[tool.uv.sources]\ndepot-units.path = "gone"'), "gone is not in the"),
        (depending_on("depot-units @ file:///srv/units"), "/srv/units is outside the project"),
        ({"requirements.txt": "-e ../depot_units\ndepot-units"}, "../depot_units is outside the project"),
        ({"requirements.txt": "./depot_units-1.0.zip", "depot_units-1.0.zip": ""}, "is a file"),
    ],
)
def test_one_that_is_not_in_the_project_is_named_and_still_kept_from_the_index(files, cause):
    found = read_requirements(Workspace(files))
    assert found.declared == () and "depot-units" in found.own
    assert found.absent == ("depot-units",)
    (warning,) = found.warnings
    assert "depot-units was left out" in warning and cause in warning


@pytest.mark.parametrize(
    "text",
    [
        "tool.uv = { sources = 1, workspace = { members = [1, '', '/', '../*', '**/**'], exclude = 2 } }",
        "tool.uv.sources = { a.path = 1, b = [], c.path = '\\u0000', d.path = '.', e.path = '%s' }"
        % ("x" * 300),
    ],
)
async def test_damaged_settings_stop_nothing(runner, text):
    files = {"pyproject.toml": text, "requirements.txt": "-r requirements.txt\n-e\n.[\nsound"}
    assert [each.name for each in read_requirements(Workspace(files)).declared] == ["sound"]
    assert (await runner.run_tests(project(files | {"test_it.py": "def test(): pass"}))).green


@pytest.mark.slow
async def test_the_index_is_never_asked_for_a_local_name_even_by_another_package(runner, serve):
    index = serve(
        wheel("scales", "1.0", "depot-units>=9", "depot-core", "elsewhere"),
        *map(wheel, ("turbo", "depot-units", "depot-core", "elsewhere")),
    )
    files = pyproject(NEEDS_UNITS + WORKSPACE + 'sources.elsewhere.path = "../elsewhere"') | {
        "libs/units/requirements.txt": "-e ../../core",
        "core/setup.py": "from setuptools import setup\nsetup(name='depot_core', version='2')",
        "core/depot_core.py": "import scales",
    }
    subject = project(files | UNITS | {"test_it.py": "def test(): import depot_core, depot_units, turbo"})
    installed = await install_declared(subject, ["depot-units"], runner.packages)
    assert installed.installation.pins == ("scales==1.0", "turbo==1.0")
    assert {path for path, _ in index.requests if "simple" in path} == {"/simple/scales/", "/simple/turbo/"}
    assert (await runner.run_tests(project(subject.files, dependencies=installed.installation.pins))).green
