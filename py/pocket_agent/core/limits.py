"""How far a run may go."""

import json

from pocket_agent.core.conversation import size_of
from pocket_agent.core.events import AgentStarted
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Reply, Usage
from pocket_agent.errors import InputError

MAX_STEPS = 25
BUDGET = 500_000
"""Tokens, in and out. Each step sends the whole conversation again, so they add up quickly."""

MOST = 10**15
"""No count in a log is larger, so that JavaScript reads each one exactly."""

_CHARACTERS_PER_TOKEN = 4


def limits_for(log: Log, model: str, max_steps: int, budget: int | None) -> AgentStarted:
    """Each start gives `max_steps` more steps. It gives `budget` more tokens once the last are spent."""
    # A step that waits for its review has been paid for, and can be finished with no more.
    if max_steps < (0 if log.pending else 1) or (budget is not None and budget < 1):
        raise InputError("The step limit and the token budget must each be at least 1.")
    if budget is not None and budget <= log.tokens:
        earlier = (log.agent and log.agent.budget) or 0
        budget = earlier if earlier > log.tokens or (earlier and log.pending) else log.tokens + budget
    return AgentStarted(model, min(log.steps + max_steps, MOST), budget and min(budget, MOST))


def estimate(log: Log, reply: Reply) -> Usage:
    """For a model that reports no usage."""
    tools = sum(len(tool.description) + len(json.dumps(tool.schema)) for tool in log.start.tools)
    sent = len(log.start.system) + tools + log.conversation.characters
    received = size_of(reply) + len(reply.thinking)
    return Usage(sent // _CHARACTERS_PER_TOKEN, received // _CHARACTERS_PER_TOKEN, estimated=True)
