"""The messages to send before the model's next reply. They follow from the log, so none is sent twice."""

import math

from pocket_agent.briefing.opening import opening
from pocket_agent.briefing.system import permissions
from pocket_agent.core.events import MessageSent, ModelReplied
from pocket_agent.core.limits import MAX_COUNT
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Usage
from pocket_agent.core.ports import Runner
from pocket_agent.models.text_calls import has_call_as_text

FEW_STEPS = 3

_NEW_RULES = "The policy has changed. What you may touch is now this, whatever was said before:\n"
_ROOM_AGAIN = "You have room for more steps than you were last told, so go on with the task."
_CALL_AS_TEXT = (
    "The call in your reply arrived as plain text, so it was not run. Make it again as a real tool call, "
    "with nothing around it."
)


async def briefing(runner: Runner, log: Log) -> None:
    last = {event.kind: event for event in log.events if isinstance(event, MessageSent)}
    due = await opening(log, runner) if log.mode.is_briefed and "opening" not in last else []
    if _wrote_call_as_text(log):
        due.append(MessageSent("nudge", _CALL_AS_TEXT))
    rules, first = (_NEW_RULES + permissions(log.start, each) for each in (log.policy, log.start.policy))
    if rules != (last["policy"].text if "policy" in last else first):
        due.append(MessageSent("policy", rules))
    if log.steps or log.mode.is_briefed:
        limit, told = _limit(log), last["limit"].text if "limit" in last else _ROOM_AGAIN
        if limit != told:
            due.append(MessageSent("limit", limit))
    for message in due:
        log.append(message)


def _wrote_call_as_text(log: Log) -> bool:
    for event in reversed(log.events):
        if isinstance(event, MessageSent) and event.text == _CALL_AS_TEXT:
            break
        if isinstance(event, ModelReplied):
            return has_call_as_text(event.reply, log.tools)
    return False


def _limit(log: Log) -> str:
    steps, budget = log.limits.max_steps, log.limits.budget
    left, what = (steps - log.steps if steps else math.inf), "step limit"
    replies = (event.reply for event in reversed(log.events) if isinstance(event, ModelReplied))
    # The next step costs at least as much as the last, since it sends the whole conversation again.
    last = next((reply.usage for reply in replies if reply.usage), Usage(0, 0))
    if budget and last.total and (affordable := math.ceil((budget - log.tokens) / last.total)) < left:
        left, what = affordable, f"token budget ({budget - log.tokens:,} tokens left)"
    if log.limits.max_cost and last.cost:
        affordable = math.ceil(min((log.limits.max_cost - (log.usage.cost or 0)) / last.cost, MAX_COUNT))
        left, what = (affordable, "cost limit") if affordable < left else (left, what)
    if left > FEW_STEPS:
        return _ROOM_AGAIN
    if left > 1:
        return f"The {what} is near: at most {left} steps are left. Make your last edits, and call finish."
    return f"The {what} makes this your last step. Call finish in this reply, and say what is left to do."
