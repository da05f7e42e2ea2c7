"""A tiny red project, and a short way to play a script against it."""

import asyncio

from pocket_agent.core.events import Decided, ToolReturned
from pocket_agent.core.messages import ToolResult, ToolUse
from pocket_agent.core.ports import AutoApprove
from pocket_agent.models.scripted import ScriptedModel, call
from pocket_agent.runs import run_agent, start_run
from pocket_agent.toolbox import TOOLS, parse_policy
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from tests.warm_runner import warm

CALC = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return a * 2\n"
TESTS = (
    "from calc import add, double\n\n\n"
    "def test_add():\n    assert add(2, 3) == 5\n\n\n"
    "def test_double():\n    assert double(4) == 8\n"
)
FINISH = call("finish", summary="All tests pass.")


def edit(find, replace, path="calc.py"):
    return call("propose_edit", path=path, find=find, replace=replace, reason="Because.")


def edits(*places, replace_all=False):
    """Each place is a path, what to find, and what to put there."""
    fields = [{"path": p, "find": f, "replace": r, "replace_all": replace_all} for p, f, r in places]
    return call("propose_edits", edits=fields, reason="Because.")


def write(path, content="x = 1\n"):
    return call("write_file", path=path, content=content)


def move(path, to):
    return call("move_file", path=path, to=to, reason="Because.")


def delete(path):
    return call("delete_file", path=path, reason="Because.")


def add_test(name, code, path="tests/test_calc.py"):
    return call("write_test", path=path, name=name, code=code)


FIX = edit("a - b", "a + b")
FIXED = CALC.replace("a - b", "a + b")


def new_log(files=None, policy="", tools=None, mode=None, **options):
    """Unless it is given a mode or tools, it has every tool."""
    project = Project(Workspace({"calc.py": CALC, "tests/test_calc.py": TESTS} | (files or {})), **options)
    tools = list(TOOLS) if tools is None and not mode else tools
    return start_run(project, tools=tools, policy=parse_policy(policy), mode=mode)


async def play(runner, turns, log=None, reviewer=None, **options):
    log = log or new_log()
    await run_agent(
        log, model=ScriptedModel(turns), runner=warm(runner), reviewer=reviewer or AutoApprove(), **options
    )
    return log


async def answers(runner, calls, files=None, **options):
    return results(await play(runner, [calls], new_log(files, **options), max_steps=1))


class Verdicts:
    """Answers from a list, and waits for ever once it has run out."""

    def __init__(self, *verdicts):
        self.verdicts = list(verdicts)
        self.asked = []
        self.waiting = asyncio.Event()

    async def review(self, review):
        self.asked.append(review)
        if not self.verdicts:
            self.waiting.set()
            await asyncio.Future()
        verdict = self.verdicts.pop(0)
        return verdict() if callable(verdict) else verdict


def results(log):
    return [event.result.content for event in log.events if isinstance(event, ToolReturned)]


def decisions(log):
    return [event for event in log.events if isinstance(event, Decided)]


def assert_valid_history(log):
    messages = log.prompt.messages
    assert [message.role for message in messages] == ["user", "assistant"] * (len(messages) // 2) + ["user"]
    for asked, answered in zip(messages[1::2], messages[2::2], strict=True):
        ids = [block.id for block in asked.blocks if isinstance(block, ToolUse)]
        assert [block.call_id for block in answered.blocks[: len(ids)]] == ids
        assert not any(isinstance(block, ToolResult) for block in answered.blocks[len(ids) :])


def rule(decision, tool, path=None):
    return f'[[rule]]\ndecision = "{decision}"\ntool = "{tool}"\n' + (f"path = {path!r}\n" if path else "")


def statuses(log):
    return [event.result.status for event in log.events if isinstance(event, ToolReturned)]
