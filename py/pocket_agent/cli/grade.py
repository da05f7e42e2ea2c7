"""`pocket-agent grade`: a verdict on each answer to one task."""

import asyncio
import contextlib
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pocket_agent.cli.extras import require
from pocket_agent.cli.files import FILE, OutputFile, check_outputs, files_at_risk
from pocket_agent.cli.grades import Grade, as_csv, show_grades, with_duplicates
from pocket_agent.cli.interrupts import Interrupts
from pocket_agent.cli.project_options import (
    ProjectOptions,
    project_options,
    sandboxes_option,
    scheduler_option,
)
from pocket_agent.cli.reporting import Reporting, conclude, describe_failure, json_option
from pocket_agent.cli.screen import Screen, shorten, showing_warnings
from pocket_agent.cli.views import COLOURS
from pocket_agent.core.events import ErrorInfo
from pocket_agent.errors import InputError, RunError
from pocket_agent.modes import DEFAULT_TASK
from pocket_agent.sandbox.ports import Sandbox, SandboxWrapper
from pocket_agent.verdict.report import Report
from pocket_agent.verdict.verification import verify
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun
from pocket_agent.workspace.text import listed, plural

if TYPE_CHECKING:
    from pocket_agent.integrations.pool import Pool
    from pocket_agent.native.answers import Answer
    from pocket_agent.projects.importing import Imported

_SPARE_TESTS = 10
"""A test run may take as long as if each of the task's tests, and this many more, used its whole timeout."""


@click.command("grade", cls=Reporting, blank={"hand_ins": [], "error": None})
@project_options
@click.argument("hand_ins", metavar="HAND_IN...", type=FILE, nargs=-1)
@click.option("--csv", "table", type=FILE, metavar="FILE", help="Write the table here, for a spreadsheet.")
@sandboxes_option
@scheduler_option
@json_option
def grade_command(
    options: ProjectOptions,
    hand_ins: tuple[Path, ...],
    table: Path | None,
    sandboxes: int | None,
    scheduler: str,
    as_json: bool,
) -> None:
    """Judge each HAND_IN anew on the teacher's PROJECT, with its hidden tests.

    PROJECT is a task folder, its zip, or an exercise file. A HAND_IN is a file from Hand in, a patch, a zip,
    or a folder of these. Exit status: 0 if each has its row, whatever the verdicts, 1 if not, 2 for
    unusable input.
    """
    require(*["cluster"] if scheduler else [])
    from pocket_agent.integrations.pool import open_pool
    from pocket_agent.native.answers import answers_in

    progress, error = Screen(stderr=True), None
    task, output = options.load(progress), table and OutputFile(table, progress.line)
    if not (answers := [each for path in hand_ins for each in answers_in(path, task.project)]):
        raise InputError("There is nothing to grade. After the task, give the hand-ins, or a folder of them.")
    at_risk = files_at_risk(Path(options.source or ""), [table], lambda start: b"Name,Outcome," in start)
    check_outputs({"--csv": table}, at_risk | {f"the hand-in {each.path}": each.path for each in answers})
    pool = open_pool(sandboxes, scheduler, options.index_url, options.pyodide_url, most=len(answers))
    grading = _Grading(task, answers, pool, progress)
    with Interrupts() as interrupts, showing_warnings(progress), contextlib.closing(pool):
        try:
            interrupts.run(lambda: grading.run(options.added_to(task.project)))
        except (KeyboardInterrupt, RunError) as failure:
            if not grading.done:
                raise
            error = describe_failure(failure)
        grades = with_duplicates(grading.grades)
        show_grades(Screen(stderr=as_json), grades)
        if output:
            output.save_or_rescue(as_csv(grades))
    if not error and (lost := [each.answer.name for each in grades if each.answer.problem == "error"]):
        error = ErrorInfo("sandbox", f"These could not be judged, so try them again: {listed(lost)}.")
    report = {"hand_ins": [each.to_json() for each in grades], "error": None}
    conclude(report, as_json=as_json, outcome="verified", error=error)


