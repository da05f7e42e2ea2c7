"""The file inputs, and the page itself as a place to drop files."""

from typing import TYPE_CHECKING, Any

import js
from js import document

from pocket_agent.errors import InputError
from pocket_agent.web.browser.actions import act, act_on, import_gradually, listen
from pocket_agent.web.browser.dom import by_id
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.loader import ProjectLoader

if TYPE_CHECKING:
    from pocket_agent.web.state.project.imports import Importer

_FOR_AN_IMPORT = (
    "projects.selection projects.importing projects.archives "
    "projects.exercise packages.needs web.state.project.imports"
)


class Pickers:
    def __init__(self, page: PageState) -> None:
        self._page = page
        for name in "open-project", "open-folder", "add-files", "load-trace":
            act_on(by_id(name), "change", self._pick)
        for kind in "dragover", "dragleave", "drop":
            listen(document, kind, self._drag, capture=True)

    async def _pick(self, event: Any) -> None:
        from pocket_agent.web.browser.picking import picked

        picker, files = event.target, js.Array.from_(event.target.files)
        picker.value = ""  # So that the same file can be picked again.
        if not files.length:
            return
        if picker.id == "load-trace":
            await self._load_trace(files[0])
        else:
            entries, importer = await picked(files), await self._importer()
            await (importer.add if picker.id == "add-files" else importer.open)(entries)

    async def _load_trace(self, file: Any) -> None:
        from pocket_agent.web.browser.picking import read_bytes

        try:
            data = await read_bytes(file)
        except OSError as error:
            raise InputError(f"{file.name} could not be opened. {error}") from None
        await ProjectLoader(self._page).load_trace(file.name, data)

    def _drag(self, event: Any) -> object:
        if not event.dataTransfer.types.includes("Files"):
            return None
        event.preventDefault()
        event.stopPropagation()  # The editor would paste the file in as well.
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
            return act(self._load_trace, event.dataTransfer.files.item(0))
        return act(self._drop, items)

    async def _drop(self, items: list[Any]) -> None:
        from pocket_agent.web.browser.picking import dropped

        try:
            entries = await dropped(items)
        except OSError as error:
            raise InputError(f"What was dropped could not be read ({error}). Try Open project.") from None
        await (await self._importer()).drop(entries)

    async def _importer(self) -> "Importer":
        await import_gradually(_FOR_AN_IMPORT)
        from pocket_agent.web.state.project.imports import Importer

        return Importer(self._page)
