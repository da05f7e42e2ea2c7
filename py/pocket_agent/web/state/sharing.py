"""What Share hands out: the open project as it is now, without what is secret."""

from dataclasses import dataclass, replace

from pocket_agent.errors import InputError
from pocket_agent.projects.exercise import Exercise, dump_exercise, make_exercise, pack
from pocket_agent.tools.reading import read_file
from pocket_agent.web.state.links import EXERCISE
from pocket_agent.web.state.page import PageState


@dataclass(frozen=True)
class Shared:
    exercise: Exercise
    document: bytes
    fragment: str
    """For the end of the page's address. Empty if the exercise is too large for a link."""
    left_out: dict[str, str]
    """Each path with why."""


async def share(page: PageState) -> Shared:
    page.require("edit")
    project = page.log.project
    policy = replace(page.settings.policy, links=project.files.links)
    denied = {
        path: "your policy hides it"
        for path in project.files.real
        if policy.decide(read_file.name, "read", path).action == "deny"
    }
    if not (files := project.files.only(lambda path: path not in denied)):
        why = "The policy in Settings hides every file" if denied else "The project has no files"
        raise InputError(f"{why}, so there is nothing to share.")
    exercise = await make_exercise(project.with_files(files), page.task, page.task_mode or "fix")
    document = dump_exercise(exercise)
    packed, skipped = pack(document), {item.path: str(item.reason) for item in exercise.skipped}
    return Shared(exercise, document, packed and f"#{EXERCISE}{packed}", denied | skipped)
