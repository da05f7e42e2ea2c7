"""What the page opens with: the last run, or what its address asks for."""

import contextlib

from pocket_agent.errors import InputError
from pocket_agent.modes import MODES
from pocket_agent.web.state.links import Link, link_in
from pocket_agent.web.state.notices import Offer
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.ports import StorageError
from pocket_agent.web.state.project.loader import ProjectLoader


async def start(
    page: PageState, query: str, before_shuffling: str, *, reloaded: bool, fragment: str = ""
) -> None:
    """A reload or a return restores the last run. A link opens fresh, and offers it."""
    loader, tab, problem = ProjectLoader(page), page.browser.tab, ""
    try:
        link = link_in(query)
    except InputError as error:
        link, problem = Link(), str(error)
    last, race, task = page.browser.storage.get("run"), tab.get("race"), tab.get("task")
    task_mode = next((mode for mode in MODES if mode == tab.get("task_mode")), None)
    reloaded, is_linked = reloaded and not fragment, bool(link or fragment)
    run = tab.get("run") if reloaded else "" if is_linked else tab.get("run") or last
    fragment = tab.get("exercise") if reloaded else fragment
    nothing, provider = page.project, page.settings.temporary if run == tab.get("run") else None
    for name in "run", "race", "exercise":
        tab.set(name, "")  # Whatever opens now sets them again.
    try:
        if run:
            await loader.show_saved(run, provider)
    except InputError as error:
        problem = f"Your last run could not be restored. {error}"
    try:
        if fragment and page.project is nothing:
            await open_exercise(page, fragment)
    except InputError as error:
        problem = str(error)
    if page.project is nothing:
        try:
            await loader.show_link(link or Link())
        except InputError as error:
            problem = f"{error} The first demo is open instead."
            await loader.show_link(Link())
    if reloaded:
        page.task = task or page.task
        if task_mode and page.task_mode:
            page.choose_task_mode(task_mode)
        page.project.before_shuffling = link_in(before_shuffling) if page.project.link == link else None
    try:
        if race and (reloaded or not is_linked):
            await loader.show_race(race)
    except InputError as error:
        problem = str(error)
    if problem:
        page.notices.show(problem, is_problem=True)
    if last and not run:
        page.notices.spawn(_offer(page, last))
    page.changed()


async def open_exercise(page: PageState, fragment: str) -> None:
    from pocket_agent.web.state.project.imports import Importer  # The first screen does without it.

    await Importer(page).open_exercise(fragment)


async def _offer(page: PageState, run: str) -> None:
    with contextlib.suppress(StorageError):
        if info := next((each for each in await page.browser.database.recent() if each.id == run), None):
            text = f"You have a saved run: {info.title} ({info.state})."
            page.notices.show(text, Offer("Open it", "open_saved", run), topic="saved")
