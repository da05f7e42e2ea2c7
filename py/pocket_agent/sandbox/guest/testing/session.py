"""One pytest session, as `python -m pytest` would run it from the project's root."""

import contextlib
import os
import sys
from collections.abc import Sequence

import pytest
from _pytest.config import get_config

from ..channel import ROOT, Channel
from .options import ARGUMENTS, Options

prepared: list[pytest.Config] = []
extra_plugins: list[object] = []


def prepare_config() -> None:
    with contextlib.chdir(ROOT):
        prepared.append(get_config(ARGUMENTS, prog="pytest"))


def run_pytest(channel: Channel, paths: Sequence[str], *own_plugins: object) -> int:
    """As `pytest.main`, but what stops the session is raised and not just printed."""
    sys.argv[:] = ["pytest"]
    os.environ["PYTEST_VERSION"] = pytest.__version__
    if not prepared:
        prepare_config()
    config = prepared.pop()
    plugins = config.pluginmanager
    for each in (*extra_plugins, Options(channel), *own_plugins):
        plugins.register(each)
    try:
        config = plugins.hook.pytest_cmdline_parse(pluginmanager=plugins, args=[*ARGUMENTS, *paths])
        return int(config.hook.pytest_cmdline_main(config=config))
    finally:
        config._ensure_unconfigure()
