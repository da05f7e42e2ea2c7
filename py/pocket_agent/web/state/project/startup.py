"""What the page opens with: the last project, or what its address asks for."""

import contextlib

from pocket_agent.errors import InputError
from pocket_agent.web.state.links import Link, link_in
from pocket_agent.web.state.notices import Offer
from pocket_agent.web.state.page import REMEMBERED, PageState
from pocket_agent.web.state.project.loader import ProjectLoader
from pocket_agent.web.state.saved.records import list_saved


async def start(
    page: PageState, query: str, before_shuffling: str, *, reloaded: bool, fragment: str = ""
) -> None:
    """A reload or a return restores the last project. A link opens fresh, and offers it."""
    loader, tab, problem = ProjectLoader(page), page.browser.tab, ""
    try:
        link = link_in(query)
    except InputError as error:
        link, problem = Link(), str(error)
    for area in tab, page.browser.storage:
        if run := area.get("run"):  # A release with no projects left this. Its run leads to its project.
            area.set("project", run)
            area.set("run", "")
    last, (own, exercise, race, trace) = page.browser.storage.get("project"), map(tab.get, REMEMBERED)
    for name in REMEMBERED:
        tab.set(name, "")  # Whatever opens now sets them again.
    reloaded, is_linked = reloaded and not fragment, bool(link or fragment)
    saved = own if reloaded else "" if is_linked else own or last
    fragment, nothing = exercise if reloaded else fragment, page.project
    try:
        if saved:
            await loader.show_saved(saved, page.settings.temporary if saved == own else None)
    except InputError as error:
        problem = f"Your last project could not be restored. {error}"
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
        page.project.before_shuffling = link_in(before_shuffling) if page.project.link == link else None
    try:
        if race and (reloaded or not is_linked):
            await loader.show_race(race)
    except InputError as error:
        problem = str(error)
    if trace and reloaded:
        text = f"The reload closed the trace of {trace[:60]}, which is not saved here. Use Load trace again."
        page.notices.show(text, topic="trace", visible_while=page.while_unchanged())
    if problem:
        page.notices.show(problem, is_problem=True)
    if last and not saved:
        page.notices.spawn(_offer(page, last))
    page.changed()


async def open_exercise(page: PageState, fragment: str) -> None:
    from pocket_agent.web.state.project.imports import Importer  # The first screen does without it.

    await Importer(page).open_exercise(fragment)


async def _offer(page: PageState, id: str) -> None:
    with contextlib.suppress(InputError):
        for each in await list_saved(page.browser):
            for heading in (one for one in (each.project, *each.runs) if one and one.id == id):
                text = f"You have saved work: {heading.label} ({heading.state})."
                page.notices.show(text, Offer("Open it", "open_saved", id), topic="saved")
