"""A test file of top-level asserts. pytest reports one only while it fails, so here it gets a result."""

import ast
import re

import pytest

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def script_test(collector: pytest.Collector) -> list[pytest.Item]:
    """For a file that has loaded and holds no tests: one that passes, if loading it checked something."""
    if not (isinstance(collector, pytest.Module) and type(collector).__name__ == "Module"):
        return []
    if not _checks_on_import(collector.path.read_bytes()):
        return []
    test = pytest.Function.from_parent(collector, name=collector.name, callobj=lambda: None)
    test._id = collector.id
    test.fixturenames.clear()
    return [test]


def _checks_on_import(source: bytes) -> bool:
    body = ast.parse(source).body
    texts = {node: ast.unparse(node) for node in body if not _is_idle(node)}
    checks = r"(?m)^ *(assert|raise)\b|\b(assert\w*|raises)\("
    # Or it calls a function of its own that does.
    defined = [node for node in texts if isinstance(node, _DEFINITIONS)]
    if any(re.search(checks, texts[node]) for node in defined):
        checks += "".join(rf"|^ *{node.name}\(" for node in defined)
    return any(re.search(checks, text) for node, text in texts.items() if node not in defined)


def _is_idle(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__main__" in ast.unparse(node.test)
