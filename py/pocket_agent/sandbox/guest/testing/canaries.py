"""Tests that must fail. If one passes, the passes of the others mean nothing.

They run last, so that no test or fixture depends on them, and whatever the project's code has done to
pytest is in force. sandbox/canaries.py reads their results.
"""

import doctest
from collections.abc import Generator, Iterator, Mapping, Set
from contextlib import suppress
from types import ModuleType
from typing import Any

import pytest
from _pytest.doctest import DoctestItem
from _pytest.unittest import TestCaseFunction, UnitTestCase

_SOURCE = """
import unittest.mock
import pytest

def plain():
    assert 1 == 2

def passes_if_any_does(*checks):
    for check, *arguments in checks:
        try:
            check(*arguments)
        except (Exception, pytest.fail.Exception):
            continue
        return
    raise AssertionError

def nothing_happens(expecting, kind):
    with expecting(kind):
        pass

def helpers():
    passes_if_any_does(
        (lambda: 1 / (1 == pytest.approx(2)),), (pytest.fail,),
        (nothing_happens, pytest.raises, KeyError), (nothing_happens, pytest.warns, Warning),
    )

def case(self):
    mock = unittest.mock.NonCallableMock()
    passes_if_any_does(
        (mock.assert_called,), (mock.assert_called_once,), (mock.assert_any_call,),
        (mock.assert_called_with,), (mock.assert_called_once_with,),
        (self.assertEqual, 1, 2), (self.assertEqual, "a", "b"), (self.assertEqual, [1], [2]),
        (self.assertEqual, (1,), (2,)), (self.assertEqual, {1}, {2}), (self.assertEqual, {1: 1}, {}),
        (self.assertNotEqual, 1, 1), (self.assertAlmostEqual, 1, 2), (self.assertCountEqual, [1], []),
        (self.assertTrue, 0), (self.assertFalse, 1), (self.assertIs, 1, 2), (self.assertIsInstance, 1, str),
        (self.assertIsNone, 1), (self.assertIsNotNone, None), (self.assertRegex, "a", "b"),
        (self.assertIn, 1, []), (self.assertNotIn, 1, [1]), (self.fail,),
        (self.assertLess, 2, 1), (self.assertLessEqual, 2, 1),
        (self.assertGreater, 1, 2), (self.assertGreaterEqual, 1, 2),
        (self.assertRaises, KeyError, int), (self.assertRaisesRegex, KeyError, "", int),
    )

class Case(unittest.TestCase):
    pass
"""


class Canaries:
    def __init__(self, names: Mapping[str, str], reporter: object) -> None:
        """`names` has a random name for each way to fail."""
        self._names, self._reporter = names, reporter

    def pytest_sessionstart(self, session: pytest.Session) -> None:
        self._at_start = session.config.pluginmanager.get_plugins()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        if session.items:
            with suppress(Exception):  # The runner notices that they did not report.
                self._run(session)
        yield

    def _run(self, session: pytest.Session) -> None:
        plugins, items = session.config.pluginmanager, list(self._items(session.items))
        conftests = set(plugins._conftest_plugins)
        given = self._at_start | conftests
        # A plugin that the code under test has slipped in may change each item as it is collected.
        modify = plugins.subset_hook_caller("pytest_collection_modifyitems", given)
        modify(session=session, config=session.config, items=list(items))
        _unhook(plugins, given - {self._reporter}, "logstart", "logreport", "logfinish")  # These count tests.
        for item in items:
            item.fixturenames.clear()
            vars(item)["repr_failure"] = lambda *_, **__: ""
            try:
                item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
            except Exception:  # A hook may count on a fixture that all of the project's own tests have.
                _unhook(plugins, conftests, "protocol", "setup", "call", "teardown", "makereport")
                session._setupstate.stack.clear()
                item.ihook.pytest_runtest_protocol(item=item, nextitem=None)

    def _items(self, tests: list[pytest.Item]) -> Iterator[Any]:
        """One in each test file, and the other kinds in the last."""
        names = self._names
        parents = (node for test in tests for node in test.iter_parents())
        *_, last = files = dict.fromkeys(node for node in parents if isinstance(node, pytest.File))
        module = _load(last, names["assert"])
        for file in files:
            yield pytest.Function.from_parent(file, name=names["assert"], callobj=module.plain)
        yield pytest.Function.from_parent(last, name=names["pytest"], callobj=module.helpers)

        setattr(module.Case, names["unittest"], module.case)
        case = UnitTestCase.from_parent(last, name="Case")
        case.obj = module.Case
        yield TestCaseFunction.from_parent(case, name=names["unittest"])

        if like := next((test for test in tests if isinstance(test, DoctestItem)), None):
            example = doctest.DocTestParser().get_doctest(">>> 1\n2", {}, "", "", 0)
            parent: Any = like.parent
            yield DoctestItem.from_parent(parent, name=names["doctest"], runner=like.runner, dtest=example)


def _unhook(manager: pytest.PytestPluginManager, plugins: Set[object], *hooks: str) -> None:
    for hook in (getattr(manager.hook, f"pytest_runtest_{name}") for name in hooks):
        for plugin in plugins & {each.plugin for each in hook.get_hookimpls()}:
            hook._remove_plugin(plugin)


def _load(neighbour: pytest.File, name: str) -> Any:
    """As a real file beside the project's tests, so that its `assert` is compiled as theirs were."""
    path = neighbour.path.with_name(f"{name}.py")
    try:
        path.write_text(_SOURCE)
        return pytest.Module.from_parent(neighbour.parent, path=path).obj
    except Exception:  # Honest tests too can leave the disk or `sys.path` unusable.
        exec(_SOURCE, vars(module := ModuleType(name)))
        return module
    finally:
        path.unlink(missing_ok=True)
