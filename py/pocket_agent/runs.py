"""Starting a run and driving it: the one way in, for the page, the terminal and the library."""

from collections.abc import Sequence

from pocket_agent.core.events import MessageSent, RunStarted
from pocket_agent.core.executor import Executor
from pocket_agent.core.limits import BUDGET, MAX_STEPS, limits_for
from pocket_agent.core.log import Log
from pocket_agent.core.loop import Agent
from pocket_agent.core.policy import Policy
from pocket_agent.core.ports import Model, OnFragment, Reviewer, Runner
from pocket_agent.core.prompt import SYSTEM, TASK
from pocket_agent.errors import InputError
from pocket_agent.policy.toml import read_policy
from pocket_agent.tools import DEFAULT_TOOLS, TOOLS
from pocket_agent.verdict.summary import Summary, summarise
from pocket_agent.workspace.project import Project


def default_tools(project: Project) -> tuple[str, ...]:
    """A demo is small enough to read whole. In anyone's own project, the agent can also search."""
    return DEFAULT_TOOLS if project.demo else (*DEFAULT_TOOLS, "search")


def parse_policy(toml: str) -> Policy:
    return read_policy(toml, TOOLS)


def start_run(
    project: Project, *, task: str = TASK, tools: Sequence[str] | None = None, policy: Policy | None = None
) -> Log:
    """A new log. Nothing runs until it is given to `run_agent`. `finish` is always among the tools."""
    names = {*(default_tools(project) if tools is None else tools), "finish"}
    if unknown := sorted(names - TOOLS.keys()):
        raise InputError(f"There is no tool called {unknown[0]!r}. Choose from: {', '.join(TOOLS)}.")
    specs = tuple(tool.spec for name, tool in TOOLS.items() if name in names)
    return Log([RunStarted(project, task.strip() or TASK, SYSTEM, specs, policy or Policy())])


async def run_agent(
    log: Log,
    *,
    model: Model,
    runner: Runner,
    reviewer: Reviewer,
    message: str = "",
    max_steps: int = MAX_STEPS,
    budget: int | None = BUDGET,
    on_fragment: OnFragment | None = None,
) -> Summary:
    """Run the log from where it stands. Cancel the task to stop, and call this again to continue."""
    limits = limits_for(log, model.name, max_steps, budget)
    if message.strip():
        log.append(MessageSent("person", message.strip()))
    await Agent(log, model, Executor(log, TOOLS, runner, reviewer), on_fragment).run(limits)
    return summarise(log)
