"""Edits to files. A move is two: one deletes a path, and the other creates one with the same bytes."""

import difflib
import hashlib
from dataclasses import dataclass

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
        return list(difflib.unified_diff(before, after, lineterm=""))[2:]


def digest(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()
