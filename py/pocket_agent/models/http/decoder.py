"""What the three protocols share in turning a response's bytes into a `Reply`."""

import json
import re
from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Literal

from pocket_agent.core.messages import Fragment, Opaque, Prompt, Reply, Text, ToolUse, Usage
from pocket_agent.core.ports import OnFragment
from pocket_agent.json_text import JsonObject, parse, plain_object, well_formed
from pocket_agent.models.http.failures import RequestFailure, classify, error_in
from pocket_agent.models.http.history import new_id
from pocket_agent.models.http.sse import EventReader, ServerSentEvent
from pocket_agent.models.http.wire_json import MAX_DEPTH, as_object, as_text, parse_or_none, storable

MAX_REPLY_CHARS = 2_000_000
MAX_PARTS = 256

_USABLE_ID = re.compile(r"[!-~]{1,4096}")
_CUT_OFF = "The output limit was reached in the middle of this call. Send it again, with a smaller edit."


class Decoder(ABC):
    """Reads one response. Whatever the bytes, it gives a `Reply` or raises `RequestFailure`."""

    def __init__(self, prompt: Prompt, on_fragment: OnFragment, provider: str) -> None:
        self.complete = False
        """The model has said why it stopped. Only usage can follow."""
        self.ended = False
        self._on_fragment = on_fragment
        self._provider = provider
        self._events = EventReader()
        self.size = 0
        """Characters of the reply so far. Keep-alives and empty deltas add nothing."""
        self.counts: JsonObject = {}
        self._ids = {call.id for message in prompt.messages for call in message.calls}

    @abstractmethod
    def on_event(self, event: JsonObject) -> None: ...

    @abstractmethod
    def on_document(self, document: JsonObject) -> None:
        """Some servers answer with one JSON document, although a stream was asked for."""

    @abstractmethod
    def build(self) -> Reply: ...

    @abstractmethod
    def usage(self) -> Usage | None:
        """What the server has counted so far."""

    def feed(self, chunk: bytes) -> bool:
        """True once the reply has ended, whether or not the server closes the connection."""
        for event in self._events.feed(chunk):
            if not self.ended:
                self._dispatch(event)
        return self.ended

    def close(self) -> Reply:
        for event in self._events.close():
            if not self.ended and (event.data == "[DONE]" or parse_or_none(event.data) is not None):
                self._dispatch(event)
        if (document := parse_or_none(self._events.document)) is not None:
            self.count(document)
            if (error := error_in(document)) is not None:
                raise classify(error)
            self.on_document(as_object(document))
            if not self.complete:
                raise RequestFailure("protocol", detail=self._events.document)
        if self.complete:
            return self.build()
        if self._events.is_other_text:
            raise RequestFailure("protocol", "web_page")
        raise RequestFailure("truncated", retry=True)

    def count(self, holder: object) -> None:
        """The counts in its `usage` are running totals, and a later event may leave some out."""
        counts = as_object(as_object(holder).get("usage"))
        self.counts |= {name: count for name, count in counts.items() if count is not None}

    def keep(self, piece: object) -> str:
        """The piece as text, counted towards the reply's size."""
        self.size += len(text := as_text(piece))
        if self.size > MAX_REPLY_CHARS:
            raise RequestFailure("protocol", "oversize")
        return text

    def keep_arguments(self, piece: object) -> str:
        """Some servers send arguments as an object, not as its JSON."""
        return self.keep(piece if isinstance(piece, str | None) else json.dumps(piece))

    def show(self, kind: Literal["text", "thinking"], piece: object) -> str:
        if text := self.keep(piece):
            self._on_fragment(Fragment(kind, well_formed(text)))
        return text

    def tool_use(self, call_id: object, name: object, arguments: str, cut: bool) -> ToolUse:
        """`cut` says that the output limit fell in or just after this call."""
        unique = as_text(call_id)
        if not _USABLE_ID.fullmatch(unique) or unique in self._ids:
            unique = new_id(self._ids)
        self._ids.add(unique)
        call = ToolUse(unique, as_text(name)[:200] or "unnamed")
        if not arguments.strip():
            return replace(call, malformed=_CUT_OFF if cut else "")
        try:
            return replace(call, arguments=parse_arguments(arguments))
        except ValueError as error:
            problem = f"The arguments are not a valid JSON object: {error}. Send the call again."
            return replace(call, malformed=_CUT_OFF if cut else problem)

    def reply(self, blocks: list[Text | ToolUse], thinking: str, payload: JsonObject, cut: bool) -> Reply:
        if cut and not blocks:
            raise RequestFailure("truncated", "output_limit")
        if cut:
            self._on_fragment(Fragment("warning", "The reply was cut off at the model's output limit."))
        opaque = Opaque(self._provider, storable(well_formed(payload)))
        return well_formed(Reply(tuple(blocks), thinking, self.usage(), opaque))

    def _dispatch(self, event: ServerSentEvent) -> None:
        if event.data.strip() == "[DONE]":
            self.on_done()
            return
        data = parse_or_none(event.data)
        self.count(data)
        if (error := error_in(data)) is not None:
            raise classify(error)
        if event.name == "error":
            raise classify(as_object(data) or {"message": event.data})
        if isinstance(data, dict):
            self.on_event({"type": event.name, **data})
        elif event.data.lstrip().startswith("{"):
            # Skipping it could drop a piece from the middle of an edit.
            raise RequestFailure("protocol", detail="An event in the stream is not valid JSON.", retry=True)

    def on_done(self) -> None:
        self.ended = True


def parse_arguments(text: str) -> JsonObject:
    """Strictly, but for one thing: some servers encode the object twice. Raises `ValueError`."""
    value = parse(text)
    if isinstance(value, str):
        value = parse(value)
    if not isinstance(value, dict):
        raise ValueError("they are JSON of another kind")
    if (arguments := plain_object(value, MAX_DEPTH)) is None:
        raise ValueError("they hold invalid Unicode, a number that is not finite, or too many levels")
    return arguments


def text_blocks(text: str) -> list[Text | ToolUse]:
    return [Text(text)] if text.strip() else []


def check_count(parts: int) -> None:
    if parts > MAX_PARTS:
        raise RequestFailure("protocol", "oversize")
