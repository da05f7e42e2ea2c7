"""Puts the page together: which control does what, and which panel shows the state."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl

import js
from js import document

from pocket_agent.demos import DEMOS
from pocket_agent.errors import InputError
from pocket_agent.web.browser import actions, address, database, dom, focus, web_storage
from pocket_agent.web.browser.actions import Handler, act, import_gradually, listen, route
from pocket_agent.web.browser.dom import Memo, by_id, fill
from pocket_agent.web.browser.frame import create_runner
from pocket_agent.web.dialogs import dialog_for
from pocket_agent.web.dialogs.dialog import ask, close_all
from pocket_agent.web.panels.columns import Columns
from pocket_agent.web.panels.notices import NoticeList
from pocket_agent.web.panels.pickers import Pickers
from pocket_agent.web.panels.splitter import Splitter
from pocket_agent.web.panels.toolbar import Toolbar
from pocket_agent.web.state.links import Link, has_link
from pocket_agent.web.state.notices import OPEN_SETTINGS
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project import startup
from pocket_agent.web.state.project.downloads import Downloads
from pocket_agent.web.state.project.editing import Editing
from pocket_agent.web.state.project.loader import ProjectLoader
from pocket_agent.web.state.project.versions import Versions
from pocket_agent.web.state.run.modes import Live, Replay
from pocket_agent.web.state.settings.stored import SIGN_IN

if TYPE_CHECKING:
    from pocket_agent.models.http.transport import Transport

_DIALOGS = "settings", "history", "race", "project", "dependencies", "audit", "changes", "share", "github"
_FOR_A_RUN = "demos.mock.model models.providers web.state.settings.choice web.browser.transport"


class _ThisBrowser:
    storage, tab, database = web_storage.this_browser, web_storage.this_tab, database
    create_runner, ask, download = staticmethod(create_runner), staticmethod(ask), staticmethod(dom.download)

    def create_transport(self) -> "Transport":
        from pocket_agent.web.browser.transport import FetchTransport

        return FetchTransport()


class App:
    def __init__(self) -> None:
        self.page = page = PageState(_ThisBrowser(), self._draw)
        actions.connect(page.notices)
        self.loader, self._editing, self._downloads = ProjectLoader(page), Editing(page), Downloads(page)
        self._versions, self._notices, self._is_new = Versions(page), NoticeList(), Memo()
        self._panels: list[Callable[[], None]] = []
        self._drawing = False

    async def start(self) -> None:
        reloaded = await self._return_from_sign_in() or address.was_reloaded()
        page, query = self.page, address.query()
        page.pace.set_speed(dict(parse_qsl(query)).get("speed", ""))
        before_shuffling, fragment = address.query_before_shuffling(), address.take_exercise()
        await startup.start(page, query, before_shuffling, reloaded=reloaded, fragment=fragment)
        if page.project.link == Link() or not page.saving.id:  # The address says so already.
            self._is_new("address", page.project.link, page.project.before_shuffling)
        self._columns = Columns(page)
        self._panels = [Toolbar(page).show, self._columns.show, self._show_mode, self._show_address]
        self._connect()
        for controls in document.querySelectorAll("fieldset.until-ready"):
            controls.disabled = False
        by_id("loading").hidden = True
        actions.attempt(self._open_exercise)  # One may have been pasted in the meantime.
        page.changed()
        if not page.session.running:
            await page.session.wait()
        document.body.dataset.ready = ""
        await import_gradually(_FOR_A_RUN)

    async def _return_from_sign_in(self) -> bool:
        """Whether the page is to be as it was left. A link that has been opened meanwhile comes first."""
        if not ((code := address.take_sign_in_code()) or self.page.browser.tab.get(SIGN_IN)):
            return False
        from pocket_agent.web.state.sign_in import finish_sign_in

        left = await finish_sign_in(self.page, code)
        if not left or (has_link(address.query()) and address.query() != left.query):
            return False
        address.restore(left.query, left.before_shuffling)
        return True

    async def _open_exercise(self, _event: object = None) -> None:
        """A link that differs from the address only in its fragment does not load the page again."""
        if fragment := address.take_exercise():
            close_all()
            await startup.open_exercise(self.page, fragment)

    def _guard_leaving(self, event: Any) -> None:
        if not self.page.may_leave:
            event.preventDefault()

    def _draw(self) -> None:
        """A fault in drawing must not reach the run whose event led here, nor lead back here."""
        if self._drawing or not self._panels:
            return
        self._drawing = True
        for show in self._panels:
            actions.attempt(show)
        self._notices.show(self.page.notices.current)
        self._drawing = False

    def _show_address(self) -> None:
        project = self.page.project
        if self._is_new("address", project.link, project.before_shuffling):
            address.show(project.link, project.before_shuffling)

    def _show_mode(self) -> None:
        page, is_new = self.page, self._is_new
        if not isinstance(page.mode, Live) and is_new("has left live", True):
            from pocket_agent.web.panels.race import RaceView
            from pocket_agent.web.panels.timeline import TimelineBar

            race = RaceView(page, lambda log, step: dialog_for("prompt", self.page).open(log, step))
            self._panels += [TimelineBar(page).show, race.show]
        behind = page.session.running and not isinstance(page.mode, Live)
        state = behind and ("waits for your review" if page.session.pending else "continues")
        if is_new("behind", state):
            fill(by_id("behind"), state and f"Your run {state}, behind this. Close this to go back to it.")

    def _connect(self) -> None:
        page, loader, editing, downloads = self.page, self.loader, self._editing, self._downloads
        versions = self._versions
        handlers: dict[str, Handler] = {
            "run": lambda: self._start(page.run),
            "resume": self._resume,
            "stop": self._stop,
            "next_step": page.pace.release,
            "undo": editing.undo,
            "run_tests": editing.run_tests,
            "check": lambda: self._with_saved(page.check),
            "hand_in": lambda anew="": dialog_for("hand_in", page).open(anew),
            "hide_test": lambda: self._with_saved(versions.hide_test),
            "show_test": versions.show_test,
            "all_tests": versions.run_all_tests,
            "set_aside": versions.set_aside,
            "bring_back": versions.bring_back,
            "accept": page.accept,
            "revoke": page.revoke,
            "select": self._select,
            "go_to_line": self._go_to_line,
            "replay": page.replay,
            "fork": self._fork,
            "take_over": lambda: versions.fork(take_over=True),
            "use_solver": self._use_solver,
            "close_mode": self._close_mode,
            "new_project": self._new_project,
            "shuffle": loader.shuffle,
            "reset": versions.reset,
            "restore_shuffle": loader.restore_shuffle,
            "open_saved": loader.open_saved,
            "open_race": loader.open_race,
            "copy_link": self._copy_link,
            "dismiss": page.notices.dismiss,
            "export_trace": downloads.trace,
            "export_atif": downloads.atif,
            "download_patch": self._download_patch,
            "download_zip": downloads.zip,
            "download_page": _download_page,
            "download_increment": downloads.increment,
            "prompt": self._open_prompt,
        }
        for name in _DIALOGS:
            handlers[name] = lambda name=name: dialog_for(name, page).open()
        route(document.querySelector("main"), handlers)
        listen(by_id("message"), "keydown", lambda event: event.key == "Enter" and act(handlers["resume"]))
        listen(js.window, "hashchange", self._open_exercise)
        listen(js.window, "beforeunload", self._guard_leaving)
        Pickers(page)
        for handle in document.querySelectorAll(".splitter"):
            Splitter(handle, page.browser.storage)

    async def _start(self, work: Callable[[], Awaitable[None]]) -> None:
        if not await self._editing.save_typed():
            return
        try:
            await work()
        except InputError as error:
            self.page.notices.show(str(error), OPEN_SETTINGS, topic="settings", is_problem=True)
        else:
            focus.place(by_id("trace"))

    async def _with_saved(self, work: Callable[[], Awaitable[None]]) -> None:
        if await self._editing.save_typed():
            await work()

    async def _resume(self, side: str = "") -> None:
        """The same field and button steer a run in progress."""
        if self.page.session.running and not side:
            self.page.session.send_message()
        else:
            await self._start(lambda: self.page.resume(side))

    async def _stop(self) -> None:
        await self.page.stop()
        focus.place(by_id("run" if by_id("resume").hidden else "message"))

    def _select(self, path: str) -> None:
        self._editing.select(path)
        if path in self._editing.drafts:
            self._columns.files.focus_editor()

    def _go_to_line(self, frame: str) -> None:
        path, _, line = frame.rpartition(":")
        self._editing.select(path, int(line))
        self._columns.files.focus_editor()
        if path not in self._editing.drafts or not isinstance(self.page.mode, Live):
            by_id("code").focus()

    async def _fork(self) -> None:
        await self._versions.fork()
        if isinstance(self.page.mode, Live) and not self.page.log.pending:
            by_id("message" if self.page.log.agent else "run").focus()

    def _use_solver(self) -> None:
        self.page.use_solver()
        by_id("run").focus()

    async def _close_mode(self) -> None:
        await self.page.close()
        if isinstance(self.page.mode, Live) and not self.page.busy:
            by_id("run").focus()

    async def _new_project(self) -> None:
        text = "It starts with one function and one test. Replace them with your own, and press Run tests."
        label = await ask("New project", text, *DEMOS.values())
        for language in (name for name, each in DEMOS.items() if each == label):
            await self.loader.new_project(language)
            self._columns.files.focus_editor()

    async def _download_patch(self, side: str = "") -> None:
        if not isinstance(self.page.mode, Live) or await self._editing.save_typed():
            self._downloads.patch(side)

    async def _copy_link(self) -> None:
        url = address.url_of(self.page.project.link)
        text = "Copied" if await dom.copy_text(url) else "Copy this link"
        scope = ", for this computer only" if address.is_on_disk() else ""
        self.page.notices.show(f"{text}{scope}: {url}")

    def _open_prompt(self, step: str = "") -> None:
        mode = self.page.mode
        if isinstance(mode, Replay):
            dialog_for("prompt", self.page).open(mode.record, int(step or mode.position.step))
        else:
            dialog_for("prompt", self.page).open(self.page.log, int(step))


async def _download_page() -> None:
    """A browser reports a download that fails only in its own list, if at all."""
    from pyodide.http import pyfetch

    url = by_id("download-page").href
    try:
        (await pyfetch(url, method="HEAD", cache="no-store")).raise_for_status()
    except OSError:
        raise InputError(
            "The page's file could not be downloaded. It needs a connection to this site."
        ) from None
    dom.h("a", href=url, download="").click()
