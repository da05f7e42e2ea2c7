"""The handle between two panes. It is dragged, or moved with the arrow keys."""

from typing import Any

from pocket_agent.web.browser.actions import listen
from pocket_agent.web.browser.dom import Element, by_id
from pocket_agent.web.state.ports import Storage

_PERCENT_PER_KEY = 3


class Splitter:
    """It sets its pane's share of their parent, in a CSS variable with the pane's name."""

    def __init__(self, handle: Element, storage: Storage) -> None:
        self._handle, self._storage = handle, storage
        self._name = handle.getAttribute("aria-controls")
        self._parent = handle.parentElement
        self._is_vertical = handle.getAttribute("aria-orientation") == "vertical"
        self._sign = 1 if handle.previousElementSibling.id == self._name else -1
        self._min, self._max, self._default = (
            int(handle.getAttribute(f"aria-value{name}")) for name in ("min", "max", "now")
        )
        stored = storage.get(f"pane:{self._name}")
        self._resize(int(stored) if stored.isdecimal() else self._default)
        listen(handle, "pointerdown", lambda event: handle.setPointerCapture(event.pointerId))
        listen(handle, "pointermove", self._drag)
        listen(handle, "dblclick", lambda _: self._resize(self._default))
        listen(handle, "keydown", self._press)

    def _drag(self, event: Any) -> None:
        if self._handle.hasPointerCapture(event.pointerId):
            pane, whole = by_id(self._name).getBoundingClientRect(), self._parent.getBoundingClientRect()
            if not self._is_vertical:
                share = (event.clientY - pane.top) / whole.height
            else:
                share = (
                    self._sign * (event.clientX - (pane.left if self._sign > 0 else pane.right)) / whole.width
                )
            self._resize(round(100 * share))

    def _press(self, event: Any) -> None:
        back, forth = ("ArrowLeft", "ArrowRight") if self._is_vertical else ("ArrowUp", "ArrowDown")
        if move := {back: -1, forth: 1}.get(event.key):
            event.preventDefault()
            self._resize(self._percent + move * self._sign * _PERCENT_PER_KEY)

    def _resize(self, percent: int) -> None:
        self._percent = percent = min(max(percent, self._min), self._max)
        self._handle.setAttribute("aria-valuenow", str(percent))
        self._parent.style.setProperty(f"--{self._name}", f"{percent}%")
        self._storage.set(f"pane:{self._name}", "" if percent == self._default else str(percent))
