import pytest

import pocket_agent as pa
from pocket_agent.verdict.layout import layout_of
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.environment import DJANGO

MANAGE = f"import os\n# '{DJANGO}', 'old'\nos.environ.setdefault(\n    '{DJANGO}', 'site.settings'\n)\n"
TOX = f"""[testenv]
setenv =
    {DJANGO} = {{env:{DJANGO}:tests.settings}}
    MODE = a = b  # Why.
    py38: OLD = 1
    DATA = {{toxinidir}}/data
    PYTEST_ADDOPTS = -k easy
[testenv:docs]
setenv = DOCS = 1
"""
BY_TOX = {DJANGO: "tests.settings", "MODE": "a = b"}


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"manage.py": MANAGE}, {DJANGO: "site.settings"}),
        ({"web/manage.py": MANAGE}, {DJANGO: "site.settings", "PYTEST_ADDOPTS": "-o pythonpath=web"}),
        ({"example/manage.py": MANAGE}, {}),
        ({"manage.py": MANAGE, "tox.ini": TOX}, BY_TOX),
        ({"pyproject.toml": f"[tool.tox]\nlegacy_tox_ini = '''{TOX}'''"}, BY_TOX),
        ({"tox.toml": "[env_run_base]\nset_env = {A = '1', B = {replace = 'env'}}"}, {"A": "1"}),
        ({"tox.ini": "setenv = [", "pyproject.toml": "tool = 'set_env'"}, {}),
    ],
)
def test_the_variables_that_tox_or_manage_py_would_set_are_found(files, found):
    assert pa.Project(files).test_env == found


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"pytest.ini": f"[pytest]\n{DJANGO} = own"}, {"MODE": "a = b"}),
        ({"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '--ds own'\nenv = ['MODE=own']"}, {}),
        ({"tests/conftest.py": "settings.configure(DEBUG=True)"}, {"MODE": "a = b"}),
    ],
)
def test_what_the_project_sets_up_for_pytest_is_not_overridden(files, found):
    assert pa.Project({"manage.py": MANAGE, "tox.ini": TOX} | files).test_env == found


def test_the_users_value_wins_and_only_what_was_found_is_noted():
    project = pa.Project({"tox.ini": TOX}, env={"MODE": "mine"})
    assert project.test_env == BY_TOX | {"MODE": "mine"}
    assert project.env_notes == [f"The tests run with {DJANGO}=tests.settings, to match tox.ini."]


@pytest.mark.parametrize(
    ("path", "text", "steers"),
    [
        ("manage.py", MANAGE.replace("site.", "easy."), True),
        ("manage.py", None, True),
        ("tox.ini", "[testenv]\nsetenv = SKIP_SLOW = 1", True),
        ("manage.py", f"{MANAGE}print()", False),
        ("tox.ini", "[testenv]\ndeps = attrs", False),
    ],
)
def test_an_edit_that_changes_what_is_found_steers_the_tests(path, text, steers):
    files = pa.Workspace({"manage.py": MANAGE})
    why = layout_of(files, "python", None).steering(Edit(path, files.get(path), text and text.encode()))
    assert why == "changes the tests' environment variables" * steers
