"""You be the model: the request as a model gets it, beside the form for the reply."""

from js import document

from pocket_agent.web.browser import focus
from pocket_agent.web.browser.dom import Element, Memo, fill, h
from pocket_agent.web.panels.notices import announce
from pocket_agent.web.panels.reply_form import ReplyForm
from pocket_agent.web.panels.request import messages, system_and_tools
from pocket_agent.web.state.run.request import request_at
from pocket_agent.web.state.run.session import Session


class TurnView:
    def __init__(self, steps: Element, side: str) -> None:
        """It stands in for `steps`, while it has a session."""
        self._steps, self._form, self._is_new = steps, ReplyForm(side), Memo()
        self._head, self._messages = h("div.stack"), h("div.stack")
        self._request = h(
            "div.request.stack",
            h("h3", "What the model sees"),
            h(
                "p.hint",
                "A model is sent only this, so the usual trace waits until the end.",
            ),
            self._head,
            self._messages,
            role="group",
            aria_label="What the model sees",
            tabindex=0,
        )
        self._element = h("div.turn", self._request, self._form.element)

    def show(self, session: Session | None) -> None:
        if self._is_new("session", session):
            if self._element.contains(document.activeElement):
                focus.place(self._steps.parentElement)
            if session:
                self._steps.after(self._element)
            else:
                self._element.remove()
        log = session.log if session else None
        self._form.show(session)
        if self._is_new("request", log, log and log.prompt) and log:
            request = request_at(log, log.steps + 1)
            if self._is_new("tools", request.prompt.system, request.prompt.tools):
                fill(self._head, *system_and_tools(request))
            fill(self._messages, *messages(request))
        if self._is_new("turn", session and session.asked_at) and session and session.asked_at is not None:
            announce(f"Your turn as the model: step {session.log.steps + 1}.")
            if session.log.steps:
                self._request.scrollTop = self._messages.lastChild.offsetTop - self._request.clientHeight / 4
            # Someone who is working in the other lane of a race, or in a dialog, is left there.
            active, panel = document.activeElement, self._steps.parentElement
            if panel.contains(active) or not active.closest(".lane, dialog[open]"):
                self._form.focus()
                focus.bring_into_view(self._request)
