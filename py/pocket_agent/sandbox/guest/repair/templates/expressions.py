"""Changes to one expression."""

import ast
import re
from collections.abc import Iterator
from itertools import combinations, pairwise, product

from ..source import AND, ATOM, COMPARISON, NOT, OR, SUM, UNARY, Source, Splice
from .scope import (
    MAX_NAMES,
    REMOVAL,
    Change,
    Scope,
    is_literal,
    likeliest,
    likeness,
    relatives,
)

_OPERATORS = {
    1: "< <=, > >=, == !=, + -, and or, in not_in, is is_not, / //",
    1.5: "< >, <= >=, < >=, > <=, * /, & |, << >>",
    2: "== != < <= > >=, + - * / // % **, & | ^, is ==",
}
_SIBLINGS = {
    1.5: "min max, any all, floor ceil round, lower upper title, strip lstrip rstrip, startswith endswith, "
    "append extend, find rfind, index rindex, split rsplit, partition rpartition, ljust rjust, "
    "keys values items, pop popleft, append appendleft, add update, discard remove, int float, "
    "match search fullmatch, union intersection difference, sort reverse, sorted reversed",
    3: "sum len max min, list set tuple sorted, int round abs, str repr, isdigit isalpha isalnum, "
    "islower isupper, get pop setdefault",
}
_SEPARATORS = ("", " ", ",", ", ", "-", "_", ".", "\\n")
_CONVERSIONS = ("abs({})", "sorted({})", "list({})", "len({})", "int({})", "str({})", "max(0, {})")
_SUFFIXES = (".lower()", ".upper()", ".strip()", ".copy()", "[1:]", "[:-1]", "[::-1]")
_IDLE = {**dict.fromkeys(("+", "-"), ("0", "-1")), **dict.fromkeys(("*", "/", "//", "**", "%"), ("0", "1"))}
_VALUES = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp)


def _operators(node: ast.AST, scope: Scope) -> Iterator[Change]:
    source, suffix = scope.source, "=" if isinstance(node, ast.AugAssign) else ""
    match node:
        case ast.BinOp(left) | ast.AugAssign(left):
            lefts = [left]
        case ast.Compare(left, _, rights):
            lefts = [left, *rights[:-1]]
        case ast.BoolOp(_, values):
            lefts = values[:-1]
        case _:
            return
    for start, end in map(source.operator_after, lefts):
        old = "_".join(source.text[start:end].removesuffix(suffix).split())
        for cost, new in relatives(old, _OPERATORS):
            if (old, new) != ("==", "is") and not _is_idle(node, source, operator=new):
                yield Change(cost, "Use another operator", Splice(start, end, new.replace("_", " ") + suffix))


def _literals(node: ast.AST, scope: Scope) -> Iterator[Change]:
    source = scope.source
    if not (isinstance(node, ast.Constant) and is_literal(node, source)):
        return
    value, code = node.value, source.code(node)
    others = [source.code(each) for each in scope.literals if type(vars(each)["value"]) is type(value)]
    options: list[tuple[float, str]] = [(3.5, each) for each in list(dict.fromkeys(others))[:MAX_NAMES]]
    if isinstance(value, bool):
        options = [(1, str(not value))]
    elif isinstance(value, int | float):
        tenth = value / 10 if isinstance(value, float) else value if value % 10 else value // 10
        near = {1.2: (value + 1, value - 1), 2: (0, 1), 2.5: (-value,), 4: (value + 2, value - 2)}
        for cost, numbers in (near | {4.5: (value * 10, tenth)}).items():
            options += [(cost, repr(round(number, 12))) for number in numbers if number != value]
    elif isinstance(value, str) and (value in _SEPARATORS or (len(value) == 1 and not value.isalnum())):
        options += [(3, f"{code[-1]}{each}{code[-1]}") for each in _SEPARATORS]
    is_negated = isinstance(getattr(parent := source.parents[node], "op", None), ast.USub)
    for cost, text in options:
        if is_negated and (text == "0" or text[0] == "-"):  # Neither `-0` nor `--1`.
            yield Change(cost, "Use another constant", source.put(parent, text.lstrip("-")))
        elif not _is_idle(parent, source, constant=(node, text)):
            yield Change(
                cost, "Use another constant", source.put(node, text, UNARY if text[0] == "-" else ATOM)
            )
    if not isinstance(value, str | bytes):
        for name in scope.variables():
            yield Change(5, "Use a variable for a constant", source.put(node, name))
    elif code[0] in "rR":
        for place, repeat in product(re.finditer(r"(?:\]|\\[dswDSW])([+*?]?)", code), ("+", "*", "")):
            pattern = code[: place.start(1)] + repeat + code[place.end(1) :]
            yield Change(3, "Change how often a pattern repeats", source.put(node, pattern))


