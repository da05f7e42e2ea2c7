"""The open project's next version: another scope, its files as opened, or a fork.

A run keeps the project that it began with, so each of these begins another. None loses the one before.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pocket_agent.errors import InputError
from pocket_agent.languages import LANGUAGES
from pocket_agent.traces.timeline import adopt, fork
from pocket_agent.web.state.notices import Offer
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.loader import ProjectLoader
from pocket_agent.web.state.project.open_project import OpenProject
from pocket_agent.web.state.project.runs import Runs
from pocket_agent.web.state.run.modes import Replay
from pocket_agent.web.state.run.place import Place
from pocket_agent.web.state.saved.records import RunHeading
from pocket_agent.web.state.settings.stored import LEARNER
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project, find_set_aside, find_tests
from pocket_agent.workspace.text import listed


@dataclass(frozen=True)
class Versions:
    page: PageState

    async def change(self, **changes: Any) -> None:
        """The scope, the timeout, the environment or the packages."""
        async with self.page.action("project"):
            await self._change(**changes)

    async def run_all_tests(self) -> None:
        await self.change(all_tests=True)

    async def set_aside(self, test: str) -> None:
        await self.change(set_aside=(*self.page.log.project.set_aside, test))

    async def bring_back(self, entry: str) -> None:
        await self.change(set_aside=tuple(each for each in self.page.log.project.set_aside if each != entry))

    async def include(self, added: Workspace, links: Mapping[str, str]) -> None:
        """Files that import had skipped. They count as opened, so they are no part of the patch."""
        async with self.page.action("project"):
            page, project = self.page, self.page.project
            await page.session.stop()
            links = {**links, **project.original.links}  # More may lead somewhere now.
            project.original, files = (
                Workspace(added.real.overlaid(each.real), links=links)
                for each in (project.original, page.log.files)
            )
            project.skipped = {
                path: why for path, why in project.skipped.items() if path not in {*files, *links}
            }
            await self._change(files=files)

    async def hide_test(self) -> None:
        """The selected file. It stays among the files as opened, so the patch is right once it is shown."""
        async with self.page.action("project"):
            page, now = self.page, self.page.log.project
            path = now.files.links.resolve(page.place.path)
            if now.demo:
                raise InputError("A demo has hidden tests of its own. For an exercise, use New project.")
            if page.project.is_exercise:
                raise InputError(
                    "The tests of an exercise are given. To make one of your own from it, download "
                    "its task folder under Share, and open that."
                )
            if not LANGUAGES[now.language].is_test_file(path) or path not in now.files:
                raise InputError(f"Select a test file first. {path or 'A new file'} is not named like one.")
            page.session.drafts.files.pop(path, None)
            page.project.hidden_tests = page.project.hidden_tests.overlaid(Workspace({path: now.files[path]}))
            now = page.current_project
            await page.replace_run(page.idle_log(replace(now, **_within(now.files, now)), page.baseline))
            page.session.run_tests()
            text = f"{path} is now a hidden test. Only a verdict runs it, and no link holds it."
            page.notices.show(
                text, Offer("Show it again", "show_test", path), visible_while=page.while_unchanged()
            )

    async def show_test(self, path: str) -> None:
        async with self.page.action("project"):
            now = self.page.current_project
            files = now.files.overlaid(now.hidden_tests.only(lambda each: each == path))
            self.page.project.hidden_tests = others = now.hidden_tests.only(lambda each: each != path)
            await self._change(files=files, hidden_tests=others)
            self.page.place = Place(path)

    async def _change(self, **changes: Any) -> None:
        page, old = self.page, self.page.session.saving
        if (project := replace(page.current_project, **changes)) != page.current_project:
            await page.replace_run(page.idle_log(project, page.baseline))
            if old.log.agent and old.id and not old.error:
                text = "A run keeps its settings, so this is a new one. The last run is kept in History."
                Runs(page).offer_to_reopen(text, old.id)
        page.session.run_tests()

    async def reset(self) -> None:
        async with self.page.action("reset"):
            page, project, loader = self.page, self.page.project, ProjectLoader(self.page)
            if not await loader.may_replace(starts_over=True):
                return
            if project.link and project.before_shuffling:
                await loader.show_link(project.before_shuffling, project.typed_task)
                page.notices.show(
                    f"Reset restored the bugs that you opened, in place of seed {project.link.seed}'s.",
                    Offer("Back to the shuffled bugs", "restore_shuffle", project.link.query),
                    visible_while=page.while_unchanged(),
                )
                return
            now = page.current_project
            files = now.without_hidden(project.original)
            fresh = replace(now, **_within(files, now))
            log = page.idle_log(project.link.project().with_files(files) if project.link else fresh, None)
            if not await Runs(page).switch(page.new_run(log)):
                return
            if project.link:
                loader.choose_provider()
                loader.open_editor_to_plant()
            if gone := [each for each in now.test_paths if each not in fresh.test_paths]:
                text = f"Reset removed {listed(gone)}, and has taken that out of the test paths."
                page.notices.show(text, visible_while=page.while_unchanged())

    async def fork(self, *, take_over: bool = False) -> None:
        """To take over is to continue at once, with the person as the model."""
        async with self.page.action("fork"):
            page, replay, loader = self.page, self.page.mode, ProjectLoader(self.page)
            assert isinstance(replay, Replay)
            log, provider = fork(replay.record, replay.position), LEARNER if take_over else None
            run = page.new_run(log, RunHeading(forked_at=log.steps), replay.original)
            was_stopped = not replay.loaded and page.session.running and not page.session.pending
            if replay.loaded:
                if not await loader.may_replace():
                    return
                adopt(log, replay.record, page.settings.policy)
                await loader.show(OpenProject.of_run(log, replay.original, {}), run, provider=provider)
            elif not await Runs(page).switch(run, is_fork=True, provider=provider):
                return
            run.save()
            if take_over:
                if not log.pending:  # A review has been asked again already, and the run continues from it.
                    page.apply_policy(page.session)
                    await page.session.resume(page.config(log.start.task))
                return
            how = "Approve or reject" if log.pending else "Press Continue" if log.agent else "Press Run"
            original = "has been stopped" if was_stopped else "is unchanged"
            text = (
                f"This is a fork, and the original {original}. {how} to proceed with the model in Settings."
            )
            text += " The trace's denies and asks still hold." if log.policy.kept else ""
            page.notices.show(text, visible_while=page.while_unchanged())


def _within(files: Workspace, now: Project) -> dict[str, Any]:
    """These files, with as much of the scope as is still in them."""
    paths, aside = _known(find_tests, files, now.test_paths), _known(find_set_aside, files, now.set_aside)
    return {"files": files, "test_paths": paths, "set_aside": aside}


def _known(
    find: Callable[[Workspace, str], str], files: Workspace, entries: tuple[str, ...]
) -> tuple[str, ...]:
    """Those that still name something in these files."""
    found = []
    for entry in entries:
        with suppress(InputError):
            found.append(find(files, entry))
    return tuple(found)
