"""What was sent to the model at one step, and which of it was new."""

import json
from dataclasses import dataclass

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import Message, Prompt, size_of
from pocket_agent.models.http.wire_json import as_objects
from pocket_agent.models.sanitise import CHARACTERS_PER_TOKEN, size_of_tools
from pocket_agent.traces.timeline import models_of, prompt_at


@dataclass(frozen=True)
class SentMessage:
    message: Message
    is_new: bool
    reasoning: object
    """As it goes back to its provider. Nothing, if this step went to another."""

    @property
    def tokens(self) -> int:
        reasoning = len(json.dumps(self.reasoning)) if self.reasoning else 0
        return max(1, (size_of(self.message.blocks) + reasoning) // CHARACTERS_PER_TOKEN)


@dataclass(frozen=True)
class Request:
    prompt: Prompt
    messages: list[SentMessage]
    counted: int | None
    """The provider's own count of its tokens."""
    trims: list[ev.ContextTrimmed]
    """Those since the run began."""

    @property
    def stubs(self) -> set[str]:
        return {stub.text for trim in self.trims for stub in trim.stubs}

    @property
    def system_tokens(self) -> int:
        return len(self.prompt.system) // CHARACTERS_PER_TOKEN

    @property
    def tool_tokens(self) -> int:
        return size_of_tools(self.prompt.tools) // CHARACTERS_PER_TOKEN


def request_at(log: Log, step: int) -> Request:
    """The step after the last is the one whose reply is awaited."""
    replies = [event.reply for event in log.events if isinstance(event, ev.ModelReplied)]
    reply = replies[step - 1] if step <= log.steps else None
    prompt = prompt_at(log, step) if reply else log.prompt
    # Until its reply has come, a step is taken to go where the last one with the same model went.
    alike = [
        each
        for each, name in zip(replies, models_of(log), strict=True)
        if log.agent and name == log.agent.model
    ]
    answer = reply or (alike[-1] if alike else None)
    provider = answer and answer.opaque and answer.opaque.provider
    before = list(prompt_at(log, step - 1).messages) if 1 < step <= log.steps + 1 else []

    def reasoning(message: Message) -> object:
        if not (opaque := message.opaque) or opaque.provider != provider:
            return None
        if "layout" in opaque.payload:  # Its other entries only say where the text and the calls stand.
            kinds = "thinking", "redacted_thinking", "reasoning"
            return [each for each in as_objects(opaque.payload["layout"]) if each.get("type") in kinds]
        return {name: value for name, value in opaque.payload.items() if name != "model"}

    trims, steps = [], 0
    for event in log.events:
        steps += isinstance(event, ev.ModelReplied)
        if isinstance(event, ev.ContextTrimmed) and steps < step:
            trims.append(event)
    messages = []
    for message in prompt.messages:  # A trim can move a message, so it is not known by its index.
        messages.append(SentMessage(message, message not in before, reasoning(message)))
        if message in before:
            before.remove(message)
    usage = reply.usage if reply else None
    return Request(prompt, messages, usage.input if usage and not usage.estimated else None, trims)
