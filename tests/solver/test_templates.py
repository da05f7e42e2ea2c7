"""The templates work on text alone, so CPython can test them."""

import ast
import textwrap
from pathlib import Path

import pytest

from pocket_agent.sandbox.guest.repair import templates
from pocket_agent.sandbox.guest.repair.source import Source
from pocket_agent.sandbox.guest.repair.templates import changes
from pocket_agent.sandbox.guest.repair.templates.scope import REMOVAL, Scope


def variants(text):
    """Each changed module, with its lowest cost."""
    source, found = Source("app.py", text), {}
    for statement in (node for node in source.parents if isinstance(node, ast.stmt)):
        scope = Scope(source, [source.tree, *source.functions_around(statement)][-1], {"lenght": ["length"]})
        for change in sorted(changes(statement, scope), key=lambda change: change.cost):
            found.setdefault(source.changed(change.splice), change.cost)
    return found


def function(body):
    return f"def f(a, b):\n{textwrap.indent(body, '    ')}\n"


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("return a < b", "return a <= b"),
        ("return a  not  in b", "return a  in b"),
        ("return a is not None", "return a is None"),
        ("return (a)+(b)", "return (a)-(b)"),
        ("return (a  # + and so on\n  + b)", "return (a  # + and so on\n  - b)"),
        ("return 'é' * a + b", "return 'é' * a - b"),
        ("return a or b", "return a and b"),
        ("a //= b", "a %= b"),
        ("a = b", "a += b"),
        ("a += b", "a = b"),
        ("return False", "return True"),
        ("return a[-1]", "return a[0]"),
        ("return a[2]", "return a[1]"),
        ("return a * 100", "return a * 10"),
        ("return a.split(',')", "return a.split(' ')"),
        (r"return find(r'\d', a)", r"return find(r'\d+', a)"),
        ("return a + a", "return a + b"),
        ("return a.lenght", "return a.length"),
        ("return a.first_name, b.last_name", "return a.last_name, b.last_name"),
        ("return min(a, b)", "return max(a, b)"),
        ("return g(a, b)", "return g(b, a)"),
        ("return a - b - 1", "return 1 - (a - b)"),
        ("return a[:b]", "return a[b:]"),
        ("return a * b", "return a * (b + 1)"),
        ("return range(a)", "return range(a + 1)"),
        ("return len(a) - 1", "return len(a)"),
        ("if a or b:\n    g()", "if not (a or b):\n    g()"),
        ("if not a:\n    g()", "if a:\n    g()"),
        ("if a.x or b:\n    g()", "if a and (a.x or b):\n    g()"),
        ("if a == 0:\n    g()", "if a <= 1:\n    g()"),
        ("if a:\n    g()", "while a:\n    g()"),
        ("return a - b", "return abs(a - b)"),
        ("return a + b", "return (a + b).lower()"),
        ("a = b", "a = max(a, b)"),
        ("a + 1", "a += 1"),
        ("a == 1", "a = 1"),
        ("a.strip()\nreturn a", "a = a.strip()\nreturn a"),
        ("a.strip()", "return a.strip()"),
        ("c = a  # kept", "c = a  # kept\nreturn c"),
        ("g()  # one\n# between\nh()  # two", "h()  # two\n# between\ng()  # one"),
        ("for c in a:\n\tg()\n\treturn b", "for c in a:\n\tg()\nreturn b"),
        ("for c in a:\n  g()\nh(c)", "for c in a:\n  g()\n  h(c)"),
    ],
)
def test_a_common_mistake_is_undone_and_all_else_is_kept(wrong, right):
    assert variants(function(wrong))[function(right)] < REMOVAL


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("return g(a)", "return a"),
        ("return a and b and c", "return a and c"),
        ("g()\nh()", "h()"),
        ("g()", "pass"),
    ],
)
def test_taking_code_away_costs_more_than_any_other_change(wrong, right):
    assert variants(function(wrong))[function(right)] >= REMOVAL


@pytest.mark.parametrize("idle", ["a + 0, b * 2", "a * 1, b * 2", "a // 1, b * 2", "a + 1, b * 1"])
def test_nothing_is_made_to_add_zero_or_multiply_by_one(idle):
    found = variants(function("return a + 1, b * 2"))
    assert function("return a + 2, b * 2") in found
    assert function(f"return {idle}") not in found


def test_docstrings_assertions_and_annotations_stay_as_they_are():
    kept = ("def f(a: list[int]) -> int | None:", '""">>> f([1]) + 1"""', "assert a[0] > 1")
    found = variants(f"{kept[0]}\n    {kept[1]}\n    b = a[1]\n    {kept[2]}\n    return b\n")
    assert found
    assert [text for text in found if not all(part in text for part in kept)] == []


@pytest.mark.slow
def test_nearly_every_change_to_a_real_module_compiles():
    text = (Path(templates.__file__).parents[1] / "saved_state.py").read_text(encoding="utf-8")
    found, broken = variants(text), 0
    for variant in found:
        try:
            ast.parse(variant)
        except SyntaxError:
            broken += 1
    assert len(found) > 1000
    assert broken < len(found) / 50
