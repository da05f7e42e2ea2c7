"""`pocket-agent run`: the agent, in a terminal."""

import sys
import traceback
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import get_args

import click

from pocket_agent.cli.files import FILE
from pocket_agent.cli.interrupts import Interrupts
from pocket_agent.cli.live import LiveTrace
from pocket_agent.cli.progress import ProgressBar
from pocket_agent.cli.project_options import ProjectOptions, project_options, sandbox_for
from pocket_agent.cli.reporting import Reporting, conclude, json_option
from pocket_agent.cli.reviewers import Nobody, Person
from pocket_agent.cli.run_options import (
    OFFLINE,
    WHERE_THE_KEY_GOES,
    budget_option,
    choose_model,
    load_policy,
    load_run,
    max_cost_option,
    max_steps_option,
    mode_option,
    patch_option,
    policy_option,
    tool_names,
    tools_option,
    trace_option,
)
from pocket_agent.cli.screen import Screen
from pocket_agent.cli.views import show_summary, show_tests
from pocket_agent.core.events import ErrorInfo, GapAccepted, RunEnded, Status
from pocket_agent.core.limits import MAX_COUNT, Limits
from pocket_agent.core.log import Log
from pocket_agent.core.loop import end
from pocket_agent.core.ports import AutoApprove
from pocket_agent.errors import InputError, RunError
from pocket_agent.models.http.presets import Effort, WireProtocol
from pocket_agent.models.profile import check_price
from pocket_agent.modes import DEFAULT_TASK, TaskMode
from pocket_agent.runs import run_agent, start_run
from pocket_agent.verdict.cost import parse_dollars
from pocket_agent.verdict.summary import Summary, summarise
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun

_BLANK = Summary("error", False, 0, 0, 0, 0, 0, 0.0, None).to_json()
_MOCK = (
    "The mock knows only the demo's bugs. For your own project, choose a model with --protocol and --model."
)
_TRY_THE_SOLVER = " With no key, --protocol solver searches for small fixes."


