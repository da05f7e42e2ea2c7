"""`pocket-agent mcp`: the tools and the sandbox, for an agent that someone already uses."""

import asyncio
import contextlib
from functools import partial
from pathlib import Path

import click

from pocket_agent.briefing.system import instructions_for_client
from pocket_agent.cli.extras import require
from pocket_agent.cli.interrupts import Interrupts
from pocket_agent.cli.project_options import ProjectOptions, project_options
from pocket_agent.cli.run_options import (
    load_policy,
    mode_option,
    patch_option,
    policy_option,
    trace_option,
)
from pocket_agent.cli.screen import Screen, showing_warnings
from pocket_agent.cli.views import show_warnings
from pocket_agent.core.log import Log
from pocket_agent.core.loop import end
from pocket_agent.errors import InputError
from pocket_agent.modes import TaskMode
from pocket_agent.policy.checks import idle_patterns
from pocket_agent.runs import start_run, tools_of
from pocket_agent.workspace.text import listed

_TASK = "Work on the project for the user of an MCP client"
_ASKS = (
    "The policy asks before some reading or running, and here only the client can ask you. "
    "So no tool is marked read-only. To keep a file from the agent whatever the client does, deny it."
)


@click.command("mcp")
@project_options
@mode_option
@policy_option
@trace_option
@patch_option
def mcp_command(
    options: ProjectOptions,
    mode: TaskMode | None,
    policy: Path | None,
    trace: Path | None,
    patch: Path | None,
) -> None:
    """Serve the tools on a copy of PROJECT to another agent, over MCP.

    An MCP client starts this command, and talks to it on standard input and output.
    PROJECT is a folder, a .zip, a .tar.gz, demo:python or demo:javascript. It is never changed.
    """
    require("mcp")
    from pocket_agent.cli.outputs import RunOutputs
    from pocket_agent.integrations.mcp import ToolServer
    from pocket_agent.integrations.pool import Browsers, Pool, PooledRunner
    from pocket_agent.packages.declared import for_the_tests
    from pocket_agent.packages.sources import Sources

    screen = Screen(stderr=True)
    imported = options.load(screen)
    added = options.added_to(imported.project)
    if left_out := [each for each in for_the_tests(added, imported.project) if each not in added]:
        screen.line(f"Not installed: {listed(left_out)}. Add --with-test-requirements.", "yellow")
    Sources(options.index_url, options.pyodide_url).checked()
    outputs = RunOutputs(imported, screen, trace, patch)
    outputs.check(options.source, policy, None)
    task = imported.task if imported.mode else _TASK
    start = partial(start_run, task=task, policy=load_policy(policy), mode=mode or imported.mode)
    system = instructions_for_client(start(imported.project).start)
    system += f"\n\nThe project comes with a task: {imported.task}" if imported.task else ""

    pool, installing = Pool(Browsers(1, options.index_url, options.pyodide_url)), asyncio.Lock()
    runner = PooledRunner(pool)
    log: Log | None = None

    async def prepare() -> Log:
        nonlocal log
        async with installing:
            if not log:
                log = start(await runner.install(imported.project, added), system=system)
                log.listeners.append(outputs.saver(log))
        return log

    blank = start(imported.project, system=system)
    how_to_apply = outputs.how_to_apply(patch.absolute() if patch else "FILE")
    show_warnings(screen, idle_patterns(blank.policy, blank.project))
    server = ToolServer(blank, prepare, runner, *_hints(blank, screen), how_to_apply)
    with Interrupts() as interrupts, showing_warnings(screen), contextlib.closing(pool):
        with contextlib.suppress(KeyboardInterrupt):
            interrupts.run(server.serve)
        if log:  # Clients also start a server only to list its tools.
            if not log.ended:
                end(log, "stopped")
            done, failed = outputs.keep(log)
            for line in done:
                screen.line(line)
            if failed:
                raise InputError("\n".join(failed))


def _hints(log: Log, screen: Screen) -> tuple[set[str], set[str]]:
    """The tools that are read-only, and those that are destructive. A client may call the first unasked."""
    tools = tools_of(log)
    edits = {name for name, tool in tools.items() if tool.kind == "edit" or tool.also_edits}
    others = tools.keys() - edits
    if any(
        rule.decision == "ask" and rule.tool in (*others, "read", "run", "*") for rule in log.policy.rules
    ):
        screen.line(_ASKS, "yellow")
        others = set()
    return others, {name for name in edits if not tools[name].adds_tests}
