"""The agent loop. What to do next always follows from the log, so Continue and a fork are just `run`."""

import asyncio
import time
from dataclasses import dataclass, replace

from pocket_agent.core import events as ev
from pocket_agent.core.executor import Executor
from pocket_agent.core.limits import estimate
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Fragment, ToolResult
from pocket_agent.core.ports import Model, OnFragment
from pocket_agent.core.sanitise import sanitise_reply
from pocket_agent.errors import RunError

NUDGE = "Your reply called no tool. Call a tool to go on, or call finish if you are done."


@dataclass(frozen=True)
class Agent:
    log: Log
    model: Model
    executor: Executor
    on_fragment: OnFragment | None = None

    async def run(self, limits: ev.AgentStarted) -> None:
        """Take steps until there is a reason not to. To stop, cancel the task: the log stays valid."""
        self.log.append(limits)
        try:
            if self.log.first_tests is None:
                self.log.append(ev.TestsRan(await self.executor.runner.run_tests(self.log.project)))
            while not (status := self.reason_to_end(limits)):
                await self.step()
                if not self.log.checked:
                    await asyncio.sleep(0)  # Lets Stop in, even if nothing above had to wait.
            self.end(status)
        except RunError as error:
            self.end("error", ev.ErrorInfo(error.kind, error.message))
        except asyncio.CancelledError:
            self.end("stopped")
            raise
        except Exception as error:
            self.end("error", ev.ErrorInfo("internal", f"{type(error).__name__}: {error}"))
            raise

    async def step(self) -> None:
        if not self.log.unanswered_calls:
            await self.ask_model()
            if not self.log.unanswered_calls:
                self.log.append(ev.MessageSent("nudge", NUDGE))
        for call in self.log.unanswered_calls:
            await self.executor.answer(call)
            if self.log.checked:
                return
        if warning := self.log.repeats.warning:
            self.log.append(ev.MessageSent("warning", warning))

    def reason_to_end(self, limits: ev.AgentStarted) -> ev.Status | None:
        if self.log.checked:
            return "finished"
        if self.log.unanswered_calls:
            return None
        if self.log.repeats.stuck:
            return "stuck"
        if limits.budget is not None and self.log.tokens >= limits.budget:
            return "budget"
        return "step_limit" if self.log.steps >= limits.max_steps else None

    async def ask_model(self) -> None:
        began = time.monotonic()
        reply = sanitise_reply(await self.model.reply(self.log.prompt, self.hear))
        reply = replace(reply, usage=reply.usage or estimate(self.log, reply))
        self.log.append(ev.ModelReplied(reply, time.monotonic() - began))

    def hear(self, fragment: Fragment) -> None:
        if fragment.kind in ("retry", "warning"):
            self.log.append(ev.Noticed(fragment.kind, fragment.text))
        if self.on_fragment:
            self.on_fragment(fragment)

    def end(self, status: ev.Status, error: ev.ErrorInfo | None = None) -> None:
        # A provider refuses every later request once a call has gone without a result.
        for call in self.log.unanswered_calls:
            self.log.append(ev.ToolReturned(not_carried_out(call.id, status), 0.0))
        self.log.append(ev.RunEnded(status, error))


def not_carried_out(call_id: str, status: ev.Status) -> ToolResult:
    return ToolResult(
        call_id, f"This call was not carried out: the run ended first ({status}).", is_error=True
    )
