"""What the mock knows. It keeps no state, so it works all this out from the conversation at every step."""

import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from pocket_agent.core.loop import NUDGE
from pocket_agent.core.messages import Message, Prompt, Text, ToolResult, ToolUse
from pocket_agent.errors import ToolError
from pocket_agent.workspace.files import normalise

CALL_PREFIX = "mock_"

News = Literal["interrupted", "rejected", "denied", "amended", "undone", "warned", "spoken to"]

_EDITING = ("propose_edit", "write_file", "write_test")
_HEADLINE = re.compile(r"(\d+) / (\d+) passing")
_FAILURE = re.compile(r"^(FAILED|ERROR|TIMEOUT|CRASHED) (.+)\n", re.MULTILINE)
_NUMBERED_LINE = re.compile(r"^ *\d+\t(.*)$", re.MULTILINE)
_LEFT_OUT = re.compile(r"^\[Lines \d+ to \d+ left out|characters of this line left out\]$", re.MULTILINE)
_UNDO = re.compile(r"The reviewer undid your last edit to (.+)\.")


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
        self.last_calls: list[ToolUse] = []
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
            self.last_calls = [block for block in message.blocks if isinstance(block, ToolUse)]
            self.news = []
            return
        results = [block for block in message.blocks if isinstance(block, ToolResult)]
        if results and results[0].call_id.startswith(CALL_PREFIX) and not _interrupted(results[-1]):
            self.steps += 1
        for call, result in zip(self.last_calls, results, strict=False):
            self._take_result(call, result)
        for block in message.blocks:
            if isinstance(block, Text):
                self._take_words(block.text)

    def _take_result(self, call: ToolUse, result: ToolResult) -> None:
        if _interrupted(result):
            self.news.append("interrupted")
            return
        tool, path, _ = key = _key(call)
        # Another model's failures may be its own fault, so they do not put the mock off.
        own = call.id.startswith(CALL_PREFIX)
        self._tries[key] += own
        if tool in _EDITING:
            self._take_edit(call, path, result)
        elif tool == "finish" and not result.is_error:
            self._start_afresh()
        elif not self._take_answer(call, path, result) and own:
            self._closed.add((tool, path))

    def _take_answer(self, call: ToolUse, path: str, result: ToolResult) -> bool:
        """Whether the result tells all: every path, a whole file, or the outcome of every test."""
        tool, content = call.name, result.content
        if result.is_error or any(value for name, value in call.arguments.items() if name != "path"):
            return False
        if tool == "list_files":
            self.paths = content.split("\n")
        elif tool == "read_file" and not _LEFT_OUT.search(content):
            self.texts[path] = "".join(f"{line}\n" for line in _NUMBERED_LINE.findall(content))
            self.first_texts.setdefault(path, self.texts[path])
        elif tool == "run_tests" and (headline := _HEADLINE.match(content)):
            parts = _FAILURE.split(content)
            failures = map(RedTest, parts[1::3], parts[2::3], parts[3::3])
            self.report = Report(int(headline[1]), int(headline[2]), tuple(failures))
            self.last_score = f"{headline[1]} of {headline[2]}"
        else:
            return False
        return True

    def _take_edit(self, call: ToolUse, path: str, result: ToolResult) -> None:
        self.has_edited = True
        if result.content.startswith("Edit rejected by reviewer"):
            self.news.append("rejected")
            return
        if result.content.startswith("The policy denies"):
            self.news.append("denied")
            self._closed.add((call.name, path))
            return
        before = self.texts.pop(path, None)
        if result.is_error:
            return
        self.report = None
        if result.content.startswith("The reviewer amended"):
            self.news.append("amended")
        elif call.name == "write_file":
            self.texts[path] = call.arguments["content"]
        elif before is not None and call.name == "write_test":
            self.texts[path] = f"{before}\n\n{call.arguments['code']}"
        elif before is not None and call.arguments["find"] in before:
            self.texts[path] = before.replace(call.arguments["find"], call.arguments["replace"])

    def _take_words(self, text: str) -> None:
        if undo := _UNDO.fullmatch(text):
            self.news.append("undone")
            self.texts.pop(undo[1], None)
            self.report = None
        elif text.startswith("You keep calling"):
            self.news.append("warned")
            self.warned = self.steps > 0
        elif text != NUDGE:
            self.news.append("spoken to")


def _interrupted(result: ToolResult) -> bool:
    return result.is_error and result.content.startswith("This call was not carried out")


def _key(call: ToolUse) -> tuple[str, str, str]:
    path = str(call.arguments.get("path", ""))
    with suppress(ToolError):
        path = path and normalise(path)
    return call.name, path, str(call.arguments.get("reason", ""))
