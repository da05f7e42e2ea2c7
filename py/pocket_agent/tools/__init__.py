"""The built-in tools, and how a tool is made. A model can do nothing that is not among its run's tools."""

from collections.abc import Mapping

from pocket_agent.core.events import TaskMode
from pocket_agent.tools import editing, reading, repair, running, searching

TOOLS = {
    tool.name: tool
    for tool in (
        reading.list_files,
        reading.read_file,
        running.run_tests,
        editing.propose_edit,
        running.finish,
        editing.write_test,
        editing.write_file,
        searching.search,
        running.run_python,
        editing.propose_edits,
        editing.delete_file,
        editing.move_file,
        repair.locate_fault,
        repair.search_fixes,
    )
}

DEFAULT_TOOLS = ("list_files", "read_file", "run_tests", "propose_edit", "finish")
PYTHON_TOOLS = ("locate_fault", "search_fixes")
"""No other language is offered these."""

MODE_TOOLS: Mapping[TaskMode, tuple[str, ...]] = {
    # A program that has always passed `--yes --write` must not begin to lose files.
    "fix": tuple(name for name in TOOLS if name not in ("delete_file", "move_file")),
    "feature": tuple(TOOLS),
    "refactor": tuple(TOOLS),
}
