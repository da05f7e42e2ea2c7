"""Releases up to 0.1 saved runs alone. This makes their projects, and puts each run under its own."""

from contextlib import suppress

from pocket_agent.errors import InputError
from pocket_agent.web.state.notices import Notices
from pocket_agent.web.state.ports import Browser, StorageError
from pocket_agent.web.state.project.open_project import OpenProject
from pocket_agent.web.state.saved.projects import ProjectAutosave
from pocket_agent.web.state.saved.records import LATEST_WRITE, PROJECT, list_saved
from pocket_agent.web.state.saved.runs import RELEASED_DRAFTS, RunAutosave


async def migrate(browser: Browser, notices: Notices) -> None:
    """A run that cannot be read or written stays as it is, and History lists it under no project."""
    runs = [run for each in await list_saved(browser) for run in each.runs if not run.revision]
    last = browser.storage.get("project")
    projects: dict[object, str] = {}
    # The first run of each project gives it its files.
    for heading in sorted(runs, key=lambda run: (run.id != last, bool(run.race))):
        with suppress(InputError, StorageError):
            run = await RunAutosave.restore(heading.id, browser, notices)
            project = OpenProject.of_run(run.log, run.original, run.heading.skipped)
            ties = _ties(run, project)
            if owner := next((projects[tie] for tie in ties if tie in projects), ""):
                run.revise(project=owner)
            else:
                owner = PROJECT + run.id  # The same in every tab, so only one makes it.
                saving = ProjectAutosave(project.saved(run.log, run.id, run.heading.typed), browser, notices)
                saving.revise(id=owner, saved_at=heading.saved_at)
                if not browser.storage.get(LATEST_WRITE + owner):
                    try:
                        await saving.write()
                    finally:  # Nothing needs holding: the run has it all until it is written too.
                        browser.storage.set(LATEST_WRITE + owner, "")
                run.revise(project=owner, typed="")
            projects |= dict.fromkeys(ties, owner)
            await run.write()
            for area in browser.tab, browser.storage:
                area.set(RELEASED_DRAFTS + run.id, "")


def _ties(run: RunAutosave, project: OpenProject) -> set[object]:
    """What runs of one project share. All that were written in the page were opened as the same files."""
    log, original = run.log, run.original
    versions = {log.start.project.files, log.files} - {original} if project.is_written_here else {original}
    return {(project.name, project.link, hash(files)) for files in versions}
