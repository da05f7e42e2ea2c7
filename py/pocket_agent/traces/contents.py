"""The bytes of a trace's files, each stored once under its hash."""

import base64
from collections.abc import Mapping

from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject
from pocket_agent.policy.audit import digest
from pocket_agent.workspace.text import is_binary


def store_content(data: bytes) -> JsonObject:
    try:
        if not is_binary(data):
            return {"text": data.decode()}
    except UnicodeDecodeError:
        pass
    return {"base64": base64.b64encode(data).decode()}


def read_contents(stored: Mapping[str, JsonObject]) -> dict[str, bytes]:
    return {name: _read(name, content) for name, content in stored.items()}


def _read(name: str, content: JsonObject) -> bytes:
    try:
        data = content["text"].encode() if "text" in content else base64.b64decode(content["base64"])
    except ValueError:
        data = None
    if data is None or digest(data) != name:
        raise InputError(f"the file content {name[:12]!a} does not match its hash.")
    return data
