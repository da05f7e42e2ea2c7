"""What the model is told of a test run."""

from pocket_agent.models.scripted import call
from tests.engine import FIX, answers, edit

RUN = call("run_tests")
LONG = """\
import logging

def test_long():
    limit = 271
    rows = [{"id": n, "name": f"row {n}"} for n in range(300)]
    wanted = [row | {"name": "WRONG"} if row["id"] in (150, limit) else row for row in rows]
    logging.warning("made the rows")
    assert rows == wanted
"""


async def test_a_selected_failure_has_its_whole_diff_its_locals_and_its_logs(runner):
    selected = call("run_tests", selection=["tests/test_long.py"])
    among_all, alone = await answers(runner, [RUN, selected], {"tests/test_long.py": LONG}, demo="tiny")
    assert "{'id': 150, 'name': 'WRONG'}" in among_all
    assert "limit = 271" not in among_all
    for detail in "{'id': 271, 'name': 'WRONG'}", "limit = 271", "made the rows":
        assert detail in alone
    assert "-v" not in among_all + alone


async def test_a_later_run_leads_with_what_changed(runner):
    *_, answer = await answers(runner, [FIX, edit("* 2", "* 3"), RUN], mode="fix")
    assert answer.splitlines()[1:3] == [
        "Now passing: tests/test_calc.py::test_add",
        "Now red: tests/test_calc.py::test_double",
    ]


async def test_nothing_is_said_twice_unless_it_is_asked_for(runner):
    process = "import os\ndef test_process():\n    os.system('ls')\n"
    calls = [RUN, call("run_tests", selection=["tests/test_calc.py"])]
    again, selected = await answers(runner, calls, {"tests/test_process.py": process}, mode="fix")
    assert (
        again == "1 / 3 passing (1 failed, 1 unsupported)\n\nFAILED tests/test_calc.py::test_add (as before)"
    )
    assert "assert -1 == 5" in selected


async def test_a_diff_that_is_cut_reaches_the_first_wrong_value_and_says_how_to_see_the_rest(runner):
    test = (
        "def test_text():\n    lines = [f'line {n}\\n' for n in range(200)]\n"
        "    assert ''.join(lines) == ''.join(lines[:120]) + ''.join(lines[120:]).upper()\n"
    )
    (answer,) = await answers(runner, [RUN], {"tests/test_text.py": test}, demo="tiny")
    assert ("LINE 120" in answer, "LINE 160" in answer, "-v" in answer) == (True, False, False)
    assert "Run this test alone to see more." in answer


async def test_a_failure_that_comes_back_is_said_again(runner):
    calls = [edit("a - b", "a * b"), RUN, edit("a * b", "a - b"), RUN]
    assert "assert -1 == 5" in (await answers(runner, calls, mode="fix"))[-1]
