"""Starting a run and driving it: the one way in, for the page, the terminal and the library."""

import inspect
import logging
from collections.abc import Awaitable, Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from functools import partial
from typing import TypeVar

from pocket_agent.briefing.context import ContextWindow
from pocket_agent.briefing.news import briefing
from pocket_agent.briefing.system import system_prompt
from pocket_agent.core.events import (
    AgentStarted,
    Event,
    FilesChanged,
    MessageSent,
    ModelReplied,
    Noticed,
    RunStarted,
    TestsRan,
)
from pocket_agent.core.executor import Executor
from pocket_agent.core.limits import BUDGET, MAX_COUNT, MAX_STEPS, Limits
from pocket_agent.core.log import Log
from pocket_agent.core.loop import Agent, end, end_on_failure
from pocket_agent.core.messages import Reply, ToolResult, ToolUse
from pocket_agent.core.policy import Policy
from pocket_agent.core.ports import Model, OnFragment, Reviewer, Runner
from pocket_agent.core.tool import Tool
from pocket_agent.errors import InputError, ModelError
from pocket_agent.languages import LANGUAGES
from pocket_agent.models.profile import check_price, no_price, profile_of
from pocket_agent.models.sanitise import SanitisedModel, sanitise_reply
from pocket_agent.modes import DEFAULT_TASK, TaskMode, mode_named
from pocket_agent.policy.checks import check_rules, idle_patterns
from pocket_agent.policy.gate import PolicyGate
from pocket_agent.sandbox.ports import reads_code
from pocket_agent.sandbox.progress import OnProgress, reporting_to
from pocket_agent.toolbox import TOOLS, choose_tools, default_tools, tools_to_add
from pocket_agent.tools.context import open_context
from pocket_agent.tools.reading import read_file
from pocket_agent.verdict.protection import protect
from pocket_agent.verdict.run import has_unpriced_reply, known_gaps, warnings_about
from pocket_agent.verdict.summary import Summary, summarise
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import listed

OnEvent = Callable[[Event], object]
_Amount = TypeVar("_Amount", int, float)

_logger = logging.getLogger(__name__)


def start_run(
    project: Project,
    *,
    task: str = DEFAULT_TASK,
    tools: Sequence[str | Tool] | None = None,
    extra_tools: Sequence[str | Tool] = (),
    policy: Policy | None = None,
    system: str | None = None,
    mode: TaskMode | None = None,
    opened: Workspace | None = None,
) -> Log:
    """A new log. Nothing runs until it is given to `run_agent`. `finish` is always among the tools."""
    if not isinstance(system, str | None):
        raise InputError(
            f"system must be text, and not {type(system).__name__}. Leave it out for the usual prompt."
        )
    mode_named(mode)
    check_rules(policy or Policy(), project)
    mode = mode or (None if project.demo else "fix")
    specs, custom = choose_tools(default_tools(project, mode) if tools is None else tools, extra_tools)
    names = tuple(tool.name for tool in custom)
    start = RunStarted(project, task.strip() or DEFAULT_TASK, "", specs, policy or Policy(), names, mode=mode)
    opened = opened and project.without_hidden(opened)
    start = replace(start, opened=None if opened == project.files else opened)
    return Log([replace(start, system=system_prompt(start) if system is None else system)], custom)


