"""The built-in tools, and how a tool is made. A model can do nothing that is not among its run's tools."""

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

PYTHON_TOOLS = ("locate_fault", "search_fixes")
"""No other language is offered these."""
