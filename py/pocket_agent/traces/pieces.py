"""A trace in pieces, so that saving one more event costs the same however long the run is."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from pocket_agent.core.events import Event
from pocket_agent.traces.codec import encode
from pocket_agent.traces.contents import store_content
from pocket_agent.traces.text import write_json
from pocket_agent.workspace.edits import digest

FORMAT = "pocket-agent-trace"
VERSION = 3


@dataclass(frozen=True)
class Piece:
    event: str
    """The event, as JSON."""
    contents: dict[str, str]
    """The file contents that no earlier piece had: each hash with its JSON."""


class Recorder:
    """Give it the events of one run, in order."""

    def __init__(self, known: Mapping[bytes, str] | None = None) -> None:
        """`known` are the contents that are stored already, with their hashes."""
        self._hashes = dict(known or {})
        self._unrecorded: dict[str, str] = {}
        self.dumped: list[Piece] = []

    def dump(self, events: Sequence[Event]) -> str:
        """The trace file, with these events after those of earlier calls."""
        self.dumped += map(self.record, events)
        contents = {name: content for piece in self.dumped for name, content in piece.contents.items()}
        return join_pieces([piece.event for piece in self.dumped], contents)

    def record(self, event: object) -> Piece:
        encoded = write_json(encode(event, self.keep))
        contents, self._unrecorded = self._unrecorded, {}
        return Piece(encoded, contents)

    def keep(self, data: bytes, base: bytes | None = None) -> str:
        """The hash that stands for this content. A new content joins the next piece."""
        if data not in self._hashes:
            name = self._hashes[data] = digest(data)
            self._unrecorded[name] = write_json(store_content(data, base))
        return self._hashes[data]


def join_pieces(events: Iterable[str], contents: Mapping[str, str], version: int = VERSION) -> str:
    """The trace file, with one event or content a line. `version` is the one that wrote the pieces."""
    event_lines = ",\n".join(events)
    content_lines = ",\n".join(f'"{name}": {content}' for name, content in contents.items())
    return (
        f'{{"format": "{FORMAT}", "version": {version},\n'
        f'"events": [\n{event_lines}\n],\n'
        f'"contents": {{\n{content_lines}\n}}}}\n'
    )
