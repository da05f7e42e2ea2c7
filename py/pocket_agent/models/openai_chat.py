"""OpenAI's chat completions, as spoken by most hosted providers and local servers."""

import json
import re
from collections.abc import Iterator

from pocket_agent.core.messages import Message, Prompt, Reply, Text, ToolResult, ToolSpec, ToolUse, Usage
from pocket_agent.core.ports import OnFragment
from pocket_agent.json_text import JsonObject
from pocket_agent.models.chat_calls import PartialCall, add_fragment
from pocket_agent.models.http.decoder import Decoder, check_count, text_blocks
from pocket_agent.models.http.failures import RequestFailure, classify, error_in
from pocket_agent.models.http.history import COMMON_ID, conform, own_payload, result_text
from pocket_agent.models.http.presets import Quirk
from pocket_agent.models.http.remote import WITHOUT_EFFORT, RemoteModel
from pocket_agent.models.http.urls import origin
from pocket_agent.models.http.usage import openai_usage
from pocket_agent.models.http.wire_json import as_count, as_object, as_objects, as_text
from pocket_agent.models.text_calls import whole_call

_SHORT_ID = re.compile(r"[A-Za-z0-9]{9}")
_ANY_ID = re.compile(r"[!-~]+")
# OpenRouter's names for it. Unlike most models, Claude is cached only on request.
_CLAUDE_AT_A_GATEWAY = re.compile("~?anthropic/")
_PLAIN_STOPS = ("", "stop", "tool_calls", "function_call", "eos", "end_turn")
_REASONING_FIELDS = ("reasoning_content", "reasoning")
_PLAIN_KEYWORDS = ("type", "properties", "required", "description", "items", "enum")
# What Gemini accepts on a call that it did not make.
_NO_SIGNATURE = {"google": {"thought_signature": "skip_thought_signature_validator"}}

# A pattern in the server's error -> the quirk that it reveals, and how the request changes.
_ADAPTATIONS: tuple[tuple[str, Quirk, str], ...] = (
    ("stream_options|include_usage", "no_stream_options", "without stream_options"),
    ("cache_control|caching", "no_cache_control", "without cache_control"),
    ("effort", "no_effort", WITHOUT_EFFORT),
    ("reasoning_effort", "effort_none", 'with reasoning_effort "none"'),
    ("thought_signature", "signed_calls", "with earlier calls marked as unsigned"),
    (
        "reasoning_content.{0,80}(passed back|missing|required)|missing.{0,20}reasoning_content",
        "always_reasoning",
        "with reasoning_content on every turn",
    ),
    (r"\breasoning(_content|_details)?\b|signature", "no_reasoning", "without earlier reasoning"),
    ("tool.call.id.{0,200}length of 9", "short_ids", "with shorter call ids"),
    ("role .{1,3}user.{1,3} after role .{1,3}tool", "no_user_after_tool", "with a turn after tool results"),
    (r"\b(thinking|reasoning)\b", "no_effort", WITHOUT_EFFORT),
    (r"\bcontent\b", "no_null_content", "with empty content in place of null"),
)
_UNKNOWN_FIELD = re.compile(
    "unsupported|not supported|unknown|unrecogni|extra|not permitted|instead|in place"
)


