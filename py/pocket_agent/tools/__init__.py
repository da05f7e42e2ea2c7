"""The tools. Every model is offered the same list, and can do nothing that is not on it."""

from pocket_agent.tools import editing, reading, running

TOOLS = {
    tool.spec.name: tool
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