async def run_agent(
    log: Log,
    *,
    model: Model,
    runner: Runner,
    reviewer: Reviewer,
    message: str = "",
    max_steps: int | None = MAX_STEPS,
    budget: int | None = BUDGET,
    max_cost: float | None = None,
    context: int | None = None,
    before_reply: Sequence[Callable[[Log], Awaitable[None]]] = (),
    on_fragment: OnFragment | None = None,
    on_event: OnEvent | None = None,
    on_progress: OnProgress | None = None,
) -> Summary:
    """Run the log from where it stands. Cancel the task to stop, and call this again to continue."""
    limits, profile = _totals(log, Limits(max_steps, budget, max_cost)), profile_of(model)
    check_files(log)
    check_testable(log, runner)
    check_price(model, max_cost)
    limits = replace(limits, max_cost=None) if profile.pricing == "free" else limits
    if context is not None and not (isinstance(context, int) and 1 <= context <= MAX_COUNT):
        raise InputError(f"The context window is {context!r:.40}. Give a number of tokens, or leave it out.")
    added = tools_to_add(log, profile.tools)
    if missing := missing_tools(log):
        _logger.warning("Calls to %a will fail. Pass these tools to load_trace.", missing)
    executor = executor_for(log, runner, reviewer, added, on_progress)
    window = ContextWindow(log, executor.tools, profile, context)
    first_tests = partial(_run_first_tests, runner, on_progress)
    check_cost, brief = partial(_check_cost_limit, model), partial(briefing, runner)
    agent = Agent(
        log,
        SanitisedModel(model, log),
        executor,
        before_reply=[first_tests, _tell_of_known_gaps, *before_reply, check_cost, brief, window.trim],
        ask_with_less=window.ask_with_less,
        on_fragment=on_fragment,
    )
    specs = tuple(tool.spec for tool in added)
    with _subscribed(log, on_event):
        if message.strip():
            log.append(MessageSent("person", message.strip()))
        await agent.run(AgentStarted(model.name, missing_tools=missing, added_tools=specs, **asdict(limits)))
    return summarise(log)


async def call_tool(
    log: Log, call: ToolUse, *, runner: Runner, reviewer: Reviewer, on_event: OnEvent | None = None
) -> ToolResult:
    """Execute one call as a step of the run, with the caller in the model's place and no limits."""
    check_files(log)
    check_testable(log, runner)
    async with log.lock:
        if log.unanswered_calls:
            raise InputError("The run has a call that is still open. Let run_agent answer it first.")
        reply = sanitise_reply(Reply((replace(call, id=call.id or f"direct_{log.steps + 1}"),)))
        with _subscribed(log, on_event), end_on_failure(log):
            started = AgentStarted("direct calls", None, None, missing_tools(log))
            is_going = not (log.ended or log.checked) and log.limits == Limits()
            if not (log.agent and is_going and replace(log.agent, at=started.at) == started):
                log.append(started)
            await _run_first_tests(runner, None, log)
            log.append(ModelReplied(reply, 0.0))
            result = await executor_for(log, runner, reviewer).answer(reply.calls[0])
            if log.is_finished:
                end(log, "finished")
            return result


def edit_by_hand(log: Log, files: Workspace) -> None:
    """Make these the run's files. The model is told which changed, but never of one that it may not read."""
    if not (edits := tuple(files.changes_since(log.files))):
        return
    seen = [edit for edit in edits if not log.policy.hides(edit.path)]
    which = listed([f"{edit.path} ({edit.verb.removesuffix('e')}ed)" for edit in seen], 20)
    text = f"The reviewer changed files by hand{which and ': '}{which}. Read again before you edit."
    log.append(FilesChanged(edits, "hand_edit"))
    log.append(MessageSent("hand_edit", text, tuple(edit.path for edit in seen)))


def executor_for(
    log: Log,
    runner: Runner,
    reviewer: Reviewer,
    added: Iterable[Tool] = (),
    on_progress: OnProgress | None = None,
) -> Executor:
    tools, gate = tools_of(log) | {tool.name: tool for tool in added}, gate_for(log)
    return Executor(log, tools, reviewer, gate, partial(open_context, gate, runner, on_progress))


def gate_for(log: Log) -> PolicyGate:
    def warn(edits: Sequence[Edit]) -> list[str]:
        return [found.message for found in warnings_about(log, edits)]

    return PolicyGate(log, read_file, partial(protect, log), warn)


def tools_of(log: Log) -> dict[str, Tool]:
    """The run's tools whose code is available. A newer built-in never replaces a custom namesake."""
    built_in = {name: tool for name, tool in TOOLS.items() if name not in log.start.custom_tools}
    known = log.custom_tools | built_in
    return {spec.name: known[spec.name] for spec in log.tools if spec.name in known}


