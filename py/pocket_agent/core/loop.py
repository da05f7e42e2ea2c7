"""The agent loop. What to do next always follows from the log, so Continue and a fork are just `run`."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from pocket_agent.core import events as ev
from pocket_agent.core.executor import Executor
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Fragment, Prompt, Reply, ToolResult
from pocket_agent.core.ports import Model, OnFragment
from pocket_agent.errors import ModelError, RunError

NUDGE = "Your reply called no tool. Call a tool to go on, or call finish if you are done."

Ask = Callable[[Prompt], Awaitable[Reply]]


@dataclass(frozen=True)
class Agent:
    log: Log
    model: Model
    executor: Executor
    before_reply: Sequence[Callable[[Log], Awaitable[None]]]
    """Each may add to the log. In order: the first test run, the user's steering, the briefing, trimming."""
    ask_with_less: Callable[[Ask, ModelError], Awaitable[Reply]]
    """Asks again with a shorter prompt, once the provider has refused one as too long."""
    on_fragment: OnFragment | None = None

    async def run(self, started: ev.AgentStarted) -> None:
        """Take steps until there is a reason not to. To stop, cancel the task: the log stays valid."""
        self.log.append(started)
        with suppress(RunError), end_on_failure(self.log):
            while not (status := self.reason_to_end()):
                await self.step()
                if not self.log.is_finished:
                    await asyncio.sleep(0)  # Lets a cancellation through if nothing above awaited.
            end(self.log, status)

    async def step(self) -> None:
        if not self.log.unanswered_calls:
            await self.ask_model()
            if not self.log.unanswered_calls:
                self.log.append(ev.MessageSent("nudge", NUDGE))
        for call in self.log.unanswered_calls:
            await self.executor.answer(call)
            if self.log.is_finished:
                return
        if warning := self.log.repeats.warning:
            self.log.append(ev.MessageSent("warning", warning))

    def reason_to_end(self) -> ev.Status | None:
        limits = self.log.limits
        if self.log.is_finished:
            return "finished"
        if self.log.unanswered_calls:
            return None
        if self.log.repeats.stuck:
            return "stuck"
        if self.log.out_of_money or (limits.budget is not None and self.log.tokens >= limits.budget):
            return "budget"
        if limits.max_steps is not None and self.log.steps >= limits.max_steps:
            return "step_limit"
        return None

    async def ask_model(self) -> None:
        for prepare in self.before_reply:
            await prepare(self.log)
        ask, began = partial(self.model.reply, on_fragment=self.forward_fragment), time.monotonic()
        try:
            reply = await ask(self.log.prompt)
        except ModelError as error:
            if error.kind != "context_length":
                raise
            reply = await self.ask_with_less(ask, error)
        self.log.append(ev.ModelReplied(reply, time.monotonic() - began))

    def forward_fragment(self, fragment: Fragment) -> None:
        if fragment.kind in ("retry", "warning"):
            self.log.append(ev.Noticed(fragment.kind, fragment.text, fragment.usage))
        if self.on_fragment:
            self.on_fragment(fragment)


@contextmanager
def end_on_failure(log: Log) -> Iterator[None]:
    try:
        yield
    except asyncio.CancelledError:
        end(log, "stopped")
        raise
    except RunError as error:
        end(log, "error", ev.ErrorInfo(error.kind, error.message))
        raise
    except Exception as error:
        end(log, "error", ev.ErrorInfo("internal", f"{type(error).__name__}: {error}"))
        raise


def end(log: Log, status: ev.Status, error: ev.ErrorInfo | None = None) -> None:
    # A provider refuses every later request once a call has gone without a result.
    for call in log.unanswered_calls:
        text = f"This call was not carried out: the run ended first ({status})."
        log.append(ev.ToolReturned(ToolResult(call.id, text, status="interrupted"), 0.0, call_id=call.id))
    log.append(ev.RunEnded(status, error, "cost" if status == "budget" and log.out_of_money else ""))
