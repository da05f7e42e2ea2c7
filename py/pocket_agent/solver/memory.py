"""What the Solver knows. It keeps no state, so at every step it reads the data of all results again."""

import re
from dataclasses import dataclass, field

import pocket_agent as pa

CALL_PREFIX = "solver_"
_SYNTAX_ERROR = r"(?s)(?:Syntax|Indentation|Tab)Error: .*\n([^\n]{1,200}?:\d+) in <module>"


@dataclass(frozen=True)
class Tests:
    passing: int
    total: int
    failures: list[tuple[str, str]]
    """The name and the outcome of the first few."""
    syntax_errors: list[str]
    """Where those have met one, as `path:line`."""


@dataclass(frozen=True)
class Fix:
    path: str
    find: str
    replace: str
    line: int = field(compare=False)
    why: str = field(compare=False)
    tests: tuple[str, ...] = field(compare=False)
    fixed: int = field(compare=False)
    removes_code: bool = field(compare=False)
    is_partial: bool = field(compare=False)


@dataclass(frozen=True)
class Search:
    fixes: list[Fix]
    tried: int
    timed_out: bool


@dataclass
class Findings:
    """All that holds only for the files as they are now."""

    tests: Tests | None = None
    has_timeouts: bool = False
    """By the first message. To run such tests again would take as long again."""
    suspects: list[tuple[str, int, str]] | None = None
    """The path, number and text of each line."""
    searches: dict[str, Search] = field(default_factory=dict)
    """By the path that each was narrowed to."""
    failed: dict[tuple[str, str], str] = field(default_factory=dict)
    """What a tool answered, by its name and path, where that was an error or a refusal."""

    def rivals(self, fix: Fix) -> list[Fix]:
        """The other changes that fix the same tests."""
        found = dict.fromkeys(other for search in self.searches.values() for other in search.fixes)
        return [other for other in found if other != fix and other.tests == fix.tests]


class Memory:
    def __init__(self, prompt: pa.Prompt) -> None:
        self.tools = {tool.name for tool in prompt.tools}
        self.now = Findings()
        self.applied: list[tuple[Fix, int]] = []
        """Its own edits that still stand, each with the number of its rivals."""
        self.declined: set[Fix] = set()
        """Those that were rejected, denied or undone."""
        self.news: list[str] = []
        """What has happened since its last reply: the statuses of its edits, and the kinds of messages."""
        self.has_replied = False
        calls: tuple[pa.ToolUse, ...] = ()
        for message in prompt.messages:
            if message.role == "assistant":
                calls, self.news = message.calls, []
                self.has_replied |= any(call.id.startswith(CALL_PREFIX) for call in calls)
                continue
            results = (block for block in message.blocks if isinstance(block, pa.ToolResult))
            for call, result in zip(calls, results, strict=False):
                self._take_result(call, result)
            for text in (block for block in message.blocks if isinstance(block, pa.Text)):
                self._take_message(text)

    def _take_result(self, call: pa.ToolUse, result: pa.ToolResult) -> None:
        path, now = str(call.arguments.get("path", "")), self.now
        if result.status == "interrupted":
            return
        if not call.id.startswith(CALL_PREFIX):  # Another model's call may have changed anything.
            self.now = Findings()
            return
        match call.name, result.data:
            case "propose_edit", _:
                self._take_edit(call, result)
            case "run_tests", {
                "passing": int() | float() as passing,
                "total": int() | float() as total,
                "failures": list(red),
            }:
                found = [each for each in red if isinstance(each, dict)]
                failures = [(str(each.get("name")), str(each.get("outcome"))) for each in found]
                errors = (re.match(_SYNTAX_ERROR, str(each.get("message"))) for each in found)
                now.tests = Tests(int(passing), int(total), failures, sorted({e[1] for e in errors if e}))
            case "locate_fault", {"suspects": list(suspects)}:
                now.suspects = [line for each in suspects if (line := _suspect(each))]
            case "search_fixes", {"fixes": list(fixes), "tried": int() | float() as tried, "timed_out": late}:
                now.searches[path] = Search(
                    [fix for each in fixes if (fix := _fix(each))], int(tried), bool(late)
                )
            case "finish", None if not result.is_error:
                self.now = Findings()  # To go on is to ask for another try, perhaps under another policy.
            case "finish", {"goes_on": True}:
                pass  # A search cannot write the test that is missing.
            case _:
                now.failed[call.name, path] = result.content

    def _take_edit(self, call: pa.ToolUse, result: pa.ToolResult) -> None:
        edit = [call.arguments.get(name) for name in ("path", "find", "replace")]
        fixes = (fix for search in self.now.searches.values() for fix in search.fixes)
        fix = next((fix for fix in fixes if [fix.path, fix.find, fix.replace] == edit), None)
        is_amended = "amended" in (result.data or {})
        self.news.append("amended" if is_amended else result.status)
        if fix and (result.is_error or is_amended):
            self.declined.add(fix)
        elif fix:
            self.applied.append((fix, len(self.now.rivals(fix))))
        if not result.is_error:
            self.now = Findings()

    def _take_message(self, message: pa.Text) -> None:
        match message.data:
            case {"kind": "undo" | "hand_edit" as kind, "paths": list(paths)}:
                self.news.append(kind)
                self.now = Findings()
                if kind == "undo" and self.applied and self.applied[-1][0].path in paths:
                    self.declined.add(self.applied.pop()[0])
            case {"kind": "opening"}:
                self.now.has_timeouts = bool(
                    re.search(r"(?m)^The tests, just now: .*\d timeout", message.text)
                )
            case {"kind": "policy"}:
                self.now.failed.clear()
            case {"kind": "person"}:
                self.news.append("person")


# A fork of a loaded trace may hold any data at all, and a trace that was saved again may have 4.0 for 4.
def _suspect(data: object) -> tuple[str, int, str] | None:
    match data:
        case {"path": str(path), "line": int() | float() as line, "text": str(text)}:
            return path, int(line), text
    return None


def _fix(data: object) -> Fix | None:
    match data:
        case {
            "path": str(path),
            "find": str(find),
            "replace": str(replace),
            "line": int() | float() as line,
            "why": str(why),
            "tests": list(tests),
            "fixed": int() | float() as fixed,
            "removes_code": bool(removes),
            "is_partial": bool(is_partial),
        }:
            return Fix(
                path, find, replace, int(line), why, tuple(map(str, tests)), int(fixed), removes, is_partial
            )
    return None
