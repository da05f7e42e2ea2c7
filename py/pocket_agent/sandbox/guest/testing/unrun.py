"""The pytest plugin that finds the tests which pytest would pass over, and names them or has them run."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest
from _pytest.doctest import DoctestModule
from _pytest.pathlib import fnmatch_ex

from ..channel import ROOT, Channel
from .selection import Selection

MAX_NAMED = 200

_NAMED_AS_TESTS = re.compile(r"(.*_)?tests?\.py|tests?_.*\.py")
# Other people's code, and projects that are only there to be shown or tested on.
_NOT_THE_PROJECTS = re.compile(
    r"(?i)(^|/)(_?vendor(ed)?|_?extern(al)?|third[-_]?party|(example|sample|template)s?([-_][^/]*)?"
    r"|fixtures|test[-_]?data|test(s|ing)?/(.*/)?(data|resources|projects|cases)|[^/]*\{\{[^/]*)/"
)
_LONG_STRING = re.compile(r"""(?s)("{3}|'{3}).*?\1""")
_DEFINITION = re.compile(
    r"(?m)^(?:@.*\n(?:[ \t)].*\n)*){0,20}(?:async )?(?:def|class) .*\n(?:[ \t)#].*\n|\n)*"
)


class UnrunTests:
    def __init__(self, channel: Channel, selection: Selection, all_tests: bool) -> None:
        self._channel, self._selection, self._all_tests = channel, selection, all_tests
        self._collected: set[Path] = set()
        self._added: set[Path] = set()

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> None:
        """With `all_tests`, as if the project's `python_files` and `testpaths` had named these files."""
        if not self._all_tests:
            return
        config = session.config
        patterns = config.getini("python_files")  # The very list that decides whose asserts are rewritten.
        starts = [Path(ROOT, argument.partition("::")[0]) for argument in config.args]
        walks = (step for start in starts for step in os.walk(start, followlinks=True))
        reached = {
            *starts,
            *(Path(at, name) for at, _, names in walks for name in names if name.endswith(".py")),
        }
        named = {path for path in reached if any(fnmatch_ex(each, path) for each in patterns)}
        self._added = set(_files_with_tests(config, {path.resolve() for path in named}))
        for path in sorted(self._added):
            if not any(fnmatch_ex(each, path) for each in patterns):
                patterns.append(glob.escape(str(path)))
            if path not in reached and not self._selection.arguments():
                config.args.append(str(path))

    def pytest_collectstart(self, collector: pytest.Collector) -> None:
        if isinstance(collector, pytest.File) and not isinstance(collector, DoctestModule):
            self._collected.add(collector.path)

    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        if self._added:
            lent = self._added & _source_files(item for item in items if item.path not in self._added)
            items[:] = [item for item in items if item.path not in lent]

    def pytest_collection_finish(self, session: pytest.Session) -> None:
        if self._all_tests or not self._selection.is_everything:
            return
        with suppress(Exception):  # This is only advice, and the project's code has run by now.
            if found := list(_files_with_tests(session.config, self._collected)):
                ran = _source_files(session.items) | {path.resolve() for path in self._collected}
                names = [str(path.relative_to(ROOT)) for path in found if path not in ran]
                self._channel.send("unrun", names=sorted(names)[:MAX_NAMED])


def _source_files(items: Iterable[pytest.Item]) -> set[Path]:
    """Where these tests are written. One that lends its tests to another file is not meant to run alone."""
    codes = (getattr(getattr(item, "function", None), "__code__", None) for item in items)
    return {Path(name).resolve() for name in {code.co_filename for code in codes if code}}


def _files_with_tests(config: pytest.Config, known: set[Path]) -> Iterator[Path]:
    """Their real paths, but for those in `known`, and those that the project tells pytest to leave alone."""
    patterns = config.getini("python_files")
    own_names = patterns != ["test_*.py", "*_test.py"]
    for folder, _, names in os.walk(ROOT):
        for name in sorted(names):
            is_named = _NAMED_AS_TESTS.fullmatch(name) or f"{folder}/{name}".endswith("/tests/__init__.py")
            if not (is_named or (own_names and name.endswith(".py"))):
                continue
            path = Path(folder, name)
            if path in known or not (is_named or any(fnmatch_ex(each, path) for each in patterns)):
                continue
            if not (path.is_symlink() or _is_ignored(config, path)) and _holds_tests(path):
                yield path


def _is_ignored(config: pytest.Config, path: Path) -> bool:
    inside = path.relative_to(ROOT)
    # A package with a tests.py is an app of the project's, whatever it is called.
    is_app = path.name == "tests.py" and path.with_name("__init__.py").exists()
    if _NOT_THE_PROJECTS.search(str(inside.parent if is_app else inside)):
        return True
    way = [Path(ROOT, each) for each in (*reversed(inside.parents[:-1]), inside)]
    # pytest applies a conftest.py's lists only in the folders that it has entered.
    conftests: Any = config.pluginmanager._conftest_plugins
    ignored = [
        str(Path(conftest.__file__).parent / entry)
        for conftest in conftests
        for entry in (*getattr(conftest, "collect_ignore", ()), *getattr(conftest, "collect_ignore_glob", ()))
    ]
    return any(
        any(fnmatch(str(each), entry) for entry in ignored)
        or config.hook.pytest_ignore_collect(collection_path=each, config=config)
        for each in way
    )


def _holds_tests(path: Path) -> bool:
    """By the look of its text. To import it would run it, and to parse many files would slow every run."""
    text = _LONG_STRING.sub("''", path.read_text("latin-1").removeprefix("\xef\xbb\xbf") + "\n")
    if re.search(r"(?m)^__test__ *= *False", text):
        return False
    return any(map(_is_test, _DEFINITION.findall(text)))


def _is_test(definition: str) -> bool:
    if re.search(r"(?m)^class (Test|\w+\(\s*\w)", definition):
        return bool(re.search(r"(?m)^[ \t]+(async )?def test", definition))
    if not re.search(r"(?m)^(async )?def test", definition) or re.search(r"(?m)^@.*fixture", definition):
        return False
    # Such a function as Jinja's `test_odd` gives an answer, and checks nothing.
    return bool(re.search(r"\bassert|\braises\(", definition)) or not re.search(r"\breturn +\S", definition)
