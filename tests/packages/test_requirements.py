import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocket_agent.packages.requirements import BROWSER_PYTHON, read_requirements
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from tests.sweeps import examples

PYPROJECT = """
[project]
name = "My_Shop"
dependencies = ["attrs>=23", "tomli; python_version < '3.12'", "web; sys_platform == 'emscripten'"]
[project.optional-dependencies]
yaml = ["ruamel.yaml"]
docs = ["sphinx"]
test = ["my-shop[yaml]", "pytest>=8", "pytest-cov", "pytest-xdist", "mypy"]
[dependency-groups]
data = ["tzdata"]
test = [{include-group = "Data"}]
dev = ["ruff", "PyYAML", "pytest-mock", "pytest-asyncio", "pytest-timeout", "rich"]
[tool.pytest.ini_options]
timeout = 5
"""
POETRY = """
[tool.poetry.dependencies]
python = "^3.9"
a = "^1.2.3"
b = "^0.2"
c = "~1.2.3"
d = "1.4"
e = {version = "*", extras = ["x"]}
f = [{version = "1", python = "<3.12"}, {version = ">= 2, < 3", python = "^3.12"}]
g = {version = "1", platform = "win32"}
h = {version = "1", optional = true}
i = {path = "../i"}
[tool.poetry.group.test.dependencies]
j = "^1 || ^2"
"""


def read(files):
    return read_requirements(Workspace(files))


def ticked(files):
    return {item.requirement: item.kind for item in read(files).declared if item.ticked}


def test_what_the_tests_need_is_ticked_and_tools_are_left_out_with_a_reason():
    files = {"pyproject.toml": PYPROJECT, "tests/test_a.py": "import os, yaml\ndef test_a(mocker): ("}
    needed = ["ruamel-yaml", "tzdata", "pyyaml", "pytest-mock", "pytest-timeout"]
    assert ticked(files) == {"attrs>=23": "runtime", "web": "runtime"} | dict.fromkeys(needed, "test")
    found = {item.name: (item.source, item.reason) for item in read(files).declared}
    assert found["pytest"] == ("pyproject.toml, extra test", "the sandbox has its own pytest")
    assert found["ruff"] == ("pyproject.toml, group dev", "a development tool that the tests never import")


def test_poetrys_constraints_become_standard_ones():
    runtime = ["a<2,>=1.2.3", "b<0.3,>=0.2", "c<1.3,>=1.2.3", "d==1.4", "e[x]", "f<3,>=2"]
    assert ticked({"pyproject.toml": POETRY}) == dict.fromkeys(runtime, "runtime") | {"j<3,>=2": "test"}
    (warning,) = read({"pyproject.toml": POETRY}).warnings
    assert "i was left out, and will not be installed from an index: ../i is outside the project" in warning


@pytest.mark.parametrize(
    "files",
    [
        {"setup.cfg": "[options]\ninstall_requires =\n  a>=1 # 5%\n[options.extras_require]\ntest = b"},
        {
            "setup.cfg": "[options]\ninstall_requires = file: deps.in\ntests_require = b; pytest",
            "deps.in": "a>=1",
        },
        {"PKG-INFO": "Requires-Dist: a (>=1)\nRequires-Dist: b; extra == 'test'\n\nRequires-Dist: c"},
        {"PKG-INFO": "Name: x", "x.egg-info/requires.txt": "a>=1\n\n[:os_name=='nt']\nc\n\n[test]\nb\n"},
        {"setup.py": "setup(install_requires=[\n 'a>=1', # 'c'\n], tests_require=['b'])"},
        {"setup.py": "EXTRAS = {'tests': ['b']}\nsetup(install_requires='a>=1', extras_require=EXTRAS)"},
        {
            "setup.py": "B: list[str] = ['b']\nALL = dict(extras_require={'test': B + [], 'c': c()})\n"
            "if x:\n  print 'old'\n  tools.setup(ext=[X(install_requires=['c'])], "
            "install_requires=('a' '>=1',), **ALL)"
        },
        {"setup.py": """setup(extras_require={':os_name=="posix"': ['a>=1'], 'test': 'b'})"""},
        {"requirements/base.txt": "a>=1", "requirements/test.txt": "-r base.txt\n-r test.txt\nb\n-e ."},
        {"requirements.txt": "a\nblack", "tests/requirements.txt": "-r ../requirements.txt\nA>=1\nb"},
    ],
)
def test_each_kind_of_manifest_is_read(files):
    assert ticked(files) == {"a>=1": "runtime", "b": "test"}
    assert read(files).warnings == ()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_frozen_requirements_file_is_read_as_windows_saves_it(encoding):
    text = "a==1 \\\r\n  --hash=sha256:00 \\\r\n  --hash=sha256:11\r\n  # via b\r\nb==2  # pinned\r\n"
    assert list(ticked({"requirements.txt": text.encode(encoding)})) == ["a==1", "b==2"]


@pytest.mark.parametrize(
    ("path", "text", "warning"),
    [
        ("requirements-dev.txt", "two words", "two words was left out"),
        ("requirements-dev.txt", "-r ../../other.txt", "not in the project"),
        (
            "requirements-dev.txt",
            "b @ https://me:token@example.com/b.whl",
            "https://example.com/b.whl was left",
        ),
        ("requirements-dev.txt", "a==2", "requirements.txt asks for a==1"),
        ("pyproject.toml", "[project", "could not be read"),
        ("pyproject.toml", "project = 1", "could not be read"),
        ("pyproject.toml", "project.dependencies = 'b'", "not a list"),
        ("pyproject.toml", "dependency-groups.a = [{include-group = 'a'}]", "forms a cycle"),
        ("setup.py", "setup(install_requires=NEEDED)", "never run"),
        ("setup.py", "A = [A, A, A]\nsetup(install_requires=A)", "too large"),
        ("setup.py", "setup(" + "[" * 50, "too deeply nested"),
    ],
)
def test_what_cannot_be_used_is_a_warning_and_the_rest_is_kept(path, text, warning):
    found = read({"requirements.txt": "a==1", path: text})
    assert [item.requirement for item in found.declared] == ["a==1"]
    assert len(found.warnings) == 1
    assert warning in found.warnings[0]


@examples(100)
@given(
    st.sampled_from(["pyproject.toml", "setup.cfg", "setup.py", "PKG-INFO", "requirements-test.txt"]),
    st.sampled_from([PYPROJECT, POETRY, f"setup({PYPROJECT.replace('dependencies', ',install_requires')})"]),
    st.integers(0, 500),
    st.text("[]{}\"'=;,\\\n\x1b 1a", max_size=4),
)
def test_a_damaged_manifest_never_hides_a_sound_one(path, text, at, damage):
    found = read({path: text[:at] + damage + text[at + 2 :], "requirements.txt": "sound"})
    assert "sound" in [item.name for item in found.declared]
    assert all(warning.isprintable() for warning in found.warnings)


async def test_markers_are_evaluated_for_the_python_that_the_sandbox_has(runner):
    check = f"def test_it():\n    assert default_environment() == {BROWSER_PYTHON!r}\n"
    files = Workspace({"test_it.py": f"from packaging.markers import default_environment\n{check}"})
    report = await runner.run_tests(Project(files))
    assert [result.outcome for result in report.results] == ["passed"], report
