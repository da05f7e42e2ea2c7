"""Which lines the code view tints."""

import pytest

from pocket_agent import load_project, start_run
from pocket_agent.core import events as ev
from pocket_agent.core.messages import Reply, ToolResult, ToolUse
from pocket_agent.runs import edit_by_hand
from pocket_agent.web.state.run.place import place_of
from pocket_agent.web.state.run.suspects import current_suspects

CART = "src/cart.py"
GOOD = {"path": CART, "line": 9, "score": 0.5}


def answer(log, data):
    call = ToolUse(f"call_{log.steps}", "locate_fault")
    log.append(ev.ModelReplied(Reply((call,)), 0.0))
    log.append(ev.ToolReturned(ToolResult(call.id, "Text.", data=data), 0.0, call_id=call.id))


@pytest.fixture
def log():
    return start_run(load_project("demo:python"))


def test_strengths_are_relative_to_the_top_line_to_which_the_view_goes(log):
    answer(log, {"suspects": [GOOD, GOOD | {"line": 8, "score": 0.35}, GOOD | {"line": 7, "score": 0.1}]})
    found, place = current_suspects(log), place_of(log.events[-1], log.files)
    assert [(each.line, each.strength(found[0])) for each in found] == [(9, 3), (8, 2), (7, 1)]
    assert (place.path, place.line) == (CART, 9)


def test_they_last_until_a_file_changes_or_another_list_comes(log):
    answer(log, {"suspects": [GOOD]})
    answer(log, {"other": 1})
    assert current_suspects(log)
    answer(log, {"suspects": []})
    assert not current_suspects(log)
    answer(log, {"suspects": [GOOD]})
    edit_by_hand(log, log.files.only(lambda path: path != "src/dates.py"))
    assert not current_suspects(log)


@pytest.mark.parametrize(
    "odd",
    [None, "x", {}]
    + [GOOD | {"path": path} for path in ("gone.py", [CART])]
    + [GOOD | {"line": line} for line in ('9"]', 0, 10**30, 1.5)]
    + [GOOD | {"score": score} for score in ("1", 0, 2, float("nan"))],
)
def test_what_has_the_wrong_shape_is_passed_over(log, odd):
    answer(log, {"suspects": [odd, GOOD | {"line": 3}]})
    answer(log, {"suspects": odd})
    assert [each.line for each in current_suspects(log)] == [3]
