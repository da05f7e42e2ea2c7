"""Server-sent events, read from bytes that may be split anywhere."""

import codecs
import re
from dataclasses import dataclass

from pocket_agent.models.http.failures import RequestFailure

MAX_EVENT_CHARS = 8_000_000

# Not `str.splitlines`, which also splits at U+2028 and U+0085. JSON carries those unescaped.
_LINE_END = re.compile(r"\r\n|\r|\n")


@dataclass(frozen=True)
class ServerSentEvent:
    name: str
    data: str


class EventReader:
    """A body that opens with `{` or `[` is no stream but one JSON document, which ends up in `document`."""

    def __init__(self) -> None:
        self.document = ""
        # Bytes that are not UTF-8 become lone surrogates, so that arguments which hold them are refused.
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("surrogateescape")
        self._opening = ""
        self._after_cr = False
        self._unread: list[str] = []
        self._size = 0
        self._name = ""
        self._data: list[str] = []

    @property
    def is_other_text(self) -> bool:
        """Whether the body opens like neither JSON nor a stream's comment, data, event, id or retry."""
        return self._opening not in "{[:deir"

    def feed(self, chunk: bytes) -> list[ServerSentEvent]:
        text = self._decoder.decode(chunk)
        if not text:
            return []
        self._opening = self._opening or text.lstrip()[:1]
        if self._opening in ("{", "["):
            self._hold(text)
            return []
        if self._after_cr:
            text = text.removeprefix("\n")
        self._after_cr = text.endswith("\r")
        *line_ends, rest = _LINE_END.split(text)
        events = []
        for end in line_ends:
            self._hold(end)
            events += self._end_line()
        self._hold(rest)
        return events

    def close(self) -> list[ServerSentEvent]:
        """The last event, if no blank line followed it. It may have been cut short."""
        if self._opening in ("{", "["):
            self.document = "".join(self._unread)
            return []
        return self._end_line() + self._end_line()

    def _hold(self, text: str) -> None:
        self._size += len(text)
        if self._size > MAX_EVENT_CHARS:
            raise RequestFailure("protocol", "oversize")
        self._unread.append(text)

    def _end_line(self) -> list[ServerSentEvent]:
        line, self._unread = "".join(self._unread), []
        if not line:
            events = [ServerSentEvent(self._name, "\n".join(self._data))] if self._data else []
            self._name, self._data, self._size = "", [], 0
            return events
        name, _, value = line.partition(":")
        value = value.removeprefix(" ")
        if name == "event":
            self._name = value
        elif name == "data":
            self._data.append(value)
        elif name == "error":  # Older builds of llama.cpp report errors in a field of their own.
            self._name, self._data = "error", [value]
        return []
