"""A mode is one row here: its tools, its protection of tests, its part of the prompt, and its goal."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pocket_agent.errors import InputError

DEFAULT_TASK = "Fix the failing tests"

TaskMode = Literal["fix", "feature", "refactor"]
Protection = Literal["off", "settings", "existing", "all"]
"""What is denied: nothing, changes to test settings, to existing tests too, or also new tests."""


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
    """Success needs no test that is fixed."""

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
        steps="1. Start from the failing tests. If none shows the bug, first add a test that does: the "
        f"run is verified only if a test fails on the original code and passes now.\n{_FIXING}",
    ),
    "feature": Mode(
        tools=_ALL_TOOLS,
        protection="settings",
        needs_new_test=True,
        steps="""\
1. Read the code and the tests beside the place where the feature belongs.
2. Add tests for it, in a test file. The run is verified only if a new test fails on the original code, \
and with the new functions' bodies taken out, and if all the tests pass now.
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
2. Keep the behaviour as it is. The run is verified only if no test is red, and every test still checks \
all that it did.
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
    if name not in (None, *MODES):
        raise InputError(f"There is no mode {name!r:.40}. Choose from: {', '.join(MODES)}.")
    return MODES[name] if name else DEMO
