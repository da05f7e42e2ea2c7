"""A JSON Schema from type hints, and a call's arguments checked against it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    Literal,
    NotRequired,
    Required,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

from pocket_agent.core.messages import ToolUse
from pocket_agent.errors import InputError, ToolError
from pocket_agent.json_text import JsonObject, parse, plain_object

_TYPES: Mapping[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    list: "array",
    Sequence: "array",
    dict: "object",
    Mapping: "object",
}


def schema_of(hint: Any, within: tuple[object, ...] = ()) -> JsonObject:
    origin, arguments = get_origin(hint), get_args(hint)
    inner = partial(schema_of, within=(*within, hint))
    if hint is Any:
        return {}
    if hint in within:
        raise InputError(f"{hint.__name__} holds itself, and providers do not take such a schema.")
    if origin in (Annotated, Required, NotRequired):
        description = " ".join(each for each in arguments[1:] if isinstance(each, str))
        return inner(arguments[0]) | ({"description": description} if description else {})
    if origin in (Union, UnionType):
        options = [inner(option) for option in arguments if option is not NoneType]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if origin is Literal:
        values = [value for value in arguments if value is not None]
        types = set(map(type, values))
        return (inner(*types) if len(types) == 1 else {}) | {"enum": values}
    if is_typeddict(hint):
        hints = get_type_hints(hint, include_extras=True)
        # Under `from __future__ import annotations`, `__required_keys__` misses these two marks.
        marks = {key: get_origin(each) for key, each in hints.items()}
        required = [
            k
            for k, mark in marks.items()
            if mark is Required or (mark is not NotRequired and k in hint.__required_keys__)
        ]
        return object_schema({key: inner(each) for key, each in hints.items()}, required)
    if (name := _TYPES.get(origin or hint)) is None:
        raise InputError(
            f"a model cannot send {getattr(hint, '__name__', hint)}. "
            "Use str, int, float, bool, Literal, list, dict or a TypedDict."
        )
    members = inner(arguments[-1]) if arguments else {}
    return {"type": name} | (
        {"items" if name == "array" else "additionalProperties": members} if members else {}
    )


def object_schema(properties: Mapping[str, JsonObject], required: list[str]) -> JsonObject:
    return {"type": "object", "properties": properties, "required": required}


def _read(value: Any, schema: JsonObject) -> Any:
    """A copy in the schema's types, wherever a value has only one meaning. The rest is left to be refused."""
    wanted = schema.get("type")
    if isinstance(value, str) and wanted not in (None, "string"):
        value = _unquoted(value, wanted)
    if wanted == "array" and isinstance(value, str | dict):
        value = [value]
    if isinstance(value, list):
        return [_read(item, schema.get("items", {})) for item in value]
    if isinstance(value, dict) and "properties" in schema:
        return _read_fields(value, schema)
    if isinstance(value, dict):
        return {key: _read(item, schema.get("additionalProperties", {})) for key, item in value.items()}
    return int(value) if wanted == "integer" and isinstance(value, float) and value.is_integer() else value


def _unquoted(text: str, wanted: str) -> Any:
    """Small models send "1", "True" and "[]". Nothing is repaired: it is JSON or it stays text."""
    with suppress(ValueError):
        value = parse(text.lower() if wanted == "boolean" else text)
        # Through `plain_object`, since "NaN" parses.
        if plain_object({"": value}, 50) and (wanted != "array" or isinstance(value, list | dict)):
            return value
    return text


def _read_fields(fields: JsonObject, schema: JsonObject) -> JsonObject:
    named = schema["properties"]

    def is_left_out(name: str) -> bool:
        """Models often send null, or nothing in quotes, for what they mean to leave out."""
        takes_text = named.get(name, {}).get("type") in (None, "string")
        return fields[name] is None or (not takes_text and fields[name] in ("", "null", "None"))

    # The schema does not forbid other names, since some providers refuse that keyword.
    for name in sorted(name for name in fields.keys() - named.keys() if not is_left_out(name)):
        raise ValueError(f"it has no argument {name!r}")
    return {name: _read(fields[name], named[name]) for name in fields if not is_left_out(name)}


def _signature(schema: JsonObject) -> str:
    items = {name: each.get("items", {}) for name, each in schema["properties"].items()}
    return ", ".join(f"{n}: [{{{_signature(i)}}}]" if "properties" in i else n for n, i in items.items())


class ArgumentParser:
    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema

    def __call__(self, call: ToolUse) -> JsonObject:
        if call.malformed:
            raise ToolError(f"The arguments of {call.name} could not be read. {call.malformed}")
        try:
            arguments = _read_fields(call.arguments, self._schema)
            self._validate(arguments)
        except ValueError as error:  # fastjsonschema's errors are of this kind too.
            problem = str(error).replace("data.", "", 1).replace("data must", "they must", 1)
            usage = f"Call it as {call.name}({_signature(self._schema)})."
            raise ToolError(f"Bad arguments for {call.name}: {problem}. {usage}") from None
        return arguments

    @cached_property
    def _validate(self) -> Any:
        import fastjsonschema

        return fastjsonschema.compile(self._schema)
