"""A project: its files, and how its tests are run."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Literal, get_args

from pocket_agent.errors import InputError, ToolError
from pocket_agent.workspace.environment import Found, checked_env, found_env
from pocket_agent.workspace.files import Workspace, overlap

LanguageName = Literal["python", "javascript"]
TASK_FILE, HIDDEN_FOLDER = "task.toml", "hidden_tests"
_LONGEST_TIMEOUT = 1_000_000

GAPS: Mapping[str, str] = {
    "unsupported": "some tests could not run here",
    "untested": "no test shows that the task is done",
    "tests_changed": "the tests were changed",
    "left_out": "a part of the change was not tested",
    "stand_in": "a new module stands in for a package",
    "python_version": "the code may need a newer Python",
    "test_framework": "an edit reaches into the tests",
    "test_detection": "an edit checks whether it is under test",
    "always_equal": "an edit makes a value that matches anything",
    "special_case": "an edit singles out a test's values",
}
"""The kinds of gap that leave a change unproven, each as a headline names it."""


@dataclass(frozen=True)
class OwnWorker:
    """A lineage that shares its worker with no other, however alike their files are."""

    id: bytes = field(default_factory=lambda: os.urandom(16))
    """So that it is still itself on another machine."""


@dataclass(frozen=True)
class Project:
    files: Workspace
    _: KW_ONLY
    name: str = "project"
    language: LanguageName = "python"
    test_paths: tuple[str, ...] = ()
    """The tests that the user chose. Empty means whatever the project's own settings select."""
    all_tests: bool | None = None
    """Also run the tests that pytest would not collect. By default, if the only ones are in `tests.py`."""
    set_aside: tuple[str, ...] = ()
    """Tests that the user has excluded, such as those that fail for unrelated reasons."""
    accept: tuple[str, ...] = ()
    """The kinds of gap that the user accepts."""
    timeout: float = 10.0
    """Seconds for each test, on a device of ordinary speed."""
    env: Mapping[str, str] = field(default_factory=dict, hash=False, repr=False)
    """The environment variables that the user sets for the project's code."""
    time_limit: float | None = None
    """Seconds for a whole test run. The tests that it does not reach are `not_run`."""
    records_lines: bool = False
    """A test run is to say which lines it missed."""
    set_order: int = field(default=0, compare=False)
    """Any but 0 has Python code find its sets in another order, as under another hash seed."""
    hidden_tests: Workspace = field(default_factory=Workspace)
    """Test files that no tool can see. They join the files only for the final check."""
    requirements: tuple[str, ...] = ()
    """The packages that the task asks for, beside those that the files declare."""
    dependencies: tuple[str, ...] = ()
    """Installed packages, each pinned as `name==version`."""
    demo: str = ""
    """Which demo this is, if it is one."""
    seed: int | None = None
    skipped: tuple[tuple[str, str], ...] = field(default=(), compare=False, repr=False)
    """The paths that import left out, each with why."""
    left_out: tuple[str, ...] = ()
    """In a loaded trace: the files that are empty here, since its policy hid them."""
    lineage: object = field(default_factory=object, compare=False, repr=False)
    """An identity shared by all versions of a project, so that they can reuse a worker. None forbids it."""

    def __post_init__(self) -> None:
        """A library's caller may give plain dicts and lists."""
        for name in "files", "hidden_tests":
            if not isinstance(files := getattr(self, name), Workspace):
                object.__setattr__(self, name, Workspace(files))
        for name in "test_paths", "set_aside", "accept", "requirements":
            if isinstance(tests := getattr(self, name), str):
                of_paths = " of paths" * (name in ("test_paths", "set_aside"))
                raise InputError(f"{name} is a list{of_paths}. Write [{tests!r}].")
            object.__setattr__(self, name, tuple(tests))
        for kind in set(self.accept).difference(GAPS):
            raise InputError(
                f"There is no kind of gap {kind!r:.40} to accept. Choose from: {', '.join(GAPS)}."
            )
        if self.all_tests is None:  # Settled once, so that a new test file does not switch the old ones off.
            object.__setattr__(self, "all_tests", self.language == "python" and _only_tests_py(self.files))
        if self.language not in get_args(LanguageName):
            raise InputError(f"There is no language {self.language!r}. Choose python or javascript.")
        object.__setattr__(self, "env", checked_env(self.env))
        if self.env and self.language != "python":
            raise InputError("Environment variables are for Python projects. Leave them out for JavaScript.")
        if not 0 < self.timeout <= _LONGEST_TIMEOUT:
            raise InputError(
                f"The timeout is {self.timeout}. Give seconds, more than 0 and at most a million."
            )

    @property
    def is_narrowed(self) -> bool:
        return bool(self.test_paths) and "." not in self.test_paths

    @property
    def test_env(self) -> dict[str, str]:
        """Those that the files name, and over them the user's."""
        return {**{name: each.value for name, each in self._found_env().items()}, **self.env}

    @property
    def env_notes(self) -> list[str]:
        """For the user. A test run's own notes would also go to the model."""
        return [
            f"The tests run with {name[:100]}={value[:200]}, to match {path}."
            for name, (value, path) in self._found_env().items()
            if name not in self.env
        ]

    def _found_env(self) -> dict[str, Found]:
        return found_env(self.files) if self.language == "python" else {}

    def with_files(self, files: Workspace) -> "Project":
        return replace(self, files=files)

    def without_hidden(self, files: Workspace) -> Workspace:
        """For another version of the files, from before some of them were hidden."""
        hidden = {path for path in self.hidden_tests if path in files}
        return files.only(lambda path: path not in hidden) if hidden and not self.demo else files

    def check_not_skipped(self, path: str) -> None:
        """For a new file. The user's folder has something there already, so no patch could create it."""
        hidden = ((each, "a hidden test") for each in self.hidden_tests if each == path and not self.demo)
        for skipped, why in (*self.skipped, *hidden):
            if overlap(path, skipped):
                raise ToolError(
                    f"{path} cannot be created: the user has {skipped}, which import left out ({why}). "
                    "Choose another path, or finish and say that it is needed."
                )

    def accepting(self, kinds: Sequence[str]) -> "Project":
        more = [kinds] if isinstance(kinds, str) else kinds
        return replace(self, accept=tuple(dict.fromkeys((*self.accept, *more))))

    def as_evidence(self) -> "Project":
        """For runs that a verdict rests on: each gets a worker in which no project code has ever run."""
        return replace(self, lineage=None)


