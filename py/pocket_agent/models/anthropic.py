"""Anthropic's Messages API, and servers that imitate it."""

import re
from collections.abc import Iterable, Iterator

from pocket_agent.core.messages import Message, Prompt, Reply, Text, ToolResult, ToolUse, Usage
from pocket_agent.core.ports import OnFragment
from pocket_agent.json_text import JsonObject
from pocket_agent.models.http.cut_prompt import prompt_length
from pocket_agent.models.http.decoder import Decoder, check_count, text_blocks
from pocket_agent.models.http.failures import RequestFailure
from pocket_agent.models.http.history import conform, own_payload, restore
from pocket_agent.models.http.remote import WITHOUT_EFFORT, RemoteModel
from pocket_agent.models.http.urls import origin
from pocket_agent.models.http.usage import anthropic_usage
from pocket_agent.models.http.wire_json import as_count, as_object, as_objects, as_text

DEFAULT_OUTPUT_TOKENS = 64_000
"""The API demands a limit, and thinking is paid out of it."""
MIN_OUTPUT_TOKENS = 4_000

_ID = re.compile(r"[A-Za-z0-9_-]{1,128}")
_THINKING_FIELDS = {"thinking": ("thinking", "signature"), "redacted_thinking": ("data",)}
_STALE_THINKING = re.compile(r"signature|bound to a different conversation|messages\.\d+.*thinking")
_CUT_STOPS = ("max_tokens", "model_context_window_exceeded")
# `pause_turn` belongs to server-side tools, which are never offered. It passes as a turn without calls.
_PLAIN_STOPS = ("", "end_turn", "tool_use", "stop_sequence", "pause_turn")


