"""Builds elements. Strings enter the page only as text, and with their invisible characters spelt out.

So nothing untrusted can become markup, or hide or reorder what is read. Values keep their true text.
"""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from js import URL, Blob, document, navigator, setTimeout
from pyodide.ffi import JsException, create_once_callable, to_js

from pocket_agent.workspace.text import reveal

Element = Any
Child = Any
"""An element, a string, or anything false, which is left out."""

_Item = TypeVar("_Item")
_SVG_TAGS = ("svg", "line", "polyline", "rect", "text")
_READ_BY_PEOPLE = ("title", "aria_label", "label", "placeholder")


def h(tag: str, *children: Child, **attributes: object) -> Element:
    """`h("p.hint", "text", aria_live="polite")`. An attribute that is None or False is left out."""
    name, *classes = tag.split(".")
    if name in _SVG_TAGS:
        element = document.createElementNS("http://www.w3.org/2000/svg", name)
    else:
        element = document.createElement(name)
    if classes:
        element.setAttribute("class", " ".join(classes))
    for key, value in attributes.items():
        if value is not None and value is not False:
            text = "" if value is True else reveal(str(value)) if key in _READ_BY_PEOPLE else str(value)
            element.setAttribute(key.rstrip("_").replace("_", "-"), text)
    if children:
        element.append(*_present(children))
    return element


def fill(element: Element, *children: Child) -> None:
    element.replaceChildren(*_present(children))


def _present(children: Sequence[Child]) -> list[Child]:
    # A JavaScript element is falsy in Python when it is an empty list, as a <select> can be.
    present = (child for child in children if hasattr(child, "nodeType") or child)
    return [reveal(child) if isinstance(child, str) else child for child in present]


def by_id(name: str) -> Element:
    return document.getElementById(name)


def button(
    label: str, action: str, value: object = None, *, primary: bool = False, **more: object
) -> Element:
    """A button whose click goes to the handler that `actions.route` has for `action`."""
    tag = "button.primary" if primary else "button"
    return h(tag, label, type="button", data_action=action, data_value=value, **more)


def field(label: str, control: Element, hint: Child = None) -> Element:
    """A control, which must have an id, with its label and a hint."""
    note = hint and h("p.hint", hint, id=f"{control.id}-hint")
    if note:
        control.setAttribute("aria-describedby", note.id)
    return h("div.field", h("label", label, for_=control.id), control, note)


def table(label: str, head: Sequence[str], rows: Sequence[Sequence[Child]]) -> Element:
    header = h("thead", h("tr", *(h("th", name, scope="col") for name in head)))
    body = h(
        "tbody",
        *(
            h("tr", *(h("td", cell, data_label=name) for name, cell in zip(head, row, strict=True)))
            for row in rows
        ),
    )
    return h("div.table", h("table", header, body), tabindex=0, role="group", aria_label=label)


def first_of(items: Sequence[_Item], limit: int, draw: Callable[[_Item], Child], key: str) -> list[Child]:
    """Long lists are drawn a page at a time. The button's action is `more`, with `key` as its value."""
    rest = len(items) - limit
    return [*map(draw, items[:limit]), rest > 0 and button(f"Show more ({rest:,} left)", "more", key)]


def set_value(control: Element, value: str) -> None:
    """To set it to what it holds would move the caret."""
    if control.value != value:
        control.value = value


class Memo:
    """What each part of a panel was last drawn from. A call says whether that has changed."""

    def __init__(self) -> None:
        self._drawn: dict[str, tuple[object, ...]] = {}

    def __call__(self, part: str, *sources: object) -> bool:
        is_new, self._drawn[part] = self._drawn.get(part) != sources, sources
        return is_new


async def copy_text(text: str) -> bool:
    """False if the browser refuses. Over plain http it has no clipboard at all."""
    try:
        await navigator.clipboard.writeText(text)
    except (JsException, AttributeError):
        return False
    return True


def download(name: str, data: bytes) -> None:
    url = URL.createObjectURL(Blob.new(to_js([data])))
    h("a", href=url, download=name).click()
    setTimeout(create_once_callable(lambda: URL.revokeObjectURL(url)), 60_000)
