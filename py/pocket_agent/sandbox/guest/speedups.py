"""Every patch that is there only for speed. The build applies them before it takes the snapshot.

Each reaches into private parts of a pinned pytest, so each must take about a tenth off a test run, as
`make bench ONLY=speedups` measures it. pytest is imported late, since that benchmark reads this list too.
"""

from collections.abc import Collection
from types import ModuleType
from typing import Any


def register_plugins_early() -> None:
    """pytest's own plugins are the same for every project. Gain: 10% of a run of the demo."""
    from . import session

    session.prepare_config()


def index_builtin_fixtures() -> None:
    """Each run would search all of pytest's own plugins for their few fixtures. Gain: 10%."""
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


PATCHES = (register_plugins_early, index_builtin_fixtures)


def patch_pytest(without: Collection[str] = ()) -> None:
    for patch in PATCHES:
        if patch.__name__ not in without:
            patch()
