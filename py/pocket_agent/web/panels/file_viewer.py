"""The file that is being read."""

import asyncio
from bisect import bisect_left
from collections.abc import Iterator
from itertools import islice

from js import getSelection

from pocket_agent.web.browser.actions import route, spawn
from pocket_agent.web.browser.dom import Element, Memo, button, by_id, fill, h
from pocket_agent.web.panels.code import changed_line_numbers, code_lines
from pocket_agent.web.state.run.place import Place
from pocket_agent.web.state.run.suspects import Suspect
from pocket_agent.workspace.text import display_text, is_binary

_SLICE, _SLICES = 15, 100
_HIGHLIGHT_SECONDS = 3


class FileViewer:
    def __init__(self) -> None:
        self._code, self._is_new = by_id("code"), Memo()
        self._drawing: asyncio.Task[None] | None = None
        self._suspects: dict[int, tuple[int, float]] = {}
        """The strength and the score of each suspicious line of this file."""
        route(self._code, {"more": self._more_lines})

    def show(self, place: Place, data: bytes | None) -> None:
        is_other, has_moved = self._is_new("file", place.path, data), self._is_new("place", place)
        if not (is_other or (has_moved and (place.line or place.edit))):
            return
        fill(by_id("file-name"), place.path)
        if self._drawing:
            self._drawing.cancel()
        if not data:
            fill(self._code, h("p.muted", "This file is empty." if place.path else "There are no files."))
        elif is_binary(data):
            fill(self._code, h("p.muted", f"A binary file of {len(data):,} bytes."))
        else:
            fill(self._code)
            self._lines = enumerate(code_lines(place.path, display_text(place.path, data)), 1)
            edited = changed_line_numbers(place.edit) if place.edit and has_moved else set()
            self._drawing = spawn(self._draw_lines(self._lines, edited, place.line))

    def tint(self, suspects: list[Suspect], path: str) -> None:
        if not self._is_new("suspects", suspects, suspects and path):
            return
        before = self._suspects
        self._suspects = {s.line: (s.strength(suspects[0]), s.score) for s in suspects if s.path == path}
        for number in before | self._suspects:
            if line := self._code.querySelector(f'[data-line="{number}"]'):
                self._tint_line(number, line)
        fill(by_id("suspects"), *(_legend(suspects[0]) if suspects else ()))

    def _tint_line(self, number: int, line: Element) -> None:
        if number in self._suspects:
            line.dataset.suspicion, score = self._suspects[number]
            line.title = f"Suspicious: {score:.2f} of 1"
        else:
            line.removeAttribute("data-suspicion")
            line.removeAttribute("title")

    def reading(self) -> tuple[int, float]:
        """The line in view that was clicked or gone to, or else the first; and how far down it is."""
        code, top = self._code, self._code.scrollTop
        lines, node = code.querySelectorAll(".line"), getSelection().anchorNode
        clicked = node and code.contains(node) and (node if node.nodeType == 1 else node.parentElement)
        first = bisect_left(range(lines.length), top, key=lambda index: lines[index].offsetTop)
        first_in_view = lines[first] if first < lines.length else None
        for line in (
            clicked and clicked.closest(".line"),
            code.querySelector(".marked, .edited"),
            first_in_view,
        ):
            if line and 0 <= line.offsetTop - top < code.clientHeight:
                return int(line.dataset.line), line.offsetTop - top
        return 1, 0

    def _more_lines(self) -> None:
        self._code.lastChild.remove()
        self._drawing = spawn(self._draw_lines(self._lines, set(), 0))

    async def _draw_lines(self, lines: Iterator[tuple[int, Element]], edited: set[int], marked: int) -> None:
        """In slices, so that a long file never holds up the page."""
        target, found = min(edited, default=marked), None
        for _ in range(_SLICES + target // _SLICE):
            if not (drawn := list(islice(lines, _SLICE))):
                return
            self._code.append(*(line for _, line in drawn))
            for number, line in drawn:
                if number in edited:
                    line.classList.add("edited")
                    asyncio.get_running_loop().call_later(_HIGHLIGHT_SECONDS, line.classList.remove, "edited")
                if number == marked:
                    line.classList.add("marked")
                if number in self._suspects:
                    self._tint_line(number, line)
                found = line if number == target else found
            # It cannot be scrolled up to its place until there is a screenful of lines below it.
            if found and drawn[0][0] <= target + 4 * _SLICE:
                self._code.scrollTop = found.offsetTop - 80
            await asyncio.sleep(0)
        self._code.append(h("p", button("Show more lines", "more")))


def _legend(top: Suspect) -> list[Element]:
    place = f"{top.path}:{top.line}"
    return [
        h("span", "Suspicious lines:"),
        *(h("span", word, data_suspicion=3 - rank) for rank, word in enumerate(("most", "less", "least"))),
        h("a", f"Top: {place}", href="#", data_action="go_to_line", data_value=place),
    ]
