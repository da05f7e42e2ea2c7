"""Puts the page together: which control does what."""

import asyncio
import contextlib
import sys
from collections.abc import Awaitable, Callable, Sequence
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any

import js
from js import document
from pyodide.ffi import JsException

from pocket_agent.errors import InputError
from pocket_agent.web import downloads, focus, hidden_tests, links, notices
from pocket_agent.web.actions import Handler, listen, route
from pocket_agent.web.audit_dialog import AuditDialog
from pocket_agent.web.changes_dialog import ChangesDialog
from pocket_agent.web.desk import Desk
from pocket_agent.web.dom import button, by_id
from pocket_agent.web.file_editor import FileEditor
from pocket_agent.web.opener import Opener
from pocket_agent.web.settings import Settings
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project

# Dialogs that need the providers, import or storage are loaded when first opened, to keep start-up short.
if TYPE_CHECKING:
    from pocket_agent.projects.entries import Entry
    from pocket_agent.web.dependencies_dialog import DependenciesDialog
    from pocket_agent.web.history_dialog import HistoryDialog
    from pocket_agent.web.project_dialog import ProjectDialog
    from pocket_agent.web.race_dialog import RaceDialog
    from pocket_agent.web.settings_dialog import SettingsDialog

_FOR_A_RUN = "traces.pieces web.autosave demos.mock.model models.providers web.model_form"
_FOR_AN_IMPORT = (
    "projects.selection projects.importing projects.archives packages.needs web.dependencies_dialog"
)


