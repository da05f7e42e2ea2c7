"""Every patch that is there only for speed. The build applies them before it takes the snapshot.

Each reaches into private parts of a pinned pytest, so each must take a twentieth or more off a test run, as
`make bench ONLY=speedups` measures it. pytest is imported late, since that benchmark reads this list too.
"""

import ast
import zipimport
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from types import ModuleType
from typing import Any

from ..channel import GUEST


def register_plugins_early() -> None:
    """pytest's own plugins are the same for every project. Gain: 13% of a run of the demo."""
    from . import session

    session.prepare_config()


def index_builtin_fixtures() -> None:
    """Each run would search all of pytest's own plugins for their few fixtures. Gain: 19%."""
    from _pytest.config import get_config
    from _pytest.fixtures import FixtureManager, getfixturemarker

    index = {}
    for plugin in get_config().pluginmanager.get_plugins():
        if isinstance(plugin, ModuleType):
            index[plugin] = ModuleType(plugin.__name__)
            vars(index[plugin]).update(
                {name: each for name, each in vars(plugin).items() if getfixturemarker(each)}
            )
    search = FixtureManager.parsefactories

    def is_builtin_without_fixtures(plugin: type) -> bool:
        """True of the session, the reporters and their like, but not of the plugin that has `tmpdir`."""
        members = (member for base in plugin.__mro__ for member in vars(base).values())
        return plugin.__module__.startswith(("_pytest.", GUEST)) and not any(map(getfixturemarker, members))

    def parsefactories(self: FixtureManager, *args: Any, **kwargs: Any) -> None:
        if type(holder := kwargs.get("holder")) is ModuleType:
            kwargs["holder"] = index.get(holder, holder)
        elif is_builtin_without_fixtures(type(holder)):
            return
        search(self, *args, **kwargs)

    FixtureManager.parsefactories = parsefactories  # type: ignore[method-assign]


def skip_idle_hooks() -> None:
    """For each test, these print what nobody reads, or serve options that are dropped. Gain: 8%."""
    from _pytest.reports import TestReport

    from . import session

    idle = {
        "terminalreporter": ("runtest_logstart", "runtest_logreport"),
        "setuponly": ("fixture_setup", "fixture_post_finalizer"),
        "setupplan": ("fixture_setup",),
    }

    class IdleHooks:
        def pytest_sessionstart(self, session: Any) -> None:
            plugins = session.config.pluginmanager
            self._terminal = plugins.get_plugin("terminalreporter")
            for name, hooks in idle.items():
                for hook in hooks:
                    with suppress(ValueError):  # The project has turned that plugin off, or replaced it.
                        getattr(plugins.hook, f"pytest_{hook}")._remove_plugin(plugins.get_plugin(name))

        def pytest_runtest_logreport(self, report: Any) -> None:
            """A project's plugins may read the terminal's counts, so a plain pass is still counted."""
            is_plain = type(report) is TestReport and not hasattr(report, "wasxfail")
            if self._terminal and report.passed and is_plain:
                self._terminal._add_stats("passed" if report.when == "call" else "", [report])
            elif self._terminal:
                self._terminal.pytest_runtest_logreport(report)

    session.extra_plugins.append(IdleHooks())


def skip_empty_signatures() -> None:
    """For each use of `request`, pytest inspects a new function that has no parameters. Gain: 7%."""
    from _pytest import fixtures

    find_names = vars(fixtures)["getfuncargnames"]
    vars(fixtures)["getfuncargnames"] = lambda function, **options: (
        () if options == {"name": "request"} else find_names(function, **options)
    )


def locate_rewritten_nodes() -> None:
    """pytest walks a rewritten assertion through nested generators to give each node its line. Gain: 11%."""
    from _pytest.assertion import rewrite

    visit_assert = rewrite.AssertionRewriter.visit_Assert

    def visit_and_locate(self: rewrite.AssertionRewriter, assertion: ast.Assert) -> list[ast.stmt]:
        statements = visit_assert(self, assertion)
        place = {name: getattr(assertion, name) for name in assertion._attributes}
        parts: list[object] = [*statements]
        for part in parts:
            if type(part) is list:
                parts += part
            elif isinstance(part, ast.AST):
                fields = part.__dict__
                parts += fields.values()
                if part._attributes and "lineno" not in fields:
                    fields |= place
        return statements

    vars(rewrite)["traverse_node"] = lambda node: ()
    rewrite.AssertionRewriter.visit_Assert = visit_and_locate  # type: ignore[method-assign,assignment]


def compile_zipped_modules_once() -> None:
    """zipimport compiles a module just to learn its file's name, and then again to run it. Gain: 6%."""
    vars(zipimport)["_compile_source"] = lru_cache(maxsize=1)(vars(zipimport)["_compile_source"])


PATCHES = (
    register_plugins_early,
    index_builtin_fixtures,
    skip_idle_hooks,
    skip_empty_signatures,
    locate_rewritten_nodes,
    compile_zipped_modules_once,
)


def patch_pytest(without: Collection[str] = ()) -> None:
    for patch in PATCHES:
        if patch.__name__ not in without:
            patch()
