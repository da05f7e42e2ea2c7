"""`pocket-agent replay`: check a trace by running its calls again."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pocket_agent.cli.files import FILE, OutputFile, check_outputs, read_input
from pocket_agent.cli.interrupts import Interrupts
from pocket_agent.cli.progress import ProgressBar
from pocket_agent.cli.project_options import include_option, index_option, pyodide_option
from pocket_agent.cli.reporting import Reporting, conclude, json_option
from pocket_agent.cli.screen import Screen
from pocket_agent.json_text import JsonObject
from pocket_agent.runs import check_files
from pocket_agent.verdict.run import verification
from pocket_agent.verdict.summary import summarise

if TYPE_CHECKING:
    from pocket_agent.traces.replay import ReplayReport

_BLANK: JsonObject = {"matches": False, "difference": None, "skipped": [], "recorded": None, "error": None}


@click.command("replay", cls=Reporting, blank=_BLANK)
@click.argument("trace", type=FILE)
@click.argument("project", required=False)
@click.option("--atif", type=FILE, metavar="FILE", help="Also write the recorded run here, as ATIF v1.8.")
@include_option
@index_option
@pyodide_option
@json_option
def replay_command(
    trace: Path,
    project: str | None,
    atif: Path | None,
    include: tuple[str, ...],
    index_url: str,
    pyodide_url: str,
    as_json: bool,
) -> None:
    """Run the calls of TRACE again, with no model, and compare.

    PROJECT supplies the files that the policy hid, which a trace leaves out.
    Exit status: 0 if the replay matches the record, 1 if not, 2 for unusable input.
    """
    from pocket_agent.cli.installing import restore_for
    from pocket_agent.native.loading import load_task
    from pocket_agent.native.sandbox import open_sandbox
    from pocket_agent.traces.atif import dump_atif
    from pocket_agent.traces.file import LARGEST, load_trace
    from pocket_agent.traces.replay import replay

    screen = Screen(stderr=as_json)

    async def compare() -> "ReplayReport":
        async with open_sandbox(index_url, pyodide_url) as runner:
            await restore_for(log.start.project, runner.packages)
            return await replay(log, runner, on_progress=ProgressBar().show)

    with Interrupts() as interrupts:
        files = load_task(project, include=include).project.files if project else None
        log = load_trace(read_input(trace, LARGEST), files=files)
        check_outputs({"--atif": atif}, {"the trace": trace})
        if atif:
            OutputFile(atif, screen.line).save_or_rescue(dump_atif(log).encode())
            screen.line(f"Wrote ATIF to {atif}")
        check_files(log)
        screen.line(f"Replaying {log.project.name[:200]}. Steps: {log.steps}.", "bold")
        found = interrupts.run(compare)
    if difference := found.difference:
        screen.line(f"Step {difference.step} differs from the record.", "bold red")
        screen.line(f"    {difference.text}")
    else:
        screen.line("The replay matches the record.", "bold green")
        screen.line(f"Its verdict: {verification(log).verdict}")
    if found.caveat:
        screen.line(found.caveat, "yellow")
    report = {
        "matches": not difference,
        "difference": difference and asdict(difference),
        "skipped": [asdict(call) for call in found.skipped],
        "recorded": summarise(log).to_json(),
    }
    conclude(_BLANK | report, as_json=as_json, outcome="failed" if difference else "verified")
