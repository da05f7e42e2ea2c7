"""Text that the person has typed, and that is not in the log yet. It is saved with the project."""

import json
from dataclasses import asdict, dataclass, field
from typing import Any

from pocket_agent.core.ports import Review
from pocket_agent.workspace.edits import digest
from pocket_agent.workspace.text import plain_text

NEW_FILE = "/"
"""Stands for the file that has no path yet. No real path is spelled like this."""


@dataclass(eq=False)
class FileDraft:
    path: str
    text: str
    base: str
    """The hash of the file that the text was made from, or nothing for a new one."""
    typed: bool = False
    """Since it was opened or last saved."""
    saved: bool = False
    """It has been saved and left open, so the person is still editing it."""
    kept: bool = False
    """It was an amendment, whose review ended without it. Only Save applies it."""


@dataclass
class ReplyDraft:
    """What the person has typed as the model."""

    thought: str = ""
    tool: str = ""
    fields: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By the name of each tool that they have looked at."""


@dataclass
class Drafts:
    message: str = ""
    note: str = ""
    amendments: dict[str, str] = field(default_factory=dict)
    files: dict[str, FileDraft] = field(default_factory=dict)
    queued: list[str] = field(default_factory=list)
    """Messages that were sent during a step, and wait for the next."""
    reply: ReplyDraft = field(default_factory=ReplyDraft)

    @property
    def unsaved(self) -> dict[str, FileDraft]:
        return {name: draft for name, draft in self.files.items() if draft.typed or draft.kept}

    def close_untouched(self, but: str = "") -> None:
        """Close the editors that were only opened."""
        self.close_saved({name for name, draft in self.files.items() if not draft.saved} - {but})

    def close_saved(self, names: set[str] | None = None) -> None:
        """Close those of these editors, or of all, that hold nothing unsaved."""
        for name in self.files.keys() - self.unsaved.keys():
            if names is None or name in names:
                del self.files[name]

    def keep_from(self, review: Review) -> list[str]:
        """A review has ended. Its note becomes a message, and its amendments become unsaved files."""
        kept = []
        for edit in review.edits:
            if (text := self.amendments.get(edit.path)) not in (None, plain_text(edit.path, edit.after)):
                name, base = edit.path, digest(edit.before)
                while name in self.unsaved:
                    name, base = f"{name}.amended", ""
                self.files[name] = FileDraft(name, text or "", base, kept=True)
                kept.append(name)
        self.message = " ".join(filter(None, (self.message, self.note.strip())))
        self.note, self.amendments = "", {}
        return kept

    def take_back_queued(self) -> None:
        """No step is coming, so they go back into the field."""
        self.message, self.queued = " ".join(filter(None, (*self.queued, self.message))), []

    def dump(self) -> str:
        """Empty if nothing is typed."""
        typed = Drafts(self.message, self.note, self.amendments, self.unsaved, self.queued, self.reply)
        return "" if typed == Drafts() else json.dumps(asdict(typed))

    @classmethod
    def load(cls, text: str) -> "Drafts":
        stored = json.loads(text or "{}")
        files = {name: FileDraft(**draft) for name, draft in stored.pop("files", {}).items()}
        reply = ReplyDraft(**stored.pop("reply", {}))
        return cls(**stored, files=files, reply=reply)
