"""Arguments as small models send them."""

import pytest

from pocket_agent.models.scripted import call
from tests.engine import FIXED, answers, new_log, play, statuses


@pytest.mark.parametrize(
    "lines",
    [
        {"start_line": "1"},
        {"start_line": 0},
        {"start_line": 1.0, "end_line": "2"},
        {"end_line": -1},
        {"start_line": "", "end_line": "null"},
    ],
)
async def test_a_range_with_one_meaning_is_read(runner, lines):
    assert await answers(runner, [call("read_file", path="a", **lines)], {"a": "x\ny\n"}) == [
        "   1\tx\n   2\ty"
    ]


@pytest.mark.parametrize(
    ("selection", "total"),
    [
        ("tests/test_calc.py", 2),
        ("test_calc.py", 2),
        ('["test_calc.py::test_add"]', 1),
        ("", 3),
        ([], 3),
        ([""], 3),
    ],
)
async def test_so_is_a_selection(runner, selection, total):
    files = {"tests/test_more.py": "def test_more():\n    pass\n"}
    (answer,) = await answers(runner, [call("run_tests", selection=selection)], files)
    assert f" / {total} passing" in answer


async def test_so_is_a_batch_in_quotes(runner):
    quoted = '[{"path": "calc.py", "find": " - ", "replace": " + ", "replace_all": "True"}]'
    log = await play(runner, [call("propose_edits", edits=quoted, reason="Because.")], max_steps=1)
    assert log.files["calc.py"] == FIXED.encode()


async def test_what_has_no_one_meaning_is_refused(runner):
    calls = [
        call("read_file", path="calc.py", start_line="one"),
        call("read_file", path="calc.py", start_line=1.5),
        call("read_file", path="calc.py", start_line=-3),
        call("search", text="a", regex="maybe"),
        call("propose_edit", path="calc.py", find="2", replace=3, reason="Because."),
        call("propose_edit", path="calc.py", find="2", replace=None, reason="Because."),
    ]
    assert set(statuses(await play(runner, [calls], new_log(), max_steps=1))) == {"error"}
