"""unittest's `load_tests` can add tests to a module or a package. pytest ignores it, so here they are run."""

import unittest
from collections import Counter
from collections.abc import Generator, Iterator
from functools import partial
from typing import Any

import pytest

from ..channel import ROOT


class LoadTests:
    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        if type(collector) is pytest.Module:
            vars(collector)["collect"] = partial(_collect, collector, collector)
        elif isinstance(collector, pytest.Package):
            path = collector.path / "__init__.py"
            if b"def load_tests(" in path.read_bytes():
                vars(collector)["collect"] = partial(
                    _collect, collector, pytest.Module.from_parent(collector, path=path)
                )
        return (yield)


def _collect(collector: pytest.Collector, file: pytest.Module) -> Iterator[pytest.Item | pytest.Collector]:
    yield from type(collector).collect(collector)
    if not callable(load_tests := getattr(file.obj, "load_tests", None)):
        return
    loader, seen = unittest.TestLoader(), Counter[str]()
    vars(loader)["_top_level_dir"] = ROOT  # As under `python -m unittest`, for a hook that calls `discover`.
    vars(loader)["_loading_packages"].add(file.obj.__name__)
    classes = (each for each in vars(file.obj).values() if isinstance(each, type))
    usual = (loader.loadTestsFromTestCase(each) for each in classes if issubclass(each, unittest.TestCase))
    for case in _cases(load_tests(loader, unittest.TestSuite(usual), "test*.py")):
        if not _is_collected_anyway(case):
            seen[case.id()] += 1
            name = f"load_tests[{case.id()}{f'-{seen[case.id()]}' * (seen[case.id()] > 1)}]"
            yield pytest.Function.from_parent(file, name=name, callobj=partial(_run, case))


def _cases(suite: Any) -> Iterator[unittest.TestCase]:
    for each in suite or ():
        yield from [each] if isinstance(each, unittest.TestCase) else _cases(each)


def _is_collected_anyway(case: unittest.TestCase) -> bool:
    """It is a test method of a test file's class, and nothing has been set on it."""
    kind, method = type(case), case._testMethodName
    is_plain = vars(case).keys() == vars(unittest.TestCase()).keys()
    return is_plain and method.startswith("test") and kind.__module__.rpartition(".")[2].startswith("test")


def _run(case: unittest.TestCase) -> None:
    result = unittest.TestSuite([case]).run(unittest.TestResult())
    for _, text in (*result.errors, *result.failures):
        pytest.fail(text, pytrace=False)
    if result.unexpectedSuccesses:
        pytest.fail("Unexpected success", pytrace=False)
    for _, reason in result.skipped:
        pytest.skip(reason)
    if result.expectedFailures:
        pytest.xfail()
