"""The page's state on CPython, in a browser that is a few dicts."""

import asyncio
import copy

from pocket_agent.sandbox.runner import SandboxRunner
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project import startup
from pocket_agent.web.state.project.downloads import Downloads
from pocket_agent.web.state.project.editing import Editing
from pocket_agent.web.state.project.history import History
from pocket_agent.web.state.project.imports import Importer
from pocket_agent.web.state.project.loader import ProjectLoader
from tests.quick_runner import QuickRunner

MOCKS = {"A": {"provider": "Mock"}, "B": {"provider": "Mock", "habit": "batch"}}


class Storage(dict):
    def get(self, name):
        return super().get(name, "")

    def set(self, name, value):
        self[name] = value
        return True


class Database(dict):
    async def append(self, info, pieces, replaces=""):
        await asyncio.sleep(0)
        _, earlier = self.get(info.id, (None, []))
        if len(earlier) != info.pieces - len(pieces):
            return False
        self.pop(replaces, None)
        self[info.id] = info, [*earlier, *pieces]
        return True

    async def read(self, run):
        await asyncio.sleep(0)
        return self.get(run)

    async def recent(self):
        return sorted((info for info, _ in self.values()), key=lambda info: -info.saved_at)

    async def delete(self, run):
        self.pop(run, None)


class Browser:
    def __init__(self, quick):
        self.quick, self.storage, self.tab, self.database = quick, Storage(), Storage(), Database()
        self.runners, self.asked, self.downloads, self.open_runs = [], [], {}, set()
        self.agrees = True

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

    def claim(self, runs):
        self.open_runs = set(runs)

    async def claimed(self):
        return self.open_runs


class Tab:
    """It goes step by step, so nothing waits for a clock."""

    async def open(self, browser, query="", *, before_shuffling="", reloaded=False, fragment=""):
        self.browser, self.page = browser, PageState(browser, lambda: None)
        page = self.page
        self.loader, self.editing, self.importer = ProjectLoader(page), Editing(page), Importer(page)
        self.history, self.downloads = History(page), Downloads(page)
        page.pace.set_speed("step")
        await startup.start(page, query, before_shuffling, reloaded=reloaded, fragment=fragment)
        await self.settle()
        return self

    async def reload(self):
        """The old page has no chance to write anything more."""
        await self.settle()
        old, new, project = self.browser, Browser(self.browser.quick), self.page.project
        new.storage, new.tab, new.database = map(copy.copy, (old.storage, old.tab, old.database))
        await self.close()
        link, before = (each.query if each else "" for each in (project.link, project.before_shuffling))
        await self.open(new, link, before_shuffling=before, reloaded=True)

    async def close(self):
        await self.page.mode.close()
        await self.page.session.stop()
        await self.settle()

    async def settle(self):
        self.page.changed()
        for _ in range(30):
            await asyncio.sleep(0)
        for session in self.page.sessions:
            await session.saving.settle()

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

    def configure(self, **settings):
        vars(self.page.settings.stored).update(settings)
        self.page.settings.save()
        self.page.apply_settings()

    @property
    def said(self):
        return " ".join(notice.text for notice in self.page.notices.current)
