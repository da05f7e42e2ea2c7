"""The code editor. CodeMirror is loaded when the first one opens: see static/editor.js."""

import asyncio
from collections.abc import Callable
from typing import Any

import js
from pyodide.ffi import JsException, create_proxy

from pocket_agent.errors import InputError
from pocket_agent.web.browser.actions import Handler, act, attempt, spawn
from pocket_agent.web.browser.dom import h

HINT = "Tab indents. Escape and then Tab leaves the editor."


class CodeEditor:
    def __init__(
        self, label: str, path: str, text: str, on_change: Callable[[str], None], on_save: Handler
    ) -> None:
        self.element = h("div.editor")
        self._on_change = create_proxy(lambda text: attempt(act, on_change, text))
        self._on_save = create_proxy(lambda: attempt(act, on_save))
        self._view: Any = None
        self._loading = spawn(self._load(label=label, path=path, text=text), eager_start=True)

    def go_to(self, line: int, offset: float = 0) -> None:
        self._once_loaded(lambda: self._view.goTo(line, offset))

    def focus(self) -> None:
        self._once_loaded(lambda: self._view.focus())

    def set_path(self, path: str) -> None:
        self._once_loaded(lambda: self._view.setPath(path))

    def close(self) -> None:
        self._loading.cancel()
        if self._view is not None:
            self._view.destroy()
        self._view = None
        self.element.remove()
        # Not at once, since it may be one of these that has led here.
        for proxy in self._on_change, self._on_save:
            asyncio.get_running_loop().call_soon(proxy.destroy)

    def _once_loaded(self, use: Callable[[], object]) -> None:
        self._loading.add_done_callback(lambda _: self._view is not None and use())

    async def _load(self, **options: str) -> None:
        try:
            module = await asyncio.shield(js.importEditor())
        except JsException:
            raise InputError(
                "The editor could not be downloaded. Check the connection, then reload."
            ) from None
        self._view = module.openEditor(
            self.element, **options, onChange=self._on_change, onSave=self._on_save
        )
