"""What is printed once the tests have run. A plugin that fails the session gives its reason only there."""

import io
import re
from collections.abc import Generator
from contextlib import redirect_stderr, redirect_stdout

import pytest

from .failures import MAX_HEADLINE, clip, tidy

_COLOUR = r"\x1b\[[\d;]*m"
_RULE = r"(?m)^[-=_!]{3,} ?| ?[-=_!]{3,}$"


class FinalOutput:
    def __init__(self) -> None:
        self._printed = io.StringIO()

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> Generator[None]:
        if terminal := session.config.pluginmanager.get_plugin("terminalreporter"):
            terminal._tw._file = self._printed
            terminal.summary_stats = lambda: None  # Its time would differ from run to run.
        with redirect_stdout(self._printed), redirect_stderr(self._printed):
            return (yield)

    @property
    def text(self) -> str:
        lines = re.sub(_RULE, "", re.sub(_COLOUR, "", self._printed.getvalue())).splitlines()
        return clip(tidy("\n".join(filter(str.strip, lines))), MAX_HEADLINE)
