"""What a person can download."""

import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pocket_agent.core.events import PolicyChanged
from pocket_agent.core.log import Log
from pocket_agent.errors import InputError
from pocket_agent.web.state.notices import Offer
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.run.modes import Race, Replay
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import listed

if TYPE_CHECKING:
    from pocket_agent.projects.importing import Imported


@dataclass(frozen=True)
class Downloads:
    """`side` names one of a race. Without it, these are about what the columns show."""

    page: PageState

    def trace(self, side: str = "") -> None:
        self.trace_of(self._record(side), self._name(side))

    def trace_of(self, log: Log, name: str) -> None:
        from pocket_agent.traces.file import dump_trace

        self.save(name, ".trace.json", dump_trace(self.to_export(log)).encode())

    def atif(self) -> None:
        from pocket_agent.traces.atif import dump_atif

        self.save(self._name(), ".atif.json", dump_atif(self.to_export(self._record(""))).encode())

    def patch(self, side: str = "") -> None:
        from pocket_agent.projects.patch import IN_A_SUBFOLDER

        page = self.page
        log, original = self._record(side) if side else page.shown, page.original_in_view
        files = log.files
        self.save(self._name(side), ".patch", _patch(log.project.without_hidden(original), files))
        text = (
            "The patch holds every change since the project was opened. "
            f"Use git apply in the project's folder. {IN_A_SUBFOLDER}"
        )
        offer = None
        if not side and original is page.project.original:
            if (earlier := page.project.downloaded) not in (None, files):
                text += " If you have applied your last download, take only what is new."
                offer = Offer("Download what is new", "download_increment")
                page.project.downloaded_before = earlier
            page.project.downloaded = files
        page.notices.show(text, offer, visible_while=page.while_unchanged())

    def increment(self) -> None:
        project = self.page.project
        if project.downloaded_before is not None and project.downloaded is not None:
            shown = self.page.log.project.without_hidden
            patch = _patch(shown(project.downloaded_before), shown(project.downloaded))
            self.save(self._name(), "-new.patch", patch)

    def zip(self) -> None:
        page = self.page
        self.zip_of(replace(page.shown.project, name=page.shown_name))
        if page.original_in_view is page.project.original:
            page.project.downloaded = page.shown.files
        if page.shown.project.hidden_tests and not page.shown.project.demo:
            text = "The zip leaves out the hidden tests. The task folder, under Share, has them."
            page.notices.show(text, visible_while=page.while_unchanged())

    def zip_of(self, project: Project) -> None:
        from pocket_agent.projects.export import make_zip

        self.save(project.name, ".zip", make_zip(project))

    def task_folder(self, task: "Imported") -> None:
        from pocket_agent.projects.export import make_zip
        from pocket_agent.projects.task import task_folder

        self.save(task.project.name, ".task.zip", make_zip(task.project.with_files(task_folder(task))))

    def to_export(self, log: Log) -> Log:
        """A run takes up the rules in Settings only when it starts or continues. An export must not wait."""
        denies = [rule for rule in self.page.settings.policy.rules if rule.decision == "deny"]
        rules = tuple(dict.fromkeys((*log.policy.rules, *denies)))
        stricter = Log([*log.events, PolicyChanged(replace(log.policy, rules=rules))]) if denies else log
        if hidden := stricter.hidden_files:
            self.page.notices.show(f"The export leaves out {listed(hidden)}, which the policy hides.")
        return log if hidden == log.hidden_files else stricter

    def _record(self, side: str) -> Log:
        mode = self.page.mode
        if isinstance(mode, Race) and side:
            return mode.sides[side].log
        return mode.record if isinstance(mode, Replay) else self.page.log

    def _name(self, side: str = "") -> str:
        return f"{self.page.shown_name[:78]}-{side}"

    def save(self, name: str, suffix: str, data: bytes) -> str:
        stem = re.sub(r"[^\w.-]+", "-", name)[:80].strip(".-") or "project"
        self.page.browser.download(stem + suffix, data)
        return stem + suffix


def _patch(before: Workspace, after: Workspace) -> bytes:
    from pocket_agent.projects.patch import make_patch

    if not (patch := make_patch(before, after)):
        raise InputError("No file has changed yet, so there is no patch to download.")
    return patch
