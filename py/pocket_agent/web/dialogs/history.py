"""The list of recent runs."""

from datetime import datetime

from pocket_agent.traces.pieces import VERSION
from pocket_agent.web.browser.dom import Child, button, h, table
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.ports import SavedRunInfo, StorageError
from pocket_agent.web.state.project.history import History, Row
from pocket_agent.web.state.project.loader import ProjectLoader
from pocket_agent.web.state.run.autosave import MAX_SAVED_RUNS


class HistoryDialog:
    def __init__(self, page: PageState) -> None:
        self._history, self._loader = History(page), ProjectLoader(page)
        self._dialog = Dialog(
            {"open": self._open_run, "race": self._open_race, "delete": self._delete, "undo": self._undo}
        )
        self._dialog.element.classList.add("history")

    async def open(self) -> None:
        try:
            rows = await self._history.rows()
        except StorageError as error:
            self._dialog.open("History", h("p", f"This browser's storage is not available ({error})."))
            return
        deleted = self._history.deleted and h(
            "div.notice",
            h("span", f"Deleted {self._history.deleted[-1][0].title}."),
            button("Undo", "undo", data_once=True),
        )
        self._dialog.open(
            "History",
            h(
                "p.hint",
                f"The {MAX_SAVED_RUNS} newest runs are kept, in this browser and nowhere else. "
                "To keep one permanently, open it and press Export trace.",
            ),
            deleted,
            table("Saved", ("Run", "Actions"), [*map(_cells, rows)])
            if rows
            else h("p", "Nothing is saved yet."),
        )

    async def _open_run(self, run: str) -> None:
        self._dialog.close()
        await self._loader.open_saved(run)

    async def _open_race(self, race: str) -> None:
        self._dialog.close()
        await self._loader.open_race(race)

    async def _delete(self, run: str) -> None:
        await self._history.delete(run)
        await self.open()
        self._dialog.body.focus()

    async def _undo(self) -> None:
        await self._history.undo()
        await self.open()


def _verdict(run: SavedRunInfo) -> Child:
    if run.version < VERSION:  # It was given by the rules of an older release.
        return h("span.muted", "Open it for its verdict")
    return h("span.good" if run.is_clean else "span", run.verdict)


def _cells(row: Row) -> tuple[Child, Child]:
    run = row.info
    tags = (
        row.is_open and "Open now",
        run.race and f"Race, side {run.side}",
        run.forked_at is not None and f"Fork at step {run.forked_at}",
        row.is_deleted_next and "The next new run deletes this",
    )
    about = h(
        "div",
        h("b", run.title),
        h("p.hint", f"{run.state} · {datetime.fromtimestamp(run.saved_at):%d %b, %H:%M}"),
        h(
            "p.row",
            run.verdict and _verdict(run),
            *(h("span.chip", tag) for tag in tags if tag),
        ),
    )
    return about, h(
        "div.row",
        not row.is_open and button("Open", "open", run.id),
        row.can_open_race and button("Open race", "race", run.race),
        button("Delete", "delete", run.id, data_once=True),
    )
