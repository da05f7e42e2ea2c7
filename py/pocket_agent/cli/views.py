"""How test results, edits and a run's outcome look in a terminal."""

from collections.abc import Collection, Iterable, Sequence

from pocket_agent.cli.reports import counts, findings
from pocket_agent.cli.screen import Screen, shorten
from pocket_agent.core.log import Log
from pocket_agent.verdict.cost import describe_cost
from pocket_agent.verdict.report import Report, outcome_of
from pocket_agent.verdict.run import verification
from pocket_agent.verdict.summary import ending, summarise
from pocket_agent.verdict.unseen import describe_unseen
from pocket_agent.workspace.edits import Edit, moves
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestRun, UnseenLines, describe_scope, describe_unrun, tally
from pocket_agent.workspace.text import listed, reveal

_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_EDIT_LABELS = {"create": " (new file)", "delete": " (deleted)", "edit": ""}
_MAX_NAMES = 10
COLOURS = {"verified": "green", "unproven": "yellow", "failed": "red"}


def show_tests(screen: Screen, project: Project, tests: TestRun) -> None:
    not_run = [result for result in tests.results if result.outcome == "not_run"]
    for result in tests.results:
        if result.outcome not in ("passed", "skipped", "not_run"):
            screen.line(f"{result.outcome.upper()} {result.name}", "bold red" if result.red else "yellow")
            screen.block(result.message, most=40)
    if not_run:
        screen.line(not_run[-1].message, "bold red")
        show_names(screen, "not run", [result.name for result in not_run], "")
    show_notes(screen, project, tests)
    if not (tests.results or tests.unrun):
        screen.line("No tests were collected. Choose them with --tests.", "yellow")
    show_bar(screen, project, tests)


def describe_missing(modules: list[str]) -> str:
    return f"The tests cannot import {listed(modules)}. If that is a package, add it with --with NAME."


def show_notes(screen: Screen, project: Project, tests: TestRun) -> None:
    for note in (*project.env_notes, *tests.notes):
        screen.line(f"Note: {note}", "yellow")
    if tests.unrun:
        screen.line(f"{describe_unrun(tests)} --all-tests runs them too.", "bold yellow")


def show_bar(
    screen: Screen, project: Project, tests: TestRun, label: str = "", *, in_doubt: bool = False
) -> None:
    scope, colour = describe_scope(project, tests), COLOURS[outcome_of(project, tests)]
    screen.line(
        label + tally(tests) + (scope and f"; {scope}"), "yellow" if in_doubt and tests.green else colour
    )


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


def show_table(screen: Screen, rows: Sequence[Sequence[str]], text_columns: Collection[int] = (0,)) -> None:
    """The first row is the head. The other columns hold figures."""
    from rich.cells import cell_len

    shown = [[reveal(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*shown, strict=True)]
    for row in shown:
        gaps = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
        cells = (row[at] + gap if at in text_columns else gap + row[at] for at, gap in enumerate(gaps))
        screen.line("  ".join(cells).rstrip(), "bold" if row is shown[0] else "")


def show_unseen(screen: Screen, unseen: Sequence[UnseenLines]) -> None:
    show_names(screen, "no test runs", describe_unseen(unseen), "")


def show_how_to_accept(screen: Screen, kinds: Sequence[str]) -> None:
    screen.line(
        f"If you accept that, say so with {' '.join(f'--accept {kind}' for kind in kinds)}.", "yellow"
    )


def show_warnings(screen: Screen, messages: Iterable[str], margin: str = "") -> None:
    for message in messages:
        screen.line(f"{margin}Warning: {message}", "bold yellow")


def show_verdict(screen: Screen, report: Report) -> None:
    screen.line(f"Verdict: {report.verdict}", f"bold {COLOURS[report.outcome]}")
    for label, lines in findings(report).items():
        show_names(screen, label, lines, {"fixed": "green", "no test runs": ""}.get(label, "red"))
    show_warnings(screen, (each.message + " (accepted)" * each.accepted for each in report.warnings))
    if report.outcome == "unproven":
        show_how_to_accept(screen, report.gaps)


def show_report(screen: Screen, report: Report, notes: Sequence[str]) -> None:
    for note in notes:
        screen.line(f"Note: {note}", "yellow")
    show_verdict(screen, report)
    screen.line(counts(report))


def show_summary(screen: Screen, log: Log) -> None:
    summary, verdict = summarise(log), verification(log)
    screen.line()
    screen.line(ending(log.ended), "bold")
    if summary.error:
        screen.block(summary.error.message, "red")
    if log.checked:
        screen.line("The model's claim:")
        screen.block(log.checked.claim, margin="  | ")
    show_verdict(screen, verdict)
    if log.tests:
        show_bar(
            screen,
            log.project,
            log.tests,
            "Tests: " if log.tests_are_current else "Tests, before the last edit: ",
            in_doubt=not verdict.verified,
        )
    cost = describe_cost(log)
    screen.line(
        f"Steps: {summary.steps}. "
        f"Edits: {summary.edits_approved} approved, {summary.edits_rejected} rejected. "
        f"Tokens: {summary.tokens:,}{' (estimated)' if log.tokens_estimated else ''}. "
        f"{cost and f'Cost: {cost}. '}Time: {summary.seconds:.1f} s."
    )
