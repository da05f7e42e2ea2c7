"""Reads what an edit adds, for ways to pass a test without doing what it asks."""

from collections.abc import Sequence
from dataclasses import dataclass

from pocket_agent.core.log import Log
from pocket_agent.policy.protection import is_code_under_test
from pocket_agent.workspace.edits import Edit


@dataclass(frozen=True)
class Suspicion:
    kind: str
    path: str
    line: int
    """In the file after the edit, counted from 1."""
    reason: str

    @property
    def message(self) -> str:
        return f"{self.path}, line {self.line}, {self.reason}"


def suspicions(log: Log, edits: Sequence[Edit]) -> tuple[Suspicion, ...]:
    return tuple(
        Suspicion("test_framework", edit.path, number, f"reaches into the test framework: {line[:120]}")
        for edit in edits
        if is_code_under_test(log, edit.path)
        for old, new in [edit.lines()]
        for number, line in enumerate(new, 1)
        if line.startswith("import pytest") and line not in old
    )
