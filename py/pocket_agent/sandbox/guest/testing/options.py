"""Keeps the project's own pytest settings, less those that cannot work here, and says which those were."""

import copy
import importlib.metadata
import re
import sys
import warnings
from collections.abc import Callable, Generator
from itertools import pairwise
from pathlib import Path
from typing import Any

import pytest

from ..channel import PACKAGES, ROOT, Channel

_NEVER_LOADED = ("pytest_cov", "xdist.looponfail", "timeout", "faulthandler")
ARGUMENTS = (
    f"--rootdir={ROOT}",
    "--no-header",
    "--no-summary",
    "--color=no",
    *(f"-pno:{name}" for name in _NEVER_LOADED),
)

_IMPOSSIBLE_PLUGIN = re.compile(r"-p\s*(pytest_cov|xdist|pytest_timeout)\b")
_TAKES_A_PATH = ("--cov", "--cov-config")
_IGNORED_MARKS = ("no_cover", "timeout", "xdist_group")

# These would leave tests without a result, wait for a person, or hand the tests to other processes.
_DROPPED_OPTIONS = {
    "maxfail": "-x or --maxfail",
    "stepwise": "--stepwise",
    "stepwise_skip": "--stepwise-skip",
    "usepdb": "--pdb",
    "trace": "--trace",
    "collectonly": "--collect-only",
    "setuponly": "--setup-only",
    "setupplan": "--setup-plan",
    "pastebin": "--pastebin",
    "numprocesses": "-n",
    "tx": "--tx",
}


class Options:
    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._dropped: list[str] = []

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_parse(self, pluginmanager: pytest.PytestPluginManager) -> Generator[None, Any, Any]:
        # pytest has no hooks for these steps.
        config: Any = pluginmanager.get_plugin("pytestconfig")
        config._validate_args = lambda args, via: self._without(_join_plugins(args), _IMPOSSIBLE_PLUGIN.match)
        config._validate_config_options = lambda: self._ignore(sorted(config._get_unknown_ini_keys()))
        config._mark_plugins_for_rewrite = lambda hook, _: _rewrite_plugins(pluginmanager, hook)
        validate_plugins = config._validate_plugins
        config._validate_plugins = lambda: self._note_missing_plugins(validate_plugins)
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_load_initial_conftests(self, early_config: Any, args: list[str]) -> Generator[None]:
        # pytest would take the `src` of `--cov src` for a test path, and look for conftest.py only there.
        paths = early_config.known_args_namespace.file_or_dir
        for option, value in pairwise(args):
            if option in _TAKES_A_PATH and value in paths:
                paths.remove(value)
        yield
        if early_config.getini("addopts"):
            # Only now have all the project's plugins added their options.
            _, unknown = early_config._parser.parse_known_and_unknown_args(
                args, copy.copy(early_config.option)
            )
            args[:] = self._without(args, lambda arg: arg in unknown)

    @pytest.hookimpl(wrapper=True)
    def pytest_cmdline_main(self, config: pytest.Config) -> Generator[None, Any, Any]:
        for option, flag in _DROPPED_OPTIONS.items():
            if getattr(config.option, option, None):
                setattr(config.option, option, type(getattr(config.option, option))())
                self._dropped.append(flag)
        for mark in _IGNORED_MARKS:
            config.addinivalue_line("markers", f"{mark}: has no effect in the sandbox")
        config.option.continue_on_collection_errors = True
        if self._dropped:
            self._channel.note(f"Dropped pytest options that cannot work here: {' '.join(self._dropped)}")
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_configure(self, config: pytest.Config) -> None:
        """Under `filterwarnings = error`, a plugin's warning would end the session. Up to 9.0 it did not."""

        def note(warning: Warning | str, *_: object) -> None:
            self._channel.note(
                f"Tests run on pytest {pytest.__version__} here. This warning would stop that version "
                f"before any test, but not 9.0, so it was let pass: {str(warning).splitlines()[0]:.200}"
            )

        if any(
            action == "error"
            for action, _, kind, *_ in warnings.filters
            if issubclass(pytest.PytestDeprecationWarning, kind)
        ):
            warnings.filterwarnings("default", category=pytest.PytestDeprecationWarning)
            vars(warnings)["showwarning"] = note

    def _without(self, args: list[str], unwanted: Callable[[str], object]) -> list[str]:
        kept: list[str] = []
        previous = ""
        for arg in args:
            dropping = unwanted(arg) if arg.startswith("-") else _is_value_of(previous, arg)
            (self._dropped if dropping else kept).append(arg)
            previous = arg if dropping else ""
        return kept

    def _ignore(self, settings: list[str]) -> None:
        if settings:
            self._channel.note(f"Ignored pytest settings that no plugin here reads: {', '.join(settings)}")

    def _note_missing_plugins(self, validate_plugins: Callable[[], None]) -> None:
        try:
            validate_plugins()
        except pytest.UsageError as error:
            self._channel.note(f"{error}. The tests ran without them.")


def _plugins() -> list[importlib.metadata.EntryPoint]:
    """Those of the project and its dependencies. The sandbox's own packages have none."""
    path = [entry for entry in sys.path if not entry.startswith("/lib/python")]
    found = importlib.metadata.distributions(path=path)
    return [entry for each in found for entry in each.entry_points if entry.group == "pytest11"]


def _rewrite_plugins(pluginmanager: pytest.PytestPluginManager, hook: Any) -> None:
    """pytest would rewrite the asserts of a whole library, such as Hypothesis, for its one small plugin."""
    pluginmanager.rewrite_hook = hook
    for entry in _plugins():
        package = entry.module.partition(".")[0]
        is_library = "pytest" not in package and Path(PACKAGES, package).exists()
        hook.mark_rewrite(entry.module if is_library else package)


def _join_plugins(args: list[str]) -> list[str]:
    joined: list[str] = []
    for arg in args:
        joined.append(joined.pop() + arg if joined[-1:] == ["-p"] else arg)
    return joined


def _is_value_of(option: str, arg: str) -> bool:
    """Nothing here knows whether a dropped option takes a value, so keep only what could hold tests."""
    if not option.startswith("-") or "=" in option:
        return False
    path = Path(ROOT, arg.partition("::")[0])
    return option in _TAKES_A_PATH or not (path.is_dir() or (path.is_file() and path.suffix == ".py"))
