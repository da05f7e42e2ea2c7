"""Makes another run the open one: a saved run, a fork, or a fresh start."""

from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from pocket_agent.core.log import Log
from pocket_agent.errors import InputError
from pocket_agent.projects.skipping import Reason
from pocket_agent.web.state.notices import LATEST, Offer
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.open_project import OpenProject
from pocket_agent.web.state.run.drafts import Drafts
from pocket_agent.web.state.run.modes import Live
from pocket_agent.web.state.run.session import Session
from pocket_agent.web.state.saved.projects import Change, leaving_alone
from pocket_agent.web.state.saved.runs import RunAutosave
from pocket_agent.workspace.text import plural


@dataclass(frozen=True)
class Runs:
    page: PageState

    async def switch(self, run: RunAutosave, *, is_fork: bool = False, provider: str | None = None) -> bool:
        """The project takes that run's files, once History has those that it leaves. False if cancelled.

        What is typed goes along to a fork, and otherwise stays with the run that is left.
        """
        page, project, old = self.page, self.page.project, self.page.session
        await page.mode.close()
        page.mode = Live()
        if not (is_fork and old.pending):
            await old.stop()
        if not await self._keep(old, run, is_fork=is_fork):
            return False
        await old.stop_unsaved()
        if not is_fork:  # Undo leads back to the files that are left, unless a link can make those again.
            project.earlier = _way_back(project, old.log, run) if project.is_kept else ()
        # A run from before an Include lacks that file, which must not come back as part of the patch.
        lacking = dict.fromkeys(project.original.keys() - run.original.keys(), Reason.SECRET.name)
        skipped = {path: why for path, why in project.skipped.items() if path not in run.original}
        project.original, project.skipped = run.original, lacking | skipped
        page.begin(run, old.drafts if is_fork else Drafts.load(run.heading.typed))
        if provider:
            page.settings.use_temporarily(provider)
        for topic in LATEST, "kept":
            page.notices.dismiss(topic)
        page.changed()
        run.keep_typed("")
        self.start_work()
        if old.saving.id and old.saving.is_written:
            what = "The last run of" if old.log.agent else "Your work on"
            self.offer_to_reopen(f"{what} {project.name} is kept in History.", old.saving.id)
        return True

    async def _keep(self, old: Session, new: RunAutosave, *, is_fork: bool) -> bool:
        project, saving = self.page.project, old.saving

        def typed() -> str:
            return "" if is_fork and not old.pending else old.drafts.dump()

        left, taken = project.now(old.log), project.now(new.log)
        is_replaced = left not in (taken, taken.with_files(taken.without_hidden(new.original)))
        if not (typed() or (project.is_kept and is_replaced)):
            return True
        saving.save(is_kept=True, typed=typed())
        await saving.settle()
        while saving.heading.typed != typed():  # The person has typed on meanwhile.
            saving.keep_typed(typed())
            await saving.settle()
        if saving.is_written:
            return True
        text = f"The browser's storage {saving.error}, so History cannot keep your changes to {project.name}."
        if await self.page.browser.ask("Replace your changes?", text, "Replace"):
            return True
        saving.keep_typed("")
        return False

    def start_work(self) -> None:
        """For a run that has just been opened. One that is not saved yet is new, or is a fork."""
        page, session, log = self.page, self.page.session, self.page.log
        is_fork = not session.saving.id
        if log.pending:
            with suppress(InputError):  # The run's own rules stand, until those in Settings parse.
                page.apply_policy(session)
            session.ask_again(partial(page.config, log.start.task), is_fork=is_fork)
        elif not log.tests:
            session.run_tests()
        if not is_fork:
            self.tell_of_interruption(session)

    def tell_of_interruption(self, *sessions: Session) -> None:
        for log in (each.log for each in sessions if each.log.agent and not (each.log.ended or each.running)):
            self.page.notices.show(
                f"This run was interrupted after {plural(log.steps, 'step')} by a reload or a closed tab, "
                "unless it is still running in another. Press Continue to go on here.",
                visible_while=partial(self._is_in_view, log.agent),
            )

    def _is_in_view(self, agent: object) -> bool:
        return any(session.log.agent is agent for session in self.page.sessions)

    def offer_to_reopen(self, text: str, id: str) -> None:
        offer = Offer("Open it again", "open_saved", id)
        self.page.notices.show(text, offer, topic="kept", visible_while=self.page.while_unchanged())


def _way_back(project: OpenProject, log: Log, run: RunAutosave) -> tuple[Change, ...]:
    """Without the hidden tests, and the files that an Include has added to only one of the two."""
    back = Change(tuple(run.log.start.project.files.changes_since(log.files)), project.baseline(log))
    hidden = {*log.project.hidden_tests, *run.log.project.hidden_tests}
    return leaving_alone(hidden | (project.original.keys() ^ run.original.keys()), (*project.undo(log), back))
