"""Where the keyboard is, and which part of the page is on screen."""

from js import document

from pocket_agent.web.browser.dom import Element


def place(element: Element) -> None:
    """Give any element the focus, and leave the page scrolled as it is."""
    if element.tabIndex < 0:
        element.tabIndex = -1
    element.focus(preventScroll=True)


def is_in_use() -> bool:
    """Whether the person is typing or deciding where the focus is, so that it must not be taken away."""
    typing = "input:not([type=checkbox]), textarea:read-write, .editor, .reply :enabled"
    return bool(document.activeElement.matches(f"{typing}, .review, .review *, dialog *"))


def surroundings(element: Element) -> list[Element]:
    """The parts of the page that hold an element, innermost first."""
    around = element.parentElement.closest("section, dialog, main")
    return [around, *surroundings(around)] if around else []


def rescue(places: list[Element]) -> None:
    """If the focused control is gone, hidden or disabled, the first place still shown takes the focus."""
    active = document.activeElement
    is_lost = active.matches("body, :disabled") or not _is_shown(active)
    if is_lost and (shown := [each for each in places if _is_shown(each)]):
        place(shown[0])


def _is_shown(element: Element) -> bool:
    return bool(element.getClientRects().length)


def bring_into_view(element: Element) -> None:
    """Nothing moves if it is on screen already, as it is wherever the columns stand side by side."""
    element.scrollIntoView(block="nearest")
