"""The approval card: the page's `Reviewer`."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Protocol

from js import document

from pocket_agent.core.log import Log
from pocket_agent.core.ports import Review, Verdict
from pocket_agent.errors import SandboxError, ToolError
from pocket_agent.runs import tools_of
from pocket_agent.sandbox.runner import SandboxRunner
from pocket_agent.verdict.verification import try_edit
from pocket_agent.web import focus, notices
from pocket_agent.web.actions import listen, route, spawn
from pocket_agent.web.code import diff_view, file_diff
from pocket_agent.web.dom import Child, Element, button, fill, h, plural
from pocket_agent.web.test_list import short_name
from pocket_agent.web.trace_view import pretty
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.text import TextFile, display_text, reveal


class _Run(Protocol):
    log: Log
    runner: SandboxRunner


class ReviewCard:
    def __init__(self, host: Element, auto_approve: Element, run: _Run) -> None:
        self._host, self._auto_approve, self._run = host, auto_approve, run
        self._verdict: asyncio.Future[Verdict] | None = None
        self._trial: asyncio.Task[None] | None = None
        self._edit: Edit | None = None
        self.offers_grants = True
        self.agent_name = "The agent"
        handlers = {
            "approve": self._approve,
            "always": lambda: self._approve(always=True),
            "reject": lambda: self._answer(Verdict(approved=False)),
            "amend": self._toggle_editor,
        }
        route(host, handlers)
        listen(auto_approve, "change", lambda _: auto_approve.checked and self._approve_automatically())

    async def review(self, review: Review) -> Verdict:
        if self._auto_approve.checked:
            return Verdict(approved=True, by="auto-approve")
        self._review, self._edit, self._verdict = review, review.edit, asyncio.Future()
        self._draw(review)
        try:
            return await self._verdict
        finally:
            if self._trial:
                self._trial.cancel()
            if self._host.contains(document.activeElement):
                focus.place(self._host)
            fill(self._host)

    def show_recorded(self, title: str, edits: Sequence[Edit]) -> None:
        if len(edits) == 1:
            subject, diffs = reveal(edits[0].path), [diff_view(edits[0])]
        else:
            subject, diffs = plural(len(edits), "file"), list(map(file_diff, edits))
        proposal = h("div.proposal", *diffs, tabindex=0, role="group", aria_label="Diff")
        fill(self._host, edits and h("div.review", h("h3", f"{title} {subject}"), proposal))

    def _draw(self, review: Review) -> None:
        self._proposal, self._trial_line = _proposal(review, review.edit), h("p.trial", aria_live="polite")
        self._editor = h("textarea", aria_label="Amended file", spellcheck="false", hidden=True)
        self._note = h("input", aria_label="Note to the agent", placeholder="Note to the agent (optional)")
        self._amend = button("Amend", "amend")
        self._problem = h("p.error", role="alert", hidden=True)
        answers = (
            button("Approve", "approve", primary=True, data_once=True),
            button("Reject", "reject", data_once=True),
        )
        always = self.offers_grants and button("Always allow edits to this file", "always", data_once=True)
        title = f"{self.agent_name} {_request(review)}"
        card = h(
            "div.review.pending",
            h("h3", title),
            self._proposal,
            self._editor,
            review.edit and self._trial_line,
            self._problem,
            self._note,
            h("div.row", *answers, review.edit and h("span.actions", self._amend, always)),
            role="group",
            aria_label="Pending review",
            tabindex=-1,
        )
        fill(self._host, card)
        notices.announce(f"Waiting for your review. {title}.")
        # The card takes the focus, and never a button: a stray key press must not approve anything.
        if not document.activeElement.matches("input:not([type=checkbox]), textarea, .review, .review *"):
            card.focus()
        self._start_trial()

    def _start_trial(self) -> None:
        if self._trial:
            self._trial.cancel()
        if self._edit:
            self._trial = spawn(self._try(self._edit, self._trial_line))

    async def _try(self, edit: Edit, line: Element) -> None:
        fill(line, h("span.muted", "Trying it on a copy…"))
        try:
            found = await try_edit(self._run.log, self._run.runner, edit)
        except SandboxError as error:
            fill(line, f"It could not be tried: {error}")
            return
        counts = h("b", f"fixes {len(found.fixed)}, breaks {len(found.broken)}")
        if found.broken and tools_of(self._run.log)[self._review.call.name].adds_tests:
            counts = h("b", f"adds {len(found.broken)} red")
        fill(
            line,
            "Tried on a copy: ",
            counts,
            _listed("good", "✓", found.fixed),
            _listed("error", "✗", found.broken),
        )

    def _toggle_editor(self) -> None:
        assert self._edit
        editing = self._editor.hidden
        if editing:
            self._editor.value = display_text(self._edit.after or b"")
        elif not self._take_amendment():
            return
        else:
            fill(self._proposal, *_proposal(self._review, self._edit).children)
            self._start_trial()
        self._editor.hidden, self._proposal.hidden, self._trial_line.hidden = not editing, editing, editing
        self._amend.textContent = "Show diff" if editing else "Amend"
        if editing:
            self._editor.focus()

    def _take_amendment(self) -> bool:
        if self._edit and not self._editor.hidden:
            try:
                after = TextFile.decode(self._edit.path, self._edit.after or b"").rewrite(self._editor.value)
            except ToolError as error:
                return self._complain(str(error))
            self._edit = replace(self._edit, after=after)
        self._problem.hidden = True
        return True

    async def _approve(self, *, always: bool = False) -> None:
        verdict = self._verdict
        if not self._take_amendment():
            return
        edit, amended = self._edit, None
        if edit and (proposed := self._review.edit) and edit != proposed:
            if (error := await self._syntax_error(edit)) and not await self._syntax_error(proposed):
                self._complain(f"Your version has a syntax error. {error}")
                return
            amended = edit.after
        if verdict is self._verdict:
            self._answer(Verdict(approved=True, amended=amended, always=always))

    async def _syntax_error(self, edit: Edit) -> str:
        project = self._run.log.project
        return await self._run.runner.check_syntax(project.with_files(project.files.apply(edit)), edit.path)

    async def _approve_automatically(self) -> None:
        if not self._verdict or self._verdict.done():
            return
        if self._edit != self._review.edit or not self._editor.hidden:
            await self._approve()  # An amendment under way is not thrown away.
        else:
            self._answer(Verdict(approved=True, by="auto-approve"))

    def _answer(self, verdict: Verdict) -> None:
        if self._verdict and not self._verdict.done():
            self._verdict.set_result(replace(verdict, note=self._note.value))

    def _complain(self, text: str) -> bool:
        self._problem.textContent, self._problem.hidden = text, False
        return False


def _request(review: Review) -> str:
    if not review.edit:
        return f"asks to call {review.call.name}"
    return f"wants to {review.edit.verb} {reveal(review.edit.path)}"


def _proposal(review: Review, edit: Edit | None) -> Element:
    if edit:
        reason = review.call.arguments.get("reason")
        parts = reason and h("p.muted", reveal(str(reason))[:400]), diff_view(edit)
    else:
        parts = h("p.muted", f"Asked because of {review.rule}"), h("pre.plain", pretty(review.call.arguments))
    return h("div.proposal", *parts, tabindex=0, role="group", aria_label="Proposal")


def _listed(style: str, mark: str, names: tuple[str, ...]) -> Child:
    more = f" and {len(names) - 4:,} more" if len(names) > 4 else ""
    return names and h(
        f"span.{style}", f" {mark} {', '.join(short_name(name)[:80] for name in names[:4])}{more}"
    )
