"""A review that waits for the person."""

import asyncio
from dataclasses import replace

from pocket_agent.core.log import Log
from pocket_agent.core.ports import Review, Verdict
from pocket_agent.errors import SandboxError, ToolError
from pocket_agent.sandbox.runner import SandboxRunner
from pocket_agent.verdict.change import Finding
from pocket_agent.verdict.run import Trial, try_edit, warnings_about
from pocket_agent.web.state.notices import Notices
from pocket_agent.web.state.run.drafts import Drafts
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.text import TextFile, is_binary


class PendingReview:
    def __init__(
        self, review: Review, log: Log, drafts: Drafts, runner: SandboxRunner, notices: Notices
    ) -> None:
        self.review, self.drafts = review, drafts
        self._log, self._runner, self._notices = log, runner, notices
        self.verdict: asyncio.Future[Verdict] = asyncio.Future()
        self.edits = review.edits
        """With the amendments that have been taken in."""
        self.path = next(iter(drafts.amendments or [edit.path for edit in review.edits]), "")
        """The file that Amend is about."""
        self.amending = bool(drafts.amendments)
        self.problem = ""
        self.trial: Trial | str = ""
        """What the edits would do to the tests, or why that is not known."""
        self._shown: list[Finding] = []
        self._trying: asyncio.Task[None] | None = None
        self.verdict.add_done_callback(lambda _: self._trying and self._trying.cancel())

    @property
    def chosen(self) -> Edit | None:
        return next((edit for edit in self.edits if edit.path == self.path), None)

    @property
    def can_amend(self) -> bool:
        return bool(self.chosen and self.chosen.after is not None and not is_binary(self.chosen.after))

    @property
    def _is_amended_away(self) -> bool:
        return self.edits != self.review.edits and all(edit.after == edit.before for edit in self.edits)

    def find_warnings(self) -> list[Finding]:
        """For the card. To approve is to accept those that it has shown."""
        self._shown = warnings_about(self._log, self.edits)
        return self._shown

    def choose(self, path: str) -> None:
        self.path = path
        if self.amending and not self.can_amend:
            self.toggle_amending()

    def toggle_amending(self) -> None:
        if not self.amending:
            self.amending = self.can_amend
        elif self._take_amendments():
            self.amending = False
            self.start_trial()

    async def approve(self, *, always: bool = False, accepts: bool = True) -> None:
        if not self._take_amendments():
            return
        edits, amended = self.edits, {}
        if self._is_amended_away:
            self.drafts.amendments = {}
            self._answer(Verdict(False, "I amended it back to the file as it is, so nothing changes."))
            return
        for edit, proposed in zip(edits, self.review.edits, strict=True):
            if edit.after is not None and edit != proposed:
                if (error := await self._syntax_error(edit)) and not await self._syntax_error(proposed):
                    self.problem = f"Your version has a syntax error. {error}"
                    return
                amended[edit.path] = edit.after
        # The person may have typed on while the syntax was checked.
        if self._take_amendments() and self.edits == edits:
            shown = tuple(each.message for each in self._shown if accepts)
            self._answer(Verdict(approved=True, amended=amended, always=always, accepted=shown))

    async def approve_automatically(self) -> None:
        if self.drafts.amendments:
            await self.approve(accepts=False)
        else:
            self._answer(Verdict(approved=True, by="auto-approve"))

    def reject(self) -> None:
        self._answer(Verdict(approved=False))

    def check_files(self) -> list[str]:
        """The person has changed files. An edit that was made for the old ones is rejected in their name."""
        files = self._log.files
        outdated = [edit.path for edit in self.review.edits if files.get(edit.path) != edit.before]
        if outdated:
            self._answer(Verdict(False, f"I changed {', '.join(outdated)} while this edit waited."))
        else:
            self.start_trial()
        return outdated

    def start_trial(self) -> None:
        if self._trying:
            self._trying.cancel()
        if self._is_amended_away:
            self.trial = "Nothing would change, so to approve this is to reject the agent's edit."
        elif self.edits:
            self.trial, self._trying = "Trying it on a copy…", self._notices.spawn(self._try())

    async def _try(self) -> None:
        try:
            self.trial = await try_edit(self._log, self._runner, *self.edits)
        except (SandboxError, ToolError) as error:
            self.trial = f"It could not be tried: {error}"
        self._notices.changed()

    def _take_amendments(self) -> bool:
        typed = self.drafts.amendments
        try:
            self.edits = tuple(
                replace(edit, after=TextFile.decode(edit.path, edit.after or b"").rewrite(typed[edit.path]))
                if edit.path in typed
                else edit
                for edit in self.review.edits
            )
        except ToolError as error:
            self.problem = str(error)
        else:
            self.problem = ""
        return not self.problem

    async def _syntax_error(self, edit: Edit) -> str:
        project = self._log.project
        return await self._runner.check_syntax(project.with_files(project.files.apply(edit)), edit.path)

    def _answer(self, verdict: Verdict) -> None:
        if not self.verdict.done():
            self.verdict.set_result(replace(verdict, note=f"{verdict.note} {self.drafts.note}".strip()))
