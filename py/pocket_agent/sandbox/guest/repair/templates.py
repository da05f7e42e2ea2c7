"""Small changes, each of which undoes a common kind of mistake. None knows of tests or their values.

A change's cost says how far-fetched it is, from 1 for a slip of one character. The cheapest go first.
"""

import ast
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise, product

from .source import AND, ATOM, COMPARISON, NOT, OR, SUM, UNARY, Source, Splice, own_nodes

REMOVAL = 8
"""The least cost of a change that takes code away. All others cost less."""

_MOST_NAMES = 12

# Each family's members are mistaken for one another. An earlier family is the likelier.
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
# Nobody writes `+ 0` or `* 1`. That is a removal, and is offered as one.
_IDLE: Mapping[type, Sequence[str]] = {
    **dict.fromkeys((ast.Add, ast.Sub), ("0", "-1")),
    **dict.fromkeys((ast.Mult, ast.Div, ast.FloorDiv, ast.Pow, ast.Mod), ("0", "1")),
}
_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)
_VALUES = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.BinOp)


@dataclass(frozen=True)
class Change:
    cost: float
    why: str
    splice: Splice


class Scope:
    """What a statement could have named instead. All of it comes from the module itself."""

    def __init__(self, source: Source, owner: ast.AST, spellings: Mapping[str, Sequence[str]]) -> None:
        """`spellings` has the names that exist, for each that a test found not to."""
        self.source, self.spellings = source, spellings
        nodes = list(ast.walk(owner)) if owner is not source.tree else []
        top = [node for statement in source.tree.body for node in own_nodes(statement)]
        self.reads = Counter(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load))
        self.parameters = [node.arg for node in nodes if isinstance(node, ast.arg)]
        self.locals = list(dict.fromkeys([*self.parameters, *_assigned(nodes)]))
        self.globals = _assigned(top)
        self.functions = [node.name for node in (*nodes, *top) if isinstance(node, ast.FunctionDef)]
        self.literals = [node for node in (*nodes, *top) if _is_literal(node, source)]

    def variables(self, but: str = "") -> list[str]:
        near = (name for name in self.globals if name in self.reads or but in self.globals)
        return _likeliest(but, (name for name in (*self.locals, *near) if name not in ("self", "cls", "_")))


def changes(statement: ast.stmt, scope: Scope) -> Iterator[Change]:
    # To change an assertion is to weaken a check. A bare string is a docstring, which may hold tests.
    if isinstance(statement, ast.Assert) or _is_docstring(statement):
        return
    yield from _statements(statement, scope.source)
    yield from _assignments(statement, scope.source)
    for node in own_nodes(statement):
        for template in _operators, _literals, _names, _order, _conditions, _adjustments, _removals:
            yield from template(node, scope)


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
        for cost, new in _relatives(old, _OPERATORS):
            if (old, new) != ("==", "is"):
                yield Change(cost, "Use another operator", Splice(start, end, new.replace("_", " ") + suffix))


def _literals(node: ast.AST, scope: Scope) -> Iterator[Change]:
    source = scope.source
    if not (isinstance(node, ast.Constant) and _is_literal(node, source)):
        return
    value, code = node.value, source.code(node)
    others = [source.code(each) for each in scope.literals if type(vars(each)["value"]) is type(value)]
    options: list[tuple[float, str]] = [(3.5, each) for each in list(dict.fromkeys(others))[:_MOST_NAMES]]
    if isinstance(value, bool):
        options = [(1, str(not value))]
    elif isinstance(value, int | float):
        tenth = value / 10 if isinstance(value, float) else value if value % 10 else value // 10
        near = {1.2: (value + 1, value - 1), 2: (0, 1), 2.5: (-value,), 4: (value + 2, value - 2)}
        for cost, numbers in (near | {4.5: (value * 10, tenth)}).items():
            options += [(cost, repr(round(number, 12))) for number in numbers if number != value]
    elif isinstance(value, str) and (value in _SEPARATORS or (len(value) == 1 and not value.isalnum())):
        options += [(3, f"{code[-1]}{each}{code[-1]}") for each in _SEPARATORS]
    idle = _IDLE.get(type(getattr(source.parents[node], "op", None)), ())
    for cost, text in (option for option in options if option[1].removesuffix(".0") not in idle):
        yield Change(cost, "Use another constant", source.put(node, text, UNARY if text[0] == "-" else ATOM))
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
        alike = (name for names in source.attributes.values() for name in names if _likeness(old, name))
        others = _likeliest(old, [*source.attributes[source.code(node.value)], *alike])
    elif is_called:
        old, kind = node.id, "function"
        others = _likeliest(old, scope.functions) if old in scope.functions else []
    else:
        old, kind, others = node.id, "variable", scope.variables(node.id) if node.id != "self" else []
    end = source.span(node)[1]

    def rename(cost: float, why: str, new: str) -> Change:
        return Change(cost, why, Splice(end - len(old), end, new))

    yield from (rename(1, "Correct a misspelt name", new) for new in scope.spellings.get(old, ()))
    yield from (rename(cost, "Use a related function", new) for cost, new in _relatives(old, _SIBLINGS))
    for new in others:
        is_unused = kind == "variable" and new in scope.locals and not scope.reads[new]
        cost = 1.5 if is_unused else 2.5 if _likeness(old, new) else 2.8 + len(others) / 10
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
    if _is_one_off(node):
        yield Change(1.2, "Correct an off-by-one", source.move(vars(node)["left"], node))
    if isinstance(parent, ast.Expr) or getattr(parent, "func", None) is node:
        return
    is_owner = isinstance(parent, ast.Attribute | ast.Subscript) and parent.value is node
    if not (is_owner or _is_one_off(node) or _is_one_off(parent)):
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