class AnthropicModel(RemoteModel):
    """Streams from `/messages`, with prompt caching, and sends thinking blocks back intact."""

    protocol = "anthropic"
    default_base_url = "https://api.anthropic.com/v1"
    _path = "/messages"
    _listing_query = "limit=1000"
    _output_limits: tuple[tuple[int, int], ...] = ((0, DEFAULT_OUTPUT_TOKENS),)
    """Each with the length of prompt from which it holds, so that a trim gives the room back."""

    def _headers(self) -> dict[str, str]:
        official = origin(self.endpoint.base_url) == origin(self.default_base_url)
        headers = {
            "anthropic-version": "2026-10-21" if official else "2023-06-01",
            "anthropic-dangerous-direct-browser-access": "true",
        }
        return headers | ({"x-api-key": self.endpoint.key} if self.endpoint.key else {})

    def _body(self, prompt: Prompt) -> JsonObject:
        # No temperature or tool_choice: each is refused by some current model.
        messages = conform(prompt.messages, lambda _: _ID)
        body: JsonObject = {
            "model": self._model,
            "max_tokens": self._max_output_tokens or self._output_limit(prompt),
            "stream": True,
            "messages": [{"role": m.role, "content": self._content(m)} for m in messages],
        }
        if prompt.system:
            body["system"] = prompt.system
        if prompt.tools:
            body["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": t.schema} for t in prompt.tools
            ]
        optional = {
            "cache_control": {"type": "ephemeral"},
            # Unless a summary is asked for, the thinking of current models arrives empty.
            "thinking": {"type": "adaptive", "display": "summarized"},
            "output_config": self._effort and {"effort": self._effort},
        }
        return body | {name: value for name, value in optional.items() if value and name not in self._learned}

    def _content(self, message: Message) -> list[JsonObject]:
        plain = [_block(block) for block in message.blocks]
        payload = own_payload(message, self._provider) if message.role == "assistant" else None
        blocks = restore((payload or {}).get("layout"), plain, _is_thinking, marks={})
        return [
            block for block in blocks if not (_is_thinking(block) and _thinking_id(block) in self._learned)
        ]

    def _decoder(self, prompt: Prompt, on_fragment: OnFragment) -> Decoder:
        return _MessagesDecoder(prompt, on_fragment, self._provider)

    def _output_limit(self, prompt: Prompt) -> int:
        length = prompt_length(prompt)
        return min(limit for start, limit in self._output_limits if start <= length)

    def _changes(self, failure: RequestFailure, prompt: Prompt, body: JsonObject) -> Iterable[str]:
        error_text, limit = failure.raw_error, self._output_limit(prompt)
        # Some servers set the output limit against the context, and report an overflow.
        if failure.kind in ("bad_request", "context_length") and re.search(
            rf"max_tokens|\b{limit}\b", error_text
        ):
            named = re.search(r"max_tokens: \d+ > ([1-9]\d{0,8})", error_text)
            lower = int(named[1]) if named else max(limit // 4, MIN_OUTPUT_TOKENS)
            start = prompt_length(prompt) if failure.kind == "context_length" else 0
            self._output_limits += ((start, lower),)
            yield f"with an output limit of {lower:,} tokens"
        yield from super()._changes(failure, prompt, body)

    def _adapt(self, error_text: str, body: JsonObject) -> Iterator[str]:
        if _STALE_THINKING.search(error_text):
            yield self._drop_thinking(error_text, body)
        for name, pattern, change in (
            ("cache_control", "cache_control", "without cache_control"),
            ("output_config", "output_config|effort", WITHOUT_EFFORT),
            ("thinking", "thinking|adaptive|display", "without asking for adaptive thinking"),
        ):
            if re.search(pattern, error_text):
                self._learned.add(name)
                yield change
        if "thinking" in error_text:
            yield self._drop_thinking(error_text, body)

    def _drop_thinking(self, error_text: str, body: JsonObject) -> str:
        """A signature covers all that came before it, so the named block and every later one must go."""
        named = re.search(r"messages\.(\d{1,9})\.content\.(\d{1,9})", error_text)
        first = (int(named[1]), int(named[2])) if named else (0, 0)
        sent = {
            (turn, place): _thinking_id(block)
            for turn, message in enumerate(body["messages"])
            for place, block in enumerate(message["content"])
            if _is_thinking(block)
        }
        self._learned.update([block_id for at, block_id in sent.items() if at >= first] or sent.values())
        return "without the thinking that no longer matches the conversation"


def _block(block: Text | ToolUse | ToolResult) -> JsonObject:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    if isinstance(block, ToolUse):
        return {"type": "tool_use", "id": block.id, "name": block.name, "input": block.arguments}
    result: JsonObject = {"type": "tool_result", "tool_use_id": block.call_id, "content": block.content}
    return result | ({"is_error": True} if block.is_error else {})


def _is_thinking(block: JsonObject) -> bool:
    fields = _THINKING_FIELDS.get(as_text(block.get("type")), ())
    return bool(fields) and set(block) == {"type", *fields} and all(isinstance(block[f], str) for f in fields)


def _thinking_id(thinking: JsonObject) -> str:
    return f"thinking {thinking.get('signature') or thinking.get('data')}"


class _MessagesDecoder(Decoder):
    def __init__(self, prompt: Prompt, on_fragment: OnFragment, provider: str) -> None:
        super().__init__(prompt, on_fragment, provider)
        self._blocks: list[dict[str, str]] = []
        self._by_index: dict[int | None, dict[str, str]] = {}
        self._stop = ""
        self._stop_details: JsonObject = {}

    def on_event(self, event: JsonObject) -> None:
        index = as_count(event.get("index"))
        match event["type"]:
            case "message_start":
                if self._blocks:  # A proxy began again. Joining the two replies would run calls twice.
                    raise RequestFailure(
                        "protocol", detail="A second message began inside the first.", retry=True
                    )
                self.count(event.get("message"))
            case "content_block_start":
                self._open(index, as_object(event.get("content_block")))
            case "content_block_delta":
                self._extend(index, as_object(event.get("delta")))
            case "message_delta":
                self._note_stop(as_object(event.get("delta")))
            case "message_stop":
                self.complete = self.ended = True

    def on_document(self, document: JsonObject) -> None:
        for index, block in enumerate(as_objects(document.get("content"))):
            self._open(index, block)
        self._note_stop(document)
        self.complete = isinstance(document.get("content"), list)

    def build(self) -> Reply:
        self._check_stop()
        cut = self._stop in _CUT_STOPS
        blocks: list[Text | ToolUse] = []
        layout: list[JsonObject] = []
        for block in self._blocks:
            kind, cut_here = block["type"], cut and block is self._blocks[-1]
            if kind == "tool_use":
                arguments = block["partial_json"] or block["input"]
                blocks.append(self.tool_use(block["id"], block["name"], arguments, cut_here))
                layout.append({"type": kind})
            elif kind == "text" and (text := text_blocks(block["text"])):
                blocks += text
                layout.append({"type": kind})
            elif kind in _THINKING_FIELDS and not (cut_here and not block["signature"] + block["data"]):
                layout.append({"type": kind} | {f: block[f] for f in _THINKING_FIELDS[kind]})
        if not blocks and self._stop == "model_context_window_exceeded":
            raise RequestFailure("context_length")
        thinking = "\n\n".join(block["thinking"] for block in self._blocks if block["thinking"])
        return self.reply(blocks, thinking, {"layout": layout}, cut)

    def usage(self) -> Usage | None:
        return anthropic_usage(self.counts)

    def _open(self, index: int | None, start: JsonObject) -> None:
        block = {name: self.keep(start.get(name)) for name in ("type", "id", "name", "signature", "data")}
        block["text"] = self.show("text", start.get("text") if block["type"] == "text" else "")
        block["thinking"] = self.show("thinking", start.get("thinking"))
        block["input"] = "" if start.get("input") == {} else self.keep_arguments(start.get("input"))
        block["partial_json"] = ""
        self._blocks.append(block)
        self._by_index[index] = block
        check_count(len(self._blocks))

    def _extend(self, index: int | None, delta: JsonObject) -> None:
        if (block := self._by_index.get(index)) is None:
            raise RequestFailure(
                "protocol", detail="A fragment came for a block that never began.", retry=True
            )
        match delta.get("type"):
            case "text_delta":
                block["text"] += self.show("text", delta.get("text"))
            case "thinking_delta":
                block["thinking"] += self.show("thinking", delta.get("thinking"))
            case "signature_delta":
                block["signature"] = self.keep(delta.get("signature"))
            case "input_json_delta":
                block["partial_json"] += self.keep_arguments(delta.get("partial_json"))

    def _note_stop(self, holder: JsonObject) -> None:
        if stop := as_text(holder.get("stop_reason")):
            self._stop, self._stop_details, self.complete = stop, as_object(holder.get("stop_details")), True

    def _check_stop(self) -> None:
        if self._stop == "refusal":
            details = (as_text(self._stop_details.get(name)) for name in ("category", "explanation"))
            raise RequestFailure("bad_request", "declined", ": ".join(filter(None, details)))
        if self._stop == "schema_enforcement_failed":
            raise RequestFailure("protocol", "bad_sample", self._stop, retry=True)
        if self._stop not in _PLAIN_STOPS + _CUT_STOPS:
            raise RequestFailure("protocol", "unknown_stop", self._stop)
