"""What an exercise and a hand-in have in common: JSON with a format, a version and files.

Either may be a stranger's. A field of the wrong kind raises `ValueError`.
"""

import base64
import re
from collections.abc import Mapping
from typing import Any

from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject, parse
from pocket_agent.workspace.text import decode_text

VERSION = 1


def begins_as(kind: str, data: bytes) -> bool:
    return bool(re.match(rb'(\xef\xbb\xbf)?\s*\{\s*"format":\s*"pocket-agent-%s"' % kind.encode(), data))


def heading(kind: str) -> JsonObject:
    return {"format": f"pocket-agent-{kind}", "version": VERSION}


def read_document(kind: str, data: bytes) -> JsonObject:
    document = parse(decode_text(data, f"The {kind}"), levels=8)
    if not isinstance(document, dict) or document.get("format") != heading(kind)["format"]:
        raise ValueError(f"its format is not {heading(kind)['format']}")
    if (version := field(document, "version", 0)) > VERSION:
        raise InputError(
            f"This {kind} was made by a newer version of this page. Press Update if the bottom of the "
            f"page offers it, or ask where the {kind} was made."
        )
    if version != VERSION:
        raise ValueError("it has no version")
    return document


def field(document: JsonObject, name: str, default: Any) -> Any:
    value = document.get(name, default)
    if type(value) is not type(default) and (type(value), type(default)) != (int, float):
        raise ValueError(f"its {name} has the wrong type")
    return value


def texts(document: JsonObject, name: str, default: Any) -> Any:
    """A list of strings, or an object of them."""
    value = field(document, name, default)
    for text in value.values() if isinstance(value, dict) else value:
        if not isinstance(text, str):
            raise ValueError(f"something in its {name} is not text")
        text.encode()  # Half of a surrogate pair could not be saved.
    return value


def file_fields(files: Mapping[str, bytes]) -> JsonObject:
    plain, binary = {}, {}
    for path, data in files.items():
        try:
            plain[path] = data.decode()
        except UnicodeDecodeError:
            binary[path] = base64.b64encode(data).decode()
    return {"files": plain, "binary_files": binary}


def files_in(document: JsonObject) -> list[tuple[str, bytes]]:
    plain, binary = (texts(document, name, {}).items() for name in ("files", "binary_files"))
    return [
        *((path, text.encode()) for path, text in plain),
        *((path, base64.b64decode(text, validate=True)) for path, text in binary),
    ]
