"""`pocket-agent eval`: several models on many tasks, and a table of how they did."""

import contextlib
import re
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pocket_agent.cli.extras import require
from pocket_agent.cli.files import FILE, read_input
from pocket_agent.cli.project_options import index_option, pyodide_option, sandboxes_option, scheduler_option
from pocket_agent.cli.reporting import Reporting, conclude, json_option
from pocket_agent.cli.run_options import (
    OFFLINE,
    budget_option,
    load_policy,
    max_cost_option,
    max_steps_option,
    policy_option,
    tool_names,
    tools_option,
)
from pocket_agent.cli.screen import Screen, shorten, showing_warnings
from pocket_agent.cli.views import show_table
from pocket_agent.core.events import ErrorInfo
from pocket_agent.core.limits import Limits
from pocket_agent.errors import InputError
from pocket_agent.json_text import JsonObject
from pocket_agent.verdict.cost import dollars, parse_dollars
from pocket_agent.workspace.text import decode_text, plural

if TYPE_CHECKING:
    from pocket_agent.integrations.inspect.batch import Batch
    from pocket_agent.integrations.inspect.scores import Run

_MAX_SEEDS = 10_000


@click.command("eval", cls=Reporting, blank={"models": [], "skipped": [], "error": None})
@click.argument("tasks")
@click.option(
    "--model",
    "models",
    multiple=True,
    required=True,
    metavar="NAME",
    help="mock, solver, or Inspect's PROVIDER/MODEL. Can be repeated.",
)
@click.option("--seeds", metavar="A-B", help="With a demo: one task for each of these seeds, such as 1-20.")
@click.option(
    "--epochs", type=click.IntRange(1), default=1, metavar="N", help="Runs of each task. Default: 1."
)
@tools_option
@click.option("--system", type=FILE, metavar="FILE", help="A system prompt, in place of the usual one.")
@policy_option
@max_steps_option
@budget_option
@max_cost_option
@click.option("--time-limit", type=click.IntRange(1), metavar="SECONDS", help="Working time for each run.")
@sandboxes_option
@scheduler_option
@index_option
@pyodide_option
@click.option(
    "--log-dir",
    type=click.Path(path_type=Path),
    default="logs",
    metavar="DIR",
    help="For the logs and the traces. Runs logged there are not repeated. Default: logs.",
)
@json_option
def eval_command(
    tasks: str,
    models: tuple[str, ...],
    seeds: str | None,
    epochs: int,
    tools: str | None,
    system: Path | None,
    policy: Path | None,
    max_steps: int,
    budget: int | None,
    max_cost: str | None,
    time_limit: int | None,
    sandboxes: int | None,
    scheduler: str,
    index_url: str,
    pyodide_url: str,
    log_dir: Path,
    as_json: bool,
) -> None:
    """Let each model work on each of TASKS, and compare how many are verified.

    TASKS is a folder of projects, or demo:python or demo:javascript. The limits are for each run.
    Exit status: 0 if the batch is complete, whatever its verdicts, 1 if not, 2 for unusable input.
    """
    require("eval", *(["cluster"] if scheduler else []))
    from pocket_agent.integrations.inspect import read_tasks, use_sandboxes
    from pocket_agent.integrations.inspect.batch import Batch, Settings
    from pocket_agent.integrations.inspect.scores import score_model
    from pocket_agent.packages.sources import Sources

    sources = Sources(index_url, pyodide_url).checked()
    cost = None if max_cost is None else parse_dollars("--max-cost", max_cost)
    given = {
        "tools": tool_names(tools),
        "system": system and decode_text(read_input(system, 1_000_000), str(system)),
        "policy": policy and load_policy(policy),
    }
    agent = {name: value for name, value in given.items() if value is not None}
    samples = read_tasks(tasks, () if seeds is None else parse_seeds(seeds))
    batch = Batch(samples, epochs, log_dir.resolve())
    for name in map(str.strip, models):
        tokens = Limits(budget=budget).with_default_budget(is_free=name in OFFLINE).budget
        batch.add(name, Settings(max_steps, tokens, cost, time_limit, str(sources).strip(), agent), _prices)
    use_sandboxes(sandboxes, scheduler=scheduler, index_url=index_url, pyodide_url=pyodide_url)

    _run(batch, Screen(stderr=True))

    runs, screen = batch.runs(), Screen(stderr=as_json)
    scores = [score_model(name, runs) for name in batch.tasks]
    skipped = dict(sorted((run.task, run.skipped) for run in runs if run.skipped))
    screen.line()
    for task, why in skipped.items():
        screen.line(f"Skipped {task}: {why}", "yellow")
    _show_table(screen, scores)
    screen.line(
        f"Traces are in {log_dir / 'traces'}. `inspect view --log-dir {log_dir}` opens the logs.", "dim"
    )
    error = _batch_error(batch, runs)
    reasons = [{"task": task, "reason": why} for task, why in skipped.items()]
    conclude(
        {"models": scores, "skipped": reasons, "error": None},
        as_json=as_json,
        outcome="verified",
        error=error,
    )


