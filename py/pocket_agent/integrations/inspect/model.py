"""Inspect's models as ours, and our two that need no key as Inspect's."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import replace

import inspect_ai.model as im
from inspect_ai.event import ModelEvent
from inspect_ai.log import transcript
from inspect_ai.tool import ToolCall, ToolCallError, ToolInfo, ToolParams
from inspect_ai.util import LimitExceededError

import pocket_agent as pa

PROVIDER = "pocket"
KEYLESS: dict[str, Callable[[], pa.MockModel | pa.SolverModel]] = {
    "mock": pa.MockModel,
    "solver": pa.SolverModel,
}

_UNUSED_REPLY = "A reply passed the limit, so it is paid for and not used."

_prompt: ContextVar[pa.Prompt] = ContextVar("prompt")
"""The keyless models read the `data` of results, for which Inspect's messages have no place."""


@im.modelapi(PROVIDER)
class Keyless(im.ModelAPI):
    def __init__(self, model_name: str, **_: object) -> None:
        if model_name not in KEYLESS:
            raise pa.InputError(f"There is no model {PROVIDER}/{model_name}. Choose {' or '.join(KEYLESS)}.")
        super().__init__(model_name)

    async def generate(self, *_: object, **__: object) -> im.ModelOutput:
        if not (prompt := _prompt.get(None)):
            raise pa.InputError(f"{PROVIDER}/{self.model_name} works only in Pocket Coding Agent's solver.")
        reply = await KEYLESS[self.model_name]().reply(prompt, lambda _: None)
        message = im.ChatMessageAssistant(content=reply.text, tool_calls=list(map(_call, reply.calls)))
        return im.ModelOutput.from_message(message, stop_reason="tool_calls")


def is_keyless(model: im.Model) -> bool:
    return im.ModelName(model).api == PROVIDER


class InspectModel:
    """One run's. What Inspect raises is kept in `failure`, for the solver to raise once the run is saved."""

    def __init__(self, model: im.Model) -> None:
        self._model = model
        self._keyless = KEYLESS[model.name]() if is_keyless(model) else None
        self.name = self._keyless.name if self._keyless else str(model)
        self.failure: Exception | None = None
        self.output: im.ModelOutput | None = None
        self._turns: dict[str, im.ChatMessageAssistant] = {}
        """By the ids of their calls. A turn goes back as it came, with its signed reasoning."""

    @property
    def profile(self) -> pa.ModelProfile:
        if self._keyless:
            return self._keyless.profile
        return pa.ModelProfile(ask_context_window=self._ask_context_window)

    async def _ask_context_window(self) -> int | None:
        info = im.get_model_info(self._model)
        return info.input_tokens if info else None

    async def reply(self, prompt: pa.Prompt, on_fragment: Callable[[pa.Fragment], None]) -> pa.Reply:
        tools = [
            ToolInfo(name=spec.name, description=spec.description, parameters=ToolParams(**spec.schema))
            for spec in prompt.tools
        ]
        _prompt.set(prompt)
        known = len(transcript().events)
        try:
            output = await self._model.generate(list(self.messages(prompt)), tools)
        except Exception as error:
            # Around a provider's error, Inspect puts the whole request, or only the count of its retries.
            cause = error.__cause__ or error
            failure = pa.ModelError("provider", f"{self.name} gave no reply: {str(cause)[:1000]}")
            self.failure = error if cause is error or isinstance(error, LimitExceededError) else failure
            if isinstance(error, LimitExceededError):
                for event in transcript().events[known:]:
                    if isinstance(event, ModelEvent) and event.output.usage:
                        on_fragment(pa.Fragment("warning", _UNUSED_REPLY, _usage(event.output.usage)))
            raise failure from error
        if output.choices and output.stop_reason == "model_length":
            raise pa.ModelError("context_length", f"The prompt is too long for {self.name}.")
        self.output = output
        return self._take(output) if output.choices else pa.Reply((), usage=_usage(output.usage))

    def messages(self, prompt: pa.Prompt) -> Iterator[im.ChatMessage]:
        yield im.ChatMessageSystem(content=prompt.system)
        names: dict[str, str] = {}
        for message in prompt.messages:
            text = "\n\n".join(block.text for block in message.blocks if isinstance(block, pa.Text))
            if message.role == "assistant":
                calls = [block for block in message.blocks if isinstance(block, pa.ToolUse)]
                names |= {call.id: call.name for call in calls}
                turn = (calls and self._turns.get(calls[0].id)) or im.ChatMessageAssistant(content=text)
                yield turn.model_copy(update={"tool_calls": list(map(_call, calls)) or None})
                continue
            for result in message.blocks:
                if isinstance(result, pa.ToolResult):
                    yield im.ChatMessageTool(
                        content=result.content,
                        tool_call_id=result.call_id,
                        function=names[result.call_id],
                        error=ToolCallError("unknown", result.content) if result.is_error else None,
                    )
            if text:
                yield im.ChatMessageUser(content=text)

    def _take(self, output: im.ModelOutput) -> pa.Reply:
        turn, calls = output.message, []
        for call in turn.tool_calls or ():
            is_new = call.id and call.id not in self._turns
            use = pa.ToolUse(call.id, call.function, call.arguments, call.parse_error or "")
            calls.append(use if is_new else replace(use, id=f"renamed_{len(self._turns)}"))
            self._turns[calls[-1].id] = turn
        parts = [] if isinstance(turn.content, str) else turn.content
        thoughts = (
            p.summary if p.redacted else p.reasoning for p in parts if isinstance(p, im.ContentReasoning)
        )
        said = [pa.Text(turn.text)] if turn.text else []
        return pa.Reply((*said, *calls), "\n".join(filter(None, thoughts)), _usage(output.usage))


def _call(use: pa.ToolUse) -> ToolCall:
    return ToolCall(use.id, use.name, use.arguments, use.malformed or None)


def _usage(usage: im.ModelUsage | None) -> pa.Usage | None:
    """Inspect counts cached tokens beside the input, and we count them in it."""
    if not usage:
        return None
    read, written = usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0
    whole = usage.input_tokens + read + written
    return pa.Usage(whole, usage.output_tokens, read, cache_written=written, cost=usage.total_cost)
