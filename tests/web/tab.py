"""The page's state on CPython, in a browser that is a few dicts."""

import asyncio
import copy

from pocket_agent.sandbox.runner import SandboxRunner
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.ports import StorageError
from pocket_agent.web.state.project import startup
from pocket_agent.web.state.project.downloads import Downloads
from pocket_agent.web.state.project.editing import Editing
from pocket_agent.web.state.project.imports import Importer
from pocket_agent.web.state.project.loader import ProjectLoader
from pocket_agent.web.state.project.versions import Versions
from pocket_agent.web.state.saved.autosave import all_saved
from pocket_agent.web.state.saved.history import History
from tests.quick_runner import QuickRunner

MOCKS = {"A": {"provider": "Mock"}, "B": {"provider": "Mock", "habit": "batch"}}


class Storage(dict):
    def get(self, name):
        return super().get(name, "")

    def set(self, name, value):
        self[name] = value
        return True

    def names(self, prefix):
        return [name for name, value in self.items() if value and name.startswith(prefix)]


class Database(dict):
    is_full = is_persistent = False
    share_used = 0

    def _is_at(self, id, revision):
        return revision in (None, self.get(id, [{}])[0].get("revision", ""))

    async def write(self, heading, pieces, after, *, replaces=False):
        await asyncio.sleep(0)
        if not self._is_at(id := heading["id"], after):
            return False
        if self.is_full:
            raise StorageError("is full")
        self[id] = heading, {**(self[id][1] if after and not replaces else {}), **pieces}
        await asyncio.sleep(0)
        return True

    async def read(self, id):
        await asyncio.sleep(0)
        return self.get(id)

    async def headings(self):
        await asyncio.sleep(0)
        return [heading for heading, _ in self.values()]

    async def delete(self, id, after):
        await asyncio.sleep(0)
        if self._is_at(id, after):
            self.pop(id, None)

    async def used(self):
        return self.share_used

    def persist(self):
        self.is_persistent = True


class Browser:
    def __init__(self, quick, beside=None):
        """`beside` is another tab's, whose storage this one shares."""
        self.quick, self.tab = quick, Storage()
        self.storage, self.database = (beside.storage, beside.database) if beside else (Storage(), Database())
        self.runners, self.asked, self.downloads = [], [], {}
        self.agrees = True

    def cut_off(self):
        """Its page is gone, and whatever that goes on to write goes nowhere."""
        self.storage, self.tab, self.database = map(copy.copy, (self.storage, self.tab, self.database))

    def create_runner(self):
        self.runners.append(self.quick if isinstance(self.quick, SandboxRunner) else QuickRunner())
        return self.runners[-1]

    def create_transport(self):
        return None

    async def ask(self, title, text, *answers):
        self.asked.append(f"{title} {text}")
        await asyncio.sleep(0)
        return answers[0] if self.agrees else ""

    def download(self, name, data):
        self.downloads[name] = data


class Tab:
    """It goes step by step, so nothing waits for a clock."""

    async def open(self, browser, query="", *, before_shuffling="", reloaded=False, fragment=""):
        self.browser, self.page = browser, PageState(browser, lambda: None)
        page = self.page
        self.loader, self.editing, self.importer = ProjectLoader(page), Editing(page), Importer(page)
        self.history, self.downloads, self.versions = History(page), Downloads(page), Versions(page)
        page.pace.set_speed("step")
        await startup.start(page, query, before_shuffling, reloaded=reloaded, fragment=fragment)
        await self.settle()
        return self

    async def reload(self):
        await self.settle()
        project = self.page.project
        link, before = (each.query if each else "" for each in (project.link, project.before_shuffling))
        await self.open(await self._kill(same_tab=True), link, before_shuffling=before, reloaded=True)

    async def kill_and_return(self):
        """In a new tab. What was being written may or may not have got through."""
        await self.open(await self._kill(same_tab=False))

    async def _kill(self, same_tab):
        new = Browser(self.browser.quick, beside=self.browser)
        new.tab = self.browser.tab if same_tab else new.tab
        self.browser.cut_off()
        await self.close()
        return new

    async def close(self):
        await self.page.mode.close()
        await self.page.session.stop()
        await self.settle()

    async def settle(self):
        self.page.changed()
        for _ in range(30):
            await asyncio.sleep(0)
        await all_saved(self.page.notices)

    async def go_on(self):
        """Until every run has ended, or waits for a review."""
        await self.settle()
        while self.page.pace.waiting:
            self.page.pace.release()
            await self.settle()

    async def run(self, *, auto_approve=False):
        await self.page.session.set_auto_approve(auto_approve)
        await self.page.run()
        await self.go_on()

    async def approve(self):
        await self.page.session.pending.approve()
        await self.go_on()

    def type_in(self, path, text):
        self.editing.select(path)
        self.editing.edit()
        draft = self.editing.drafts[path]
        draft.text, draft.typed = draft.text + text, True
        self.page.changed()

    async def write(self, path, text):
        self.type_in(path, text)
        await self.editing.save()
        await self.settle()

    async def runs(self):
        """Of all projects, the newest first."""
        return [run for each in await self.history.projects() for run in each.runs]

    def offer(self, label):
        (value,) = (
            o.value for notice in self.page.notices.current for o in notice.offers if o.label == label
        )
        return value

    def configure(self, **settings):
        vars(self.page.settings.stored).update(settings)
        self.page.settings.save()
        self.page.apply_settings()

    @property
    def said(self):
        return " ".join(notice.text for notice in self.page.notices.current)
