"""The card that shows a change, and lets the person approve, amend or reject it."""

from collections.abc import Callable, Sequence
from typing import Any

from js import document

from pocket_agent.core.ports import Review
from pocket_agent.verdict.change import Finding
from pocket_agent.verdict.run import Trial
from pocket_agent.verdict.unseen import describe_unseen
from pocket_agent.web.browser import focus
from pocket_agent.web.browser.actions import Handler, act_on, route
from pocket_agent.web.browser.dom import Child, Element, Memo, button, fill, h
from pocket_agent.web.browser.editor import HINT, CodeEditor
from pocket_agent.web.panels.code import changed_line_numbers, diffs, mark_unseen
from pocket_agent.web.panels.notices import announce, warning
from pocket_agent.web.panels.test_list import short_name
from pocket_agent.web.panels.trace import pretty
from pocket_agent.web.state.run.modes import Replay
from pocket_agent.web.state.run.review import PendingReview
from pocket_agent.web.state.run.session import Session
from pocket_agent.workspace.edits import Edit, moves
from pocket_agent.workspace.text import listed, plain_text, plural


class ReviewCard:
    def __init__(self, host: Element, side: str = "") -> None:
        self._host, self._side, self._is_new = host, side, Memo()
        self._pending: PendingReview | None = None
        self._editors: dict[str, CodeEditor] = {}
        handlers: dict[str, Callable[..., object]] = {
            "approve": PendingReview.approve,
            "always": lambda pending: pending.approve(always=True),
            "reject": PendingReview.reject,
            "amend": self._toggle_amending,
            "choose": self._choose,
            "fold": self._fold,
        }
        route(host, {name: self._on_pending(handler) for name, handler in handlers.items()})
        act_on(host, "input", self._on_pending(self._type_note))

    def show(self, session: Session | None) -> None:
        pending = session.pending if session else None
        if pending is not self._pending:
            self._pending = pending
            self._close()
            if pending:
                self._open(pending)
        if not pending:
            return
        if self._is_new("trial", pending.trial):
            fill(self._trial, *_trial(pending.trial))
        if self._is_new("problem", pending.problem):
            fill(self._problem, pending.problem)
            self._problem.hidden = not pending.problem
        if self._is_new("body", pending.edits, pending.path, pending.amending):
            self._draw_body(pending)
        if self._is_new("unseen", pending.trial, pending.edits) and not isinstance(pending.trial, str):
            mark_unseen(self._proposal, pending.trial.unseen)

    def _on_pending(self, handler: Handler) -> Handler:
        return lambda *values: self._pending and handler(self._pending, *values)

    def _close(self) -> None:
        if self._host.contains(document.activeElement):
            focus.place(self._host)
        for editor in self._editors.values():
            editor.close()
        self._editors, self._is_new = {}, Memo()
        fill(self._host)

    def _open(self, pending: PendingReview) -> None:
        edits = pending.review.edits
        self._files = h("ul.changed-files", aria_label="Files of this change", hidden=len(edits) < 2)
        self._proposal = h("div.proposal", tabindex=0, role="group", aria_label="Proposal")
        self._warnings = _warning_list(id=f"warnings{self._side}", aria_live="polite")
        self._consent = h("div.hint", "To approve the edit is to accept these warnings.")
        self._amending, self._amend = h("div.amending"), button("Amend", "amend")
        self._trial, self._problem = h("p.trial", aria_live="polite"), h("p.error", role="alert")
        note = h("input", aria_label="Note to the agent", placeholder="Note to the agent (optional)")
        note.value = pending.drafts.note
        answers = (
            button("Approve", "approve", primary=True, data_once=True),
            button("Reject", "reject", data_once=True),
        )
        grant = f"Always allow edits to {'these files' if edits[1:] else 'this file'}"
        # A lane has no room to revoke it.
        always = not self._side and button(grant, "always", data_once=True)
        title = f"{f'Agent {self._side}' if self._side else 'The agent'} {_request(pending.review)}"
        fold = not self._side and button("Collapse", "fold", aria_expanded="true", class_="fold")
        self._card = h(
            "div.review.pending",
            h("div.heading", h("h3", title), fold),
            h(
                "div.content",
                self._warnings,
                self._consent,
                self._files,
                self._proposal,
                self._amending,
                edits and self._trial,
            ),
            self._problem,
            note,
            h("div.row", *answers, edits and h("span.actions", self._amend, always)),
            role="group",
            aria_label="Pending review",
            aria_describedby=self._warnings.id,
            tabindex=-1,
        )
        fill(self._host, self._card)
        self._draw_body(pending)
        consent = "" if self._consent.hidden else self._consent.innerText
        announce(f"Waiting for your review. {title}. {self._warnings.innerText} {consent}".strip())
        # The card takes the focus, and never a button: a stray key press must not approve anything.
        if not focus.is_in_use():
            self._card.focus()

    def _draw_body(self, pending: PendingReview) -> None:
        self._proposal.hidden = self._trial.hidden = pending.amending
        self._amending.hidden = not pending.amending
        self._amend.textContent = "Show diff" if pending.amending else "Amend"
        self._amend.disabled = not pending.can_amend
        if self._is_new("proposal", pending.edits):
            found = pending.find_warnings()
            self._consent.hidden = not found
            fill(self._warnings, *(warning(each.message) for each in found))
            self._card.classList.toggle("warned", bool(found))
            fill(self._proposal, *_proposal(pending.review, pending.edits, found))
            fill(self._files, *(_file_row(edit) for edit in pending.edits if pending.edits[1:]))
            self._show_first_change()
        for row in self._files.querySelectorAll("button"):
            row.setAttribute("aria-pressed", str(row.dataset.value == pending.path).lower())
        if pending.amending and (edit := pending.chosen):
            fill(self._amending, self._editor_for(pending, edit).element, h("p.hint", HINT))

    def _show_first_change(self) -> None:
        """On a low screen, the reason and the lines before it can fill all the room."""
        proposal = self._proposal
        lines = list(proposal.querySelectorAll(".flagged")) or list(
            proposal.querySelectorAll(".added, .removed")
        )
        if lines and lines[-1].offsetTop + 3 * lines[-1].offsetHeight > proposal.clientHeight:
            proposal.scrollTop = (lines[0].previousElementSibling or lines[0]).offsetTop

    def _editor_for(self, pending: PendingReview, edit: Edit) -> CodeEditor:
        if edit.path not in self._editors:

            def typed(text: str) -> None:
                pending.drafts.amendments[edit.path] = text

            text = pending.drafts.amendments.get(edit.path, plain_text(edit.path, edit.after))
            editor = CodeEditor(
                "Amended file", edit.path, text, typed, lambda: self._toggle_amending(pending)
            )
            editor.go_to(min(changed_line_numbers(edit)), 60)
            self._editors[edit.path] = editor
        return self._editors[edit.path]

    def _toggle_amending(self, pending: PendingReview) -> None:
        pending.toggle_amending()
        self._draw_body(pending)
        (self._editors[pending.path] if pending.amending else self._amend).focus()

    def _choose(self, pending: PendingReview, path: str) -> None:
        pending.choose(path)
        self._draw_body(pending)
        diff = self._proposal.querySelectorAll(".stack")[[edit.path for edit in pending.edits].index(path)]
        self._proposal.scrollTop = diff.offsetTop

    def _fold(self, _pending: PendingReview) -> None:
        is_folded, fold = self._card.classList.toggle("folded"), self._card.querySelector(".fold")
        fold.textContent = "Show the review" if is_folded else "Collapse"
        fold.setAttribute("aria-expanded", str(not is_folded).lower())

    def _type_note(self, pending: PendingReview, event: Any) -> None:
        if event.target.matches("input"):
            pending.drafts.note = event.target.value


