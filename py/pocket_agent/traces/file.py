"""A run as one JSON file."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from pocket_agent.core.events import Event
from pocket_agent.core.log import Log
from pocket_agent.core.tool import Tool
from pocket_agent.errors import InputError, ToolError
from pocket_agent.json_text import JsonObject, well_formed
from pocket_agent.traces import version_1, version_2
from pocket_agent.traces.codec import decode
from pocket_agent.traces.consistency import check_start, extend
from pocket_agent.traces.contents import Contents
from pocket_agent.traces.hiding import exported, restored
from pocket_agent.traces.pieces import FORMAT, VERSION, Recorder
from pocket_agent.traces.text import read_json
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import clip, decode_text

SCHEMA = Path(__file__).with_name("trace.schema.json")
LARGEST = 1_000_000_000

MIGRATIONS: Mapping[int, Callable[[JsonObject], JsonObject]] = {1: version_1.migrate, 2: version_2.migrate}
"""For each older version, what turns its document into one of the next."""

_NOT_A_TRACE = "This is not a trace of Pocket Coding Agent"
_ADVICE = "Choose a file from Export trace, or from `pocket-agent run --trace`."


def dump_trace(log: Log) -> str:
    return Recorder().dump(exported(log))


def load_trace(
    data: bytes | str, *, tools: Sequence[Tool | str] = (), files: Mapping[str, bytes] | None = None
) -> Log:
    """Any input gives a log or an `InputError`. Nothing in it is run.

    `tools` are the run's custom ones. `files` are the project's, for those that the export left out.
    """
    try:
        log = _load(_document(_text(data)), [tool for tool in tools if isinstance(tool, Tool)])
        return restored(log, Workspace(files))
    except MemoryError:
        raise InputError(
            "This trace needs more memory than there is. A command can use more than the page."
        ) from None


def _load(document: JsonObject, tools: Sequence[Tool]) -> Log:
    older = range(_version(document), VERSION)
    with _report_damage():
        for version in older:
            document = MIGRATIONS[version](document) | {"version": version + 1}
        _check_shape(document)
    contents, (start, *rest) = Contents(document["contents"]), document["events"]
    with _report_damage("its start does not fit. "):
        log = Log([decode(Event, start, contents)], tools)
        check_start(log)
    for stored in rest:
        step = log.steps + (stored["type"] == "model_replied")
        with _report_damage(f"step {step} does not fit (events[{len(log.events)}]). "):
            extend(log, well_formed(decode(Event, stored, contents)))
    return log


@contextmanager
def _report_damage(place: str = "") -> Iterator[None]:
    try:
        yield
    except (InputError, ToolError) as error:
        raise InputError(f"The trace is damaged: {place}{clip(str(error), 600)} Export it again.") from None


def _text(data: bytes | str) -> str:
    if len(data) > LARGEST:
        raise InputError(
            f"This file is over {LARGEST // 10**6:,} MB, which is too large for a trace. {_ADVICE}"
        )
    if isinstance(data, bytes):
        if data.startswith((b"PK\3\4", b"\x1f\x8b")):
            raise InputError("This is an archive, not a trace. If a trace is inside, unpack it first.")
        try:
            data = decode_text(data, "The trace")
        except InputError:
            raise InputError(f"The file is cut off, or is not text in UTF-8 or UTF-16. {_ADVICE}") from None
    return data.lstrip("\ufeff")


def _document(text: str) -> JsonObject:
    if not text.strip():
        raise InputError(f"The file is empty. {_ADVICE}")
    if not re.match(r"\s*\{", text):
        raise InputError(f"{_NOT_A_TRACE}: it is not a JSON object. {_ADVICE}")
    try:
        document: JsonObject = read_json(text)
    except InputError as error:
        raise InputError(f"The trace {error} Export or copy it again.") from None
    if str(document.get("schema_version")).startswith("ATIF"):
        raise InputError(f"This is an ATIF export, which is for other tools and cannot be loaded. {_ADVICE}")
    if document.get("format") == "pocket-agent-exercise":
        raise InputError("This is a shared exercise, not a trace. Open it on the page, with Open project.")
    if document.get("format") != FORMAT:
        raise InputError(f'{_NOT_A_TRACE}: it lacks "format": "{FORMAT}". {_ADVICE}')
    return document


def _version(document: JsonObject) -> int:
    version = document.get("version")
    if isinstance(version, bool) or not isinstance(version, int | float) or version < 1 or version % 1:
        raise InputError("The trace is damaged: its version is not a whole number from 1. Export it again.")
    if version > VERSION:
        raise InputError(
            f"This trace is from a newer Pocket Coding Agent: its format has version {str(version)[:20]}, "
            f"and this one reads up to {VERSION}. Update to open it."
        )
    return int(version)


def _check_shape(document: JsonObject) -> None:
    import fastjsonschema

    try:
        _validator()(document)
    except fastjsonschema.JsonSchemaValueException as error:
        problem = re.sub(r"^data\.?", "", error.message)
        raise InputError(
            f"{'it' if problem.startswith(' ') else ''}{problem}{_place_of(document, error.path)}."
        ) from None


def _place_of(document: JsonObject, keys: list[str]) -> str:
    """The step and the file that a path into the document leads to, if it leads into an event."""
    if keys[1:2] != ["events"] or len(keys) < 3:
        return ""
    earlier = document["events"][: int(keys[2])]
    place, value = f"step {sum(event['type'] == 'model_replied' for event in earlier)}", document["events"]
    with suppress(LookupError, TypeError, ValueError):
        for key in keys[2:]:
            value = value[int(key) if isinstance(value, list) else key]
            if isinstance(value, dict) and "path" in value:
                place += f", {str(value['path'])[:200]!a}"
    return f" ({place})"


@cache
def _validator() -> Any:
    import fastjsonschema

    return fastjsonschema.compile(json.loads(SCHEMA.read_bytes()))
