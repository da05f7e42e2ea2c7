"""The project's files: as a tree, or as a list of those that match the filter."""

from collections import defaultdict

from pocket_agent.web.browser.actions import listen, route
from pocket_agent.web.browser.dom import Element, Memo, button, by_id, fill, first_of, h
from pocket_agent.workspace.files import Workspace

_SMALL = 12
"""This many files fit without a filter, with every folder open."""
_ENTRIES = 150


class FileTree:
    def __init__(self) -> None:
        self._host, self._filter, self._is_new = by_id("tree"), by_id("filter"), Memo()
        self._files = self._original = Workspace()
        self._selected = ""
        self._open: set[str] = set()
        self._limits: dict[str, int] = defaultdict(lambda: _ENTRIES)
        route(self._host, {"toggle": self._toggle, "more": self._show_more})
        listen(self._filter, "input", lambda _: self._draw())

    def show(self, files: Workspace, original: Workspace, selected: str) -> None:
        if not self._is_new("tree", files, original, selected):
            return
        is_small = len(files) <= _SMALL
        if original != self._original:
            self._open = {folder for path in files for folder in _folders(path)} if is_small else set()
            self._limits.clear()
        if original != self._original or is_small:
            self._filter.value = ""
        self._host.parentElement.toggleAttribute("data-large", not is_small)
        has_moved = selected != self._selected
        self._files, self._original, self._selected = files, original, selected
        if has_moved or not self._open:
            self._open |= _folders(selected)
        self._draw()
        if has_moved and not is_small and (row := self._host.querySelector("[aria-current]")):
            top, host = row.offsetTop, self._host
            if not host.scrollTop <= top <= host.scrollTop + host.clientHeight - row.offsetHeight:
                host.scrollTop = top - host.clientHeight / 2  # scrollIntoView would move a phone's page too.

    def _toggle(self, folder: str) -> None:
        self._open ^= {folder}
        self._draw()

    def _show_more(self, folder: str) -> None:
        self._limits[folder] += _ENTRIES
        self._draw()

    def _draw(self) -> None:
        focused = self._host.querySelector("[data-value]:focus")
        if words := self._filter.value.lower().replace("\\", "/").split():
            paths = [path for path in self._files if all(word in path.lower() for word in words)]
            rows = first_of(paths, self._limits["/"], lambda path: self._file(path, path), "/")
            fill(self._host, _list(rows) if paths else h("p.hint", "No file's path has that in it."))
        else:
            fill(self._host, self._folder("", list(self._files)))
        if focused:
            for each in self._host.querySelectorAll(f"[data-action={focused.dataset.action}]"):
                if each.dataset.value == focused.dataset.value:
                    each.focus(preventScroll=True)

    def _folder(self, prefix: str, paths: list[str]) -> Element:
        entries: dict[str, list[str]] = defaultdict(list)
        for path in paths:
            name, slash, _ = path[len(prefix) :].partition("/")
            entries[name + slash].append(path)

        def entry(name: str) -> Element:
            path = prefix + name
            if not name.endswith("/"):
                return self._file(name, path)
            is_open = path in self._open
            toggle = button(name, "toggle", path, aria_expanded=str(is_open).lower())
            self._mark_link(toggle, path.removesuffix("/"))
            return h("li", toggle, is_open and self._folder(path, entries[name]))

        names = sorted(entries, key=lambda name: (not name.endswith("/"), name))
        # The selected file is shown however far down its folder it is.
        first, rest = names[: self._limits[prefix]], names[self._limits[prefix] :]
        far = [name for name in rest if self._selected in entries[name]]
        ordered = [*first, *far, *(name for name in rest if name not in far)]
        return _list(first_of(ordered, len(first) + len(far), entry, prefix))

    def _file(self, label: str, path: str) -> Element:
        file = button(label, "select", path, aria_current=path == self._selected and "true", title=path)
        self._mark_link(file, path)
        if self._files[path] != self._original.get(path):
            file.append(h("small", " edited" if path in self._original else " new"))
        return h("li", file)

    def _mark_link(self, row: Element, path: str) -> None:
        if target := self._files.links.get(path):
            row.append(h("small", f" → {target}"))


def _list(rows: list[Element]) -> Element:
    *entries, more = rows
    return h("ul", *entries, more and h("li", more))


def _folders(path: str) -> set[str]:
    return {path[: index + 1] for index, character in enumerate(path) if character == "/"}