def _assignments(statement: ast.stmt, source: Source) -> Iterator[Change]:
    target: ast.expr
    start = source.span(statement)[0]
    match statement:
        case ast.AugAssign(target):
            yield Change(2, "Assign, not accumulate", Splice(*source.operator_after(target), "="))
        case ast.Assign([ast.Name() | ast.Attribute() | ast.Subscript() as target], value):
            for operator in "+=", "-=", "*=":
                yield Change(2, "Accumulate, not overwrite", Splice(*source.operator_after(target), operator))
            for best in "max", "min":
                kept = source.put(value, f"{best}({source.code(target)}, {source.code(value)})")
                yield Change(4, "Keep the best so far", kept)
        case ast.Expr(value):
            match value:
                case ast.BinOp(target):
                    end = source.operator_after(target)[1]
                    yield Change(1, "Store a result that is thrown away", Splice(end, end, "="))
                case ast.Compare(target, [ast.Eq()]):
                    yield Change(1, "Assign, not compare", Splice(*source.operator_after(target), "="))
                case ast.Call(ast.Attribute(target)) | ast.Call(_, [target, *_]):
                    stored = Splice(start, start, f"{source.code(target)} = ")
                    yield Change(2.5, "Store a result that is thrown away", stored)
            if source.siblings(statement)[-1] is statement:
                yield Change(2, "Add a missing return", Splice(start, start, "return "))


def _statements(statement: ast.stmt, source: Source) -> Iterator[Change]:
    if not source.functions_around(statement):
        return
    block, (start, end) = source.siblings(statement), source.whole_lines(statement)
    at, text, column = block.index(statement), source.text[start:end], source.span(statement)[0]
    word = re.split(r"\W", source.text[column:end], maxsplit=1)[0]
    for cost, new in _relatives(word, {1.5: "break continue", 3.5: "if while, if elif"}):
        yield Change(cost, "Use another keyword", Splice(column, column + len(word), new))
    if (indent := source.text[start:column]).strip() or word == "elif":
        return  # It shares its line, so it cannot be moved as a line.
    if at and not _is_docstring(earlier := block[at - 1]):
        if not isinstance(statement, _JUMPS):  # It would leave the other one dead, and so remove it.
            first, last = source.whole_lines(earlier)
            swapped = text + source.text[last:start] + source.text[first:last]
            yield Change(3.5, "Swap two statements", Splice(first, end, swapped))
        if isinstance(earlier, ast.For | ast.While | ast.If):
            deeper = source.text[source.whole_lines(earlier.body[0])[0] : source.span(earlier.body[0])[0]]
            yield Change(4, "Move a statement into a block", Splice(start, end, _indented(text, deeper)))
    parent = source.parents[statement]
    if at and statement is block[-1] and isinstance(parent, ast.For | ast.While | ast.If):
        outer = source.text[source.whole_lines(parent)[0] : source.span(parent)[0]]
        yield Change(3, "Move a statement out of a block", Splice(start, end, _indented(text, outer)))
    if statement is block[-1] and isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef):
        for name in [] if isinstance(statement, ast.Return) else _assigned(ast.walk(parent))[:_MOST_NAMES]:
            yield Change(3, "Add a missing return", Splice(end, end, f"\n{indent}return {name}"))
    if not isinstance(statement, ast.Pass) and "#" not in text:
        removed = Splice(start - 1, end, "") if block[1:] else Splice(column, end, "pass")
        yield Change(REMOVAL + 1 + text.count("\n"), "Remove a statement", removed)


def _indented(text: str, indent: str) -> str:
    return textwrap.indent(textwrap.dedent(text), indent)


def _relatives(old: str, families: Mapping[float, str]) -> Iterator[tuple[float, str]]:
    for cost, row in families.items():
        for family in map(str.split, row.split(", ")) if old in row else ():
            yield from ((cost, new) for new in family if new != old and old in family)


def _likeness(old: str, new: str) -> int:
    return len({*old.split("_")} & {*new.split("_")} - {""})


def _likeliest(old: str, names: Iterable[str]) -> list[str]:
    others = (name for name in dict.fromkeys(names) if name != old)
    return sorted(others, key=lambda name: -_likeness(old, name))[:_MOST_NAMES]


def _assigned(nodes: Iterable[ast.AST]) -> list[str]:
    return list(
        dict.fromkeys(n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    )


def _is_one_off(node: ast.AST) -> bool:
    match node:
        case ast.BinOp(_, ast.Add() | ast.Sub(), ast.Constant(1)):
            return True
    return False


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_literal(node: ast.AST, source: Source) -> bool:
    return isinstance(node, ast.Constant) and not isinstance(source.parents[node], ast.Expr | ast.JoinedStr)
