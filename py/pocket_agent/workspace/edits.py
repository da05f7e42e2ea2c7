"""Edits to files. A move is two: one deletes a path, and the other creates one with the same bytes."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from pocket_agent.workspace.diffs import hunks
from pocket_agent.workspace.text import display_text, split_lines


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

    def diff(self) -> list[str]:
        """Unified hunks for reading, without file headers or line endings. Not a patch."""
        before, after = (split_lines(display_text(data or b"")) for data in (self.before, self.after))
        shown = []
        for hunk in hunks(before, after):
            start, end, first, last = hunk.span
            shown.append(f"@@ -{_span(start, end)} +{_span(first, last)} @@")
            for part in hunk.parts:
                shown += [mark + line for mark, lines in zip(" -+", part, strict=True) for line in lines]
        return shown


def _span(start: int, end: int) -> str:
    return str(end) if end == start + 1 else f"{start + (end > start)},{end - start}"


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
