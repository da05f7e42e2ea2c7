"""`pocket-agent verify`: the verdict on a change that was made anywhere."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pocket_agent.cli.files import FILE, OutputFile, check_outputs, files_at_risk, read_input
from pocket_agent.cli.interrupts import Interrupts
from pocket_agent.cli.progress import ProgressBar
from pocket_agent.cli.project_options import ProjectOptions, project_options
from pocket_agent.cli.reporting import Reporting, conclude, describe_failure, json_option
from pocket_agent.cli.reports import MARK, NOT_JUDGED, as_junit, as_markdown, as_object
from pocket_agent.cli.run_options import mode_option
from pocket_agent.cli.screen import Screen
from pocket_agent.cli.views import describe_missing, show_report
from pocket_agent.errors import InputError, RunError
from pocket_agent.modes import DEFAULT_TASK, TaskMode
from pocket_agent.projects.limits import MAX_PROJECT_BYTES
from pocket_agent.sandbox.ports import Result, Sandbox, SandboxWrapper
from pocket_agent.sandbox.progress import reporting_to
from pocket_agent.verdict.report import Report
from pocket_agent.verdict.verification import verify
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project

if TYPE_CHECKING:
    from pocket_agent.native.patching import Changed
    from pocket_agent.native.runner import NativeRunner
    from pocket_agent.projects.importing import Imported


@click.command("verify", cls=Reporting, blank=as_object(NOT_JUDGED))
@project_options
@click.argument("patch", type=FILE, required=False)
@click.option("--base", metavar="REF", help="Judge the folder as it is now, against this git revision.")
@mode_option
@click.option("--markdown", type=FILE, metavar="FILE", help="Write the report here, for a pull request.")
@click.option("--junit", type=FILE, metavar="FILE", help="Write the report here, as JUnit XML.")
@json_option
def verify_command(
    options: ProjectOptions,
    patch: Path | None,
    base: str | None,
    mode: TaskMode | None,
    markdown: Path | None,
    junit: Path | None,
    as_json: bool,
) -> None:
    """Judge PATCH on PROJECT, or PROJECT against a git revision. Neither is changed.

    PATCH is a file, or - for standard input. The settings and hidden tests are those from before the change.
    Exit status: 0 if the change is verified, 3 if it is unproven, 1 if it failed, 2 for unusable input.
    """
    if (patch is None) == (base is None):
        raise InputError("Give PROJECT, and then either a PATCH or --base REF.")
    screen, error, notes = Screen(stderr=as_json), None, tuple[str, ...]()
    at_risk = files_at_risk(
        Path(options.source or ""), (markdown, junit), lambda start: MARK.encode() in start
    )
    check_outputs({"--markdown": markdown, "--junit": junit}, {"the patch": patch, **at_risk})
    with Interrupts() as interrupts:
        try:
            original, changed = _both_sides(options, patch, base)
            report = interrupts.run(lambda: _judge(options, original, changed, mode))
            show_report(screen, report, notes := (*changed.notes, *_advice(report)))
        except (InputError, RunError, KeyboardInterrupt) as failure:
            # The files are written all the same, or an earlier report would pass for this one.
            error = describe_failure(failure)
            report, notes = NOT_JUDGED, (error.message,)
        for path, write in (markdown, as_markdown), (junit, as_junit):
            if path:
                OutputFile(path, screen.line).save_or_rescue(write(report, notes).encode())
    conclude(as_object(report, () if error else notes), as_json=as_json, outcome=report.outcome, error=error)


def _advice(report: Report) -> Iterator[str]:
    if missing := report.results.missing_modules:
        yield describe_missing(missing)
    elif report.tests.left_red:
        yield "What is left red was red before. If the change is not about that, use --set-aside TEST."


def _both_sides(options: ProjectOptions, patch: Path | None, base: str | None) -> "tuple[Imported, Changed]":
    from pocket_agent.native.patching import Changed, apply_patch
    from pocket_agent.native.revision import at_revision

    given = options.import_files(as_they_are=True)
    if patch:
        source = Path("/dev/stdin") if str(patch) == "-" else patch
        return given, apply_patch(given, read_input(source, MAX_PROJECT_BYTES))
    if not (given.folder and Path(options.source or "").expanduser().is_dir()):
        raise InputError("--base needs a PROJECT that is a folder in a git repository.")
    original, left_out = at_revision(given, base or "", options.include)
    return original, Changed(given.project.files, tuple(left_out))


async def _judge(
    options: ProjectOptions, original: "Imported", changed: "Changed", mode: TaskMode | None
) -> Report:
    from pocket_agent.native.sandbox import open_sandbox
    from pocket_agent.projects.task import as_task

    task = options.applied_to(as_task(original), Screen(stderr=True))
    project, withheld = task.project, original.project.files.real.keys() - task.project.files.keys()
    files = changed.files.only(lambda path: path not in withheld)
    added = replace(options, with_test_requirements=False).added_to(project)  # Those are always installed.
    async with open_sandbox(options.index_url, options.pyodide_url) as sandbox:
        runner = await _with_own_packages(sandbox, project, files, added)
        with reporting_to(ProgressBar().show):
            report = await verify(
                project, files, runner=runner, mode=mode or task.mode or "fix", task=task.task or DEFAULT_TASK
            )
    for note in project.env_notes:
        Screen(stderr=True).line(f"Note: {note}", "yellow")
    edits = (edit for edit in changed.files.changes_since(original.project.files) if edit.path in withheld)
    messages = (
        f"{edit.path} is a part of the task, and was changed. The original was used." for edit in edits
    )
    report = report.with_gaps("tests_changed", messages, project.accept)
    return report.leaving_out(changed.left_out, project.accept)


async def _with_own_packages(
    sandbox: "NativeRunner", project: Project, files: Workspace, added: Sequence[str]
) -> Sandbox:
    """Each side's code runs with the packages that it declares. Both have all that the tests need."""
    from pocket_agent.cli.installing import install_for
    from pocket_agent.packages.declared import declared_as, for_the_tests

    sides = project, project.with_files(files)
    added = for_the_tests(added, *sides)
    by_needs = {declared_as("runtime", side): side for side in sides}
    pins = {
        needs: (await install_for(side, added, sandbox.packages)).dependencies
        for needs, side in by_needs.items()
    }
    last = [*pins.values()][-1]

    class Pinned(SandboxWrapper):
        async def forward(
            self, project: Project, call: Callable[[Sandbox, Project], Awaitable[Result]]
        ) -> Result:
            own = pins.get(declared_as("runtime", project), last) if len(pins) > 1 else last
            return await call(self.sandbox, replace(project, dependencies=own))

    return Pinned(sandbox)