def _names(node: ast.AST, scope: Scope) -> Iterator[Change]:
    source = scope.source
    if not isinstance(node, ast.Name | ast.Attribute):
        return
    is_called = getattr(source.parents[node], "func", None) is node
    if isinstance(node, ast.Attribute):
        old, kind = node.attr, "attribute"
        alike = (name for names in source.attributes.values() for name in names if likeness(old, name))
        others = likeliest(old, [*source.attributes[source.code(node.value)], *alike])
    elif is_called:
        old, kind = node.id, "function"
        others = likeliest(old, scope.functions) if old in scope.functions else []
    else:
        old, kind, others = node.id, "variable", scope.variables(node.id) if node.id != "self" else []
    end = source.span(node)[1]

    def rename(cost: float, why: str, new: str) -> Change:
        return Change(cost, why, Splice(end - len(old), end, new))

    yield from (rename(1, "Correct a misspelt name", new) for new in scope.spellings.get(old, ()))
    yield from (rename(cost, "Use a related function", new) for cost, new in relatives(old, _SIBLINGS))
    for new in others:
        is_unused = kind == "variable" and new in scope.locals and not scope.reads[new]
        cost = 1.5 if is_unused else 2.5 if likeness(old, new) else 2.8 + len(others) / 10
        yield rename(cost + isinstance(node.ctx, ast.Store), f"Use another {kind}", new)


def _order(node: ast.AST, scope: Scope) -> Iterator[Change]:
    source = scope.source
    match node:
        case ast.BinOp(first, _, second) | ast.IfExp(_, first, second):
            yield Change(2, "Swap two operands", source.swap(first, second))
        case ast.Compare(first, [ast.In() | ast.NotIn()], [second]):
            yield Change(2.5, "Swap two operands", source.swap(first, second))
        case ast.Call(_, items) | ast.Tuple(items) if len(items) <= 5:
            yield from (Change(2, "Swap two values", source.swap(*pair)) for pair in combinations(items, 2))
        case ast.Subscript(ast.Subscript(_, first), second):
            yield Change(2.5, "Swap two indices", source.swap(first, second))
        case ast.Slice(None, ast.expr() as bound, None) | ast.Slice(ast.expr() as bound, None, None):
            other = f"{source.code(bound)}:" if node.upper else f":{source.code(bound)}"
            yield Change(2.5, "Take the other side of a slice", Splice(*source.span(node), other))


def _conditions(node: ast.AST, scope: Scope) -> Iterator[Change]:
    source, parent = scope.source, scope.source.parents[node]
    match node:
        case ast.UnaryOp(ast.Not() | ast.USub(), operand):
            yield Change(1.5, "Drop a negation", source.move(operand, node))
        case ast.Compare(left, [ast.Eq() | ast.NotEq() as op], [ast.Constant(int(bound))]):
            widened = (
                f"{source.code(left, COMPARISON + 1)} {'<=' if isinstance(op, ast.Eq) else '>'} {bound + 1}"
            )
            yield Change(4, "Move a boundary", source.put(node, widened, COMPARISON))
    is_test = node in (getattr(parent, "test", None), *getattr(parent, "ifs", ()))
    is_test |= isinstance(parent, ast.BoolOp)
    if isinstance(node, (*_VALUES, ast.BoolOp)) and (is_test or isinstance(parent, ast.Return)):
        negated = source.put(node, f"not {source.code(node, NOT)}", NOT)
        yield Change(1.5 if is_test else 3, "Negate a condition", negated)
    if getattr(parent, "test", None) is node:
        owners = (each.value for each in ast.walk(node) if isinstance(each, ast.Attribute | ast.Subscript))
        for owner in dict.fromkeys(map(source.code, owners)):
            for guard, joins in (f"{owner} is None or", OR), (f"not {owner} or", OR), (f"{owner} and", AND):
                guarded = source.put(node, f"{guard} {source.code(node, joins)}", joins)
                yield Change(4, "Guard against a missing value", guarded)


