"""Python, with pytest."""

import re
import sys

from pocket_agent.languages import pytest_settings
from pocket_agent.languages.language import TEST_DATA, Language
from pocket_agent.languages.signs import PYTHON_SIGNS
from pocket_agent.workspace.patterns import Patterns

_TEST_FOLDERS = ("test", "tests", "testing")
_TEST_SETTINGS = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("sitecustomize.py", "usercustomize.py", "*.pth", "*.pyc", "*.dist-info/", "entry_points.txt"),
)


def _doctests(text: str, is_source: bool) -> dict[str, list[str]]:
    """The examples, under the definition that they belong to and all the quotes in between.

    Moving an example out of its docstring would switch it off as surely as changing it.
    """
    quotes, definition = ("\"{3}|'{3}", r"(?:async )?def \w+|class \w+") if is_source else ("(?!)", "(?!)")
    example = rf">>>.*(?:\n(?![ \t]*(?:$|>>>))(?:(?!{quotes}).)+)*"
    found: dict[str, list[str]] = {}
    place = ""
    for token in re.findall(rf"(?m)^[ \t]*(?:{definition}|{example})|{quotes}", text):
        token = token.strip()
        if token.startswith(">>>"):
            found.setdefault(place, []).append(token)
        else:
            place = place + token if re.fullmatch(quotes, token) else token
    return found


PYTHON = Language(
    source_endings=(".py", ".pyi"),
    code_file=r"\.py$",
    manifests=("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt"),
    test_file=r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$",
    usual_test_name="test_*.py",
    test_folders=_TEST_FOLDERS,
    test_data=Patterns([*TEST_DATA, "/testing/"]),
    test_settings=Patterns(_TEST_SETTINGS),
    guarded_parts={
        "pyproject.toml": pytest_settings.pytest_tables,
        "setup.cfg": pytest_settings.setup_cfg_parts,
        "setup.py": pytest_settings.plugin_declaration,
        "tox.ini": pytest_settings.pytest_sections,
    },
    signs=PYTHON_SIGNS,
    empty_bodies=("raise NotImplementedError", "pass"),
    runner_modules=sys.stdlib_module_names
    | {"pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py", "__init__"},
    runner_hooks=r"(?m)(?<=def )pytest_\w+|^(?:pytest_plugins|collect_ignore\w*)\b",
    runner_settings={"test_folders": _TEST_FOLDERS},
    test_definition=r"(?m)^[ \t]*(?:(?:async )?def test_|class \w+\(.*TestCase)",
    collects_source=True,
    is_plugin=pytest_settings.is_plugin,
    tests_by_setting=pytest_settings.test_modules,
    runs_inline_tests_of=pytest_settings.runs_doctests_of,
    inline_tests=_doctests,
)
