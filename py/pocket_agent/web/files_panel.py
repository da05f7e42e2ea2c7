"""The file tree and the code viewer."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from pocket_agent.languages import LANGUAGES
from pocket_agent.web.actions import route, spawn
from pocket_agent.web.code import code_lines, numbered_diff
from pocket_agent.web.dom import Element, button, by_id, fill, first_of, h
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import display_text, is_binary, reveal

_SMALL = 20
_ENTRIES = 150
_SLICE, _SLICES = 15, 100
_HIGHLIGHT_SECONDS = 3


class FilesPanel:
    def __init__(self) -> None:
        self._tree, self._viewer = by_id("tree"), by_id("viewer")
        self._files = self._original = Workspace()
        self.selected = ""
        self._open: set[str] = set()
        self._limits: dict[str, int] = defaultdict(lambda: _ENTRIES)
        self._shown: tuple[str, bytes | None] | None = None
        self._drawing: asyncio.Task[None] | None = None
        self._name, self._code = (
            h("code"),
            h("div.code.scroller", tabindex=0, role="group", aria_label="Code"),
        )
        buttons = button("Edit", "edit_file"), button("Delete", "delete_file"), button("New file", "new_file")
        self.editing = h("fieldset.actions", *buttons)
        fill(self._viewer, h("div.row", self._name, self.editing), self._code)
        route(self._tree, {"select": self._pick, "toggle": self._toggle, "more": self._more_entries})
        route(self._code, {"more": self._more_lines})

    def show(self, files: Workspace, original: Workspace) -> None:
        if files is self._files and original is self._original:
            return
        self._files, self._original = files, original
        if self.selected not in files:
            self.selected = min(files, key=_interest, default="")
            self._open = (
                {folder for path in files for folder in _folders(path)} if len(files) <= _SMALL else set()
            )
            self._open |= _folders(self.selected)
        self._draw_tree()
        self._draw_code()

    def select(self, path: str) -> None:
        if path in self._files and path != self.selected:
            self.selected = path
            self._open |= _folders(path)
            self._draw_tree()
            self._draw_code()

    def show_edit(self, edit: Edit, files: Workspace) -> None:
        """Open the file that was just edited, and light up its new lines."""
        lines = {n for n, line in numbered_diff(edit) if n and line[0] == "+"}
        lines = lines or {next((n for n, line in numbered_diff(edit) if n and line[0] == "-"), 1)}
        self.selected = edit.path
        self._open |= _folders(edit.path)
        self.show(files, self._original)
        if edit.after is not None:
            self._draw_code(lines)

    def _pick(self, path: str) -> None:
        self.select(path)
        self._refocus(path)

    def _toggle(self, folder: str) -> None:
        self._open ^= {folder}
        self._draw_tree()
        self._refocus(folder)

    def _more_entries(self, folder: str) -> None:
        self._limits[folder] += _ENTRIES
        self._draw_tree()

    def _refocus(self, path: str) -> None:
        next(each for each in self._tree.querySelectorAll("button") if each.dataset.value == path).focus()

    def _draw_tree(self) -> None:
        focused = self._tree.querySelector("[data-value]:focus")
        tree = self._folder("", list(self._files))
        tree.classList.toggle("small", len(self._files) <= _SMALL)
        fill(self._tree, tree)
        if focused and focused.dataset.value in self._files:
            self._refocus(focused.dataset.value)

    def _folder(self, prefix: str, paths: list[str]) -> Element:
        entries: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            name, slash, _ = path[len(prefix) :].partition("/")
            entries[name + slash].append(path)

        def entry(name: str) -> Element:
            path = prefix + name
            if name.endswith("/"):
                is_open = path in self._open
                toggle = button(reveal(name), "toggle", path, aria_expanded=str(is_open).lower())
                return h("li", toggle, is_open and self._folder(path, entries[name]))
            file = button(
                reveal(name), "select", path, aria_current=path == self.selected and "true", title=path
            )
            if self._files[path] != self._original.get(path):
                file.append(h("small", " edited" if path in self._original else " new"))
            return h("li", file)

        names = sorted(entries, key=lambda name: (not name.endswith("/"), name))
        *rows, more = first_of(names, self._limits[prefix], entry, prefix)
        return h("ul", *rows, more and h("li", more))

    def _draw_code(self, edited: set[int] | None = None) -> None:
        data = self._files.get(self.selected)
        if self._shown == (self.selected, data) and not edited:
            return
        self._shown = self.selected, data
        self._name.textContent = reveal(self.selected)
        if self._drawing:
            self._drawing.cancel()
        if not data:
            fill(self._code, h("p.muted", "This file is empty." if self.selected else "There are no files."))
        elif is_binary(data):
            fill(self._code, h("p.muted", f"A binary file of {len(data):,} bytes."))
        else:
            fill(self._code)
            self._lines = enumerate(code_lines(self.selected, display_text(data)), 1)
            self._drawing = spawn(self._draw_lines(self._lines, edited or set()))

    def _more_lines(self) -> None:
        self._code.lastChild.remove()
        self._drawing = spawn(self._draw_lines(self._lines, set()))

    async def _draw_lines(self, lines: Iterator[tuple[int, Element]], edited: set[int]) -> None:
        """In slices, so that a long file never holds up the page."""
        first_edited = min(edited, default=0)
        for _ in range(_SLICES + first_edited // _SLICE):
            if not (drawn := list(islice(lines, _SLICE))):
                return
            self._code.append(*(line for _, line in drawn))
            for number, line in drawn:
                if number in edited:
                    line.classList.add("edited")
                    asyncio.get_running_loop().call_later(_HIGHLIGHT_SECONDS, line.classList.remove, "edited")
                if number == first_edited:
                    self._code.scrollTop = line.offsetTop - 80
            await asyncio.sleep(0)
        self._code.append(h("p", button("Show more lines", "more")))


def _folders(path: str) -> set[str]:
    return {path[: index + 1] for index, character in enumerate(path) if character == "/"}


def _interest(path: str) -> tuple[bool, bool, bool]:
    """Source code makes a better first sight than a licence or a test."""
    is_source = any(path.endswith(language.source_endings) for language in LANGUAGES.values())
    is_test = any(each.is_test_file(path) for each in LANGUAGES.values())
    return not is_source, is_test or "__" in path, not path.startswith("src/")
