"""Writes one entry of the audit trail."""

from collections.abc import Sequence

from pocket_agent.core.events import Decided, FileHashes
from pocket_agent.core.log import Log
from pocket_agent.core.messages import CallStatus
from pocket_agent.core.policy import Decision
from pocket_agent.core.ports import Verdict
from pocket_agent.core.tool import Call
from pocket_agent.policy.cheats import suspicions
from pocket_agent.workspace.edits import Edit, digest


def audit(
    log: Log,
    call: Call,
    decision: Decision,
    verdict: Verdict,
    status: CallStatus,
    edits: Sequence[Edit],
) -> Decided:
    """`edits` are as they were proposed, and none has been applied yet."""
    files = log.files
    applied = verdict.amend(edits) if status == "ok" else ()
    after = {edit.path: edit.after for edit in applied}
    paths = [edit.path for edit in edits] or dict.fromkeys(filter(None, (*call.paths, decision.path)))
    hashes = (
        FileHashes(path, digest(files.get(path)), digest(after.get(path, files.get(path)))) for path in paths
    )
    return Decided(
        call.use,
        decision.action,
        decision.rule,
        by=verdict.by,
        allowed=status == "ok",
        status=status,
        note=verdict.note,
        files=tuple(hashes),
        is_edit=bool(edits),
        amended=applied not in ((), tuple(edits)),
        warnings=tuple(each.message for each in suspicions(log, applied or edits)),
        call_id=call.use.id,
    )
