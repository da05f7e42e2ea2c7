"""Lets a person create, edit and delete files between runs."""

from collections.abc import Awaitable, Callable

from pocket_agent.errors import InputError
from pocket_agent.web.dialog import Dialog, confirm
from pocket_agent.web.dom import button, field, h
from pocket_agent.workspace.files import Workspace, normalise
from pocket_agent.workspace.text import NEWLINE, TextFile


class FileEditor:
    def __init__(self, on_save: Callable[[Workspace, str], Awaitable[None]]) -> None:
        self._on_save = on_save
        self._dialog = Dialog({"save": self._save}, wide=True, may_close=self._may_close)
        self._path = h("input", id="file-path", placeholder="tests/test_mine.py", autocomplete="off")
        self._text = h("textarea", id="file-text", rows=20, spellcheck="false", autocapitalize="off")

    def create(self, files: Workspace) -> None:
        self._path.value = ""
        self._open("New file", files, TextFile("", ""))
        self._path.focus()

    def edit(self, files: Workspace, path: str) -> None:
        self._open(f"Edit {path}", files, TextFile.decode(path, files.read(path)))
        self._text.setSelectionRange(0, 0)
        self._text.focus()

    async def delete(self, files: Workspace, path: str) -> None:
        if path in files and await confirm(
            f"Delete {path}?", "Reset sandbox brings it back as it was opened.", "Delete"
        ):
            await self._on_save(files.only(lambda other: other != path), "")

    def _open(self, title: str, files: Workspace, file: TextFile) -> None:
        self._files, self._file, self._text.value = files, file, file.text
        buttons = h("div.row", button("Save", "save", primary=True), button("Cancel", "close"))
        self._dialog.open(
            title, not file.path and field("Path", self._path), field("Content", self._text), buttons
        )

    async def _save(self) -> None:
        path = self._file.path or normalise(self._path.value.strip())
        if not self._file.path and path in self._files:
            raise InputError(f"{path} exists already. Choose another path, or edit that file.")
        files = self._files.write(path, self._file.rewrite(self._text.value))
        self._dialog.close()
        await self._on_save(files, path)

    async def _may_close(self) -> bool:
        unchanged = self._text.value == NEWLINE.sub("\n", self._file.text)
        return unchanged or await confirm("Discard your changes?", "They have not been saved.", "Discard")
