"""Makes a tool from a typed function and its docstring."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, TypedDict, Unpack, get_args, get_type_hints, overload
from weakref import WeakSet

from pocket_agent.core.messages import ToolSpec, ToolUse
from pocket_agent.core.policy import Kind
from pocket_agent.core.tool import Outcome, Tool
from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject, plain_object
from pocket_agent.tools.context import Context
from pocket_agent.tools.schema import ArgumentParser, object_schema, schema_of
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import normalise
from pocket_agent.workspace.project import LanguageName

Function = Callable[..., object]
Path = Annotated[str, "A path relative to the project's root, such as src/cart.py."]

_ROOT = (None, "", ".", "./")

DEFINED: WeakSet[Tool] = WeakSet()
"""The tools of this program. A policy may name these, and any other name is a mistake."""


class Traits(TypedDict, total=False):
    """As the fields of `Tool` describe them."""

    repeatable: bool
    names_only: bool
    only_edits: bool
    also_edits: bool
    adds_tests: bool
    finishes: bool
    language: LanguageName | None


@overload
def tool(
    function: Function, /, *, kind: Kind = ..., paths: Sequence[str] | None = ..., **traits: Unpack[Traits]
) -> Tool: ...
@overload
def tool(
    *, kind: Kind = ..., paths: Sequence[str] | None = ..., **traits: Unpack[Traits]
) -> Callable[[Function], Tool]: ...
def tool(
    function: Function | None = None,
    /,
    *,
    kind: Kind = "read",
    paths: Sequence[str] | None = None,
    **traits: Unpack[Traits],
) -> Tool | Callable[[Function], Tool]:
    """The model reads the docstring, and the hints of all parameters but a `Context`.

    `paths` are the parameters that name files: by default `path`, if there is one.
    """

    def define(function: Function) -> Tool:
        try:
            made = _tool_from(function, kind, paths, traits)
        except (InputError, NameError) as error:
            raise InputError(
                f"{getattr(function, '__name__', function)!r} cannot be a tool: {error}"
            ) from None
        DEFINED.add(made)
        return made

    return define if function is None else define(function)


def _tool_from(function: Function, kind: Kind, paths: Sequence[str] | None, traits: Traits) -> Tool:
    name, description = _describe(function)
    if kind not in get_args(Kind):
        raise InputError(f"there is no kind {kind!r}. Use one of: {', '.join(get_args(Kind))}.")
    for option in sorted(traits.keys() - Traits.__optional_keys__):
        raise InputError(f"there is no option {option!r}.")
    if traits.get("language") not in (None, *get_args(LanguageName)):
        raise InputError(f"there is no language {traits['language']!r}. Choose python or javascript.")
    if kind != "edit" and (traits.get("only_edits") or traits.get("adds_tests")):
        raise InputError('only_edits and adds_tests go with kind="edit".')
    parameters = inspect.signature(function).parameters
    hints = get_type_hints(function, include_extras=True)
    for key, parameter in parameters.items():
        if key not in hints or parameter.kind not in (
            parameter.POSITIONAL_OR_KEYWORD,
            parameter.KEYWORD_ONLY,
        ):
            raise InputError(
                f"its parameter {key} needs a type hint, and must be one that is passed by name."
            )
    contexts = [key for key in parameters if hints[key] is Context]
    hints = {key: hints[key] for key in parameters if key not in contexts}
    bare = [key for key in hints if parameters[key].default is inspect.Parameter.empty]
    # A null is taken as an argument left out, so one that may be None cannot be required.
    nulls = {key: None for key in bare if type(None) in get_args(get_type_hints(function)[key])}
    schema = object_schema(
        {key: schema_of(hint) for key, hint in hints.items()}, [key for key in bare if key not in nulls]
    )

    async def run(context: Context, arguments: JsonObject) -> Outcome:
        answer = function(**dict.fromkeys(contexts, context), **nulls | arguments)
        return _outcome(
            await answer if inspect.isawaitable(answer) else answer, traits.get("repeatable", True)
        )

    check, paths = ArgumentParser(schema), _path_parameters(schema, paths)
    defaults = {key: parameters[key].default for key in paths if key in parameters and key not in bare}

    def parse(call: ToolUse) -> JsonObject:
        """The policy must see a path that is a default too. The root is no path: it is the whole project."""
        arguments = defaults | check(call)
        roots = [key for key in defaults if defaults[key] in _ROOT and arguments[key] in _ROOT]
        return {key: value for key, value in arguments.items() if key not in roots}

    return Tool(ToolSpec(name, description, schema), parse, run, kind, paths, **traits)


def _describe(function: Function) -> tuple[str, str]:
    if not inspect.isroutine(function):
        raise InputError('it is not a function. Give options by name, as in @tool(kind="edit").')
    name = function.__name__
    # Providers take no other names, and a rule could not tell a tool from the kind of the same name.
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name) or name in get_args(Kind):
        raise InputError("name it with up to 64 ASCII letters, digits and _, and not read, edit or run.")
    if not (description := inspect.getdoc(function)):
        raise InputError("it has no docstring. Write one that tells the model what the tool does.")
    return name, description


def _path_parameters(schema: JsonObject, declared: Sequence[str] | None) -> tuple[str, ...]:
    def of_text(properties: JsonObject) -> list[str]:
        return [name for name, each in properties.items() if each.get("type") == "string"]

    texts = of_text(schema["properties"])
    for name in schema["required"]:
        item = schema["properties"][name].get("items", {})
        texts += [f"{name}.{key}" for key in of_text(item.get("properties", {}))]
    if declared is None:
        return ("path",) if "path" in texts else ()
    paths = (declared,) if isinstance(declared, str) else tuple(declared)
    for name in set(paths).difference(texts):
        raise InputError(f"paths names {name!r}, which is not one of its parameters of type str.")
    return paths


def _outcome(answer: object, repeatable: bool) -> Outcome:
    """What a function returned, in a form that the log can hold."""
    if isinstance(answer, str):
        return _outcome(Outcome(answer, facts=[answer] if repeatable else []), repeatable)
    if not isinstance(answer, Outcome) or not isinstance(answer.text, str):
        found = answer.text if isinstance(answer, Outcome) else answer
        raise TypeError(f"It must return text, or an Outcome with text, and not {type(found).__name__}.")
    data = plain_object(answer.data, 50)
    if data is None and answer.data is not None:
        raise TypeError("Its data must be a dict that JSON can hold.")
    edits = [_edit(each) for each in answer.edits]
    if len({edit.path for edit in edits}) < len(edits):
        raise ValueError("It has two edits to one file. Make them one.")
    return replace(answer, edits=tuple(edit for edit in edits if edit.before != edit.after), data=data)


def _edit(edit: object) -> Edit:
    if not (
        isinstance(edit, Edit) and all(isinstance(side, bytes | None) for side in (edit.before, edit.after))
    ):
        raise TypeError("Each edit must be an Edit, with bytes or None as its before and after.")
    return replace(edit, path=normalise(edit.path))
