"""What the engine needs to know about a language: which files are tests, and which steer them."""

import json
import re
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pocket_agent.languages import pytest_settings
from pocket_agent.workspace.project import LanguageName

_TEST_DATA = ("tests/", "test/", "testdata/", "test_data/", "fixtures/", "__snapshots__/", "*.snap")

Question = Callable[[Mapping[str, bytes], str], bool]
"""What a project's files say about one path."""


@dataclass(frozen=True)
class Language:
    source_endings: tuple[str, ...]
    test_files: tuple[str, ...]
    """Patterns of the files that hold tests. The first is the usual one."""
    test_support: tuple[str, ...]
    """Patterns of test data, and of files that change how tests are collected or run."""
    guarded_parts: Mapping[str, Callable[[str], object]]
    """Files that hold test settings among other things, each with how to pick those out."""
    runner_modules: frozenset[str] = frozenset()
    """A new top-level module by one of these names would stand in for the runner's own."""
    runner_hooks: str = r"(?!)"
    """Finds the names by which a module steers the runner."""
    test_definition: str = r"(?!)"
    """Finds a test in a file whose name does not give it away."""
    test_import: str = r"(?!)"
    """Finds an import that only a file of tests has."""
    collects_source: bool = False
    """Whether the runner may load plain source files too, in search of inline tests."""
    is_plugin: Question = lambda files, path: False
    is_test_by_setting: Question = lambda files, path: False
    runs_inline_tests_of: Question = lambda files, path: False
    inline_tests: Callable[[str], list[str]] = lambda text: []
    """Picks out the tests that live inside source files and docs."""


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


def _node_settings(text: str) -> object:
    package = json.loads(text or "{}")
    scripts = package.get("scripts", {})
    calls_others = re.search(r"\b(npm|pnpm|yarn)\b|--run\b", str(scripts.get("test")))
    return scripts if calls_others else scripts.get("test"), *map(package.get, ("type", "imports", "exports"))


LANGUAGES: Mapping[LanguageName, Language] = {
    "python": Language(
        source_endings=(".py", ".pyi"),
        test_files=("test_*.py", "*_test.py", "tests.py"),
        test_support=(
            *_TEST_DATA,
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
        test_definition=r"(?m)^[ \t]*(?:(?:async )?def test_|class \w+\(.*TestCase)",
        collects_source=True,
        is_plugin=pytest_settings.is_plugin,
        is_test_by_setting=pytest_settings.is_test_module,
        runs_inline_tests_of=pytest_settings.runs_doctests_of,
        inline_tests=_doctests,
    ),
    "javascript": Language(
        source_endings=(".js", ".mjs"),
        test_files=tuple(
            f"{stem}.{ending}"
            for stem in ("*.test", "*.spec", "*-test", "*_test", "test-*", "test", "**/test/**/*")
            for ending in ("js", "mjs")
        ),
        test_support=(*_TEST_DATA, "__tests__/", "node_modules/", "*.test.*", "*.spec.*"),
        guarded_parts={"package.json": _node_settings},
        test_import=r"""(?:from|import\()\s*["']node:test["']""",
    ),
}
