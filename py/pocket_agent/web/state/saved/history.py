"""The saved projects and their runs: to list, rename, download and delete."""

from dataclasses import dataclass, replace

from pocket_agent.errors import InputError
from pocket_agent.web.state.links import Link
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.ports import StorageError
from pocket_agent.web.state.project.downloads import Downloads
from pocket_agent.web.state.project.loader import ProjectLoader
from pocket_agent.web.state.run.modes import Live
from pocket_agent.web.state.saved.autosave import all_saved
from pocket_agent.web.state.saved.migration import migrate
from pocket_agent.web.state.saved.projects import ProjectAutosave
from pocket_agent.web.state.saved.records import (
    PROJECT,
    Listed,
    Record,
    delete,
    list_saved,
    put_back,
    read,
)
from pocket_agent.web.state.saved.runs import RunAutosave


@dataclass(frozen=True)
class Deleted:
    name: str
    records: list[Record]


class History:
    def __init__(self, page: PageState) -> None:
        self._page, self._browser = page, page.browser
        self.deleted: list[Deleted] = []
        """What Undo can bring back, the latest last."""

    async def projects(self) -> list[Listed]:
        async with self._page.action():
            await all_saved(self._page.notices)
            await migrate(self._browser, self._page.notices)
            return await list_saved(self._browser)

    def is_open(self, id: str) -> bool:
        return id == self._page.saving.id or bool(self._open_run(id))

    async def rename(self, id: str, name: str) -> None:
        if not (name := name.strip()):
            raise InputError("The name is empty. Type one, or press Cancel.")
        async with self._page.action():
            if id == self._page.saving.id:
                self._page.rename(name)
                return
            saving = await self._saving(id)
            if isinstance(saving, ProjectAutosave):
                saving.value = saving.value._replace(now=replace(saving.value.now, name=name), is_kept=True)
            saving.save(name=name, is_kept=True, saved_at=saving.heading.saved_at)
            await saving.settle()
            if saving.error:
                raise InputError(f"The name may not last: the browser's storage {saving.error}.")

    async def download(self, id: str) -> None:
        """A project's files as a zip, or a run as a trace."""
        saving, downloads = await self._saving(id), Downloads(self._page)
        if isinstance(saving, RunAutosave):
            downloads.trace_of(saving.log, saving.heading.name or saving.log.start.project.name)
        elif (saved := saving.value).now.hidden_tests and not saved.now.demo:
            from pocket_agent.projects.importing import Imported  # To list the projects does without it.

            downloads.task_folder(Imported(saved.now, task=saved.task, mode=saved.mode))
        else:
            downloads.zip_of(saved.now)

    async def delete(self, id: str) -> None:
        """A project takes its runs with it. A run takes nothing of its project."""
        async with self._page.action():
            page, browser = self._page, self._browser
            await self._close(id)
            await all_saved(page.notices)
            runs = (run.id for each in await list_saved(browser) for run in each.runs if run.project == id)
            records = [await read(browser, each) for each in (id, *runs)]
            name = records[0].heading.get("name") or records[0].heading["title"]
            self.deleted.append(Deleted(name, records))
            for record in reversed(records):
                await delete(browser, record.heading["id"])
            for topic in "kept", "saved", "copy", "room":
                page.notices.dismiss(topic)
            for saving in page.savings:
                if saving.error:  # There may be room now.
                    saving.save()

    async def undo(self) -> None:
        async with self._page.action():
            if not self.deleted:
                return
            last = self.deleted[-1]
            try:
                for record in last.records:
                    await put_back(self._browser, record)
            except StorageError as error:
                raise InputError(f"{last.name} is not back yet: the browser's storage {error}.") from None
            self.deleted.pop()

    async def _close(self, id: str) -> None:
        page = self._page
        if id == page.saving.id:
            await ProjectLoader(page).show_link(Link())
        elif run := self._open_run(id):
            await page.mode.close()
            page.mode = Live()
            if run is page.session.saving:
                await page.session.stop()
                await page.replace_run(page.idle_log(page.current_project, page.baseline))
                page.session.run_tests()

    def _open_run(self, id: str) -> RunAutosave | None:
        return next((each.saving for each in self._page.sessions if each.saving.id == id), None)

    async def _saving(self, id: str) -> ProjectAutosave | RunAutosave:
        restore = ProjectAutosave.restore if id.startswith(PROJECT) else RunAutosave.restore
        return self._open_run(id) or await restore(id, self._browser, self._page.notices)
