"""What stops a model from turning the bar green by changing the tests."""

from pocket_agent.core.log import Log
from pocket_agent.core.policy import Decision, Policy
from pocket_agent.modes import Mode, Protection
from pocket_agent.policy.roles import FileRole
from pocket_agent.workspace.edits import Edit


def protection_in(mode: Mode, policy: Policy) -> Protection:
    """The mode's, unless the policy turns it off, or turns it on for tests that the mode leaves open."""
    if policy.protect_tests is False:
        return "off"
    return "all" if policy.protect_tests and mode.protection == "settings" else mode.protection


def protect(log: Log, path: str, edit: Edit | None) -> Decision | None:
    """A deny or an ask, if this change needs one. Some reasons show only once the edit is known."""
    protection = protection_in(log.mode, log.policy)
    file = FileRole(log, path)
    if why := file.as_settings(edit):
        if protection == "settings" and file.given and (edit is None or file.follows_a_rename(edit)):
            return Decision("ask", "refactor: a rename in the tests' settings is reviewed", path)
        return Decision("deny", f"protect_tests: {why}", path)
    if file.given is None and (path in log.files or protection != "all"):
        return None  # The agent made it, or is about to.
    if not (why := file.as_tests(edit)):
        return None
    if protection == "settings":
        return Decision("ask", "refactor: a change to tests is reviewed", path)
    if file.can_grow() and (protection == "existing" or path in extended_by_calls(log)):
        why = file.beyond_adding(edit.after) if edit else ""
    return Decision("deny", f"protect_tests: {why}", path) if why else None


def is_code_under_test(log: Log, path: str) -> bool:
    file = FileRole(log, path)
    return not (file.belongs_to_tests() or file.as_settings(None))


def extended_by_calls(log: Log) -> set[str]:
    """The files that a tool for adding tests has written to."""
    return {edit.path for change in log.changes if change.cause == "new_test" for edit in change.edits}
