"""Puts the person's rules and the protection of tests together, and keeps denied files out of sight."""

import re

from pocket_agent.core.events import Decided
from pocket_agent.core.log import Log
from pocket_agent.core.policy import STRONGEST_FIRST, Action, Decision
from pocket_agent.core.tool import Tool
from pocket_agent.policy.protection import protection
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import display_text, is_binary, split_lines

_SHORTEST_SECRET = 6
"""Shorter lines, such as `else:`, are in every file."""


def decide(log: Log, tool: Tool, path: str, edit: Edit | None = None) -> Decision:
    decisions = [log.policy.decide(tool.spec.name, tool.kind, path)]
    if tool.kind == "edit":
        # Whether `find` matches tells what a file holds, so editing needs the right to read.
        if (reading := _reading(log, path)).action == "deny":
            decisions.append(reading)
        if log.policy.protect_tests and not tool.adds_tests and (reason := protection(log, path, edit)):
            decisions.append(Decision("deny", f"protect_tests: {reason}"))
    return min(decisions, key=lambda decision: STRONGEST_FIRST.index(decision.action))


def visible_files(log: Log, tool: Tool, path: str) -> Workspace:
    """A call sees the file that it was allowed for, and those that may be read without asking."""
    if not log.policy.rules:
        return log.files
    # A name is not a file's content: a model must learn of a file before it can ask to read it.
    shown: tuple[Action, ...] = ("allow", "ask") if tool.spec.name == "list_files" else ("allow",)

    def visible(other: str) -> bool:
        denied = tool.kind == "read" and log.policy.decide(tool.spec.name, "read", other).action == "deny"
        return other == path or (_reading(log, other).action in shown and not denied)

    return log.files.only(visible)


def screen_error(log: Log, tool: Tool, path: str, error: str) -> str:
    """A missed edit quotes its file, and a new test that does not load can quote any file."""
    if tool.kind == "edit" and path in log.files and not _may_read(log, path):
        return f"The edit does not apply. Read {path} first, which needs approval."
    return redact(log, error) if tool.adds_tests else error


def _may_read(log: Log, path: str) -> bool:
    """Without asking, or because a reviewer has allowed it earlier in the run."""
    reads = (event for event in log.events if isinstance(event, Decided) and event.call.name == "read_file")
    return _reading(log, path).action == "allow" or any(read.allowed and read.path == path for read in reads)


def redact(log: Log, output: str) -> str:
    """Tests run on every file, so a traceback or a print can quote one that the model may not read."""
    if not any(rule.decision == "deny" for rule in log.policy.rules):
        return output
    denied = (data for path, data in log.files.items() if _reading(log, path).action == "deny")
    texts = [display_text(data) for data in denied if not is_binary(data)]
    lines = {line.strip() for text in texts for line in split_lines(text)}
    # A failed assertion shows a value without the line that it is on.
    values = {found[1] for text in texts for found in re.findall(r"([\"'])([^\"'\n]+)\1", text)}
    for secret in sorted(lines | values, key=len, reverse=True):
        if len(secret) >= _SHORTEST_SECRET:
            output = output.replace(secret, "[hidden by the policy]")
    return output


def _reading(log: Log, path: str) -> Decision:
    return log.policy.decide("read_file", "read", path)