def recorded_card(replay: Replay) -> Child:
    if not (edits := replay.edits):
        return None
    warnings = [warning(text) for text in replay.warnings]
    proposal = h("div.proposal", *diffs(edits), tabindex=0, role="group", aria_label="Diff")
    title = h("h3", f"{'Proposed for' if replay.past.pending else 'Applied to'} {_subject(edits)}")
    return h("div.review.warned" if warnings else "div.review", title, _warning_list(*warnings), proposal)


def _warning_list(*warnings: Element, **more: object) -> Element:
    return h("div.suspicions", *warnings, tabindex=0, role="group", aria_label="Warnings", **more)


def _subject(edits: Sequence[Edit]) -> str:
    return plural(len(edits), "file") if edits[1:] else edits[0].path


def _request(review: Review) -> str:
    if not review.edits:
        return f"asks to call {review.call.name}"
    if len(review.edits) == 2 and (moved := moves(review.edits)):
        return "".join(f"wants to move {old} to {new}" for new, old in moved.items())
    return f"wants to {review.edits[0].verb if len(review.edits) == 1 else 'change'} {_subject(review.edits)}"


def _proposal(review: Review, edits: Sequence[Edit], found: Sequence[Finding]) -> list[Child]:
    if not edits:
        return [
            h("p.muted", f"Asked because of {review.rule}"),
            h("pre.plain", pretty(review.call.arguments)),
        ]
    reason = review.call.arguments.get("reason")
    flagged = {(each.path, each.line) for each in found}
    return [reason and h("p.muted", str(reason)[:400]), *diffs(edits, flagged=flagged)]


def _file_row(edit: Edit) -> Element:
    return h("li", button(f"{edit.verb} {edit.path}", "choose", edit.path))


def _trial(trial: Trial | str) -> list[Child]:
    if isinstance(trial, str):
        return [h("span.muted", trial)]
    found, red = trial.tests, trial.tests.broken + trial.new_red
    return [
        "Tried on a copy: ",
        h("b", trial.headline),
        found.fixed and h("span.good", f" ✓ {listed([short_name(name)[:80] for name in found.fixed])}"),
        red and h("span.error", f" ✗ {listed([short_name(name)[:80] for name in red])}"),
        trial.unseen and h("span.uncovered", f"No test runs {listed(describe_unseen(trial.unseen))}."),
    ]
