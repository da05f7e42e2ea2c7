"""What the verdict is about: two versions of a project's files, and a task."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from pocket_agent.modes import DEFAULT_TASK, Mode
from pocket_agent.verdict.layout import Layout, Role, layout_of
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun


@dataclass(frozen=True)
class Finding:
    """Something in one file that casts doubt on the tests."""

    kind: str
    path: str
    line: int
    """In the file as it is now, counted from 1. 0 if it is about no one line."""
    reason: str

    @property
    def message(self) -> str:
        return f"{self.path}{f', line {self.line},' * bool(self.line)} {self.reason}"


@dataclass(frozen=True)
class Change:
    project: Project
    """As the task began. Only what has been fixed since then is proof of this task."""
    tests: TestRun | None
    """On that project."""
    files: Workspace
    task: str
    mode: Mode
    opened: Workspace
    """Before any earlier task. What has been broken or tampered with since then still counts."""
    is_locked: Callable[[str], bool] = lambda path: False
    """Whether the user has forbidden all changes to this file."""

    @cached_property
    def edits(self) -> list[Edit]:
        return self.files.changes_since(self.opened)

    @property
    def has_default_task(self) -> bool:
        return self.task.strip().rstrip(".").lower() == DEFAULT_TASK.lower()


@dataclass(frozen=True)
class Roles:
    """The layout before a change, and after it for the files that only then show their part."""

    before: Layout
    after: Layout

    @classmethod
    def of(cls, change: Change, before: TestRun | None, after: TestRun | None) -> "Roles":
        language = change.project.language
        return cls(layout_of(change.opened, language, before), layout_of(change.files, language, after))

    def role(self, path: str) -> Role:
        if path not in self.before.files:
            return self.after.role(path)
        role = self.before.role(path)
        # A test that failed may not have come as far as its data.
        is_unseen = role == "source" and not self.before.is_code(path) and path in self.after.files
        return "unclear" if is_unseen and self.after.role(path) in ("tests", "unclear") else role

    def is_source_code(self, path: str) -> bool:
        return self.before.is_code(path) and self.role(path) in ("source", "unclear")


def without_line(message: str) -> str:
    """Later edits move a line, and it is still the one that was seen."""
    return re.sub(r", line \d+,", "", message, count=1)
