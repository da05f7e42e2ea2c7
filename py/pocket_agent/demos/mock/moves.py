"""The moves that all the mock's scripts are made of. A look gives no turn if there is nothing to learn."""

from collections.abc import Iterable

from pocket_agent.core.messages import ToolUse
from pocket_agent.demos.mock.memory import Memory
from pocket_agent.models.scripted import call


class Move:
    """A thought, and the calls that follow from it."""

    def __init__(self, thought: str, *calls: ToolUse) -> None:
        self.thought = thought
        self.calls = calls


def list_files(memory: Memory) -> Move | None:
    if memory.paths is None and memory.can(listing := call("list_files")):
        return Move("I will start by seeing which files there are.", listing)
    return None


def run_tests(memory: Memory, thought: str = "") -> Move | None:
    if memory.report is None and memory.can(run := call("run_tests")):
        again = f"{memory.last_score} tests passed before that change. I will run them to see if it helped."
        first = "I will run the tests first, to see what fails."
        return Move(thought or (again if memory.last_score else first), run)
    return None


def read(memory: Memory, thought: str, *paths: str) -> Move | None:
    unread = [path for path in paths if path not in memory.texts and may_read(memory, path)]
    return Move(thought, *(call("read_file", path=path) for path in unread)) if unread else None


def may_read(memory: Memory, path: str) -> bool:
    listed = memory.paths is None or path in memory.paths
    return listed and memory.can(call("read_file", path=path))


def edit(path: str, find: str, replace: str, reason: str) -> ToolUse:
    return call("propose_edit", path=path, find=find, replace=replace, reason=reason)


def finish(memory: Memory, thought: str, *claims: str) -> Move:
    """Ends with the tests as the mock last saw them, so that it never claims more than it knows."""
    if not (report := memory.report):
        tests = "I have not seen the tests run on the files as they are now."
    elif report.passing == report.total > 0:
        tests = f"All {report.total} tests pass."
    else:
        tests = f"{report.passing} of {report.total} tests pass."
    return Move(thought, call("finish", summary=" ".join([*claims, tests])))


def lacking(memory: Memory, *tools: str) -> str:
    missing = [tool for tool in tools if tool not in memory.tools]
    return f"I was not given {listed(missing)}, which I need for this." if missing else ""


def listed(names: Iterable[str]) -> str:
    *others, last = dict.fromkeys(names)
    return f"{', '.join(others)} and {last}" if others else last
