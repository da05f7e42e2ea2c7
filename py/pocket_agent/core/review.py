"""What a reviewer is asked, and what they answer."""

from dataclasses import dataclass
from typing import Literal

from pocket_agent.core.messages import ToolUse
from pocket_agent.workspace.edits import Edit

Answerer = Literal["policy", "person", "auto-approve", "grant"]


@dataclass(frozen=True)
class Review:
    call: ToolUse
    rule: str
    """The rule that said to ask."""
    edit: Edit | None = None
    """The change that approval would make. A rule can also ask about a call that changes nothing."""


@dataclass(frozen=True)
class Verdict:
    approved: bool
    note: str = ""
    amended: bytes | None = None
    """The file as the reviewer wants it, in place of what was proposed."""
    always: bool = False
    """Also grant all later edits to this file."""
    by: Answerer = "person"


class AutoApprove:
    """A reviewer who approves whatever is asked. What the policy denies is never asked."""

    async def review(self, review: Review) -> Verdict:
        return Verdict(approved=True, by="auto-approve")
