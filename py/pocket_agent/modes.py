"""A mode is one row here: its tools, its protection of tests, its part of the prompt, and its goal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

DEFAULT_TASK = "Fix the failing tests"

TaskMode = Literal["fix", "feature", "refactor"]
Protection = Literal["off", "settings", "existing", "all"]
"""What is protected: nothing, test settings, existing tests too, or also the creation of new tests."""


@dataclass(frozen=True, kw_only=True)
class Mode:
    tools: tuple[str, ...]
    protection: Protection
    steps: str
    """The first four steps of the system prompt."""
    is_briefed: bool = True
    """The model is told of the files, the tests and the rules at the start, and of no failure twice."""
    needs_new_test: bool = False
    """Success takes a new test that fails on the original code."""
    keeps_behaviour: bool = False
    """Success is that as many tests pass as before, whatever they are called now."""

    @property
    def starts_red(self) -> bool:
        return not (self.needs_new_test or self.keeps_behaviour)


_FIVE_TOOLS = ("list_files", "read_file", "run_tests", "propose_edit", "finish")
_TO_FIX = (
    "write_test",
    "write_file",
    "search",
    "run_python",
    "propose_edits",
    "locate_fault",
    "search_fixes",
)
_ALL_TOOLS = (*_FIVE_TOOLS, *_TO_FIX, "delete_file", "move_file")

_FIXING = """\
2. Read a file before you edit it. Follow a failure back to its cause in the source.
3. Mend the cause with the smallest edit that is right for every input, in the style of the code around it. \
Copy the text to find exactly, without the line numbers.
4. Run the tests again after each fix. If an edit did not help, take it back before you try another."""

MODES: Mapping[TaskMode, Mode] = {
    "fix": Mode(
        tools=(*_FIVE_TOOLS, *_TO_FIX),
        protection="all",
        steps=f"1. Start from the failing tests. If none shows the bug, find it from the task.\n{_FIXING}",
    ),
    "feature": Mode(
        tools=_ALL_TOOLS,
        protection="existing",
        needs_new_test=True,
        steps="""\
1. Read the code and the tests beside the place where the feature belongs.
2. Add tests for it, in a test file. The run is verified only if a new test fails on the original code \
and passes now, and all the others pass too.
3. Build it in the style of the code around it, with its documentation if the project keeps any. Copy the \
text to find exactly, without the line numbers.
4. Run the tests.""",
    ),
    "refactor": Mode(
        tools=_ALL_TOOLS,
        protection="settings",
        keeps_behaviour=True,
        steps="""\
1. Find every place that the change touches, in the code, the tests and the documentation.
2. Keep the behaviour as it is. The run is verified only if no test is red, and as many pass as before.
3. Make edits that belong together in as few calls as you can, since each call is one review. Copy the text \
to find exactly, without the line numbers.
4. Run the tests, and look for what you have missed.""",
    ),
}

DEMO = Mode(
    tools=_FIVE_TOOLS,
    protection="all",
    is_briefed=False,
    steps=f"1. Run the tests first, and read the failures.\n{_FIXING}",
)
"""For a demo that names no mode. The agent finds everything out by calls, where a learner can watch."""


def mode_named(name: TaskMode | None) -> Mode:
    return MODES[name] if name else DEMO