class _Grading:
    def __init__(self, task: "Imported", answers: "Sequence[Answer]", pool: "Pool", screen: Screen) -> None:
        self._task, self._pool, self._screen = task, pool, screen
        self.grades = [Grade(replace(each, problem="stopped", why="It was not reached.")) for each in answers]
        self.done = 0
        self._waiting = iter(enumerate(answers))
        self._shared_runs: dict[object, TestRun] = {}
        self._reports: dict[Workspace, Report] = {}

    async def run(self, requirements: Sequence[str]) -> None:
        from pocket_agent.integrations.pool import PooledRunner
        from pocket_agent.packages.declared import lacking

        self._screen.line(f"Grading {plural(len(self.grades), 'hand-in')} on {self._task.project.name}.")
        runner = PooledRunner(self._pool)
        project = await runner.install(self._task.project, requirements)
        runs = [await runner.run_tests(project, fresh=True)]
        if project.hidden_tests:
            whole = project.with_files(project.files.overlaid(project.hidden_tests))
            runs.append(await runner.run_tests(whole, [*project.hidden_tests], fresh=True))
        if not (count := sum(len(run.results) for run in runs)):
            raise InputError(f"{project.name} has no tests, so it cannot be graded. Is it the task's folder?")
        if missing := sorted({module for run in runs for module in run.missing_modules}):
            advice = "If that is a package, list it under requirements in task.toml."
            self._screen.line(
                f"Warning: the task's tests cannot import {listed(missing)}. {advice}", "yellow"
            )
        if names := sorted(
            {name for run in runs for name, each in lacking(project, run) if each and each.ticked}
        ):
            self._screen.line(
                f"Warning: the task's tests lack {listed(names)}. Add --with-test-requirements.", "yellow"
            )
        limited = replace(project, time_limit=(count + _SPARE_TESTS) * project.timeout)
        await asyncio.gather(*(self._work(limited) for _ in range(await asyncio.to_thread(self._pool.size))))

    async def _work(self, project: Project) -> None:
        for index, answer in self._waiting:
            self.grades[index] = grade = await self._grade(project, answer)
            self.done += 1
            line = f"[{self.done}/{len(self.grades)}] {grade.answer.name}: {grade.verdict}"
            self._screen.line(shorten(line, 300), COLOURS[grade.outcome])

    async def _grade(self, project: Project, answer: "Answer") -> Grade:
        from pocket_agent.integrations.pool import PooledRunner
        from pocket_agent.native.answers import read_answer

        answer, changed = read_answer(answer, task := self._task)
        if not changed:
            return Grade(answer)
        runner = _ForOneAnswer(PooledRunner(self._pool), project, self._shared_runs)
        try:
            report = self._reports[changed.files] = self._reports.get(changed.files) or await verify(
                project, changed.files, runner=runner, mode=task.mode or "fix", task=task.task or DEFAULT_TASK
            )
        except Exception as error:  # Whatever one answer does, the others get their verdicts.
            return Grade(replace(answer, problem="error", why=str(error) or type(error).__name__))
        return Grade(answer, report.leaving_out(changed.left_out, project.accept))


class _ForOneAnswer(SandboxWrapper):
    """The task's own files are tested once for the whole class, and an endless loop is waited for once."""

    def __init__(self, sandbox: Sandbox, task: Project, shared: dict[object, TestRun]) -> None:
        super().__init__(sandbox)
        self._given, self._shared = (task.files, task.files.overlaid(task.hidden_tests)), shared
        self._has_timed_out: bool | None = None

    async def run_tests(self, project: Project, selection: Sequence[str] = ()) -> TestRun:
        if project.files in self._given:
            key = project, project.set_order, project.lineage is None, tuple(selection)
            self._shared[key] = self._shared.get(key) or await super().run_tests(project, selection)
            return self._shared[key]
        if self._has_timed_out:  # It has failed by now, and the other runs only fill in its row.
            project = replace(project, timeout=min(project.timeout, 1))
        tests = await super().run_tests(project, selection)
        if self._has_timed_out is None:
            self._has_timed_out = bool(tests.counts["timeout"])
        return tests
