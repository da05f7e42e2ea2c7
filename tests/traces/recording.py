"""One run that has every kind of event, and ways to take a trace apart."""

import asyncio
import contextlib
import json
from dataclasses import replace
from pathlib import Path

from pocket_agent.core.events import PolicyChanged
from pocket_agent.core.messages import Fragment, Opaque, Reply, Text, ToolUse, Usage
from pocket_agent.core.ports import Verdict
from pocket_agent.models.scripted import ScriptedModel, call
from pocket_agent.runs import run_agent
from pocket_agent.traces.file import load_trace
from pocket_agent.workspace.files import Workspace
from tests.engine import CALC, FINISH, FIX, Verdicts, edit, new_log, play

RELEASE_1 = Path(__file__).with_name("release-1")
RELEASE_2 = Path(__file__).with_name("release-2")
VERSION_1 = RELEASE_1 / "every-event.json"

HIDDEN = "from calc import add\n\n\ndef test_more():\n    assert add(1, 1) == 2\n"
NEW_TEST = call(
    "write_test",
    path="tests/test_calc.py",
    name="test_zero",
    code="def test_zero():\n    assert add(0, 1) == 1",
)


class Retrying(ScriptedModel):
    async def reply(self, prompt, on_fragment):
        if len(prompt.messages) == 1:
            on_fragment(Fragment("retry", "The server is busy."))
        return await super().reply(prompt, on_fragment)


async def eventful_run(runner):
    """Rejected, amended, undone, stopped in a review, ended by an error, and at last verified."""
    log = new_log(
        {"logo.png": b"\x89PNG\r\n\0\xff", "notes.txt": "caf\xe9\r\n"},
        policy='[[rule]]\ndecision = "deny"\ntool = "read"\npath = "notes.txt"',
        hidden_tests=Workspace({"tests/test_hidden.py": HIDDEN}),
    )
    opening = Reply(
        (Text("Let me look. \ud83d"), call("run_tests"), call("read_file", path="calc.py")),
        thinking="Tests first.",
        usage=Usage(900, 40, cached=100),
        opaque=Opaque("anthropic", {"signature": "abc"}),
    )
    refused = [call("read_file", path="notes.txt"), ToolUse("", "read_file", malformed="It was cut off.")]
    turns = [opening, "Hm.", refused, edit("a - b", "a * b"), edit("a - b", "b - a")]
    amended = Verdict(approved=True, amended={"calc.py": CALC.replace("a - b", "0").encode()})
    reviewer = Verdicts(Verdict(approved=False, note="No."), amended)
    turns.append([edit("return 0", "return 1"), FINISH])
    running = asyncio.create_task(run_agent(log, model=Retrying(turns), runner=runner, reviewer=reviewer))
    await stop_in_review(running, reviewer)
    log.undo()
    log.append(PolicyChanged(replace(log.policy, rules=())))
    reviewer = Verdicts(Verdict(approved=True), Verdict(approved=True, always=True))
    await play(runner, [NEW_TEST, FIX], log, reviewer, message="Add a test first.")
    return await play(runner, [call("run_python", code="print(id(object()))"), FINISH], log)


async def stop_in_review(running, reviewer):
    await asyncio.wait([running, asyncio.create_task(reviewer.waiting.wait())], return_when="FIRST_COMPLETED")
    running.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await running


def stored():
    return json.loads(VERSION_1.read_bytes())


def of_type(document, kind):
    return [event for event in document["events"] if event["type"] == kind]


def version_1():
    return load_trace(VERSION_1.read_bytes())
