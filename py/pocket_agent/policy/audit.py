"""Writes one line of the audit trail."""

import hashlib

from pocket_agent.core.events import Decided
from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolUse
from pocket_agent.core.policy import Decision
from pocket_agent.core.review import Verdict
from pocket_agent.workspace.edits import Edit


def digest(data: bytes | None) -> str:
    return "" if data is None else hashlib.sha256(data).hexdigest()


def audit(
    log: Log,
    call: ToolUse,
    decision: Decision,
    verdict: Verdict,
    path: str,
    proposed: Edit | None = None,
    applied: Edit | None = None,
) -> Decided:
    before = digest(log.files.get(path))
    return Decided(
        call,
        decision.action,
        decision.rule,
        by=verdict.by,
        allowed=verdict.approved,
        note=verdict.note,
        path=path,
        hash_before=before,
        hash_after=digest(applied.after) if applied else before,
        is_edit=proposed is not None,
        amended=applied not in (None, proposed),
    )
