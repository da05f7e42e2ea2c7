"""What the model saw: the whole request of one step."""

from pocket_agent.briefing.context import describe_trim
from pocket_agent.core.events import ContextTrimmed
from pocket_agent.core.log import Log
from pocket_agent.web.browser.dom import h
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.panels.request import messages, system_and_tools, token_count
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.run.request import request_at
from pocket_agent.workspace.text import plural


class PromptDialog:
    def __init__(self, _page: PageState) -> None:
        self._dialog = Dialog(wide=True)

    def open(self, log: Log, step: int) -> None:
        request = request_at(log, step := max(step, 1))
        new = [each for each in request.messages if each.is_new]
        counted = request.counted and f" The provider counted {request.counted:,} in all."
        self._dialog.open(
            f"What the model saw at step {step}",
            h(
                "p.muted",
                "A model remembers nothing, so all of this is sent again at every step, in the provider's "
                "own format. Tokens are estimated here from the length of the text.",
                counted,
            ),
            request.trims and h("p.aside", _trimmed(request.trims)),
            *system_and_tools(request),
            h(
                "h3",
                f"{plural(len(request.messages), 'message')}, {len(new)} of them new",
                token_count(sum(each.tokens for each in new), " new"),
            ),
            *messages(request),
        )
        if step > 1 and (first := self._dialog.body.querySelector(".message.new")):
            first.scrollIntoView(block="center")


def _trimmed(trims: list[ContextTrimmed]) -> str:
    lead = "This conversation has been trimmed"
    lead += " once." if len(trims) == 1 else f" {len(trims):,} times. This was the last:"
    return f"{lead} {describe_trim(trims[-1])} The trace still has it all."