class App:
    def __init__(self) -> None:
        self.settings = Settings()
        self.desk = Desk(self.settings)
        self.opener = Opener(self.desk)

    async def start(self) -> None:
        self.settings.pace.set_speed(links.parameters().get("speed", ""))
        self._draw_model()
        await self.opener.start()
        self._connect()
        for controls in document.querySelectorAll("#controls, header .actions"):
            controls.disabled = False
        by_id("loading").hidden = True
        if not self.desk.session.running:
            await self.desk.session.wait()
        document.body.dataset.ready = ""
        await _load_gently(_FOR_A_RUN)

    def _connect(self) -> None:
        desk, opener, columns = self.desk, self.opener, self.desk.columns
        handlers: dict[str, Handler] = {
            "run": lambda: self._with_settings(desk.run),
            "resume": lambda: self._with_settings(desk.resume),
            "stop": self._stop,
            "undo": desk.undo,
            "run_tests": desk.run_tests,
            "revoke": desk.revoke,
            "replay": lambda: desk.replay(opener.fork),
            "shuffle": opener.shuffle,
            "reset": opener.reset,
            "open_saved": opener.open_saved,
            "copy_link": self._copy_link,
            "dismiss": notices.dismiss,
            "settings": lambda: self._settings_dialog.open(),
            "history": lambda: self._history_dialog.open(),
            "race": lambda: self._race_dialog.open(),
            "project": self._open_project_dialog,
            "dependencies": self._open_dependencies_dialog,
            "audit": lambda: self._audit_dialog.open(columns.log),
            "changes": lambda: self._changes_dialog.open(columns.log.files.changes_since(columns.original)),
            "new_file": lambda: self._editor.create(desk.log.files),
            "edit_file": lambda: self._editor.edit(desk.log.files, columns.files.selected),
            "delete_file": lambda: self._editor.delete(desk.log.files, columns.files.selected),
            "export_trace": self._export_trace,
            "download_patch": self._download_patch,
        }
        route(document.querySelector("main"), handlers)
        listen(by_id("demo"), "change", lambda _: opener.choose_demo())
        listen(by_id("message"), "keydown", lambda event: event.key == "Enter" and handlers["resume"]())
        for name, use in (
            ("open-project", self._pick),
            ("open-folder", self._pick),
            ("load-trace", self._load_trace),
        ):
            listen(by_id(name), "change", lambda event, use=use: use(_taken_from(event.target)))
        for kind in "dragover", "dragleave", "drop":
            listen(document, kind, self._drag)

    async def _with_settings(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except InputError as error:
            notices.show(str(error), button("Open Settings", "settings"), topic="settings", is_problem=True)
            focus.bring_into_view(by_id("notices"))
        else:
            notices.dismiss("settings")

    async def _stop(self) -> None:
        await self.desk.stop()
        focus.place(by_id("run" if by_id("resume").hidden else "message"))

    async def _pick(self, files: Any) -> None:
        from pocket_agent.web.picking import picked

        if files.length:
            await self._bring(await picked(files))

    async def _bring(self, entries: "Sequence[Entry]") -> None:
        await _load_gently(_FOR_AN_IMPORT)
        await self.opener.bring(entries)

    async def _load_trace(self, files: Any) -> None:
        from pocket_agent.traces.file import load_trace
        from pocket_agent.web.picking import read_bytes

        if files.length:
            try:
                log = load_trace(await read_bytes(files[0]))
            except (InputError, OSError) as error:
                raise InputError(f"{files[0].name} could not be opened. {error}") from None
            notices.dismiss()
            await self.desk.replay(self.opener.fork, log)

    def _drag(self, event: Any) -> object:
        if not event.dataTransfer.types.includes("Files"):
            return None
        event.preventDefault()
        document.body.classList.toggle("dropping", event.type == "dragover")
        if event.type != "drop" or document.querySelector("dialog[open]"):
            return None
        # A drop's items are gone once its handler returns.
        items = [
            each.webkitGetAsEntry() or each.getAsFile()
            for each in event.dataTransfer.items
            if each.kind == "file"
        ]
        if len(items) == 1 and items[0].name.endswith(".trace.json"):
            return self._load_trace(js.Array.from_(event.dataTransfer.files))
        return self._drop(items)

    async def _drop(self, items: list[Any]) -> None:
        from pocket_agent.web.picking import dropped

        try:
            entries = await dropped(items)
        except OSError as error:
            raise InputError(f"What was dropped could not be read ({error}). Try Open project.") from None
        await self._bring(entries)

    async def _copy_link(self) -> None:
        assert self.opener.link
        url, text = self.opener.link.url, "Copy this link"
        with contextlib.suppress(JsException, AttributeError):
            await js.navigator.clipboard.writeText(url)
            text = "Copied"
        notices.show(f"{text}: {url}")

    def _export_trace(self) -> None:
        desk = self.desk
        downloads.export_trace(desk.timeline.record if desk.timeline and desk.replaying else desk.log)

    def _download_patch(self) -> None:
        columns = self.desk.columns
        downloads.download_patch(columns.log, columns.original)
        self.opener.taken_away = columns.log.files

    def _download_zip(self) -> None:
        downloads.download_zip(self.desk.columns.log)
        self.opener.taken_away = self.desk.columns.log.files

    def _open_project_dialog(self) -> None:
        self._project_dialog.open(self._changeable_project(), self.opener.skipped)

    def _open_dependencies_dialog(self) -> None:
        self._dependencies_dialog.open(self._changeable_project())

    def _changeable_project(self) -> Project:
        if by_id("project").disabled:
            raise InputError("The project's settings cannot change during a run, a replay or a race.")
        return self.desk.log.project

    async def _include(self, path: str) -> None:
        await self.opener.include(path)
        self._open_project_dialog()

    async def _save_files(self, files: Workspace, path: str) -> None:
        desk, before = self.desk, self.desk.log.project
        after = hidden_tests.changed_by_hand(before, files, desk.original)
        await desk.change_project(after)
        desk.columns.files.select(path)
        if before.hidden_tests and not after.hidden_tests:
            notices.show(f"{hidden_tests.DROPPED} Reset sandbox brings them back.", topic="project")

    def _apply_settings(self) -> None:
        self._draw_model()
        self.opener.warn_of_mock()
        try:
            self.desk.apply_policy()
        except InputError as error:
            notices.show(
                f"{error} The rules that were in force still are.", topic="settings", is_problem=True
            )
        else:
            notices.dismiss("settings")

    def _draw_model(self) -> None:
        choice = self.settings.stored.choice
        name = (
            "Scripted mock, no key needed" if self.settings.is_mock else choice["model"] or choice["provider"]
        )
        by_id("model-name").textContent = name

    @cached_property
    def _settings_dialog(self) -> "SettingsDialog":
        from pocket_agent.web.settings_dialog import SettingsDialog

        # A run holds the key that it began with, so forgetting a key stops the run.
        return SettingsDialog(self.settings, self._apply_settings, on_forget=self.desk.stop)

    @cached_property
    def _history_dialog(self) -> "HistoryDialog":
        from pocket_agent.web.history_dialog import HistoryDialog

        return HistoryDialog(self.opener.open_saved)

    @cached_property
    def _race_dialog(self) -> "RaceDialog":
        from pocket_agent.web.race_dialog import RaceDialog

        return RaceDialog(self.settings, self.desk.start_race)

    @cached_property
    def _project_dialog(self) -> "ProjectDialog":
        from pocket_agent.web.project_dialog import ProjectDialog

        return ProjectDialog(self.desk.change_project, self._include, self._open_dependencies_dialog)

    @cached_property
    def _dependencies_dialog(self) -> "DependenciesDialog":
        from pocket_agent.web.dependencies_dialog import DependenciesDialog

        return DependenciesDialog(self.desk.change_project)

    @cached_property
    def _audit_dialog(self) -> AuditDialog:
        return AuditDialog()

    @cached_property
    def _changes_dialog(self) -> ChangesDialog:
        return ChangesDialog({"download_patch": self._download_patch, "download_zip": self._download_zip})

    @cached_property
    def _editor(self) -> FileEditor:
        return FileEditor(self._save_files)


async def _load_gently(modules: str) -> None:
    """A little at a time: imported all at once, they would freeze the page briefly."""
    for name in modules.split():
        if (module := f"pocket_agent.{name}") not in sys.modules:
            await asyncio.sleep(0.02)
            import_module(module)


def _taken_from(picker: Any) -> Any:
    """The picked files. The picker is emptied, so that the same file can be picked again."""
    files = js.Array.from_(picker.files)
    picker.value = ""
    return files
