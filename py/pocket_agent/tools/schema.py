"""A JSON Schema from type hints, and a call's arguments checked against it."""

from collections.abc import Mapping, Sequence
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
from pocket_agent.json_text import JsonObject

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


def _typed(value: Any, schema: JsonObject) -> Any:
    """A copy, since the call is part of the log. JSON Schema takes 2.0 for an integer, so it becomes one."""
    if isinstance(value, list):
        return [_typed(item, schema.get("items", {})) for item in value]
    if isinstance(value, dict):
        named, other = schema.get("properties", {}), schema.get("additionalProperties", {})
        return {key: _typed(item, named.get(key, other)) for key, item in value.items()}
    return int(value) if schema.get("type") == "integer" else value


class ArgumentParser:
    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema

    def __call__(self, call: ToolUse) -> JsonObject:
        import fastjsonschema

        if call.malformed:
            raise ToolError(f"The arguments of {call.name} could not be read. {call.malformed}")
        properties = self._schema["properties"]
        # Models often send null for an optional argument that they mean to leave out.
        arguments = {name: value for name, value in call.arguments.items() if value is not None}
        usage = f"Call it as {call.name}({', '.join(properties)})."
        # The schema does not forbid other names, since some providers refuse that keyword.
        if unknown := sorted(arguments.keys() - properties.keys()):
            raise ToolError(f"Bad arguments for {call.name}: it has no argument {unknown[0]!r}. {usage}")
        try:
            self._validate(arguments)
        except fastjsonschema.JsonSchemaException as error:
            problem = str(error).replace("data.", "", 1).replace("data must", "they must", 1)
            raise ToolError(f"Bad arguments for {call.name}: {problem}. {usage}") from None
        return dict(_typed(arguments, self._schema))

    @cached_property
    def _validate(self) -> Any:
        import fastjsonschema

        return fastjsonschema.compile(self._schema)
