"""Messages above the columns, and announcements for screen readers."""

from pocket_agent.web.browser import focus
from pocket_agent.web.browser.dom import Element, button, by_id, fill, h
from pocket_agent.web.state.notices import Notice


class NoticeList:
    def __init__(self) -> None:
        self._host = by_id("notices")
        self._drawn: dict[Notice, Element] = {}

    def show(self, notices: list[Notice]) -> None:
        for notice in self._drawn.keys() - notices:
            self._drawn.pop(notice).remove()
        for notice in notices:
            if notice not in self._drawn:
                self._drawn[notice] = element = _notice(notice)
                self._host.append(element)
                if notice.is_problem:
                    focus.bring_into_view(element)


def _notice(notice: Notice) -> Element:
    return h(
        "div.notice.problem" if notice.is_problem else "div.notice",
        h("span", notice.text),
        *(button(offer.label, offer.action, offer.value, data_once=True) for offer in notice.offers),
        button("Dismiss", "dismiss", notice.topic),
        role="alert" if notice.is_problem else None,
    )


def warning(text: str) -> Element:
    return h("p.aside.warning", h("b", "Warning: "), text)


def announce(text: str) -> None:
    fill(by_id("announcer"), h("p", text))
