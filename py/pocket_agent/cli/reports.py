"""A verdict as JSON, Markdown or JUnit XML. Whatever a change has put into it stays text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from xml.etree import ElementTree

from pocket_agent.json_text import JsonObject, well_formed
from pocket_agent.verdict.report import Report
from pocket_agent.verdict.unseen import describe_unseen
from pocket_agent.workspace.results import TestRun, tally
from pocket_agent.workspace.text import clip, reveal

MARK = "<!-- pocket-agent report -->"
NOT_JUDGED = Report("it was not judged")
_MAX_LISTED = 10
_SIGNS = {"verified": "✅", "unproven": "⚠️", "failed": "❌"}


def findings(report: Report) -> dict[str, Sequence[str]]:
    """Under their labels, the worst first."""
    messages = {result.name: result.message.strip() for result in report.results.results if result.red}

    def with_why(names: Sequence[str]) -> list[str]:
        return [f"{name}: {messages.get(name, 'it no longer runs').partition(chr(10))[0]}" for name in names]

    return {
        "tampering": report.tampering,
        "broken": with_why(report.tests.broken),
        "left red": with_why(report.tests.left_red),
        "hidden test fails": report.hidden_failures,
        "fixed": report.tests.fixed,
        "no test runs": describe_unseen(report.unseen),
    }


def counts(report: Report) -> str:
    hidden = f" Hidden tests: {tally(report.hidden)}." if report.hidden else ""
    return f"Tests: {tally(report.results)}.{hidden}" if report.results.results else ""


def as_object(report: Report, notes: Sequence[str] = ()) -> JsonObject:
    return {
        "outcome": report.outcome,
        "verified": report.verified,
        "verdict": report.verdict,
        "task_checked": report.task_checked,
        "tests_fixed": len(report.tests.fixed),
        **asdict(report.tests),
        "hidden_failures": report.hidden_failures,
        "tampering": report.tampering,
        "tests": _score(report.results),
        "hidden_tests": report.hidden and _score(report.hidden),
        "warnings": [asdict(warning) for warning in report.warnings],
        "unseen": [asdict(lines) for lines in report.unseen],
        "notes": notes,
        "error": None,
    }


def _score(tests: TestRun) -> JsonObject:
    return {"passing": tests.passing, "total": len(tests.results)}


def _sections(report: Report, notes: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
    ranked = sorted(report.warnings, key=lambda each: not each.is_open_gap)
    warnings = [f"{each.message} ({'accepted' if each.accepted else each.kind})" for each in ranked]
    sections = {"warnings": warnings} | findings(report) | {"notes": notes}
    return ((label.capitalize(), lines) for label, lines in sections.items() if lines)


def as_markdown(report: Report, notes: Sequence[str] = ()) -> str:
    parts = [f"### {_SIGNS[report.outcome]} {report.finding}{report.caveat}", counts(report)]
    parts += [f"Scope: {_code(report.scope)}"] if report.scope else []
    for label, lines in _sections(report, notes):
        more = [f"- and {len(lines) - _MAX_LISTED:,} more"] if len(lines) > _MAX_LISTED else []
        parts += f"**{label}**", "\n".join([*(f"- {_code(line)}" for line in lines[:_MAX_LISTED]), *more])
    return "\n\n".join(filter(None, [MARK, *parts])) + "\n"


def _code(text: str) -> str:
    """Inside a code span, nothing is markup, a link or a mention."""
    text = " ".join(_plain(text[:500]).split())
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}"


def as_junit(report: Report, notes: Sequence[str] = ()) -> str:
    """The first case is the verdict itself, so that an unproven change fails there too."""
    suite = ElementTree.Element("testsuite", name="pocket-agent verify")

    def add(name: str, ending: str, message: str, text: str = "") -> None:
        path, _, test = _plain(name).partition("::")
        case = ElementTree.SubElement(suite, "testcase", classname=path, name=test or path)
        if ending:
            ElementTree.SubElement(case, ending, message=_plain(message)).text = _plain(clip(text, 20_000))

    why = "\n".join(f"{label}: {line}" for label, lines in _sections(report, notes) for line in lines)
    add("pocket-agent::verdict", "" if report.verified else "failure", report.verdict, why)
    failing = {*report.tests.broken, *report.tests.left_red, *report.hidden_failures}
    for run in filter(None, (report.results, report.hidden)):
        for result in run.results:
            ending = "failure" if result.name in failing else "" if result.passed else "skipped"
            add(result.name, ending, result.outcome, result.message if run is report.results else "")
    suite.set("tests", str(len(suite)))
    for count, tag in ("failures", "failure"), ("errors", "error"), ("skipped", "skipped"):
        suite.set(count, str(len(suite.findall(f"*/{tag}"))))
    (suites := ElementTree.Element("testsuites")).append(suite)
    ElementTree.indent(suites)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{MARK}\n{ElementTree.tostring(suites, "unicode")}\n'


def _plain(text: str) -> str:
    return re.sub("[\ufffe\uffff]", "\ufffd", reveal(well_formed(text)))  # XML has no way to hold these.