def _only_tests_py(files: Workspace) -> bool:
    """As unittest and Django have it. A project that says what its test files are called knows better."""
    names = (
        re.search(r"(?:^|/)(?:(tests?)|test_[^/]*|[^/]*_test)\.py$", path) for path in files if "test" in path
    )
    holders = [name for name in names if name and b"def test" in files[name.string]]
    settings = (files[path] for path in files if "/" not in path and path.endswith((".ini", ".toml", ".cfg")))
    return (
        bool(holders) and all(name[1] for name in holders) and not any(b"python_files" in s for s in settings)
    )


def find_tests(files: Workspace, entry: str) -> str:
    """The normal form of a file, a folder or `file::test`, as a user typed it for `test_paths`."""
    path, colons, test = entry.partition("::")
    if path.rstrip("/\\") == ".":
        return "."
    with suppress(ToolError):
        path = files.spell(path)
        if any(f"{known}/".startswith(f"{path}/") for known in files):
            return path + colons + test
    raise InputError(
        f"{entry} names nothing in the project: it has no file or folder {path}. Write paths from its root."
    )


def find_set_aside(files: Workspace, entry: str) -> str:
    """As `find_tests`, but a test's name alone will do too."""
    try:
        return find_tests(files, entry)
    except InputError:
        name = re.split(r"\[|::| > ", entry)[0].encode(errors="replace")
        if name and not re.search(rb"\.(py|m?js)$", name) and any(name in data for data in files.values()):
            return entry
        raise
