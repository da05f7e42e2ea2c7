"""The pytest plugin that reports which lines of the project's code no test has run."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from types import CodeType
from typing import Any

import pytest

from ..channel import ROOT, Channel

_INSIDE = f"{ROOT}/"
_TOOL = 3
"""One of the ids that Python gives to no kind of tool."""

_monitoring: Any = vars(sys)["monitoring"]


class MissedLines:
    """Each function and each line reports once, and is then as fast as ever."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._modules: dict[str, CodeType] = {}
        self._ran: dict[str, set[int]] = defaultdict(set)
        _monitoring.use_tool_id(_TOOL, "pocket-agent")
        _monitoring.register_callback(_TOOL, _monitoring.events.PY_START, self._start)
        _monitoring.register_callback(_TOOL, _monitoring.events.LINE, self._line)
        _monitoring.set_events(_TOOL, _monitoring.events.PY_START)

    def _start(self, code: CodeType, offset: int) -> object:
        if code.co_filename.startswith(_INSIDE):
            _monitoring.set_local_events(_TOOL, code, _monitoring.events.LINE)
            if code.co_name == "<module>":
                self._modules[code.co_filename] = code
        return _monitoring.DISABLE

    def _line(self, code: CodeType, line: int) -> object:
        self._ran[code.co_filename].add(line)
        return _monitoring.DISABLE

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        for file, module in self._modules.items():
            missed = sorted(set(_lines_of(module)) - self._ran[file])
            self._channel.hold("missed", name=file.removeprefix(_INSIDE), lines=missed)
        self._channel.flush()


def _lines_of(code: CodeType) -> Iterator[int]:
    yield from (line for _, _, line in code.co_lines() if line)
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _lines_of(inner)
