"""The trace of a run, printed as it happens."""

import json

from pocket_agent.briefing.context import describe_trim
from pocket_agent.cli.screen import Screen, shorten
from pocket_agent.cli.views import show_bar, show_diffs, show_notes, show_warnings
from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Fragment, Reply, Usage
from pocket_agent.verdict.cost import describe_usage
from pocket_agent.verdict.run import warnings_about
from pocket_agent.workspace.edits import Edit

_MARGINS = {"text": "  | ", "thinking": "  ~ "}
_IN_THE_DIFF = ("find", "replace", "content", "edits")


class LiveTrace:
    def __init__(self, log: Log, screen: Screen) -> None:
        self._log, self._screen = log, screen
        self._step = log.steps
        self._streamed: set[str] = set()
        self._streaming = self._approval = ""
        self._reviewed: tuple[Edit, ...] = ()

    def on_fragment(self, fragment: Fragment) -> None:
        if fragment.kind in _MARGINS:
            self._begin_step(self._log.steps + 1)
            self._say(fragment.kind, fragment.text)

    def show(self, event: ev.Event) -> None:
        screen, self._streaming = self._screen, ""
        match event:
            case ev.AgentStarted(model):
                start = self._log.start
                mode = f" in {start.mode} mode" if start.mode else ""
                screen.line(f"{start.project.name}, with {model}{mode}: {shorten(start.task)}", "bold")
                self._show_next_call()
            case ev.TestsRan(tests) if not self._log.steps:
                show_bar(screen, self._log.project, tests, "Tests at the start: ")
                show_notes(screen, self._log.project, tests)
            case ev.ModelReplied(reply):
                self._show_reply(reply)
            case ev.MessageSent("opening", text):
                screen.line(
                    f"The model is sent the files' names and these results: {len(text):,} characters.", "dim"
                )
            case ev.MessageSent("instructions" | "policy", text):
                screen.line("The model is also sent this:")
                screen.block(text, margin="    : ")
            case ev.ContextTrimmed():
                screen.line(f"  context: {describe_trim(event)}", "yellow")
            case ev.MessageSent("context", text):
                screen.line(f"  to the model: {text}", "dim")
            case ev.Noticed(kind, text, Usage() as usage):
                screen.line(f"  {kind}: {text} It used {describe_usage(usage)}.", "yellow")
            case ev.Noticed(kind, text) | ev.MessageSent(kind, text):
                screen.line(f"  {kind}: {text}", "yellow")
                if kind == "retry":
                    self._streamed.clear()
            case ev.ReviewAsked(review) if review.edits:
                self._reviewed = review.edits
                show_diffs(screen, review.edits)
                show_warnings(
                    screen, (each.message for each in warnings_about(self._log, review.edits)), "  "
                )
            case ev.ReviewAsked(review):
                # The line of the call is shortened, and a user must see all that they approve.
                for name, value in review.call.arguments.items():
                    screen.block(f"{name}:\n{value}", margin="    : ")
            case ev.Decided(allowed=True, by=by) if by != "policy":
                self._approval = f"    approved ({by})"
                if not event.is_edit:  # An edit's waits for its result, by when it has been saved.
                    self._show_approval()
            case ev.FilesChanged(edits) if edits != self._reviewed:
                show_diffs(screen, edits)
                show_warnings(screen, (each.message for each in warnings_about(self._log, edits)), "  ")
            case ev.ToolReturned(result):
                self._show_approval()
                screen.block(result.content, "red" if result.is_error else "dim", margin="    < ", most=6)
                self._reviewed = ()
                self._show_next_call()

    def _show_approval(self) -> None:
        if self._approval:
            self._screen.line(self._approval, "green")
        self._approval = ""

    def _show_reply(self, reply: Reply) -> None:
        self._begin_step(self._log.steps)
        for kind, text in ("thinking", reply.thinking), ("text", reply.text):
            if kind not in self._streamed:
                self._say(kind, text.strip())
        self._streamed, self._streaming = set(), ""
        if usage := reply.usage:
            self._screen.line(f"  {describe_usage(usage)}", "dim")
        self._show_next_call()

    def _show_next_call(self) -> None:
        for call in self._log.unanswered_calls[:1]:
            arguments = (
                f"{name}={shorten(json.dumps(value, ensure_ascii=False), 200)}"
                for name, value in call.arguments.items()
                if name not in _IN_THE_DIFF
            )
            self._screen.line(shorten(f"  > {call.name}({', '.join(arguments)})", 600), "bold cyan")

    def _begin_step(self, step: int) -> None:
        if step != self._step:
            self._step = step
            self._screen.line()
            self._screen.line(f"Step {step}", "bold")

    def _say(self, kind: str, text: str) -> None:
        """The model's words, behind a margin, so that they cannot pose as a diff or a verdict."""
        if not text:
            return
        margin, style = _MARGINS[kind], "dim" if kind == "thinking" else ""
        if kind != self._streaming:
            self._screen.end_line()
            self._screen.write(margin, style)
        self._streaming = kind
        self._streamed.add(kind)
        self._screen.write(text.replace("\r\n", "\n").replace("\n", f"\n{margin}"), style)
