"""How test results, edits and a run's outcome look in a terminal."""

from collections.abc import Iterable, Sequence

from pocket_agent.cli.screen import Screen, shorten
from pocket_agent.core.log import Log
from pocket_agent.verdict.cost import describe_cost
from pocket_agent.verdict.summary import ending, summarise
from pocket_agent.verdict.verification import verification
from pocket_agent.workspace.edits import Edit, moves
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun, describe_scope, describe_unrun, tally

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_EDIT_LABELS = {"create": " (new file)", "delete": " (deleted)", "edit": ""}
_MAX_NAMES = 10


def show_tests(screen: Screen, project: Project, tests: TestRun) -> None:
    not_run = [result for result in tests.results if result.outcome == "not_run"]
    for result in tests.results:
        if result.outcome not in ("passed", "skipped", "not_run"):
            screen.line(f"{result.outcome.upper()} {result.name}", "bold red" if result.red else "yellow")
            screen.block(result.message, most=40)
    if not_run:
        screen.line(not_run[-1].message, "bold red")
        show_names(screen, "not run", [result.name for result in not_run], "")
    show_notes(screen, tests)
    if not (tests.results or tests.unrun):
        screen.line("No tests were collected. Choose them with --tests.", "yellow")
    show_bar(screen, project, tests)


def show_notes(screen: Screen, tests: TestRun) -> None:
    for note in tests.notes:
        screen.line(f"Note: {note}", "yellow")
    if tests.unrun:
        screen.line(f"{describe_unrun(tests)} --all-tests runs them too.", "bold yellow")


def show_bar(screen: Screen, project: Project, tests: TestRun, label: str = "") -> None:
    scope = describe_scope(project, tests)
    screen.line(label + tally(tests) + (scope and f"; {scope}"), "green" if tests.green else "red")


def show_diffs(screen: Screen, edits: Sequence[Edit]) -> None:
    moved = moves(edits)
    for new, old in moved.items():
        screen.line(f"    {old} (moved, unchanged, to {new})", "bold")
    for edit in (edit for edit in edits if edit.path not in (*moved, *moved.values())):
        screen.line(f"    {edit.path}{_EDIT_LABELS[edit.verb]}", "bold")
        for line in edit.diff() or ["No line's text changes: only line endings, or the file is empty."]:
            screen.line(f"    {line}", _DIFF_STYLES.get(line[:1], ""))


def show_names(screen: Screen, label: str, names: Sequence[str], style: str) -> None:
    for name in names[:_MAX_NAMES]:
        screen.line(f"    {label}: {shorten(name, 300)}", style)
    if len(names) > _MAX_NAMES:
        screen.line(f"    {label}: {len(names) - _MAX_NAMES:,} more", style)


def show_warnings(screen: Screen, messages: Iterable[str], margin: str = "") -> None:
    for message in messages:
        screen.line(f"{margin}Warning: {message}", "bold yellow")


def show_summary(screen: Screen, log: Log) -> None:
    summary, verdict = summarise(log), verification(log)
    screen.line()
    screen.line(ending(log.ended), "bold")
    if summary.error:
        screen.block(summary.error.message, "red")
    if log.checked:
        screen.line("The model's claim:")
        screen.block(log.checked.claim, margin="  | ")
    colour = "red" if not verdict.verified else "yellow" if verdict.warnings else "green"
    screen.line(f"Verdict: {verdict.headline}", f"bold {colour}")
    for sign in verdict.tampering:
        screen.line(f"    {sign}", "red")
    show_names(screen, "fixed", verdict.tests.fixed, "green")
    show_names(screen, "broken", verdict.tests.broken, "red")
    show_names(screen, "left red", verdict.tests.left_red, "red")
    show_names(screen, "hidden test fails", verdict.hidden_failures, "red")
    show_warnings(screen, (warning.message for warning in summary.warnings))
    if log.tests:
        show_bar(
            screen,
            log.project,
            log.tests,
            "Tests: " if log.tests_are_current else "Tests, before the last edit: ",
        )
    cost = describe_cost(log)
    screen.line(
        f"Steps: {summary.steps}. "
        f"Edits: {summary.edits_approved} approved, {summary.edits_rejected} rejected. "
        f"Tokens: {summary.tokens:,}{' (estimated)' if log.tokens_estimated else ''}. "
        f"{cost and f'Cost: {cost}. '}Time: {summary.seconds:.1f} s."
    )
