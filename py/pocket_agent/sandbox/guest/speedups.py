"""Every patch of pytest and of Pyodide that is there only for speed. The build applies them.

Each reaches into private parts of a pinned version, so each must earn its place:
`make bench ONLY=speedups` measures a runtime without it. pytest is imported late, since the build lacks it.
"""

import ast
from collections.abc import Collection, Iterator
from types import ModuleType
from typing import Any


def register_plugins_early() -> None:
    """pytest's own plugins are the same for every project."""
    from . import session

    session.prepare_config()


def index_builtin_fixtures() -> None:
    """Each run would search all of pytest's own plugins for their few fixtures."""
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
        return plugin.__module__.startswith(("_pytest.", __package__)) and not any(
            map(getfixturemarker, members)
        )

    def parsefactories(self: FixtureManager, *args: Any, **kwargs: Any) -> None:
        if type(holder := kwargs.get("holder")) is ModuleType:
            kwargs["holder"] = index.get(holder, holder)
        elif is_builtin_without_fixtures(type(holder)):
            return
        search(self, *args, **kwargs)

    FixtureManager.parsefactories = parsefactories  # type: ignore[method-assign]


def skip_plugin_search() -> None:
    """Each run would read the metadata of the sandbox's own packages, which have no plugins."""
    from _pytest.config import PytestPluginManager

    from .options import entry_points

    load = PytestPluginManager.load_setuptools_entrypoints

    def load_if_any(self: PytestPluginManager, group: str, name: str | None = None) -> int:
        return load(self, group, name) if entry_points(group) else 0

    PytestPluginManager.load_setuptools_entrypoints = load_if_any  # type: ignore[method-assign]


def walk_asserts_faster() -> None:
    """pytest visits the nodes of a rewritten assert through nested generators, which are slow here."""
    from _pytest.assertion import rewrite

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


PYTEST = (register_plugins_early, index_builtin_fixtures, skip_plugin_search, walk_asserts_faster)

PYODIDE = {
    # Only a compiled package looks up the interpreter's exports, so they are registered when the first loads.
    "link_lazily": {
        "updateGOT(origExports);": (
            "Module.unregistered=origExports;"
            "for(var name of Object.keys(GOT))if(name in origExports)updateGOT({[name]:origExports[name]});"
        ),
        "var loadWebAssemblyModule=(binary,flags,libName,localScope,handle)=>{": (
            "var loadWebAssemblyModule=(binary,flags,libName,localScope,handle)=>{"
            "updateGOT(Module.unregistered);Module.unregistered={};"
        ),
    },
    # Each JavaScript function in the table needs a tiny wrapper module. One for each signature will do.
    "share_wrappers": {
        "var module=new WebAssembly.Module(bytes);var instance": (
            "var module=(Module.wrappers??={})[sig]??=new WebAssembly.Module(bytes);var instance"
        ),
    },
}


def patch_pytest(without: Collection[str] = ()) -> None:
    for patch in PYTEST:
        if patch.__name__ not in without:
            patch()


def patch_pyodide(source: str, without: Collection[str] = ()) -> str:
    """`source` is pyodide.asm.mjs. The snapshot holds table positions, so it must be made with the result."""
    for old, new in (pair for name in PYODIDE if name not in without for pair in PYODIDE[name].items()):
        if source.count(old) != 1:
            raise RuntimeError(f"This Pyodide has changed at {old!r}. Bring {__name__} up to date.")
        source = source.replace(old, new)
    return source
