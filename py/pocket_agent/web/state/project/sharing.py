"""What Share hands out: the open project as it is now, without what is secret."""

from dataclasses import dataclass, replace
from functools import cached_property

from pocket_agent.errors import InputError
from pocket_agent.modes import mode_named
from pocket_agent.projects.exercise import Exercise, dump_exercise, make_exercise, pack
from pocket_agent.web.state.links import EXERCISE
from pocket_agent.web.state.page import PageState
from pocket_agent.workspace.text import listed


@dataclass(frozen=True)
class Shared:
    exercise: Exercise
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
    project = replace(page.log.project, name=page.project.name)
    policy = page.policy_for(page.log).within(project)
    denied = {path: "your policy hides it" for path in project.files.real if policy.hides(path)}
    if not (files := project.files.only(lambda path: path not in denied)):
        why = "The policy in Settings hides every file" if denied else "The project has no files"
        raise InputError(f"{why}, so there is nothing to share.")
    exercise = await make_exercise(project.with_files(files), page.project.task, page.project.mode or "fix")
    return Shared(exercise, denied | {item.path: str(item.reason) for item in exercise.skipped})


def spoiler_warning(page: PageState) -> str:
    """Whether the files may hold the answer. Changes to a new project's template are the exercise itself."""
    log, original = page.log, page.project.original
    if mode_named(page.project.mode).starts_red and log.tests and log.tests_are_current and log.tests.green:
        return "All tests pass, so there is nothing to fix. If you have solved it, press Undo first."
    changed = [edit.path for edit in log.files.changes_since(original) if edit.after]
    if changed and not page.project.is_written_here:
        return f"It includes the changes to {listed(changed)}. Do they give the answer away?"
    return ""
