import json

import pytest

from pocket_agent.json_text import outline, parse


@pytest.mark.parametrize("text", ["", "[[[[", "]]]]", '"[[[[', "\\", '\\"]]', '{"a": {"b": []}}'])
def test_only_brackets_outside_strings_count_as_nesting(text):
    document = json.dumps([text, {text: [text]}, []])
    assert parse(document, 3)
    with pytest.raises(ValueError, match="more than 2 levels"):
        parse(document, 2)


@pytest.mark.parametrize("length", range(2**20 - 6, 2**20 + 2))
def test_a_string_is_known_for_one_wherever_a_slice_of_the_text_ends(length):
    assert list(outline(json.dumps(["[" * length, ["]"]]))) == [
        ("[", 1),
        (",", 1),
        ("[", 2),
        ("]", 1),
        ("]", 0),
    ]
