"""The options of a run, and how they become a model, a policy and a resumed log."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pocket_agent.cli.files import FILE, read_input
from pocket_agent.cli.project_options import ProjectOptions
from pocket_agent.core.limits import BUDGET, MAX_STEPS
from pocket_agent.core.log import Log
from pocket_agent.core.policy import Policy
from pocket_agent.core.ports import Model
from pocket_agent.errors import ApiKeyError, InputError
from pocket_agent.models.http.presets import Effort
from pocket_agent.modes import MODES
from pocket_agent.toolbox import parse_policy
from pocket_agent.workspace.text import decode_text

if TYPE_CHECKING:
    from pocket_agent.projects.importing import Imported

OFFLINE = ("mock", "solver")
KEY = "POCKET_AGENT_API_KEY"
WHERE_THE_KEY_GOES = f"The command takes the key from the environment variable {KEY}."

mode_option = click.option(
    "--mode",
    type=click.Choice(list(MODES), case_sensitive=False),
    help="Sets the tools, what may change, and the verdict. Default: that of task.toml, or fix.",
)
policy_option = click.option("--policy", type=FILE, metavar="FILE", help="Rules in TOML: allow, ask or deny.")
tools_option = click.option(
    "--tools", metavar="A,B,...", help="The tools to offer, in place of the usual ones."
)
trace_option = click.option("--trace", type=FILE, metavar="FILE", help="Write the run here, to replay it.")
patch_option = click.option(
    "--patch", type=FILE, metavar="FILE", help="Write the changes here, for git apply."
)
max_steps_option = click.option(
    "--max-steps", type=click.IntRange(1), default=MAX_STEPS, metavar="N", help=f"Default: {MAX_STEPS}."
)
budget_option = click.option(
    "--budget", type=click.IntRange(1), metavar="TOKENS", help=f"Default: {BUDGET}; none for mock and solver."
)
max_cost_option = click.option(
    "--max-cost", metavar="USD", help="End the run once it has cost this many dollars."
)


def tool_names(given: str | None) -> list[str] | None:
    return None if given is None else given.replace(",", " ").split()


def choose_model(
    protocol: str, name: str, base_url: str, max_output: int | None, effort: Effort | None
) -> Model:
    from pocket_agent.demos.mock.model import MockModel
    from pocket_agent.models.providers import build_model
    from pocket_agent.native.transport import HttpxTransport
    from pocket_agent.solver.model import SolverModel

    key = os.environ.pop(KEY, "")  # Taken out, so that no process that we start inherits it.
    if protocol in OFFLINE:
        if name or base_url or max_output or effort:
            raise InputError(
                "--model, --base-url, --max-output and --effort need "
                "--protocol openai, responses or anthropic."
            )
        return MockModel() if protocol == "mock" else SolverModel()
    if not name.strip():
        raise InputError(f"--protocol {protocol} needs --model, with the id of one of the provider's models.")
    try:
        return build_model(
            protocol,
            model=name,
            base_url=base_url,
            api_key=key,
            transport=HttpxTransport(),
            max_output_tokens=max_output,
            effort=effort,
        )
    except ApiKeyError as error:
        raise InputError(f"{error} {WHERE_THE_KEY_GOES}") from None


def load_run(
    path: Path, policy: Policy, project: ProjectOptions, start: Mapping[str, str | None], write: bool
) -> "tuple[Log, Imported]":
    """`start` has the other options that only a new run can take. PROJECT supplies the hidden files."""
    from pocket_agent.projects.importing import Imported
    from pocket_agent.traces.file import LARGEST, load_trace
    from pocket_agent.traces.timeline import adopt, fork

    fixed = {
        "--seed": project.seed,
        "--tests": project.tests,
        "--all-tests": project.all_tests or None,
        "--set-aside": project.set_aside,
        "--with": project.requirements,
        "--with-test-requirements": project.with_test_requirements or None,
        "--env": project.env,
        "--timeout": project.timeout,
        "--include": () if project.source else project.include,
        **start,
    }
    if given := [name for name, value in fixed.items() if value not in (None, ())]:
        raise InputError(
            f"--resume takes the project, the task, the mode and the tools from the trace. Leave out "
            f"{' and '.join(given)}. To tell the model something new, use --message."
        )
    if write:
        raise InputError("--write cannot go with --resume, since a trace names no folder. Use --patch.")
    data, supplied = read_input(path, LARGEST), project.import_files() if project.source else None
    try:
        record = load_trace(data, files=supplied.project.files if supplied else None)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if supplied and not record.hidden_files:
        raise InputError("--resume takes the project from the trace, which hides no file. Leave out PROJECT.")
    adopt(log := fork(record), record, policy)
    return log, replace(supplied, project=log.start.project) if supplied else Imported(log.start.project)


def load_policy(path: Path | None) -> Policy:
    if path is None:
        return Policy()
    data = read_input(path, 1_000_000)
    try:
        return parse_policy(decode_text(data, "The policy"))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
