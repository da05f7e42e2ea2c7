"""The fields for a tool's schema, and the arguments for what is typed in them.

A fork of a loaded trace keeps that trace's tools, so a schema can have any shape.
"""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pocket_agent.json_text import JsonObject, parse

Typed = dict[str, Any]
"""By a field's name: its text, or for `rows` a list of more of these."""


@dataclass(frozen=True)
class Field:
    name: str
    required: bool
    description: str
    kind: Literal["text", "number", "choice", "lines", "rows", "json"] = "json"
    options: JsonObject = field(default_factory=dict)
    """The values of a `choice`, by their labels."""
    fields: Sequence["Field"] = ()
    """What each of the `rows` holds."""


def fields_of(schema: object) -> list[Field]:
    required = _object(schema).get("required")
    return [
        _field(name, _object(each), required=isinstance(required, list) and name in required)
        for name, each in _object(_object(schema).get("properties")).items()
    ]


def _field(name: str, schema: JsonObject, *, required: bool) -> Field:
    plain = Field(name, required, str(schema.get("description", "")))
    match {"enum": [True, False]} if schema.get("type") == "boolean" else schema:
        case {"enum": [*values]}:
            options = {each if isinstance(each, str) and each else json.dumps(each): each for each in values}
            return replace(plain, kind="choice", options=options)
        case {"type": "string"}:
            return replace(plain, kind="text")
        case {"type": "integer" | "number"}:
            return replace(plain, kind="number")
        case {"type": "array", "items": {"type": "string"}}:
            return replace(plain, kind="lines")
        case {"type": "array", "items": {"properties": _} as item}:
            return replace(plain, kind="rows", fields=fields_of(item))
    return plain


def _object(value: object) -> JsonObject:
    return value if isinstance(value, dict) else {}


def arguments_of(fields: Sequence[Field], typed: Typed) -> JsonObject:
    """An empty field is left out, unless it is required and its type has an empty value."""
    values = ((each, _value(each, typed.get(each.name, ""))) for each in fields)
    return {
        each.name: value
        for each, value in values
        if value not in ("", []) or (each.required and each.kind in ("text", "lines", "rows"))
    }


def _value(of: Field, typed: Any) -> Any:
    match of.kind:
        case "choice":
            return of.options.get(typed, "")
        case "lines":
            return [line for line in typed.split("\n") if line]
        case "rows":
            return [arguments_of(of.fields, row) for row in typed if any(row.values())]
        case "number" | "json":
            with suppress(ValueError):  # What is no JSON goes as text, for the engine to refuse.
                return parse(typed)
    return typed
