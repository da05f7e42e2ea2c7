"""The built-in tools, and how a tool is made. A model can do nothing that is not among its run's tools."""

from pocket_agent.tools import editing, reading, running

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
        reading.search,
        running.run_python,
    )
}

DEFAULT_TOOLS = ("list_files", "read_file", "run_tests", "propose_edit", "finish")
