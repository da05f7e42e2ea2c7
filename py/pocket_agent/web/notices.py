"""Messages above the columns, and announcements for screen readers."""

from js import document

from pocket_agent.web.dom import Child, button, by_id, fill, h

LATEST = "latest"
"""The topic of a notice that answers the last thing that the person did."""


def show(text: str, *buttons: Child, topic: str = LATEST, is_problem: bool = False) -> None:
    """A notice replaces the one before it on the same topic."""
    dismiss(topic)
    tag = "div.notice.problem" if is_problem else "div.notice"
    parts = h("span", text), *buttons, button("Dismiss", "dismiss", topic)
    by_id("notices").append(h(tag, *parts, id=f"notice-{topic}", role="alert" if is_problem else None))


def problem(text: str) -> None:
    # An open dialog covers the notices.
    if dialogs := list(document.querySelectorAll("dialog[open] > .stack > [role=alert]")):
        fill(dialogs[-1], text)
        dialogs[-1].scrollIntoView(False)
    else:
        show(text, is_problem=True)
        by_id(f"notice-{LATEST}").scrollIntoView(False)


def dismiss(topic: str = LATEST) -> None:
    if notice := by_id(f"notice-{topic}"):
        notice.remove()


def announce(text: str) -> None:
    fill(by_id("announcer"), h("p", text))