class OpenAIChatModel(RemoteModel):
    """Streams from `/chat/completions`. OpenAI's newest models need `OpenAIResponsesModel` instead."""

    protocol = "openai"
    default_base_url = "https://api.openai.com/v1"
    _path = "/chat/completions"

    @property
    def _provider(self) -> str:
        # Without the model: DeepSeek wants its reasoning back whichever of its models reads it.
        return f"{self.protocol} {origin(self.endpoint.base_url)}"

    def _has(self, quirk: Quirk) -> bool:
        provider = self.endpoint.provider
        return quirk in self._learned or (provider is not None and quirk in provider.quirks)

    def _body(self, prompt: Prompt) -> JsonObject:
        messages: list[JsonObject] = [{"role": "system", "content": prompt.system}] if prompt.system else []
        for message in conform(prompt.messages, self._id_form):
            messages += [self._assistant(message)] if message.role == "assistant" else self._user(message)
        body: JsonObject = {"model": self._model, "stream": True, "messages": messages}
        if prompt.tools:
            body["tools"] = [self._tool(tool) for tool in prompt.tools]
        if not self._has("no_stream_options"):
            body["stream_options"] = {"include_usage": True}
        if self._has("effort_none"):
            body["reasoning_effort"] = "none"
        elif self._effort and not self._has("no_effort"):
            body["reasoning_effort"] = self._effort
        if _CLAUDE_AT_A_GATEWAY.match(self._model) and not self._has("no_cache_control"):
            body["cache_control"] = {"type": "ephemeral"}
        if self._max_output_tokens:
            new_name = self._has("max_completion_tokens") or origin(self.endpoint.base_url).endswith(
                ".azure.com"
            )
            swapped = "other_limit_name" in self._learned
            body["max_completion_tokens" if new_name != swapped else "max_tokens"] = self._max_output_tokens
        return body

    def _id_form(self, message: Message) -> re.Pattern[str]:
        if self._has("short_ids"):
            return _SHORT_ID
        return COMMON_ID if own_payload(message, self._provider) is None else _ANY_ID

    def _tool(self, tool: ToolSpec) -> JsonObject:
        schema = _plain_schema(tool.schema) if self._has("plain_schemas") else tool.schema
        function = {"name": tool.name, "description": tool.description, "parameters": schema}
        return {"type": "function", "function": function}

    def _user(self, message: Message) -> list[JsonObject]:
        messages: list[JsonObject] = [
            {"role": "tool", "tool_call_id": block.call_id, "content": result_text(block)}
            for block in message.blocks
            if isinstance(block, ToolResult)
        ]
        if text := _text(message):
            if messages and self._has("no_user_after_tool"):
                messages.append({"role": "assistant", "content": "I have the results."})
            messages.append({"role": "user", "content": text})
        return messages

    def _assistant(self, message: Message) -> JsonObject:
        payload = own_payload(message, self._provider) or {}
        content = _text(message) or ("" if self._has("no_null_content") else None)
        wire: JsonObject = {"role": "assistant", "content": content}
        if calls := [_call(call) for call in message.calls]:
            extras = as_objects(payload.get("extra_content"))
            if len(extras) != len(calls) or not any(extras):
                extras = [_NO_SIGNATURE] if self._has("signed_calls") else []
            for call, extra in zip(calls, extras, strict=False):
                call |= {"extra_content": extra} if extra else {}
            wire["tool_calls"] = calls
        if self._has("always_reasoning"):
            wire["reasoning_content"] = ""
        if not self._has("no_reasoning"):
            wire |= {name: payload[name] for name in _REASONING_FIELDS if as_text(payload.get(name))}
            # These are signed by the company behind the model, and OpenRouter serves many.
            if payload.get("model") == self._model and (
                details := as_objects(payload.get("reasoning_details"))
            ):
                wire["reasoning_details"] = details
        return wire

    def _decoder(self, prompt: Prompt, on_fragment: OnFragment) -> Decoder:
        return _ChatDecoder(prompt, on_fragment, self._provider, self._model)

    def _adapt(self, error_text: str, body: JsonObject) -> Iterator[str]:
        names_limit = any(
            name in body and name in error_text for name in ("max_tokens", "max_completion_tokens")
        )
        if names_limit and _UNKNOWN_FIELD.search(error_text):
            self._learned.add("other_limit_name")
            yield "with the output limit under its other name"
        for pattern, quirk, change in _ADAPTATIONS:
            if re.search(pattern, error_text):
                self._learned.add(quirk)
                yield change


def _text(message: Message) -> str:
    return "\n\n".join(block.text for block in message.blocks if isinstance(block, Text))


def _call(call: ToolUse) -> JsonObject:
    function = {"name": call.name, "arguments": json.dumps(call.arguments, ensure_ascii=False)}
    return {"id": call.id, "type": "function", "function": function}


def _plain_schema(schema: JsonObject) -> JsonObject:
    plain = {keyword: schema[keyword] for keyword in _PLAIN_KEYWORDS if keyword in schema}
    if "properties" in plain:
        plain["properties"] = {name: _plain_schema(part) for name, part in plain["properties"].items()}
    if "items" in plain:
        plain["items"] = _plain_schema(plain["items"])
    return plain


