"""The steps of a run: as its trace, or as the model gets them while the person is the model."""

from typing import TYPE_CHECKING

from pocket_agent.core.log import Log
from pocket_agent.web.browser.dom import Element, Memo
from pocket_agent.web.panels.trace import TraceView
from pocket_agent.web.state.run.session import Session

if TYPE_CHECKING:
    from pocket_agent.web.panels.turn import TurnView


class Steps:
    def __init__(self, host: Element, side: str = "") -> None:
        self._host, self._side, self._trace, self._is_new = host, side, TraceView(host), Memo()
        self._turn: TurnView | None = None

    def show(self, log: Log, position: int, session: Session | None, *, masked: bool = False) -> None:
        playing = session if session and session.learner else None
        if self._is_new("hidden", is_hidden := masked or bool(playing)):
            self._host.hidden = is_hidden
        if is_hidden:
            self._trace.clear()
        else:
            self._trace.show(log, position, session)
        if playing and not self._turn:
            from pocket_agent.web.panels.turn import TurnView

            self._turn = TurnView(self._host, self._side)
        if self._turn:
            self._turn.show(playing)
