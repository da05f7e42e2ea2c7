"""The tools that come with the product, and which tools a run is given."""

from collections.abc import Iterable, Sequence
from itertools import chain

from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolSpec
from pocket_agent.core.policy import Policy
from pocket_agent.core.tool import Tool
from pocket_agent.errors import InputError
from pocket_agent.modes import TaskMode, mode_named
from pocket_agent.policy.toml import read_policy
from pocket_agent.solver.tools import locate_fault, search_fixes
from pocket_agent.tools import editing, reading, running, searching
from pocket_agent.tools.define import DEFINED
from pocket_agent.workspace.project import Project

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
        locate_fault,
        search_fixes,
    )
}


def parse_policy(toml: str) -> Policy:
    """A rule may name a built-in tool, or one that `@tool` has made by now."""
    own = set(DEFINED).difference(TOOLS.values())
    pathless = {"run", *(name for name, tool in TOOLS.items() if tool.kind == "run" and not tool.paths)}
    pathless -= {tool.name for tool in own} | {tool.kind for tool in own if tool.paths}
    return read_policy(toml, [*TOOLS, *sorted({tool.name for tool in own} - TOOLS.keys())], pathless)


def default_tools(project: Project, mode: TaskMode | None) -> tuple[str, ...]:
    return tuple(name for name in mode_named(mode).tools if TOOLS[name].language in (None, project.language))


def choose_tools(*lists: Sequence[str | Tool]) -> tuple[tuple[ToolSpec, ...], list[Tool]]:
    """What the model is offered, with the built-in tools first. And the tools that are not built in."""
    for given in lists:
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise InputError("Give tools as a list, even if there is only one.")
    chosen = dict.fromkeys(map(_tool, chain(*lists, [running.finish])))
    custom = [tool for tool in chosen if tool not in TOOLS.values()]
    specs = tuple(tool.spec for tool in (*TOOLS.values(), *custom) if tool in chosen)
    names = [spec.name for spec in specs]
    if twice := [name for name in names if names.count(name) > 1]:
        raise InputError(f"Two of the run's tools are called {twice[0]}. Rename one, or leave it out.")
    return specs, custom


def tools_to_add(log: Log, brought: Iterable[Tool]) -> list[Tool]:
    """The log is given the code of a model's tools. Returns those that the run does not offer yet."""
    tools = list(map(_tool, brought))
    for tool in tools:
        if tool.kind == "edit":
            raise InputError(f"A model cannot bring {tool.name}, which edits. Give it to start_run.")
        if TOOLS.get(tool.name, tool) is not tool:
            raise InputError(f"The model's tool {tool.name} has the name of a built-in one. Rename it.")
    log.custom_tools |= {tool.name: tool for tool in tools if tool.name not in {*TOOLS, *log.custom_tools}}
    offered, languages = {spec.name for spec in log.tools}, (None, log.start.project.language)
    return [tool for tool in dict.fromkeys(tools) if tool.name not in offered and tool.language in languages]


def _tool(given: object) -> Tool:
    if isinstance(given, Tool):
        return given
    if callable(given):
        raise InputError(f"{getattr(given, '__name__', given)} is not a tool yet. Put @tool above it.")
    if not isinstance(given, str) or given not in TOOLS:
        raise InputError(f"There is no tool called {given!r}. Choose from: {', '.join(TOOLS)}.")
    return TOOLS[given]