class _ChatDecoder(Decoder):
    def __init__(self, prompt: Prompt, on_fragment: OnFragment, provider: str, model: str) -> None:
        super().__init__(prompt, on_fragment, provider)
        self._model = model
        self._offered = {tool.name for tool in prompt.tools}
        self._text = self._thinking = self._refusal = self._stop = ""
        self._reasoning = dict.fromkeys(_REASONING_FIELDS, "")
        self._details: list[JsonObject] = []
        self._calls: list[PartialCall] = []

    def on_event(self, event: JsonObject) -> None:
        groq = as_object(event.get("x_groq"))
        choice = next(iter(as_objects(event.get("choices"))), {})
        self.count(groq)
        if (error := error_in(groq) or error_in(choice)) is not None:
            raise classify(error)
        self._read(as_object(choice.get("message") if choice.get("delta") is None else choice["delta"]))
        if stop := as_text(choice.get("finish_reason")):
            self._stop, self.complete = stop, True

    def on_done(self) -> None:
        self.complete = self.ended = True

    def on_document(self, document: JsonObject) -> None:
        choice = next(iter(as_objects(document.get("choices"))), {})
        for index, call in enumerate(as_objects(as_object(choice.get("message")).get("tool_calls"))):
            call["index"] = index
        choice.pop("delta", None)
        self.on_event(document)
        self.complete = isinstance(choice.get("message"), dict)

    def build(self) -> Reply:
        stop = self._stop.lower()
        if stop.startswith("content_filter") or self._refusal:
            raise RequestFailure(
                "bad_request", "declined", self._refusal or "A content filter stopped the reply."
            )
        if re.search("malformed|unexpected_tool_call", stop):  # Gemini's filter threw the call away.
            raise RequestFailure("protocol", "bad_sample", self._stop, retry=True)
        if stop in ("error", "insufficient_system_resource"):
            raise RequestFailure("overloaded", detail=f"The reply stopped with: {self._stop}.", retry=True)
        cut = stop in ("length", "model_length", "max_tokens")
        if not self._calls and (written := whole_call(self._text, self._offered)):
            self._text, self._calls = (
                "",
                [PartialCall(name=written[0], arguments=self.keep_arguments(written[1]))],
            )
        blocks = text_blocks(self._text)
        blocks += [
            self.tool_use(c.id, c.name, c.arguments, cut and c is self._calls[-1]) for c in self._calls
        ]
        if not (blocks or cut or stop in _PLAIN_STOPS):
            raise RequestFailure("protocol", "unknown_stop", self._stop)
        payload: JsonObject = {name: text for name, text in self._reasoning.items() if text}
        if self._details:
            payload |= {"model": self._model, "reasoning_details": self._details}
        if any(call.extra_content for call in self._calls):
            payload["extra_content"] = [call.extra_content for call in self._calls]
        return self.reply(blocks, self._thinking, payload, cut)

    def usage(self) -> Usage | None:
        return openai_usage(self.counts, "prompt_tokens", "completion_tokens")

    def _read(self, delta: JsonObject) -> None:
        for name in _REASONING_FIELDS:
            self._reasoning[name] += as_text(delta.get(name))
        details = as_objects(delta.get("reasoning_details"))
        for detail in details:
            self._merge(detail)
        # Servers repeat one thought in several of these fields.
        thoughts = [as_text(delta.get(name)) for name in _REASONING_FIELDS]
        thoughts.append("".join(as_text(d.get("text")) or as_text(d.get("summary")) for d in details))
        self._thinking += self.show("thinking", max(thoughts, key=len))
        self._text += self.show("text", delta.get("content"))
        for part in as_objects(delta.get("content")):  # Mistral sends a list of parts.
            self._text += self.show("text", part.get("text"))
            for thought in as_objects(part.get("thinking")):
                self._thinking += self.show("thinking", thought.get("text"))
        self._refusal += self.keep(delta.get("refusal"))
        for wire in as_objects(delta.get("tool_calls")) or [{"function": delta.get("function_call")}]:
            function, extra = as_object(wire.get("function")), as_object(wire.get("extra_content"))
            self.keep_arguments(extra or None)
            name, arguments = self.keep(function.get("name")), self.keep_arguments(function.get("arguments"))
            fragment = PartialCall(
                as_count(wire.get("index")), as_text(wire.get("id")), name, arguments, extra
            )
            add_fragment(self._calls, fragment, self._offered)

    def _merge(self, fragment: JsonObject) -> None:
        """A signature is valid only on the whole text, so fragments of one block become one entry."""
        for name in fragment.keys() - {"type", "format", "index"}:
            self.keep_arguments(fragment[name])
        place = (fragment.get("type"), fragment.get("index"))
        same = [detail for detail in self._details if (detail.get("type"), detail.get("index")) == place]
        if not same or (fragment.get("data") and same[-1].get("data")):  # Encrypted blocks arrive whole.
            self._details.append(fragment)
            check_count(len(self._details))
            return
        for name, value in fragment.items():
            if name in ("text", "summary"):
                same[-1][name] = as_text(same[-1].get(name)) + as_text(value)
            elif value:
                same[-1][name] = value
