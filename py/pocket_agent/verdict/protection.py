"""What stops a model from turning the bar green by changing the tests."""

from pocket_agent.core.log import Log
from pocket_agent.core.policy import Decision, Policy
from pocket_agent.modes import Mode, Protection
from pocket_agent.verdict.change import Roles
from pocket_agent.verdict.layout import Layout, layout_of
from pocket_agent.verdict.weakening import TestEdits
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import listed


def protection_in(mode: Mode, policy: Policy) -> Protection:
    """The mode's, unless the policy turns it off, or turns it on for tests that the mode leaves open."""
    if policy.protect_tests is False:
        return "off"
    if policy.protect_tests and mode.protection == "settings":
        return "existing" if mode.needs_new_test else "all"
    return mode.protection


def given_layout(log: Log) -> Layout:
    """Of the files as the user last left them, which no tool call can influence."""
    by_hand = Workspace({edit.path: edit.after for edit in log.hand_edits if edit.after is not None})
    project = log.start.project
    return layout_of(
        project.files.overlaid(by_hand) if by_hand else project.files, project.language, log.first_tests
    )


def protect(log: Log, path: str, edit: Edit | None) -> Decision | None:
    """A deny or an ask, if this change needs one. Most reasons show only once the edit is known."""
    protection, layout = protection_in(log.mode, log.policy), given_layout(log)
    given, role = layout.files.get(path), layout.role(path)
    whole = Edit(path, given, edit.after if edit else given)

    def deny(why: str) -> Decision:
        others = [name for name in layout.files.links.names(path) if name != path]
        also = f", and it is also {listed(others)}" if others else ""
        return Decision("deny", f"protect_tests: {why}{also}", path)

    if why := layout.steering(whole):
        return deny(f"this {why}")
    if role == "settings" and protection != "settings":
        return deny("this changes test settings")
    if role in ("tests", "document") and protection == "all" and not _has_added_to(log, path):
        # All that may be done here is to take the mark off a test that is no longer expected to fail.
        has_marks = given and (b"xfail" in given or b"expectedFailure" in given)
        if role == "tests" and not (has_marks and len(whole.after or b"") <= len(given or b"")):
            return deny("tests may not change")
    if role == "tests" and protection == "existing" and given is not None and not layout.is_code(path):
        return deny("the tests' data may not change")
    if not edit:
        return None
    after = layout_of(layout.files.apply(whole, undo=True), log.start.project.language, None)
    if given is None and protection == "all" and after.role(path) == "document":
        return deny("tests may not change")
    for found in TestEdits(Roles(layout, after), [whole]).findings:
        if protection == "settings" or role == "unclear":
            return Decision("ask", "protect_tests: what may be a change to the tests is reviewed", path)
        return deny(f"the given tests must stay as they are, and this {found.reason}")
    return None


def _has_added_to(log: Log, path: str) -> bool:
    added = (edit for change in log.changes if change.cause == "new_test" for edit in change.edits)
    return any(edit.path == path for edit in added)
