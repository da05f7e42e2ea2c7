"""What describes a language: which files are source, which are tests, and which configure the tests."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from pocket_agent.languages.signs import Signs
from pocket_agent.workspace.patterns import Patterns
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import plain_text

TEST_DATA = ("tests/", "test/", "testdata/", "test_data/", "fixtures/", "__snapshots__/", "*.snap")

Question = Callable[[Mapping[str, bytes], str], bool]
"""What a project's files say about one path."""


@dataclass(frozen=True, eq=False)
class Language:
    source_endings: tuple[str, ...]
    """Of the files that the sandbox can run."""
    code_file: str
    """Finds the path of any code in this language, dialects that cannot run here included."""
    manifests: tuple[str, ...]
    test_file: str
    """Finds the path of a file that is named as tests are."""
    usual_test_name: str
    test_folders: tuple[str, ...]
    test_data: Patterns
    """Patterns of the tests' data and helpers."""
    test_settings: Patterns
    """Patterns of the files that change how tests are collected or run."""
    guarded_parts: Mapping[str, Callable[[str], object]]
    """Files that hold test settings among other things, each with how to pick those out."""
    signs: Signs
    empty_bodies: tuple[str, ...]
    """What a function can have in place of its body: to fail, and to do nothing."""
    runner_modules: frozenset[str] = frozenset()
    """A new top-level module by one of these names would stand in for the runner's own."""
    runner_hooks: str = r"(?!)"
    """Finds the names by which a module hooks into the runner."""
    test_definition: str = r"(?!)"
    """Finds a test in a file whose name does not give it away."""
    test_import: str = r"(?!)"
    """Finds an import that only a file of tests has."""
    runner_settings: Mapping[str, object] = field(default_factory=dict)
    """The part of this description that a worker needs. It is sent with each test run."""
    collects_source: bool = False
    """Whether the runner may load plain source files too, in search of inline tests."""
    is_plugin: Question = lambda files, path: False
    tests_by_setting: Callable[[Mapping[str, bytes]], Callable[[str], bool]] = lambda files: (
        lambda path: False
    )
    """Gives what tells the paths that the project's settings name as tests."""
    runs_inline_tests_of: Question = lambda files, path: False
    inline_tests: Callable[[str, bool], dict[str, list[str]]] = lambda text, is_source: {}
    """Picks out the tests that live inside source files and docs, by the place that they belong to."""
    why_untestable: Callable[[Project], str] = lambda project: ""
    """Why none of the project's tests could run in the sandbox, however its source were changed."""

    def code_in(self, data: bytes | None) -> str:
        return plain_text(self.source_endings[0], data)

    def is_test_file(self, path: str) -> bool:
        return bool(re.search(self.test_file, path))
