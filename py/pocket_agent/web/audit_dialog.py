"""The audit trail: every decision about a call."""

from datetime import datetime

from pocket_agent.core.events import Decided
from pocket_agent.core.log import Log
from pocket_agent.core.text import reveal
from pocket_agent.web.dialog import Dialog
from pocket_agent.web.dom import Child, h, table

_HEAD = ("Decision", "Call", "Rule", "Answered by", "Note", "Time", "File's SHA-256")


class AuditDialog:
    def __init__(self) -> None:
        self._dialog = Dialog(wide=True)

    def open(self, log: Log) -> None:
        rows = [_row(event) for event in log.events if isinstance(event, Decided)]
        empty = h("p", "No call has been decided yet. Press Run, and each one will be listed here.")
        self._dialog.open("Audit trail", table("Decisions", _HEAD, rows) if rows else empty)


def _row(decided: Decided) -> list[Child]:
    outcome = "amended" if decided.amended else "approved" if decided.allowed else "not approved"
    decision = f"ask: {outcome}" if decided.action == "ask" else decided.action
    before, after = decided.hash_before, decided.hash_after
    hashes = before[:8] if before == after else f"{before[:8] or 'none'} → {after[:8]}"
    return [
        h("span.good" if decided.allowed else "span.error", decision),
        h("code", reveal(f"{decided.call.name} {decided.path}")),
        reveal(decided.rule),
        decided.by,
        reveal(decided.note),
        f"{datetime.fromtimestamp(decided.at):%H:%M:%S}",
        h("code", hashes, title=f"before {before or 'none'}, after {after or 'none'}"),
    ]
