import json

import pytest

from pocket_agent.json_text import nests_deeper_than


@pytest.mark.parametrize("text", ["", "[[[[", "]]]]", '"[[[[', "\\", '\\"]]', '{"a": {"b": []}}'])
def test_only_brackets_outside_strings_count_as_nesting(text):
    document = json.dumps([text, {text: [text]}, []])
    assert nests_deeper_than(document, 2)
    assert not nests_deeper_than(document, 3)
