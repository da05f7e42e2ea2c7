"""Changes to what a statement does with its value, and to where it stands."""

import ast
import re
import textwrap
from collections.abc import Iterator

from ..source import Source, Splice
from .scope import (
    MAX_NAMES,
    REMOVAL,
    Change,
    assigned,
    is_docstring,
    relatives,
)

_JUMPS = (ast.Return, ast.Raise, ast.Break, ast.Continue)


def assignments(statement: ast.stmt, source: Source) -> Iterator[Change]:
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


def control_flow(statement: ast.stmt, source: Source) -> Iterator[Change]:
    if not source.functions_around(statement):
        return
    block, (start, end) = source.siblings(statement), source.whole_lines(statement)
    at, text, column = block.index(statement), source.text[start:end], source.span(statement)[0]
    word = re.split(r"\W", source.text[column:end], maxsplit=1)[0]
    for cost, new in relatives(word, {1.5: "break continue", 3.5: "if while, if elif"}):
        yield Change(cost, "Use another keyword", Splice(column, column + len(word), new))
    if (indent := source.text[start:column]).strip() or word == "elif":
        return  # It shares its line, so it cannot be moved as a line.
    # A jump that moved up would leave the other statement dead, and so remove it.
    if at and not (is_docstring(block[at - 1]) or isinstance(statement, _JUMPS)):
        first, last = source.whole_lines(block[at - 1])
        swapped = text + source.text[last:start] + source.text[first:last]
        yield Change(3.5, "Swap two statements", Splice(first, end, swapped))
    if isinstance(statement, ast.For | ast.While | ast.If) and block[at + 1 :]:
        inside, (first, last) = statement.body[0], source.whole_lines(block[at + 1])
        deeper = source.text[source.whole_lines(inside)[0] : source.span(inside)[0]]
        moved = Splice(first, last, _indented(source.text[first:last], deeper))
        yield Change(3.5, "Move a statement into a block", moved)
    parent = source.parents[statement]
    if at and statement is block[-1] and isinstance(parent, ast.For | ast.While | ast.If):
        outer = source.text[source.whole_lines(parent)[0] : source.span(parent)[0]]
        yield Change(3, "Move a statement out of a block", Splice(start, end, _indented(text, outer)))
    if statement is block[-1] and isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef):
        for name in [] if isinstance(statement, ast.Return) else assigned(ast.walk(parent))[:MAX_NAMES]:
            yield Change(3, "Add a missing return", Splice(end, end, f"\n{indent}return {name}"))
    if not isinstance(statement, ast.Pass) and "#" not in text:
        removed = Splice(start - 1, end, "") if block[1:] else Splice(column, end, "pass")
        yield Change(REMOVAL + 1 + text.count("\n"), "Remove a statement", removed)


def _indented(text: str, indent: str) -> str:
    return textwrap.indent(textwrap.dedent(text), indent)
