"""One pytest session, as `python -m pytest` would run it from the project's root."""

import ast
import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import pytest
from _pytest.assertion import rewrite
from _pytest.config import get_config
from _pytest.fixtures import FixtureManager, getfixturemarker

from .channel import ROOT, Channel
from .options import ARGUMENTS, Options

_prepared: list[pytest.Config] = []


def prepare_config() -> None:
    """Registering pytest's own plugins is a fifth of a small run, and is the same for every project."""
    with contextlib.chdir(ROOT):
        _prepared.append(get_config(ARGUMENTS, prog="pytest"))


def index_builtin_fixtures() -> None:
    """So is searching those plugins for their few fixtures."""
    index = {}
    for plugin in _prepared[0].pluginmanager.get_plugins():
        if isinstance(plugin, ModuleType):
            index[plugin] = ModuleType(plugin.__name__)
            vars(index[plugin]).update(
                {name: each for name, each in vars(plugin).items() if getfixturemarker(each)}
            )
    search = FixtureManager.parsefactories

    def parsefactories(self: FixtureManager, *args: Any, **kwargs: Any) -> None:
        if type(holder := kwargs.get("holder")) is ModuleType:
            kwargs["holder"] = index.get(holder, holder)
        elif _is_builtin_without_fixtures(type(holder)):
            return
        search(self, *args, **kwargs)

    FixtureManager.parsefactories = parsefactories  # type: ignore[method-assign]


def _is_builtin_without_fixtures(plugin: type) -> bool:
    """True of the session, the reporters and their like, but not of the plugin that has `tmpdir`."""
    members = (member for base in plugin.__mro__ for member in vars(base).values())
    return plugin.__module__.startswith(("_pytest.", __package__)) and not any(map(getfixturemarker, members))


def walk_asserts_faster() -> None:
    """pytest visits the nodes of a rewritten assert through nested generators, which are slow here."""

    def traverse_node(node: ast.AST) -> Iterator[ast.AST]:
        nodes = [node]
        for each in nodes:
            for value in vars(each).values():
                if isinstance(value, ast.AST):
                    nodes.append(value)
                elif type(value) is list:
                    nodes += [item for item in value if isinstance(item, ast.AST)]
        return iter(nodes)

    rewrite.traverse_node = traverse_node


def run_pytest(channel: Channel, paths: Sequence[str], plugin: object) -> int:
    """As `pytest.main`, but what stops the session is raised and not just printed."""
    sys.argv[:] = ["pytest"]
    os.environ["PYTEST_VERSION"] = pytest.__version__
    if not _prepared:
        prepare_config()
    config = _prepared.pop()
    plugins = config.pluginmanager
    plugins.register(Options(channel))
    plugins.register(plugin)
    try:
        config = plugins.hook.pytest_cmdline_parse(pluginmanager=plugins, args=[*ARGUMENTS, *paths])
        return int(config.hook.pytest_cmdline_main(config=config))
    finally:
        config._ensure_unconfigure()
