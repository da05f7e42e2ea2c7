"""Turns a trace of format 1 into one of format 2.

Format 1 kept a result's status and data only in its text. Its sentences can no longer change, so this is
the one place that reads them.
"""

import re
from dataclasses import dataclass, field

from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject

_INTERRUPTED = "This call was not carried out: the run ended first"
_STOPPED_IN_REVIEW = "The run was stopped before an answer came."
_FAILURE = re.compile(r"^(FAILED|ERROR|TIMEOUT|CRASHED) (.+)\n", re.MULTILINE)
_NUMBERED_LINE = re.compile(r"^ *\d+\t(.*)$", re.MULTILINE)
_LINES_LEFT_OUT = re.compile(
    r"^\[Lines \d+ to \d+ left out|characters of this line left out\]$", re.MULTILINE
)
_FILES_LEFT_OUT = re.compile(r"There are no files in .*\.|\[[\d,]+ more files left out.*")


def migrate(document: JsonObject) -> JsonObject:
    """The schema checks the result, so this need only fail cleanly on what has the wrong shape."""
    run, events = _Run(), document.get("events")
    for index, event in enumerate(events if isinstance(events, list) else ()):
        try:
            run.upgrade(event)
        except (LookupError, TypeError, AttributeError, ValueError) as error:
            cause = (
                f"must contain {error}" if isinstance(error, KeyError) else "has a value of the wrong kind"
            )
            raise InputError(f"events[{index}] {cause}.") from None
    return document


@dataclass
class _Run:
    open_calls: list[JsonObject] = field(default_factory=list)
    attempt: list[JsonObject] = field(default_factory=list)
    """The events since the next open call was last begun."""
    undone: list[str] = field(default_factory=list)
    causes: set[str] = field(default_factory=set)
    """Of the changes so far."""
    on_original_code: JsonObject | None = None
    """The last test run that had new tests and no other change."""

    def upgrade(self, event: JsonObject) -> None:
        call = self.open_calls[0] if self.open_calls else {"id": None, "name": ""}
        match event["type"]:
            case "run_started":
                event.update(custom_tools=[], migrated_from=1)
                if isinstance(project := event.get("project"), dict):
                    project["all_tests"] = False
            case "agent_started":
                event["missing_tools"] = []
            case "model_replied":
                self.open_calls = [block for block in event["reply"]["blocks"] if block["type"] == "tool_use"]
            case "message_sent":
                event["paths"] = self.undone if event["kind"] == "undo" else []
            case "tests_ran" | "policy_changed":
                # A call made these only straight after its edit, but for the run that a result reports.
                applied = any(each["call_id"] is not None for each in self._earlier("file_changed"))
                event["call_id"] = call["id"] if applied else None
                if self.causes == {"new_test"} and event.get("selection") == []:
                    self.on_original_code = event["tests"]
            case "review_asked":
                edit = event["review"].pop("edit")
                event["review"]["edits"], event["call_id"] = [] if edit is None else [edit], call["id"]
            case "decided":
                hashes = {key: event.pop(key) for key in ("path", "hash_before", "hash_after")}
                files = [hashes] if hashes["path"] else []
                event.update(call_id=call["id"], files=files, status=self._status_of_decision(event))
            case "file_changed":
                event["edits"] = [event.pop("edit")]
                event["call_id"] = None if event["cause"] == "undo" else call["id"]
                self.undone = [event["edits"][0]["path"]]
                self.causes.add(event["cause"])
            case "checked":
                event.update(call_id=call["id"], on_original_code=self.on_original_code)
            case "tool_returned":
                self._upgrade_result(event, call)
                self.open_calls = self.open_calls[1:]
        self.attempt.append(event)
        if event["type"] in ("agent_started", "model_replied", "tool_returned"):
            self.attempt = []

    def _earlier(self, kind: str) -> list[JsonObject]:
        return [event for event in self.attempt if event["type"] == kind]

    def _status_of_decision(self, decided: JsonObject) -> str:
        if decided["allowed"]:
            return "ok"
        if decided["action"] == "deny":
            return "denied"
        if (decided["by"], decided["note"]) == ("policy", _STOPPED_IN_REVIEW):
            return "interrupted"
        # An edit that the engine refused, and not the reviewer, was not marked as an edit.
        about_a_call = any(not asked["review"]["edits"] for asked in self._earlier("review_asked"))
        return "rejected" if decided["is_edit"] or about_a_call else "error"

    def _upgrade_result(self, event: JsonObject, call: JsonObject) -> None:
        result, decided = event["result"], (self._earlier("decided") or [{}])[-1]
        status, data = "ok", None
        if result["is_error"]:
            refusal = decided.get("status") if decided.get("status") in ("denied", "rejected") else "error"
            status = "interrupted" if result["content"].startswith(_INTERRUPTED) else str(refusal)
        elif decided.get("amended"):
            data = {"amended": [file["path"] for file in decided["files"]]}
        else:
            data = data_in(call["name"], result["content"])
            if call["name"] == "run_tests" and self.attempt and self.attempt[-1]["type"] == "tests_ran":
                self.attempt[-1]["call_id"] = call["id"]
        result.update(status=status, data=data)
        event["call_id"] = result["call_id"]


def data_in(tool: str, text: str) -> JsonObject | None:
    """As much as the mock needs to go on with the run."""
    if tool == "list_files":
        return {"paths": [line for line in text.split("\n") if not _FILES_LEFT_OUT.fullmatch(line)]}
    if tool == "read_file":
        if _LINES_LEFT_OUT.search(text):
            return {"truncated": True}
        return {"lines": _NUMBERED_LINE.findall(text), "truncated": False}
    if tool == "run_tests" and (score := re.match(r"(\d+) / (\d+) passing", text)):
        parts = _FAILURE.split(text)
        found = zip(parts[1::3], parts[2::3], parts[3::3], strict=True)
        failures = [
            {"name": name, "outcome": kind.lower(), "message": rest.strip()} for kind, name, rest in found
        ]
        return {"passing": int(score[1]), "total": int(score[2]), "failures": failures}
    return None
