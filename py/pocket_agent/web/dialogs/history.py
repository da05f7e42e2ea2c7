"""The saved projects, each with its runs."""

from collections import Counter
from collections.abc import Awaitable, Callable
from datetime import datetime
from functools import partial
from typing import Any

from pocket_agent.modes import DEFAULT_TASK
from pocket_agent.web.browser.actions import Handler, act, listen
from pocket_agent.web.browser.dom import Child, Element, button, h
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.loader import ProjectLoader
from pocket_agent.web.state.saved.history import History
from pocket_agent.web.state.saved.records import MAX_DEMOS, MAX_RUNS, Heading, Listed, RunHeading, shortened

_RULE = (
    "Your projects are kept until you delete them, in this browser and nowhere else. A run that holds "
    f"nothing of yours goes after {MAX_RUNS} newer runs of its project, and such a demo after {MAX_DEMOS} "
    "newer demos."
)


class HistoryDialog:
    def __init__(self, page: PageState) -> None:
        self._history = history = History(page)
        loader = ProjectLoader(page)
        handlers: dict[str, Handler] = {
            "open": partial(self._leave_for, loader.open_saved),
            "race": partial(self._leave_for, loader.open_race),
            "rename": self._draw,
            "save_name": self._rename,
            "cancel": self._cancel,
            "download": history.download,
            "delete": partial(self._change, history.delete),
            "undo": partial(self._change, history.undo),
        }
        self._dialog = Dialog(handlers)
        self._dialog.element.classList.add("history")
        self._name = h("input", aria_label="Name", maxlength=100, autocomplete="off")
        self._projects: list[Listed] = []
        self._renamed = ""
        listen(self._name, "keydown", self._press)

    async def open(self) -> None:
        self._projects = await self._history.projects()
        self._draw()

    def _draw(self, renamed: str = "") -> None:
        self._renamed, deleted, top = renamed, self._history.deleted, self._dialog.body.scrollTop
        self._dialog.open(
            "History",
            h("p.hint", _RULE),
            deleted
            and h(
                "div.notice",
                h("span", f"Deleted {deleted[-1].name}."),
                button("Undo", "undo", data_once=True),
            ),
            *map(self._project, self._projects),
            not self._projects and h("p", "Nothing is saved yet."),
        )
        self._dialog.body.scrollTop = top
        if renamed:
            self._name.focus()
            self._name.select()

    async def _leave_for(self, open_it: Callable[[str], Awaitable[None]], id: str) -> None:
        self._dialog.close()
        await open_it(id)

    async def _change(self, change: Callable[..., Awaitable[None]], *values: str) -> None:
        await change(*values)
        await self.open()
        (self._dialog.body.querySelector("[data-action=undo]") or self._dialog.body).focus()

    async def _rename(self) -> None:
        await self._history.rename(self._renamed, self._name.value)
        self._projects = await self._history.projects()
        self._cancel()

    def _cancel(self) -> None:
        renamed = self._renamed
        self._draw()
        for each in self._dialog.body.querySelectorAll(f'[data-action=rename][data-value="{renamed}"]'):
            each.focus()

    def _press(self, event: Any) -> object:
        if handler := {"Enter": self._rename, "Escape": self._cancel}.get(event.key):
            event.preventDefault()
        return handler and act(handler)

    def _project(self, listed: Listed) -> Element:
        closed = Counter(run.race for run in listed.runs if run.race and not self._history.is_open(run.id))
        runs = [
            self._run(run, can_open_race=bool(listed.project and closed[run.race] > 1)) for run in listed.runs
        ]
        if project := listed.project:
            task = project.task != DEFAULT_TASK and h("p.hint", "Task: ", shortened(project.task))
            head = self._row(project, "h3", listed.saved_at, "the files, as a zip", task)
        else:
            head = h(
                "div.entry", h("h3", "Runs with no project"), h("p.hint", "To open one makes it a project.")
            )
        label = project.name if project else "Runs with no project"
        return h("div.project", head, runs and h("ul", *runs), role="group", aria_label=label)

    def _run(self, run: RunHeading, *, can_open_race: bool) -> Element:
        tags = (
            run.race and f"Race, side {run.side}",
            run.forked_at is not None and f"Fork at step {run.forked_at}",
        )
        about = h(
            "p.row",
            run.revision and h("span.good" if run.is_clean else "span", run.verdict),
            *(h("span.chip", tag) for tag in tags if tag),
            can_open_race and button("Open race", "race", run.race),
        )
        return h("li", self._row(run, "b", run.saved_at, "the run, as a trace", about))

    def _row(self, heading: Heading, tag: str, at: float, download: str, about: Child) -> Element:
        id, is_open = heading.id, self._history.is_open(heading.id)
        if id == self._renamed:
            self._name.value = heading.label
            return h(
                "div.entry.row",
                self._name,
                button("Save", "save_name", primary=True),
                button("Cancel", "cancel"),
            )
        state = f"{heading.state} · {datetime.fromtimestamp(at):%d %b, %H:%M:%S}"
        return h(
            "div.entry",
            h("div", h(tag, heading.label), h("p.hint", state), about),
            h(
                "div.actions",
                h("span.chip", "Current") if is_open else button("Open", "open", id),
                button("Rename", "rename", id),
                button("Download", "download", id, title=f"Download {download}"),
                button("Delete", "delete", id, data_once=True),
            ),
        )
