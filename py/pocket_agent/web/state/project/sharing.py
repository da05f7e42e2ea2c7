"""What Share hands out: the open project as it is now, without what is secret."""

from dataclasses import dataclass, replace
from functools import cached_property

from pocket_agent.errors import InputError
from pocket_agent.modes import mode_named
from pocket_agent.projects.exercise import dump_exercise, import_again, make_exercise, pack
from pocket_agent.projects.importing import Imported
from pocket_agent.web.state.links import EXERCISE
from pocket_agent.web.state.page import PageState
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import listed


@dataclass(frozen=True)
class Shared:
    exercise: Imported
    left_out: dict[str, str]
    """Each path with why."""

    @cached_property
    def document(self) -> bytes:
        return dump_exercise(self.exercise)

    @cached_property
    def fragment(self) -> str:
        """For the end of the page's address. Empty if the exercise is too large for a link."""
        return (packed := pack(self.document)) and f"#{EXERCISE}{packed}"

    def renamed(self, name: str) -> "Shared":
        project = replace(self.exercise.project, name=name.strip() or self.exercise.project.name)
        return replace(self, exercise=replace(self.exercise, project=project))


async def share(page: PageState) -> Shared:
    page.require("edit")
    project, (files, left_out) = page.current_project, await without_secrets(page)
    if not files:
        why = "The policy in Settings hides every file" if left_out else "The project has no files"
        raise InputError(f"{why}, so there is nothing to share.")
    hidden = Workspace() if project.demo else project.hidden_tests
    project = replace(project, files=files, hidden_tests=hidden)
    return Shared(make_exercise(project, page.project.task, page.project.mode or "fix"), left_out)


async def without_secrets(page: PageState) -> tuple[Workspace, dict[str, str]]:
    """The files that may leave the page, and each of the others with why not."""
    files, policy = page.current_project.files, page.policy_for(page.log).within(page.log.project)
    denied = {path: "your policy hides it" for path in files.real if policy.hides(path)}
    if not (files := files.only(lambda path: path not in denied)):
        return files, denied
    kept = await import_again(files)
    return kept.project.files, denied | {item.path: str(item.reason) for item in kept.skipped}


def spoiler_warning(page: PageState) -> str:
    """Whether the files may hold the answer. Changes to a new project's template are the exercise itself."""
    log, project = page.log, page.project
    changed = listed([edit.path for edit in log.files.changes_since(page.shown_original) if edit.after])
    if changed and project.is_exercise:
        return f"It includes your changes to {changed}. To return an answer, use Hand in instead."
    if mode_named(project.mode).starts_red and log.tests and log.tests_are_current and log.tests.green:
        return "All tests pass, so students would see nothing to fix. Put the bug in before you share it."
    if changed and not project.is_written_here:
        return f"It includes the changes to {changed}. Do they give the answer away?"
    return ""
