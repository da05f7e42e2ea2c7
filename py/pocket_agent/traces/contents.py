"""The bytes of a trace's files, each stored once under its hash: whole, or as changes to another."""

import base64
from collections.abc import Mapping

from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject
from pocket_agent.workspace.diffs import changed_bytes
from pocket_agent.workspace.edits import digest
from pocket_agent.workspace.text import is_binary

SMALL = 2000
"""Bytes. Up to here a content is stored whole, which is easier to read."""
MAX_BYTES = 2_000_000_000
"""Of all contents together. Changes are cheap to store, so a small trace could stand for any amount."""

_COST_OF_A_CHANGE = 50


def store_content(data: bytes, base: bytes | None = None) -> JsonObject:
    if base and len(data) > SMALL:
        changes = list(changed_bytes(base, data))
        if sum(len(new) + _COST_OF_A_CHANGE for _, _, new in changes) < len(data) // 2:
            stored = [{"start": start, "end": end, "content": _whole(new)} for start, end, new in changes]
            return {"base": digest(base), "changes": stored}
    return _whole(data)


def _whole(data: bytes) -> JsonObject:
    try:
        if not is_binary(data):
            return {"text": data.decode()}
    except UnicodeDecodeError:
        pass
    return {"base64": base64.b64encode(data).decode()}


class Contents:
    """Ask in the order of the events: a base must have been asked for before the changes to it."""

    def __init__(self, stored: Mapping[str, JsonObject]) -> None:
        self._stored = stored
        self._known: dict[str, bytes] = {}
        self._size = 0

    def read(self, name: str, path: str) -> bytes:
        if name not in self._known:
            try:
                self._known[name] = self._build(name)
            except InputError as error:
                raise InputError(f"The content of {path[:200]!a} {error}.") from None
        return self._known[name]

    def _build(self, name: str) -> bytes:
        if name not in self._stored:
            raise InputError("is missing")
        content = self._stored[name]
        data = self._changed(content) if "base" in content else _bytes_of(content)
        self._size += len(data)
        if self._size > MAX_BYTES:
            raise InputError(f"takes the versions of the files past {MAX_BYTES // 10**6:,} MB in all")
        if digest(data) != name:
            raise InputError("does not match its hash, so it was changed after the run")
        return data

    def _changed(self, content: JsonObject) -> bytes:
        if (base := self._known.get(content["base"])) is None:
            raise InputError("is stored as changes to a content that does not come before it")
        parts, done = [], 0
        for change in content["changes"]:
            start, end = int(change["start"]), int(change["end"])
            if not done <= start <= end <= len(base):
                raise InputError("has changes that overlap, or lie outside the file")
            parts += [base[done:start], _bytes_of(change["content"])]
            done = end
        return b"".join([*parts, base[done:]])


def _bytes_of(content: JsonObject) -> bytes:
    try:
        return str(content["text"]).encode() if "text" in content else base64.b64decode(content["base64"])
    except ValueError:
        raise InputError("is neither valid text nor valid base64") from None
