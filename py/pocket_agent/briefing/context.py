"""Keeps a run within the model's context window."""

import time
from collections.abc import Mapping
from dataclasses import replace

from pocket_agent.briefing.trimming import NEAR, Trimming, estimate_fixed_tokens, estimate_tokens
from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.loop import Ask
from pocket_agent.core.messages import Conversation, Prompt, Reply
from pocket_agent.core.tool import Tool
from pocket_agent.errors import ModelError
from pocket_agent.models.profile import ModelProfile
from pocket_agent.workspace.text import listed, plural

SMALLEST_WINDOW = 4096
"""No model has less, so a short run never asks its provider."""


class ContextWindow:
    """Trims the log before a prompt that nears the window, and after a refusal."""

    def __init__(
        self, log: Log, tools: Mapping[str, Tool], profile: ModelProfile, window: int | None
    ) -> None:
        self._log, self._tools = log, tools
        self._window = window if profile.has_context_window else None
        self._ask_window = None if window else profile.ask_context_window
        self._scale = 1.0
        """How many tokens the provider counts, for each one that `estimate_tokens` does."""
        self._sent: Prompt | None = None
        self._has_warned = False

    async def trim(self, log: Log) -> None:
        self._calibrate()
        if self._ask_window and self._tokens(log.prompt) > SMALLEST_WINDOW * NEAR:
            ask, self._ask_window = self._ask_window, None
            self._window = await ask()
        if self._window and self._tokens(log.prompt) > self._window * NEAR:
            self._warn_if_too_small(self._window)
            self._trim(log, self._window, refused=False)
        self._sent = log.prompt

    async def ask_with_less(self, ask: Ask, error: ModelError) -> Reply:
        """A copy of the log is trimmed first, so that a refusal which no trim fixes loses nothing."""
        known = len(self._log.events)
        trial, window = Log(self._log.events), self._window or float("inf")
        while error.kind == "context_length":
            # The window is somewhat smaller than what was refused. If it is much smaller, this repeats.
            window = min(window, self._tokens(trial.prompt) * 0.9)
            if not self._trim(trial, window, refused=True):
                break
            try:
                reply = await ask(trial.prompt)
            except ModelError as again:
                error = again
                continue
            self._window, self._ask_window, self._sent = int(window), None, trial.prompt
            for event in trial.events[known:]:
                self._log.append(replace(event, at=time.time()))
            return reply
        raise error

    def _calibrate(self) -> None:
        replies = (event.reply for event in reversed(self._log.events) if isinstance(event, ev.ModelReplied))
        if self._sent and (usage := next(replies).usage) and not usage.estimated:
            # A lower count may mean that the server cut the prompt, so it is not believed.
            self._scale = max(1.0, usage.input / estimate_tokens(self._sent))

    def _tokens(self, prompt: Prompt) -> int:
        return round(estimate_tokens(prompt) * self._scale)

    def _trim(self, log: Log, window: float, *, refused: bool) -> bool:
        plan = Trimming(log, self._tools, window / self._scale)
        if not (plan.stubs or plan.dropped):
            return False
        after = Conversation("")
        after.messages = log.conversation.messages
        after.trim(plan.stubs, plan.dropped)
        sizes = self._tokens(log.prompt), self._tokens(replace(log.prompt, messages=tuple(after.messages)))
        log.append(
            ev.ContextTrimmed(
                tuple(plan.stubs), tuple(plan.dropped), *sizes, None if refused else int(window)
            )
        )
        if plan.dropped and not log.conversation.contains(note := _dropped_steps_note(log)):
            log.append(ev.MessageSent("context", note))
        return True

    def _warn_if_too_small(self, window: int) -> None:
        fixed = round(estimate_fixed_tokens(self._log.prompt) * self._scale)
        if fixed > window * 0.6 and not self._has_warned:
            self._has_warned = True
            text = (
                f"The system prompt, the tools and the first message take about {fixed:,} tokens, and are "
                f"never trimmed. A context window of {window:,} is too small to work in. Use a larger one."
            )
            self._log.append(ev.Noticed("warning", text))


def _dropped_steps_note(log: Log) -> str:
    edits = (edit for change in log.changes if change.cause != "hand_edit" for edit in change.edits)
    paths = list(dict.fromkeys(edit.path[:200] for edit in edits))
    done = f" Your edits to {listed(paths, 20)} still stand." if paths else ""
    return (
        f"Early steps are left out, to fit your context.{done} Read files or run tests to see where you are."
    )


def describe_trim(event: ev.ContextTrimmed) -> str:
    """A sentence for the user."""
    why = "The provider refused the prompt as too long"
    if event.window:
        why = f"The prompt neared the context window of {event.window:,} tokens"
    stubs = event.stubs and f"stubs now stand for {plural(len(event.stubs), 'tool result')}"
    dropped = event.dropped and f"the model is no longer sent {plural(len(event.dropped), 'early step')}"
    what = ", and ".join(part for part in (stubs, dropped) if part)
    return f"{why}, so {what}. It went from about {event.tokens_before:,} tokens to {event.tokens_after:,}."
