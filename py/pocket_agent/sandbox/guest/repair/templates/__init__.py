"""Small changes, each of which undoes a common kind of mistake. None knows of tests or their values.

A change's cost says how unlikely it is, from 1 for a slip of one character. The cheapest go first.
"""

import ast
from collections.abc import Iterator

from ..source import own_nodes
from . import expressions, statements
from .scope import Change, Scope, is_docstring


def changes(statement: ast.stmt, scope: Scope) -> Iterator[Change]:
    # To change an assertion is to weaken a check. A bare string is a docstring, which may hold tests.
    if isinstance(statement, ast.Assert) or scope.is_a_check or is_docstring(statement):
        return
    yield from statements.control_flow(statement, scope.source)
    yield from statements.assignments(statement, scope.source)
    for node in own_nodes(statement):
        for template in expressions.TEMPLATES:
            yield from template(node, scope)
