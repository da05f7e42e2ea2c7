"""A class's results: as a table in the terminal, as JSON, and as CSV."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pocket_agent.cli.reports import NOT_JUDGED, as_object, findings
from pocket_agent.cli.screen import Screen, shorten
from pocket_agent.cli.views import COLOURS, show_table
from pocket_agent.json_text import JsonObject, well_formed
from pocket_agent.verdict.report import Outcome, Report
from pocket_agent.workspace.results import TestRun
from pocket_agent.workspace.text import listed, reveal

if TYPE_CHECKING:
    from pocket_agent.native.answers import Answer


@dataclass(frozen=True)
class Grade:
    answer: "Answer"
    report: Report | None = None
    duplicate_of: str = ""
    """The first file that gives the same name."""

    @property
    def outcome(self) -> Outcome:
        return self.report.outcome if self.report else "failed"

    @property
    def label(self) -> str:
        return self.report.outcome if self.report else "not judged"

    @property
    def runs(self) -> tuple[TestRun | None, TestRun | None]:
        """The visible tests and the hidden ones."""
        return (self.report.results, self.report.hidden) if self.report else (None, None)

    @property
    def problem(self) -> str:
        is_endless = any(run.counts["timeout"] or "not_run" in run.counts for run in self.runs if run)
        return self.answer.problem or ("endless" if is_endless else "duplicate" if self.duplicate_of else "")

    @property
    def verdict(self) -> str:
        if not self.report:
            return f"Not judged ({self.problem}): {self.answer.why}"
        return self.report.verdict + ". A test timed out" * (self.problem == "endless")

    @property
    def remarks(self) -> list[str]:
        if not self.report:
            return []
        found = (each for each in findings(self.report).items() if each[0] not in ("fixed", "no test runs"))
        return [
            *(f"{label}: {listed([*lines])}" for label, lines in found if lines),
            *(f"warning: {each.message}" for each in self.report.warnings),
            *[f"duplicate: {self.duplicate_of} has the same name"] * bool(self.duplicate_of),
        ]

    def to_json(self) -> JsonObject:
        judged = as_object(self.report or NOT_JUDGED)
        return {"name": self.answer.name, "file": str(self.answer.path)} | {
            **{key: value for key, value in judged.items() if key not in ("notes", "error")},
            "verdict": self.verdict,
            "problem": self.problem or None,
            "duplicate_of": self.duplicate_of or None,
            "made_by": self.answer.made_by,
        }


def with_duplicates(grades: Sequence[Grade]) -> list[Grade]:
    """By name alone, since a small exercise gets the same answer from many. `ann (1)` is a copy of `ann`."""
    first, marked = dict[str, Grade](), []
    for grade in grades:
        name = re.sub(r" ?\(\d+\)$", "", grade.answer.name).casefold()
        earlier = first.setdefault(name, grade) if grade.report else grade
        marked.append(grade if earlier is grade else replace(grade, duplicate_of=str(earlier.answer.path)))
    return marked


def show_grades(screen: Screen, grades: Sequence[Grade]) -> None:
    screen.line()
    for grade in grades:
        if (remarks := grade.remarks) or grade.outcome != "verified":
            screen.line(shorten(f"{grade.answer.name}: {grade.verdict}", 400), COLOURS[grade.outcome])
            for remark in remarks[:6]:
                screen.line(f"    {shorten(remark, 400)}")
    rows = [
        [
            shorten(grade.answer.name, 40),
            ", ".join(filter(None, (grade.outcome if grade.report else "", grade.problem))),
            *(f"{run.passing} / {len(run.results)}" if run else "-" for run in grade.runs),
            str(len(grade.report.warnings)) if grade.report else "-",
            shorten(", ".join(grade.answer.made_by), 60) or "-",
        ]
        for grade in grades
    ]
    screen.line()
    head = ["Name", "Outcome", "Visible", "Hidden", "Warnings", "Edits, by its own account"]
    show_table(screen, [head, *rows], text_columns=(0, 1, 5))
    totals = Counter(grade.label for grade in grades)
    screen.line(f"{', '.join(f'{count:,} {what}' for what, count in totals.most_common())}.", "bold")


def as_csv(grades: Sequence[Grade]) -> bytes:
    """Excel needs the byte order mark, and would take `2 / 3` for a date."""
    writer = csv.writer(text := io.StringIO())
    counts = (f"{which} {what}" for which in ("Visible", "Hidden") for what in ("passed", "tests"))
    writer.writerow(
        ["Name", "Outcome", "Problem", *counts, "Warnings", "Edits by", "Verdict", "Remarks", "File"]
    )
    for grade in grades:
        answer = grade.answer
        visible, hidden = ((run.passing, len(run.results)) if run else ("", "") for run in grade.runs)
        warnings = len(grade.report.warnings) if grade.report else ""
        row = [answer.name, grade.label, grade.problem, *visible, *hidden, warnings]
        row += ", ".join(answer.made_by), grade.verdict, " | ".join(grade.remarks), answer.path
        writer.writerow(map(_as_text, row))
    return text.getvalue().encode("utf-8-sig")


def _as_text(cell: object) -> str:
    """An apostrophe disarms a formula. In many countries a spreadsheet also starts a cell at a semicolon."""
    text = reveal(well_formed(" ".join(shorten(str(cell)).split())))
    return re.sub(r"""(^|;)(?=[ "]*[-=+@\uff1d\uff0b\uff0d\uff20])""", r"\1'", text)
