"""A JSON Schema from type hints, and a call's arguments checked against it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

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


def schema_of(hint: Any) -> JsonObject:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        description = " ".join(each for each in arguments[1:] if isinstance(each, str))
        return schema_of(arguments[0]) | ({"description": description} if description else {})
    if origin in (Union, UnionType):
        options = [schema_of(option) for option in arguments if option is not NoneType]
        return options[0] if len(options) == 1 else {"anyOf": options}
    if origin is Literal and len(types := set(map(type, arguments))) == 1:
        return schema_of(*types) | {"enum": list(arguments)}
    if is_typeddict(hint):
        plain, annotated = get_type_hints(hint), get_type_hints(hint, include_extras=True)
        # `Required` and `NotRequired` wrap a hint, and only the plain form is without them.
        hints = {
            key: each if get_origin(each) is Annotated else plain[key] for key, each in annotated.items()
        }
        return object_schema(hints, [key for key in hints if key in hint.__required_keys__])
    if (name := _TYPES.get(origin or hint)) is None:
        raise InputError(
            f"a model cannot send {getattr(hint, '__name__', hint)}. "
            "Use str, int, float, bool, Literal, list, dict or a TypedDict."
        )
    return {"type": name} | ({"items": schema_of(arguments[0])} if name == "array" and arguments else {})


def object_schema(hints: Mapping[str, Any], required: list[str]) -> JsonObject:
    properties = {name: schema_of(hint) for name, hint in hints.items()}
    return {"type": "object", "properties": properties, "required": required}


class ArgumentParser:
    def __init__(self, schema: JsonObject) -> None:
        self._schema = schema

    def __call__(self, call: ToolUse) -> JsonObject:
        import fastjsonschema

        if call.malformed:
            raise ToolError(f"The arguments of {call.name} could not be read. {call.malformed}")
        properties = self._schema["properties"]
        # Models often send null for an optional argument that they mean to leave out.
        # The rest is copied, since the call is part of the log, and a tool could change a list in it.
        arguments = {name: deepcopy(value) for name, value in call.arguments.items() if value is not None}
        usage = f"Call it as {call.name}({', '.join(properties)})."
        # The schema does not forbid other names, since some providers refuse that keyword.
        if unknown := sorted(arguments.keys() - properties.keys()):
            raise ToolError(f"Bad arguments for {call.name}: it has no argument {unknown[0]!r}. {usage}")
        try:
            self._validate(arguments)
        except fastjsonschema.JsonSchemaException as error:
            problem = str(error).replace("data.", "", 1).replace("data must", "they must", 1)
            raise ToolError(f"Bad arguments for {call.name}: {problem}. {usage}") from None
        # To JSON Schema, 2.0 is an integer.
        whole = {name: int(n) for name, n in arguments.items() if properties[name].get("type") == "integer"}
        return arguments | whole

    @cached_property
    def _validate(self) -> Any:
        import fastjsonschema

        return fastjsonschema.compile(self._schema)