def check_files(log: Log) -> None:
    if paths := [path[:200] for path in log.start.project.left_out]:
        raise InputError(
            f"The trace was exported without {listed(paths)}, which its policy hides, and the run needs "
            f"{'them' if paths[1:] else 'that file'}. Supply the project too: open it first on the page, "
            "give it as PROJECT in a command, or pass files= to load_trace. Include a file that import skips."
        )


def check_testable(log: Log, runner: Runner) -> None:
    """A runner of one's own may run anything, and whoever accepts changed tests may mean to port them."""
    if log.steps or not reads_code(runner) or "tests_changed" in log.project.accept:
        return
    if why := LANGUAGES[log.project.language].why_untestable(log.project):
        raise InputError(f"No run could be verified, since this project's tests cannot run here: {why}")


def missing_tools(log: Log) -> tuple[str, ...]:
    available = tools_of(log)
    return tuple(spec.name for spec in log.tools if spec.name not in available)


async def _run_first_tests(runner: Runner, on_progress: OnProgress | None, log: Log) -> None:
    """The verdict compares with these, so they run before any call does."""
    if log.first_tests is None:
        with reporting_to(on_progress):
            tests = await runner.run_tests(log.project.as_evidence())
        log.append(TestsRan(tests))


async def _tell_of_known_gaps(log: Log) -> None:
    """Before any token is spent."""
    if not (log.steps or any(isinstance(event, Noticed) for event in log.events)):
        for text in (*idle_patterns(log.policy, log.project), *_about_hidden_reads(log), *known_gaps(log)):
            log.append(Noticed("warning", text))


def _about_hidden_reads(log: Log) -> Iterator[str]:
    read = (log.first_tests and log.first_tests.read) or ()
    if log.project.language == "python" and (paths := [path for path in log.hidden_files if path in read]):
        yield (
            f"The tests read {listed(paths)}, which the policy hides. Of a failure that depends on that, "
            "the model gets only the line numbers."
        )


async def _check_cost_limit(model: Model, log: Log) -> None:
    """The limit may have been set during the run, and a server may fail to report what a reply cost."""
    if log.limits.max_cost and (profile_of(model).pricing == "unknown" or has_unpriced_reply(log)):
        raise ModelError("bad_request", no_price(model.name))


def _totals(log: Log, given: Limits) -> Limits:
    """Each start gives `max_steps` more steps. It gives more tokens or money once the last are spent."""
    steps, budget, cost, waits = given.max_steps, given.budget, given.max_cost, bool(log.pending)
    # A step that waits for its review has been paid for, and can be finished with no more.
    if (steps is not None and steps < (0 if waits else 1)) or (budget is not None and budget < 1):
        raise InputError("The step limit and the token budget must each be at least 1.")
    if cost is not None and not (isinstance(cost, int | float) and cost > 0):
        raise InputError(f"The cost limit is {cost!r:.40}. Give US dollars above 0, or leave it out.")
    return Limits(
        None if steps is None else min(log.steps + steps, MAX_COUNT),
        _total(budget, log.tokens, log.limits.budget, waits),
        _total(cost, log.usage.cost or 0.0, log.limits.max_cost, waits),
    )


def _total(given: _Amount | None, spent: _Amount, earlier: _Amount | None, waits: bool) -> _Amount | None:
    if given is not None and given <= spent:
        given = min(earlier, spent + given) if earlier and (earlier > spent or waits) else spent + given
    return given and min(given, MAX_COUNT)


@contextmanager
def _subscribed(log: Log, on_event: OnEvent | None) -> Iterator[None]:
    if inspect.iscoroutinefunction(on_event):
        raise InputError("on_event must not be async. To await events, pass put_nowait of an asyncio.Queue.")

    def listener(event: Event) -> None:
        try:
            if on_event:
                on_event(event)
        except Exception:
            # Raised here, it could leave an edit in the log with half of its events.
            _logger.exception("on_event failed on %s.", type(event).__name__)

    log.listeners.append(listener)
    try:
        yield
    finally:
        log.listeners.remove(listener)
