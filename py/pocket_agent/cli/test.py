"""`pocket-agent test`: a project's tests, in the sandbox."""

import click

from pocket_agent.cli.interrupts import Interrupts
from pocket_agent.cli.progress import ProgressBar
from pocket_agent.cli.project_options import ProjectOptions, project_options, sandbox_for
from pocket_agent.cli.reporting import Reporting, conclude, describe_failure, json_option
from pocket_agent.cli.screen import Screen
from pocket_agent.cli.views import describe_missing, show_how_to_accept, show_tests
from pocket_agent.errors import RunError
from pocket_agent.json_text import JsonObject
from pocket_agent.sandbox.progress import reporting_to
from pocket_agent.verdict.report import outcome_of
from pocket_agent.verdict.warnings import describe_unsupported
from pocket_agent.workspace.results import TestRun


def _report(tests: TestRun) -> JsonObject:
    results = [result.to_json() for result in tests.results]
    aside = {"set_aside": tests.set_aside} if tests.set_aside else {}
    unrun = {"unrun": tests.unrun} if tests.unrun else {}
    return {"results": results, "counts": tests.counts, "notes": tests.notes, "error": None} | aside | unrun


@click.command(cls=Reporting, blank=_report(TestRun(())))
@project_options
@json_option
def test(options: ProjectOptions, as_json: bool) -> None:
    """Run the tests of PROJECT in the sandbox.

    PROJECT is a folder, a .zip, a .tar.gz, demo:python or demo:javascript.
    Exit status: 0 if the tests are green, 3 if some could not run here, 1 if not green, 2 for unusable input.
    """
    screen, error = Screen(stderr=as_json), None
    bar = ProgressBar()

    async def run_tests() -> TestRun:
        async with sandbox_for(project, options) as (ready, runner):
            with reporting_to(bar.show):
                return await runner.run_tests(ready.as_evidence())

    with Interrupts() as interrupts:
        project = options.load(screen).project
        try:
            tests = interrupts.run(run_tests)
        except (KeyboardInterrupt, RunError) as failure:
            if not bar.unfinished:
                raise
            tests, error = TestRun(bar.unfinished), describe_failure(failure)
    outcome = outcome_of(project, tests)
    if not as_json:
        show_tests(screen, project, tests)
    if not tests.green and (modules := tests.missing_modules):
        screen.line(describe_missing(modules), "yellow")
    if project.hidden_tests and not project.demo:
        screen.line("The hidden tests are left out. Only a verdict runs them.", "dim")
    if outcome == "unproven":
        screen.line(f"Unproven: {describe_unsupported(tests)}", "bold yellow")
        show_how_to_accept(screen, ["unsupported"])
    report = _report(tests) | {"notes": (*project.env_notes, *tests.notes)}
    conclude(report, as_json=as_json, outcome=outcome, error=error)
