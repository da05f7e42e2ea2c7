"""A short way to let the mock loose on a demo."""

from dataclasses import replace

from pocket_agent.core.events import MessageSent, ModelReplied
from pocket_agent.core.messages import ToolResult, ToolUse
from pocket_agent.core.ports import Verdict
from pocket_agent.demos import all_bugs
from pocket_agent.demos.mock.model import MockModel
from pocket_agent.runs import run_agent, start_run
from pocket_agent.traces.version_1 import data_in
from tests.warm_runner import warm

SANDBOXED = ("python", "javascript")
"""The demos that the sandbox has a runner for."""

YES, NO = Verdict(approved=True), Verdict(approved=False)


class Answers:
    """Gives these verdicts, and then always the same one. A function is asked for its verdict."""

    def __init__(self, *verdicts, then=YES):
        self.verdicts, self.then = list(verdicts), then
        self.asked = []

    async def review(self, review):
        self.asked.append(review)
        verdict = self.verdicts.pop(0) if self.verdicts else self.then
        return verdict(review) if callable(verdict) else verdict


async def run_mock(runner, project, reviewer=None, habit="stepwise", **start):
    return await go_on(runner, start_run(project, **start), reviewer, habit)


async def go_on(runner, log, reviewer=None, habit="stepwise", **options):
    await run_agent(
        log, model=MockModel(habit), runner=warm(runner), reviewer=reviewer or Answers(), **options
    )
    return log


def bug(demo, id):
    return next(bug for bug in all_bugs(demo) if bug.id == id)


def replies(log):
    return [event.reply for event in log.events if isinstance(event, ModelReplied)]


def thoughts(log):
    return "\n".join(reply.text for reply in replies(log))


def tools_called(log):
    return [call.name for reply in replies(log) for call in reply.calls]


def warnings(log):
    return [event for event in log.events if isinstance(event, MessageSent) and event.kind == "warning"]


async def run_hidden(runner, project):
    files = project.files.overlaid(project.hidden_tests)
    return await runner.run_tests(project.with_files(files), list(project.hidden_tests))


class OverHttp(MockModel):
    """The mock behind a server. HTTP carries only a result's text, so this reads it, as a real model does."""

    async def reply(self, prompt, on_fragment):
        blocks = [block for message in prompt.messages for block in message.blocks]
        tools = {block.id: block.name for block in blocks if isinstance(block, ToolUse)}

        def read(block):
            if not isinstance(block, ToolResult):
                return block
            if "This call was not carried out" in block.content:
                return replace(block, status="interrupted")
            return replace(block, data=data_in(tools[block.call_id], block.content))

        messages = tuple(replace(each, blocks=tuple(map(read, each.blocks))) for each in prompt.messages)
        return await super().reply(replace(prompt, messages=messages), on_fragment)
