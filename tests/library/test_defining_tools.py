from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, NotRequired, TypedDict

import pytest

import pocket_agent as pa
from tests.engine import new_log, play, results
from tests.library.own_tools import count_lines
from tests.quick_runner import QuickRunner


class Span(TypedDict):
    start: Annotated[int, "From 1."]
    end: "NotRequired[Annotated[int, 'Included.']]"


class Tree(TypedDict):
    children: "list[Tree]"


def test_the_schema_comes_from_the_hints_and_the_description_from_the_docstring():
    @pa.tool
    def mark(
        context: pa.Context,
        spans: Sequence[Span],
        colour: Annotated[Literal["red", "green"], "Which pen."],
        label: str | None,
        width: float = 1.0,
        *,
        bold: bool = False,
    ) -> str:
        """Mark some lines.

        Nothing is changed.
        """

    spec = new_log(tools=[mark]).prompt.tools[-1]
    assert (spec.name, spec.description) == ("mark", "Mark some lines.\n\nNothing is changed.")
    span = {
        "start": {"type": "integer", "description": "From 1."},
        "end": {"type": "integer", "description": "Included."},
    }
    assert spec.schema == {
        "type": "object",
        "properties": {
            "spans": {
                "type": "array",
                "items": {"type": "object", "properties": span, "required": ["start"]},
            },
            "colour": {"type": "string", "enum": ["red", "green"], "description": "Which pen."},
            "label": {"type": "string"},
            "width": {"type": "number"},
            "bold": {"type": "boolean"},
        },
        "required": ["spans", "colour"],
    }


async def test_a_plain_function_with_no_context_gets_checked_arguments_of_its_own():
    @pa.tool
    def repeat(words: list[str], times: int, gap: str | None) -> str:
        """Say it again."""
        words *= times
        return f"{words} {gap}"

    calls = [pa.call("repeat", words=["a"], times=2.0, gap=None), pa.call("repeat", words=[1], times=1)]
    log = await play(QuickRunner(), [calls], new_log(tools=[repeat]), max_steps=1)
    assert results(log)[0] == "['a', 'a'] None"
    assert "words[0] must be string" in results(log)[1]
    assert log.prompt.messages[1].blocks[0].arguments["words"] == ["a"]


def undocumented(a: int): ...


def untyped(a):
    """Doc."""


def exotic(a: Path):
    """Doc."""


def recursive(a: Tree):
    """Doc."""


def starred(*a: int):
    """Doc."""


def run(a: int):
    """Doc."""


def fine(a: int):
    """Doc."""


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (undocumented, {}, "'undocumented' cannot be a tool: it has no docstring"),
        (untyped, {}, "parameter a needs a type hint"),
        (exotic, {}, "cannot send Path"),
        (recursive, {}, "Tree holds itself"),
        (starred, {}, "passed by name"),
        (run, {}, "not read, edit or run"),
        (lambda: "", {}, "ASCII letters"),
        ("edit", {}, "Give options by name"),
        (fine, {"kind": "write"}, "no kind 'write'"),
        (fine, {"paths": ["a"]}, "paths names 'a'"),
    ],
)
def test_a_function_that_cannot_be_a_tool_is_refused_with_the_cause(function, options, cause):
    with pytest.raises(pa.InputError, match=cause):
        pa.tool(function, **options)


def test_a_run_refuses_a_bare_function_and_two_tools_of_one_name():
    @pa.tool
    def finish() -> str:
        """Not the real one."""

    with pytest.raises(pa.InputError, match="Put @tool above it"):
        new_log(tools=[fine])
    with pytest.raises(pa.InputError, match="Two of the run's tools are called finish"):
        new_log(tools=[finish])


def test_a_policy_may_name_a_tool_that_exists_and_no_other():
    rule = '[[rule]]\ndecision = "deny"\ntool = "{}"'
    assert pa.parse_policy(rule.format(count_lines.name)).decide("count_lines", "read").action == "deny"
    with pytest.raises(pa.InputError, match="tool is 'count_line'"):
        pa.parse_policy(rule.format("count_line"))


async def test_values_inside_lists_and_dicts_are_checked_and_get_their_types():
    @pa.tool
    def echo(counts: dict[str, list[int]], side: Literal["a", None] = None) -> str:
        """Say them back."""
        return f"{counts} {side}"

    calls = [pa.call("echo", counts={"a": [1.0]}), pa.call("echo", counts={"a": "x"}, side="a")]
    log = await play(QuickRunner(), [calls], new_log(tools=[echo]), max_steps=1)
    assert results(log)[0] == "{'a': [1]} None"
    assert "counts.a[0] must be integer" in results(log)[1]
