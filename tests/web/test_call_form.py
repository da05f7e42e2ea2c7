"""The form for a tool call follows from the tool's schema, and sends what was typed."""

import pytest

from pocket_agent.toolbox import TOOLS
from pocket_agent.web.state.run.call_form import arguments_of, fields_of

EDIT = {"path": "a.py", "find": "x", "replace": ""}


@pytest.mark.parametrize(
    ("tool", "typed", "sent"),
    [
        ("read_file", {"path": "a.py", "start_line": "3", "end_line": ""}, {"path": "a.py", "start_line": 3}),
        ("read_file", {"start_line": "three"}, {"path": "", "start_line": "three"}),
        ("read_file", {"path": "1", "start_line": "0"}, {"path": "1", "start_line": 0}),
        ("write_file", {"path": "a", "content": "\n\tx  \n"}, {"path": "a", "content": "\n\tx  \n"}),
        (
            "search",
            {"text": "x", "regex": "true", "ignore_case": "false", "path": ""},
            {"text": "x", "regex": True, "ignore_case": False},
        ),
        ("run_tests", {"selection": "a.py\n\nb.py::test[a b]\n"}, {"selection": ["a.py", "b.py::test[a b]"]}),
        ("run_tests", {"selection": "\n"}, {}),
        ("propose_edits", {}, {"edits": [], "reason": ""}),
        (
            "propose_edits",
            {"edits": [EDIT, {"path": ""}, EDIT | {"replace_all": "true"}], "reason": "Why"},
            {"edits": [EDIT, EDIT | {"replace_all": True}], "reason": "Why"},
        ),
    ],
)
def test_what_is_typed_is_sent_unchecked_and_an_empty_option_is_left_out(tool, typed, sent):
    assert arguments_of(fields_of(TOOLS[tool].spec.schema), typed) == sent


def test_no_built_in_tool_asks_for_json():
    assert "json" not in {each.kind for tool in TOOLS.values() for each in fields_of(tool.spec.schema)}


def test_an_enum_keeps_its_types_and_any_other_type_is_typed_as_json():
    fields = fields_of({"properties": {"level": {"enum": ["low", 2]}, "more": {"type": "object"}}})
    assert list(fields[0].options) == ["low", "2"]
    assert arguments_of(fields, {"level": "2", "more": '{"a": [1]}'}) == {"level": 2, "more": {"a": [1]}}
    assert arguments_of(fields, {"more": "[" * 5000}) == {"more": "[" * 5000}


@pytest.mark.parametrize(
    "odd", [None, 7, [], {"enum": "ab"}, {"type": []}, {"type": "array", "items": {"properties": 3}}]
)
def test_a_schema_from_a_loaded_trace_can_have_any_shape(odd):
    assert fields_of(odd) == fields_of({"properties": odd and 1}) == []
    fields = fields_of({"properties": {"a": odd}, "required": odd})
    assert ([each.name for each in fields], arguments_of(fields, {})) == (["a"], {})