@click.command(cls=Reporting, blank=_BLANK)
@project_options
@click.option("--task", metavar="TEXT", help=f"Default: that of task.toml, or {DEFAULT_TASK}.")
@mode_option
@click.option(
    "--resume", type=FILE, metavar="TRACE", help="Continue this run, instead of starting on PROJECT."
)
@click.option("--message", metavar="TEXT", help="With --resume: say this to the model first.")
@tools_option
@policy_option
@click.option("--yes", is_flag=True, help="Approve whatever is asked. A deny stays a deny.")
@click.option(
    "--protocol",
    type=click.Choice([*OFFLINE, *get_args(WireProtocol)], case_sensitive=False),
    default="mock",
    help="Default: mock. solver is a search that needs no key. A key comes from POCKET_AGENT_API_KEY.",
)
@click.option("--base-url", default="", metavar="URL", help="Default: OpenAI's or Anthropic's own.")
@click.option("--model", "model_name", default="", metavar="NAME", help="The provider's id of the model.")
@max_steps_option
@budget_option
@click.option(
    "--max-output", type=click.IntRange(1), metavar="TOKENS", help="The output limit of each reply."
)
@max_cost_option
@click.option(
    "--context",
    type=click.IntRange(1, MAX_COUNT),
    metavar="TOKENS",
    help="The model's context window. Default: the provider's figure.",
)
@click.option(
    "--effort",
    type=click.Choice(get_args(Effort), case_sensitive=False),
    help="How hard the model thinks. Default: the provider's.",
)
@trace_option
@patch_option
@click.option("--write", is_flag=True, help="Change the project's folder, if verified or approved by you.")
@json_option
def run(
    options: ProjectOptions,
    task: str | None,
    mode: TaskMode | None,
    resume: Path | None,
    message: str | None,
    tools: str | None,
    policy: Path | None,
    yes: bool,
    protocol: str,
    base_url: str,
    model_name: str,
    max_steps: int,
    budget: int | None,
    max_output: int | None,
    max_cost: str | None,
    context: int | None,
    effort: Effort | None,
    trace: Path | None,
    patch: Path | None,
    write: bool,
    as_json: bool,
) -> None:
    """Let a model work on a copy of PROJECT, with you as its reviewer.

    PROJECT is a folder, a .zip, a .tar.gz, demo:python or demo:javascript.
    Exit status: 0 if the result is verified, 3 if it is unproven, 1 if it failed, 2 for unusable input.
    """
    asks = not yes and bool(sys.stdin) and sys.stdin.isatty()
    # A user must see the diff that they are asked about, wherever standard output goes.
    screen = Screen(stderr=as_json or (asks and not sys.stdout.isatty()))

    log: Log
    bar = ProgressBar()

    def start(project: Project) -> Log:
        """Once to refuse bad input at once, and again when the project has its packages."""
        return start_run(
            project,
            task=task or imported.task,
            tools=tool_names(tools),
            policy=rules,
            mode=mode or imported.mode,
        )

    async def work() -> None:
        nonlocal log
        sandbox = sandbox_for(log.project, options, is_pinned=bool(resume))
        async with sandbox as (ready, runner):
            log = log if resume else start(ready)
            live = LiveTrace(log, screen)
            log.listeners.append(outputs.saver(log))  # Before the live trace: what is shown is safe.
            await run_agent(
                log,
                model=model,
                runner=runner,
                reviewer=AutoApprove() if yes else Person(log, runner, screen) if asks else Nobody(),
                message=message or "",
                context=context,
                before_reply=[] if resume else [partial(check_installed, options)],
                on_fragment=live.on_fragment,
                on_event=live.show,
                on_progress=bar.show,
                **asdict(limits),
            )

    with Interrupts() as interrupts:
        from pocket_agent.cli.installing import check_installed
        from pocket_agent.cli.outputs import RunOutputs

        model = choose_model(protocol, model_name, base_url, max_output, effort)
        dollars = None if max_cost is None else parse_dollars("--max-cost", max_cost)
        check_price(model, dollars)
        limits = Limits(max_steps, budget, dollars).with_default_budget(is_free=protocol in OFFLINE)
        rules = load_policy(policy)
        if resume:
            fixed = {"--task": task, "--mode": mode, "--tools": tools}
            log, imported = load_run(resume, rules, options, fixed, write)
            for kind in options.accept:
                log.append(GapAccepted(kind))
        elif message is not None:
            raise InputError("--message goes with --resume. For a new run, say it in --task.")
        else:
            imported = options.load(screen)
            log = start(imported.project)
        outputs = RunOutputs(imported, screen, trace, patch, options.import_files if write else None)
        outputs.check(options.source, policy, resume)
        if protocol == "mock" and not imported.project.demo:
            screen.line(_MOCK + _TRY_THE_SOLVER * (imported.project.language == "python"), "yellow")
        if not yes and not asks:
            screen.line(
                "There is no terminal to ask at, so every ask is rejected. --yes approves them.", "yellow"
            )
        recorded = log.ended
        try:
            interrupts.run(work)
        except KeyboardInterrupt:
            _end(log, recorded, "stopped")
        except RunError as error:
            _end(log, recorded, "error", ErrorInfo(error.kind, error.message))
        except Exception:
            if not log.ended or log.ended is recorded:
                raise
            traceback.print_exc()  # A fault of ours. The log has it, and the work so far is still kept.
        done, failed = outputs.keep(log)
        if bar.unfinished and log.ended and log.ended.status in ("stopped", "error"):
            screen.line("The last test run did not end. Its results so far:", "bold")
            show_tests(screen, log.project, TestRun(bar.unfinished))
        _report(log, done, failed, as_json=as_json)


def _end(log: Log, recorded: RunEnded | None, status: Status, error: ErrorInfo | None = None) -> None:
    """The loop ends the log itself, unless the run did not get as far as the loop."""
    if log.ended is recorded:
        end(log, status, error)


def _report(log: Log, done: list[str], failed: list[str], *, as_json: bool) -> None:
    screen, summary = Screen(stderr=as_json), summarise(log)
    show_summary(screen, log)
    if summary.error and summary.error.kind == "auth":
        screen.line(WHERE_THE_KEY_GOES)
    for line in done:
        screen.line(line)
    error = ErrorInfo("input", "\n".join(failed)) if failed else None
    outcome = "failed" if summary.error and summary.verified else summary.outcome
    conclude(summary.to_json(), as_json=as_json, outcome=outcome, error=error)