def parse_seeds(text: str) -> list[int]:
    """Such as `1-20`, `1..20` or `3, 7, 10-12`."""
    seeds: list[int] = []
    for part in text.split(","):
        found = re.fullmatch(r"\s*(\d{1,12})\s*(?:(?:[-\u2013]|\.\.)\s*(\d{1,12})\s*)?", part)
        span = range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)
        if not 0 < len(span) <= _MAX_SEEDS:
            raise InputError(
                f"--seeds is {text!r:.40}. Give a range such as 1-20, of at most {_MAX_SEEDS:,}."
            )
        seeds += span
    return seeds


def _prices(base_url: str, name: str) -> Mapping[str, float]:
    from pocket_agent.models.prices import known_model

    known = known_model(base_url, name)
    return known.rates() if known and known.prices else {}


def _run(batch: "Batch", screen: Screen) -> None:
    earlier = [run for run in batch.runs() if not run.error]
    done = len(earlier)
    screen.line(
        f"{plural(len(batch.tasks), 'model')} on {plural(len(batch.samples), 'task')}: {batch.size:,} to run."
    )
    if done:
        screen.line(f"The logs hold {done:,} of those already. For a new batch, choose another --log-dir.")

    def show(run: "Run") -> None:
        nonlocal done
        done += 1
        outcome = run.skipped or shorten(run.error, 300) or _describe(run.result)
        which = f"{run.model} on {run.task}" + (f", epoch {run.epoch}" if batch.epochs > 1 else "")
        colour = (
            "green"
            if run.verified
            else "yellow"
            if run.skipped or run.result.get("outcome") == "unproven"
            else "red"
        )
        screen.line(f"[{done}/{batch.size}] {which}: {outcome}", colour)

    if done < batch.size:
        # Inspect closes its logs in good order only on Ctrl-C, which a background job inherits as ignored.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
        with showing_warnings(screen), contextlib.suppress(KeyboardInterrupt):
            batch.run(earlier, show)


def _describe(result: Mapping[str, object]) -> str:
    why = "" if result["status"] == "finished" else f" ({result['status']})"
    return f"{result['verdict']}{why}" + (
        ", and no file changed" if result["verified"] and not result["changed"] else ""
    )


def _batch_error(batch: "Batch", runs: Sequence["Run"]) -> ErrorInfo | None:
    again = "Run the same command again to continue."
    if left := batch.size - len(runs):
        return ErrorInfo("stopped", f"Stopped with {plural(left, 'run')} to go. {again}")
    if errors := [run.error for run in runs if run.error]:
        count = plural(len(errors), "run")
        return ErrorInfo(
            "runs", f"{count} could not be completed, such as with: {shorten(errors[0], 600)} {again}"
        )
    return ErrorInfo("input", "No task could be run.") if all(run.skipped for run in runs) else None


def _show_table(screen: Screen, scores: Sequence[JsonObject]) -> None:
    rows = [["Model", "Verified", "Share", "Warnings", "Errors", "Steps", "Tokens", "Cost", "Time"]]
    for score in scores:
        runs, spread, cost = score["runs"], score["stderr"], score["cost_usd"]
        share = (
            f"{score['verified'] / runs:.0%}" + ("" if spread is None else f" ± {spread:.0%}")
            if runs
            else "-"
        )
        row = [score["model"], f"{score['verified']} / {runs}", share, score["warnings"], score["errors"]]
        means = ["-"] * 4
        if runs:
            price = "-" if cost is None else dollars(cost)
            means = [f"{score['steps']:.1f}", f"{score['tokens']:,.0f}", price, f"{score['seconds']:.1f} s"]
        rows.append([*map(str, row), *means])
    show_table(screen, rows)
    screen.line("± is one standard error. Steps, tokens, cost and time are means for one run.", "dim")
