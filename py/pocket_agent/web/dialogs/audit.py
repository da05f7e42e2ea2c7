"""The audit trail: every decision about a call, and every change by hand."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from pocket_agent.core.events import Decided, FileHashes, FilesChanged
from pocket_agent.core.log import Log
from pocket_agent.web.browser.dom import Child, h, table
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.panels.notices import warning
from pocket_agent.web.state.page import PageState
from pocket_agent.workspace.edits import digest

_HEAD = ("Decision", "Call", "Rule", "Answered by", "Note", "Time", "File's SHA-256")


class AuditDialog:
    def __init__(self, page: PageState) -> None:
        self._page, self._dialog = page, Dialog(wide=True)

    def open(self) -> None:
        rows = list(_rows(self._page.shown))
        empty = h("p", "No call has been decided yet. Press Run, and each one will be listed here.")
        self._dialog.open("Audit trail", table("Decisions", _HEAD, rows) if rows else empty)


def _rows(log: Log) -> Iterator[list[Child]]:
    for event in log.events:
        match event:
            case Decided():
                for index, file in enumerate(event.files or [FileHashes("", "", "")]):
                    yield _decision(event, file, () if index else event.warnings)
            # No rule decides these, but without their lines a file's hashes would not join up.
            case FilesChanged(edits, "undo" | "hand_edit" as cause):
                for edit in edits:
                    when, hashes = _time(event.at), _hashes(digest(edit.before), digest(edit.after))
                    yield [cause.replace("_", " "), h("code", edit.path), "", "person", "", when, hashes]


def _decision(decided: Decided, file: FileHashes, warnings: Sequence[str]) -> list[Child]:
    refusal = "rejected" if decided.status == "rejected" else "not approved"
    outcome = "amended" if decided.amended else "approved" if decided.allowed else refusal
    decision = f"ask: {outcome}" if decided.action == "ask" else decided.action
    return [
        h("span.good" if decided.allowed else "span.error", decision),
        h("code", f"{decided.call.name} {file.path}"),
        decided.rule,
        decided.by,
        (decided.note or warnings) and h("div", decided.note, *map(warning, warnings)),
        _time(decided.at),
        _hashes(file.hash_before, file.hash_after),
    ]


def _time(at: float) -> str:
    return f"{datetime.fromtimestamp(at):%H:%M:%S}"


def _hashes(before: str, after: str) -> Child:
    short = before[:8] if before == after else f"{before[:8] or 'none'} → {after[:8] or 'none'}"
    return short and h("code", short, title=f"before {before or 'none'}, after {after or 'none'}")
