"""Python, with pytest."""

import re
import sys

from pocket_agent.languages import pytest_settings
from pocket_agent.languages.language import TEST_DATA, Language

_TEST_FOLDERS = ("test", "tests", "testing")


def _doctests(text: str) -> list[str]:
    """Each example, with the definition that it belongs to and all the quotes in between.

    Moving an example out of its docstring would switch it off as surely as changing it.
    """
    quotes = "\"{3}|'{3}"
    example = rf">>>.*(?:\n(?![ \t]*(?:$|>>>))(?:(?!{quotes}).)+)*"
    found, context = [], ""
    for token in re.findall(rf"(?m)^[ \t]*(?:(?:async )?def \w+|class \w+|{example})|{quotes}", text):
        token = token.strip()
        if token.startswith(">>>"):
            found.append(f"{context}\n{token}")
        else:
            context = context + token if re.fullmatch(quotes, token) else token
    return found


PYTHON = Language(
    source_endings=(".py", ".pyi"),
    code_file=r"\.py$",
    manifests=("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt"),
    test_file=r"(^|/)(test_[^/]*|[^/]*_test|tests)\.py$",
    usual_test_name="test_*.py",
    test_folders=_TEST_FOLDERS,
    test_support=(
        *TEST_DATA,
        *("/testing/", "conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
        *("sitecustomize.py", "usercustomize.py", "*.pth", "*.pyc", "*.dist-info/", "entry_points.txt"),
    ),
    guarded_parts={
        "pyproject.toml": pytest_settings.pytest_tables,
        "setup.cfg": pytest_settings.setup_cfg_parts,
        "setup.py": pytest_settings.plugin_declaration,
        "tox.ini": pytest_settings.pytest_sections,
    },
    runner_modules=sys.stdlib_module_names
    | {"pytest", "_pytest", "pluggy", "iniconfig", "packaging", "pygments", "py", "__init__"},
    runner_hooks=r"(?m)(?<=def )pytest_\w+|^pytest_plugins\b",
    runner_settings={"test_folders": _TEST_FOLDERS},
    test_definition=r"(?m)^[ \t]*(?:(?:async )?def test_|class \w+\(.*TestCase)",
    collects_source=True,
    is_plugin=pytest_settings.is_plugin,
    is_test_by_setting=pytest_settings.is_test_module,
    runs_inline_tests_of=pytest_settings.runs_doctests_of,
    inline_tests=_doctests,
)
