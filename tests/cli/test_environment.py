"""What the tests need around them: environment variables, and packages."""

import pytest

from pocket_agent import Project, TestResult, TestRun
from pocket_agent.packages.declared import lacking
from tests.cli.terminal import shop, trace_in

READS = "import os\ndef test_it(): assert [os.getenv(name) for name in 'ABC'] == ['flag=1', 'task', 'tox']\n"
THROUGH_A_HELPER = {
    "pyproject.toml": "[project]\nname = 'shop'\n[project.optional-dependencies]\ntests = ['zones']",
    "tests/__init__.py": "",
    "tests/base.py": "import zones",
    "tests/conftest.py": "import tests.base",
}
DJANGO = {"manage.py": "os.environ['DJANGO_SETTINGS_MODULE'] = 'site.settings'", "requirements.txt": "Django"}


def test_the_flag_wins_over_the_task_and_that_over_tox_and_a_trace_keeps_them(invoke, tmp_path):
    files = {
        "tests/test_calc.py": READS,
        "task.toml": "env = {A = 'task', B = 'task'}",
        "tox.ini": "[testenv]\nsetenv =\n  B = tox\n  C = tox",
    }
    options = "--env", "A=flag=1", "--max-steps", "1", "--trace", "run.json"
    done = invoke(tmp_path, "run", str(shop(tmp_path, files)), *options)
    assert "1 / 1 passing\nNote: The tests run with C=tox, to match tox.ini.\n" in done.stdout
    log = trace_in(tmp_path)
    assert log.project.env == {"A": "flag=1", "B": "task"}
    assert "flag=1" not in repr(log.prompt)

    again = invoke(tmp_path, "test", "shop", "--env", "PYTEST_ADDOPTS=-k it")
    assert "0 / 1 passing (1 failed); with PYTEST_ADDOPTS set" in again.stdout


def test_a_variable_with_no_name_is_refused_without_showing_it(invoke, tmp_path):
    done = invoke(tmp_path, "test", "demo:python", "--env", "A=1", "--env", "hunter2", "--json")
    assert done.returncode == 2
    assert done.report["error"]["message"] == "Environment variable number 2 has no =. Write NAME=VALUE."


def test_run_stops_before_the_model_for_a_missing_package_unless_the_task_names_it(invoke, tmp_path):
    folder = str(shop(tmp_path, THROUGH_A_HELPER))
    done = invoke(tmp_path, "run", folder, "--json")
    assert (done.returncode, done.report["steps"]) == (2, 0)
    assert "Not installed: zones (the tests import it). Add --with 'zones', or --with-test-req" in done.stderr
    assert done.report["error"]["message"] == (
        "Tests fail for lack of zones, so the model was not called. Add --with-test-requirements."
    )
    assert invoke(tmp_path, "run", folder, "--max-steps=1", "--json", "--task=Drop zones.").report["steps"]


@pytest.mark.parametrize(
    ("files", "message", "names"),
    [
        (DJANGO, "AppRegistryNotReady: Apps aren't loaded yet.", ["pytest-django"]),
        ({"requirements-test.txt": "pytest-extra"}, "fixture 'extra' not found", ["pytest-extra"]),
        ({"requirements.txt": "PyYAML"}, "No module named 'yaml'", ["pyyaml"]),
        ({}, "No module named 'pytz'", ["pytz"]),
        ({}, "No module named 'to_be_written'", []),
        (DJANGO, "No module named 'django.utils.six'", []),
    ],
)
def test_a_package_is_lacking_only_if_no_edit_is_the_remedy(files, message, names):
    tests = TestRun((TestResult("test_a.py", "error", message),))
    assert [name for name, _ in lacking(Project(files), tests)] == names
