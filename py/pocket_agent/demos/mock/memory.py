"""What the mock knows. It keeps no state, so it works all this out from the conversation at every step.

It reads the status and the data of a result, and never its text.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from pocket_agent.core.messages import Message, Prompt, Text, ToolResult, ToolUse
from pocket_agent.errors import ToolError
from pocket_agent.workspace.files import normalise

CALL_PREFIX = "mock_"

News = Literal[
    "interrupted", "rejected", "denied", "amended", "undone", "edited", "warned", "unproven", "spoken to"
]

_EDITING = ("propose_edit", "write_file", "write_test")


@dataclass(frozen=True)
class RedTest:
    outcome: str
    name: str
    message: str


@dataclass(frozen=True)
class Report:
    passing: int
    total: int
    failures: tuple[RedTest, ...]

    def fails(self, test: str) -> bool:
        return any(failure.name.endswith(test) for failure in self.failures)


class Memory:
    def __init__(self, prompt: Prompt) -> None:
        opening = prompt.messages[0].blocks
        self.task = opening[0].text if isinstance(opening[0], Text) else ""
        self.tools = {tool.name for tool in prompt.tools}
        self.paths: list[str] | None = None
        self.texts: dict[str, str] = {}
        """The files whose present text is known."""
        self.first_texts: dict[str, str] = {}
        self.report: Report | None = None
        """The last run of all the tests, unless a file has changed since."""
        self.last_score = ""
        self.has_edited = False
        self.news: list[News] = []
        """What has happened since the last reply."""
        self.last_calls: tuple[ToolUse, ...] = ()
        self._start_afresh()
        self._follow(Message("user", opening[1:]))
        for message in prompt.messages[1:]:
            self._follow(message)

    def tries(self, call: ToolUse) -> int:
        """How often the mock called this tool on this path for this reason."""
        return self._tries[_key(call)]

    def can(self, call: ToolUse) -> bool:
        """Whether the tool is on offer, and has not shown that it is no use for this."""
        return call.name in self.tools and _key(call)[:2] not in self._closed

    def _start_afresh(self) -> None:
        """To go on after `finish` is to ask for another try, perhaps under another policy."""
        self._tries: Counter[tuple[str, str, str]] = Counter()
        self._closed: set[tuple[str, str]] = set()
        self.steps = 0
        """The mock's own, leaving out those that Stop cut short."""
        self.warned = False

    def _follow(self, message: Message) -> None:
        if message.role == "assistant":
            self.last_calls = message.calls
            self.news = []
            return
        results = [block for block in message.blocks if isinstance(block, ToolResult)]
        if results and results[0].call_id.startswith(CALL_PREFIX) and results[-1].status != "interrupted":
            self.steps += 1
        for call, result in zip(self.last_calls, results, strict=False):
            self._take_result(call, result)
        for block in message.blocks:
            if isinstance(block, Text):
                self._take_message(block)

    def _take_result(self, call: ToolUse, result: ToolResult) -> None:
        if result.status == "interrupted":
            self.news.append("interrupted")
            return
        tool, path, _ = key = _key(call)
        # Another model's failures may be its own fault, so they do not put the mock off.
        own = call.id.startswith(CALL_PREFIX)
        self._tries[key] += own
        if tool in _EDITING:
            self._take_edit(call, path, result)
        elif tool == "finish" and not result.is_error:
            if result.data:  # It has named a gap, which a script cannot close.
                self.news.append("unproven")
            else:
                self._start_afresh()
        elif not self._take_answer(call, path, result) and own:
            self._closed.add((tool, path))

    def _take_answer(self, call: ToolUse, path: str, result: ToolResult) -> bool:
        """Whether the result tells all: every path, a whole file, or the outcome of every test."""
        if result.is_error or any(value for name, value in call.arguments.items() if name != "path"):
            return False
        match call.name, result.data:
            case "list_files", {"paths": list(paths)}:
                self.paths = paths
            case "read_file", {"lines": list(lines), "truncated": False}:
                self.texts[path] = "".join(f"{line}\n" for line in lines)
                self.first_texts.setdefault(path, self.texts[path])
            case "run_tests", {
                "passing": int() | float() as passing,  # A trace that was saved again may have 4.0 for 4.
                "total": int() | float() as total,
                "failures": list(failures),
            }:
                self.report = Report(int(passing), int(total), tuple(RedTest(**each) for each in failures))
                self.last_score = f"{self.report.passing} of {self.report.total}"
            case _:
                return False
        return True

    def _take_edit(self, call: ToolUse, path: str, result: ToolResult) -> None:
        self.has_edited = True
        if result.status == "rejected":
            self.news.append("rejected")
            return
        if result.status == "denied":
            self.news.append("denied")
            self._closed.add((call.name, path))
            return
        before = self.texts.pop(path, None)
        if result.is_error:
            return
        self.report = None
        if "amended" in (result.data or {}):
            self.news.append("amended")
        elif call.name == "write_file":
            self.texts[path] = call.arguments["content"]
        elif before is not None and call.name == "write_test":
            self.texts[path] = f"{before}\n\n{call.arguments['code']}"
        elif before is not None and call.arguments["find"] in before:
            self.texts[path] = before.replace(call.arguments["find"], call.arguments["replace"])

    def _take_message(self, message: Text) -> None:
        match message.data:
            case {"kind": "undo" | "hand_edit" as kind, "paths": paths}:
                self.news.append("undone" if kind == "undo" else "edited")
                self.paths = self.paths if kind == "undo" else None
                self.texts = {path: text for path, text in self.texts.items() if path not in paths}
                self.report = None
            case {"kind": "warning"}:
                self.news.append("warned")
                self.warned = self.steps > 0
            case {"kind": "nudge" | "opening" | "instructions" | "limit" | "policy" | "context"}:
                pass
            case _:
                self.news.append("spoken to")


def _key(call: ToolUse) -> tuple[str, str, str]:
    path = str(call.arguments.get("path", ""))
    with suppress(ToolError):
        path = path and normalise(path)
    return call.name, path, str(call.arguments.get("reason", ""))
