"""The audit trail: every decision about a call, and every undo."""

from collections.abc import Iterator
from datetime import datetime

from pocket_agent.core.events import Decided, FileChanged
from pocket_agent.core.log import Log
from pocket_agent.policy.audit import digest
from pocket_agent.web.dialog import Dialog
from pocket_agent.web.dom import Child, h, table
from pocket_agent.workspace.text import reveal

_HEAD = ("Decision", "Call", "Rule", "Answered by", "Note", "Time", "File's SHA-256")


class AuditDialog:
    def __init__(self) -> None:
        self._dialog = Dialog(wide=True)

    def open(self, log: Log) -> None:
        rows = list(_rows(log))
        empty = h("p", "No call has been decided yet. Press Run, and each one will be listed here.")
        self._dialog.open("Audit trail", table("Decisions", _HEAD, rows) if rows else empty)


def _rows(log: Log) -> Iterator[list[Child]]:
    for event in log.events:
        match event:
            case Decided():
                yield _decision(event)
            # No rule decides an undo, but without its line a file's hashes would not join up.
            case FileChanged(edit, "undo"):
                when, hashes = _time(event.at), _hashes(digest(edit.before), digest(edit.after))
                yield ["undo", h("code", reveal(edit.path)), "", "person", "", when, hashes]


def _decision(decided: Decided) -> list[Child]:
    outcome = "amended" if decided.amended else "approved" if decided.allowed else "not approved"
    decision = f"ask: {outcome}" if decided.action == "ask" else decided.action
    return [
        h("span.good" if decided.allowed else "span.error", decision),
        h("code", reveal(f"{decided.call.name} {decided.path}")),
        reveal(decided.rule),
        decided.by,
        reveal(decided.note),
        _time(decided.at),
        _hashes(decided.hash_before, decided.hash_after),
    ]


def _time(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%H:%M:%S}"


def _hashes(before: str, after: str) -> Child:
    short = before[:8] if before == after else f"{before[:8] or 'none'} → {after[:8] or 'none'}"
    return h("code", short, title=f"before {before or 'none'}, after {after or 'none'}")