def _adjustments(node: ast.AST, scope: Scope) -> Iterator[Change]:
    source, parent = scope.source, scope.source.parents[node]
    if not isinstance(node, _VALUES) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        return
    if rest := _without_one(node):
        yield Change(1.2, "Correct an off-by-one", source.move(rest, node))
    if isinstance(parent, ast.Expr) or getattr(parent, "func", None) is node:
        return
    is_owner = isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node
    if not (is_owner or rest or _without_one(parent)):
        for step in "+ 1", "- 1":
            yield Change(
                3, "Correct an off-by-one", source.put(node, f"{source.code(node, SUM)} {step}", SUM)
            )
        yield Change(4, "Negate a value", source.put(node, f"-{source.code(node, UNARY)}", UNARY))
    if is_owner and isinstance(source.parents[source.parents[parent]], ast.Expr):
        return  # To make `items.clear()` work on a copy is to remove it.
    # A whole value is likelier to lack a conversion than one of its parts is.
    cost = 4.5 if isinstance(parent, ast.stmt) else 6 if is_owner else 5.5
    for form in _CONVERSIONS:
        yield Change(cost, "Add a missing conversion", source.put(node, form.format(source.code(node))))
    for suffix in _SUFFIXES:
        yield Change(cost, "Add a missing conversion", source.put(node, source.code(node, ATOM) + suffix))


def _removals(node: ast.AST, scope: Scope) -> Iterator[Change]:
    source = scope.source
    if isinstance(source.parents[node], ast.Expr):
        return  # What was left would be a statement that does nothing.
    match node:
        case ast.BinOp(left, _, right):
            parts = [left, right]
        case ast.BoolOp(_, values):
            parts = values
            for before, value in pairwise(values):
                dropped = Splice(source.span(before)[1], source.span(value)[1], "")
                yield Change(REMOVAL, "Remove a condition", dropped)
        case ast.Call(ast.Attribute(owner), arguments):
            parts = [owner, *arguments[:1]]
        case ast.Call(_, parts):
            pass
        case ast.Subscript(owner, ast.Slice()):
            parts = [owner]
        case _:
            return
    yield from (Change(REMOVAL, "Remove part of an expression", source.move(part, node)) for part in parts)


def _is_idle(
    node: ast.AST, source: Source, operator: str = "", constant: tuple[object, str] = (0, "")
) -> bool:
    """With this operator or this constant in it. Nobody writes `+ 0` or `* 1`, which is a removal."""
    match node:
        case ast.BinOp(left, _, right) | ast.AugAssign(left, _, right):
            operator = operator or source.text[slice(*source.operator_after(left))].removesuffix("=")
            sides = (left, right) if operator in ("+", "*") else (right,)
            codes = (constant[1] if side is constant[0] else source.code(side) for side in sides)
            return any(code.removesuffix(".0") in _IDLE.get(operator, ()) for code in codes)
    return False


def _without_one(node: ast.AST) -> ast.expr | None:
    match node:
        case ast.BinOp(rest, ast.Add() | ast.Sub(), ast.Constant(1)) | ast.BinOp(
            ast.Constant(1), ast.Add(), rest
        ):
            return rest
    return None


TEMPLATES = (_operators, _literals, _names, _order, _conditions, _adjustments, _removals)
