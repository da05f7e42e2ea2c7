"""The verdict as a card: at the end of a run, beside the model's claim, or for Check my work."""

from collections.abc import Sequence

from pocket_agent.core.log import Log
from pocket_agent.verdict.cost import describe_cost
from pocket_agent.verdict.report import Report
from pocket_agent.verdict.run import verification
from pocket_agent.verdict.summary import ending, summarise
from pocket_agent.verdict.unseen import describe_unseen
from pocket_agent.web.browser.dom import Child, Element, button, h
from pocket_agent.web.panels.notices import warning
from pocket_agent.web.panels.test_list import short_name
from pocket_agent.workspace.project import GAPS
from pocket_agent.workspace.text import clip, listed

_MAX_NAMES = 20
_HIDDEN_TESTS_OFF = "The demo's hidden tests are off, because its code or tests were changed by hand."


def summary_card(log: Log, *, recorded: bool = False) -> Element:
    summary, found, project = summarise(log), verification(log), log.start.project
    stale = bool(log.tests and not log.tests_are_current)
    by_hand = sorted({edit.path for edit in log.hand_edits})
    figures = {
        "Steps": summary.steps,
        "Tests fixed": "Not known" if stale else summary.tests_fixed,
        "Edits approved": summary.edits_approved,
        "Edits rejected": summary.edits_rejected,
        **({"Cost": cost} if (cost := describe_cost(log)) else {}),
    }
    claim = log.checked and (h("b", "The agent's claim"), h("blockquote", clip(log.checked.claim, 2000)))
    return h(
        f"section.summary.{found.outcome}",
        h("h3", "✓ " if found.verified else "", found.verdict),
        h("p", summary.error.message if summary.error else ending(log.ended)),
        not found.scope and h("p", "Scope: all tests."),  # Any other is in the headline.
        by_hand and h("p", f"Changed by hand during this run: {listed(by_hand)}."),
        *_doubts(found, can_accept=not recorded),
        project.demo and not project.hidden_tests and h("p", _HIDDEN_TESTS_OFF),
        recorded and h("p", "This is what the record says. Only Verify checks it."),
        h("dl", *(h("div", h("dt", name), h("dd", str(value))) for name, value in figures.items())),
        *(claim or ()),
        *(_untested(recorded) if stale else _outcomes(found)),
        aria_label="Run summary",
    )


def check_card(found: Report, *, is_own: bool) -> Element:
    """For Check my work."""
    return h(
        f"section.summary.{found.outcome}",
        h("h3", "✓ " if found.verified else "", found.verdict),
        h("p", "For the files as they are", found.hidden and ", with the hidden tests", "."),
        found.verified and not is_own and h("p", "Your teacher may also run tests that you cannot see."),
        *_doubts(found, can_accept=is_own),
        *_outcomes(found),
        aria_label="Verdict",
    )


def _doubts(found: Report, *, can_accept: bool) -> list[Element]:
    gaps = found.gaps if can_accept and not found.failure else ()
    return [
        *(h("p.aside.failure", sentence) for sentence in found.tampering),
        *(warning(each.message + " (accepted)" * each.accepted) for each in found.warnings),
        *(h("p", button(f"Accept that {GAPS[kind]}", "accept", kind, data_once=True)) for kind in gaps),
    ]


def _untested(recorded: bool) -> list[Child]:
    return [
        h("p", "The tests have not run since the last change."),
        not recorded and button("Run the tests", "run_tests"),
    ]


def _outcomes(found: Report) -> list[Child]:
    return [
        _names("Broken", found.tests.broken),
        _names("Left red", found.tests.left_red),
        _names("Hidden tests that fail", found.hidden_failures),
        _names("Flaky", found.tests.flaky),
        _names("Changed, and run by no test", describe_unseen(found.unseen)),
        _names("Fixed", found.tests.fixed),
    ]


def _names(title: str, names: Sequence[str]) -> Child:
    items = [h("li", short_name(name), title=name) for name in names[:_MAX_NAMES]]
    more = len(names) > _MAX_NAMES and h("li", f"and {len(names) - _MAX_NAMES:,} more")
    return names and h(
        "details", h("summary", f"{title} ({len(names):,})"), h("ul", *items, more), open=title != "Fixed"
    )
