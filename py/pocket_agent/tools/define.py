"""Turns a handler into a tool."""

import inspect
from collections.abc import Awaitable, Callable

from pocket_agent.core.messages import ToolSpec
from pocket_agent.core.policy import Kind
from pocket_agent.core.tool import Change, Tool
from pocket_agent.json_text import JsonObject

_Handler = Callable[..., Awaitable[str | Change]]


def tool(kind: Kind, *, adds_tests: bool = False, **properties: JsonObject) -> Callable[[_Handler], Tool]:
    """The docstring is what the model reads, and a parameter with no default is required."""

    def define(handler: _Handler) -> Tool:
        parameters = inspect.signature(handler).parameters
        required = [name for name in properties if parameters[name].default is inspect.Parameter.empty]
        schema = {"type": "object", "properties": properties, "required": required}
        description = " ".join((handler.__doc__ or "").split())
        return Tool(ToolSpec(handler.__name__, description, schema), kind, handler, adds_tests)

    return define


def string(description: str) -> JsonObject:
    return {"type": "string", "description": description}


def integer(description: str) -> JsonObject:
    return {"type": "integer", "description": description}


PATH = string("A path relative to the project's root, such as src/cart.py.")
