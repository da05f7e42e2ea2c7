"""OpenAI's Responses API, the only one on which its newest models call tools."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pocket_agent.core.messages import Message, Prompt, Reply, Text, ToolResult, ToolUse, Usage
from pocket_agent.core.ports import OnFragment
from pocket_agent.json_text import JsonObject
from pocket_agent.models.http.decoder import Decoder, check_count, text_blocks
from pocket_agent.models.http.failures import RequestFailure, classify
from pocket_agent.models.http.history import conform, own_payload, restore, result_text
from pocket_agent.models.http.remote import WITHOUT_EFFORT, RemoteModel
from pocket_agent.models.http.usage import openai_usage
from pocket_agent.models.http.wire_json import as_count, as_object, as_objects, as_text

_ID = re.compile(r"[A-Za-z0-9_-]{1,64}")
_MARKS = {"message": ("id", "phase"), "function_call": ("id",)}
_REASONING_FIELDS = {"type": str, "id": str, "summary": list, "content": list, "encrypted_content": str}

# A pattern in the server's error -> the optional part that goes, and how the request changes.
_ADAPTATIONS = (
    (r"\binclude\b|encrypted.content", "include", "without the optional field include"),
    ("effort", "effort", WITHOUT_EFFORT),
    ("reasoning", "summary", "without asking for a summary of the reasoning"),
    ("reasoning|thinking", "effort", WITHOUT_EFFORT),
)


class OpenAIResponsesModel(RemoteModel):
    """Streams from `/responses`. The server stores nothing, so encrypted reasoning goes back each turn."""

    protocol = "responses"
    default_base_url = "https://api.openai.com/v1"
    _path = "/responses"

    def _body(self, prompt: Prompt) -> JsonObject:
        items = [item for message in conform(prompt.messages, lambda _: _ID) for item in self._items(message)]
        body: JsonObject = {"model": self._model, "stream": True, "store": False, "input": items}
        if prompt.system:
            body["instructions"] = prompt.system
        if prompt.tools:
            # Strict mode would make every optional parameter required.
            common = {"type": "function", "strict": False}
            body["tools"] = [
                {**common, "name": t.name, "description": t.description, "parameters": t.schema}
                for t in prompt.tools
            ]
        if self._max_output_tokens:
            body["max_output_tokens"] = self._max_output_tokens
        if "include" not in self._learned:
            body["include"] = ["reasoning.encrypted_content"]
        wanted = {"summary": "auto", "effort": self._effort}
        if reasoning := {
            name: value for name, value in wanted.items() if value and name not in self._learned
        }:
            body["reasoning"] = reasoning
        return body

    def _items(self, message: Message) -> list[JsonObject]:
        plain = [_item(block, message.role) for block in message.blocks]
        payload = own_payload(message, self._provider) if message.role == "assistant" else None
        items = restore((payload or {}).get("layout"), plain, _is_reasoning, _MARKS)
        if any(f"item {item.get('id')}" in self._learned for item in items):
            return plain
        return [_as_output(item) if item["type"] == "message" and "id" in item else item for item in items]

    def _decoder(self, prompt: Prompt, on_fragment: OnFragment) -> Decoder:
        return _ResponsesDecoder(prompt, on_fragment, self._provider)

    def _adapt(self, error_text: str, body: JsonObject) -> Iterator[str]:
        ids = [f"item {item['id']}" for item in body["input"] if "id" in item]
        if ids and re.search(r"invalid_encrypted_content|\bitem\b|input\[\d+\]", error_text):
            self._learned.update(ids)  # Reasoning that was encrypted for another organisation, for one.
            yield "without earlier reasoning"
        for pattern, part, change in _ADAPTATIONS:
            if re.search(pattern, error_text):
                self._learned.add(part)
                yield change


def _item(block: Text | ToolUse | ToolResult, role: str) -> JsonObject:
    if isinstance(block, Text):
        return {"type": "message", "role": role, "content": block.text}
    if isinstance(block, ToolUse):
        arguments = json.dumps(block.arguments, ensure_ascii=False)
        return {"type": "function_call", "call_id": block.id, "name": block.name, "arguments": arguments}
    return {"type": "function_call_output", "call_id": block.call_id, "output": result_text(block)}


def _as_output(message: JsonObject) -> JsonObject:
    """A message with an id must have the form in which the server sent it."""
    part = {"type": "output_text", "text": message["content"], "annotations": []}
    return message | {"status": "completed", "content": [part]}


def _is_reasoning(item: JsonObject) -> bool:
    """Whether it can go back. An id alone is no use, since the server stored nothing under it."""
    return (
        item.get("type") == "reasoning"
        and {"id", "summary"} <= set(item)
        and all(type(value) is _REASONING_FIELDS.get(name) for name, value in item.items())
        and all(
            as_object(part).keys() == {"type", "text"} for part in item["summary"] + item.get("content", [])
        )
        and bool(item.get("encrypted_content") or item.get("content"))
    )


def _joined(parts: object, field: str = "text", between: str = "") -> str:
    return between.join(filter(None, (as_text(part.get(field)) for part in as_objects(parts))))


@dataclass
class _Item:
    wire: JsonObject
    streamed: str = ""
    done: bool = False


class _ResponsesDecoder(Decoder):
    def __init__(self, prompt: Prompt, on_fragment: OnFragment, provider: str) -> None:
        super().__init__(prompt, on_fragment, provider)
        self._items: dict[int | str, _Item] = {}
        self._response: JsonObject = {}

    def on_event(self, event: JsonObject) -> None:
        match event["type"]:
            case "response.output_item.added":
                item = self._item(event)
                if not item.wire.get("type"):  # Hidden reasoning shows no other progress.
                    self.size += 1
                item.wire = as_object(event.get("item"))
            case "response.output_item.done":
                item = self._item(event)
                item.wire, item.done = as_object(event.get("item")), True
            case "response.output_text.delta":
                self._item(event, "message").streamed += self.show("text", event.get("delta"))
            case "response.reasoning_summary_part.added" if event.get("summary_index"):
                self._item(event, "reasoning").streamed += self.show("thinking", "\n\n")
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                self._item(event, "reasoning").streamed += self.show("thinking", event.get("delta"))
            case "response.function_call_arguments.delta":
                self._item(event, "function_call").streamed += self.keep_arguments(event.get("delta"))
            case "response.completed" | "response.incomplete" | "response.failed":
                status = event["type"].removeprefix("response.")
                self._response = {"status": status} | as_object(event.get("response"))
                self.count(self._response)
                self.complete = self.ended = True

    def on_document(self, document: JsonObject) -> None:
        self._response = document
        self.complete = isinstance(document.get("output"), list)

    def build(self) -> Reply:
        cut = self._was_cut()
        items = self._final_items()
        blocks: list[Text | ToolUse] = []
        thoughts: list[str] = []
        layout: list[JsonObject] = []
        for item in items:
            wire, kind = item.wire, item.wire.get("type")
            before = len(blocks)
            if kind == "reasoning":
                summary = _joined(wire.get("summary"), between="\n\n") or _joined(wire.get("content"))
                thoughts.append(self._whole(summary, item))
                kept = {name: wire[name] for name in _REASONING_FIELDS if wire.get(name) is not None}
                self.keep_arguments(kept)
                layout.append({"summary": []} | kept)
            elif kind == "message":
                if refusal := _joined(wire.get("content"), "refusal"):
                    raise RequestFailure("bad_request", "declined", refusal)
                blocks += text_blocks(self._whole(_joined(wire.get("content")), item))
            elif kind == "function_call":
                sent = wire.get("arguments")
                arguments = self._whole(sent if isinstance(sent, str | None) else json.dumps(sent), item)
                cut_here = (cut and item is items[-1]) or wire.get("status") == "incomplete"
                blocks.append(self.tool_use(wire.get("call_id"), wire.get("name"), arguments, cut_here))
            if len(blocks) > before:
                marks = {name: self.keep(wire.get(name)) for name in _MARKS[wire["type"]] if wire.get(name)}
                layout.append({"type": kind} | marks)
        if not blocks and self._stop_reason() not in ("", "max_output_tokens", "max_tokens"):
            raise RequestFailure("protocol", "unknown_stop", self._stop_reason())
        return self.reply(blocks, "\n\n".join(filter(None, thoughts)), {"layout": _sendable(layout)}, cut)

    def usage(self) -> Usage | None:
        return openai_usage(self.counts, "input_tokens", "output_tokens")

    def _item(self, event: JsonObject, kind: str = "") -> _Item:
        wire = as_object(event.get("item"))
        index = as_count(event.get("output_index"))
        # llama.cpp sends ids but no output_index.
        name = as_text(event.get("item_id") or wire.get("id") or wire.get("call_id"))
        item = self._items.setdefault(name if index is None else index, _Item({"type": kind}))
        check_count(len(self._items))
        return item

    def _whole(self, final: str | None, item: _Item) -> str:
        """An item's final text, or what was streamed of one that never got a final form."""
        if not final or (item.streamed and not item.done):
            return item.streamed
        self.keep(final[len(item.streamed) :])
        return final

    def _final_items(self) -> list[_Item]:
        """Those from the `done` events, whose encrypted reasoning is complete, unless some are missing."""
        streamed = list(self._items.values())
        output = as_objects(self._response.get("output"))
        check_count(len(output))
        done = [item for item in streamed if item.done]
        if len(output) > len(done):
            return [_Item(wire, done=True) for wire in output]
        return done if output else streamed

    def _stop_reason(self) -> str:
        return as_text(as_object(self._response.get("incomplete_details")).get("reason"))

    def _was_cut(self) -> bool:
        status = self._response.get("status")
        if status == "failed":
            raise classify(as_object(self._response.get("error")))
        if status in ("completed", None):
            return False
        if self._stop_reason() == "content_filter":
            raise RequestFailure("bad_request", "declined", "A content filter stopped the reply.")
        if status != "incomplete":
            raise RequestFailure("protocol", "unknown_stop", as_text(status))
        return True


def _sendable(layout: list[JsonObject]) -> list[JsonObject]:
    """The server refuses reasoning with nothing after it, and an id without the reasoning before it."""
    while layout and layout[-1]["type"] == "reasoning":
        layout = layout[:-1]
    if all(_is_reasoning(entry) for entry in layout if entry["type"] == "reasoning"):
        return layout
    return [{k: v for k, v in entry.items() if k != "id"} for entry in layout if entry["type"] != "reasoning"]
