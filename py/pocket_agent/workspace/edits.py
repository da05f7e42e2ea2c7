"""Edits to files. A move is two: one deletes a path, and the other creates one with the same bytes."""

import hashlib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pocket_agent.workspace.diffs import changed_spans, hunks
from pocket_agent.workspace.text import display_text, split_lines

Row = list[tuple[Literal["", "changed", "left-out"], str]]
"""A line of a diff, in pieces. Only a long line has pieces that are marked."""

_LONG_LINE = 1000
_AROUND = 30
_MIDDLE = re.compile(rf"(?<=.{{{_AROUND}}})(.{{{2 * _AROUND},}})(?=.{{{_AROUND}}})")


@dataclass(frozen=True)
class Edit:
    path: str
    before: bytes | None
    """None where the file did not exist."""
    after: bytes | None
    """None where the file is removed."""

    def reverse(self) -> "Edit":
        return Edit(self.path, self.after, self.before)

    @property
    def verb(self) -> str:
        return "create" if self.before is None else "delete" if self.after is None else "edit"

    def lines(self) -> tuple[list[str], list[str]]:
        before, after = (
            split_lines(display_text(self.path, data or b"")) for data in (self.before, self.after)
        )
        return before, after

    def diff(self) -> list[str]:
        """Unified hunks for reading, without file headers or line endings. Not a patch."""
        return ["".join(text for _, text in row) for row in self.diff_rows()]

    def diff_rows(self) -> list[Row]:
        rows: list[Row] = []
        for hunk in hunks(*self.lines()):
            start, end, first, last = hunk.span
            rows.append([("", f"@@ -{_span(start, end)} +{_span(first, last)} @@")])
            for same, removed, added in hunk.parts:
                for line in same:
                    rows += _rows(" ", _shortened(line) if len(line) > _LONG_LINE else [("", line)])
                rows += _changed_rows(removed, added)
        return rows


def _span(start: int, end: int) -> str:
    return str(end) if end == start + 1 else f"{start + (end > start)},{end - start}"


def _changed_rows(removed: list[str], added: list[str]) -> list[Row]:
    """Long lines are shortened, but only by text that both sides have: no change is ever left out."""
    if not (removed and added) or max(map(len, removed + added)) <= _LONG_LINE:
        return [[("", mark + line)] for mark, lines in (("-", removed), ("+", added)) for line in lines]
    old, new, done = "\n".join(removed), "\n".join(added), 0
    before: Row = []
    after: Row = []
    for start, end, first, last in changed_spans(old, new, (4 * _AROUND, _AROUND)):
        same, done = _shortened(old[done:start]), end
        before += [*same, ("changed", old[start:end])]
        after += [*same, ("changed", new[first:last])]
    same = _shortened(old[done:])
    return _rows("-", before + same) + _rows("+", after + same)


def _shortened(same: str) -> Row:
    return [
        ("left-out", f"[... {len(text):,} unchanged characters ...]") if index % 2 else ("", text)
        for index, text in enumerate(_MIDDLE.split(same))
    ]


def _rows(mark: str, pieces: Row) -> list[Row]:
    rows: list[Row] = [[("", mark)]]
    for kind, text in pieces:
        first, *others = text.split("\n")
        rows[-1].append((kind, first))
        rows += [[("", mark), (kind, line)] for line in others]
    return rows


def moves(edits: Sequence[Edit]) -> dict[str, str]:
    """Where a file is deleted and its very bytes are created elsewhere: the new path, with the old."""
    gone = {edit.before: edit.path for edit in edits if edit.before and edit.after is None}
    return {edit.path: gone.pop(edit.after) for edit in edits if edit.before is None and edit.after in gone}


def renames(edits: Sequence[Edit]) -> dict[str, str]:
    """The moves, and as git has it, also those of a file that kept most of its lines."""
    found = moves(edits)
    deleted = (edit for edit in edits if edit.before and edit.after is None)
    gone = {e.path: set((e.before or b"").splitlines()) for e in deleted if e.path not in found.values()}
    for edit in edits:
        if gone and edit.before is None and edit.after and edit.path not in found:
            lines = set(edit.after.splitlines())
            likeness, old = max((len(lines & each) / len(lines | each), path) for path, each in gone.items())
            if likeness >= 1 / 3:  # Half the lines of each, where they are as long.
                found[edit.path] = old
                del gone[old]
    return found


def digest(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()
