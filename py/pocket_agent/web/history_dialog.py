"""The list of recent runs."""

from collections.abc import Awaitable, Callable
from datetime import datetime

from pocket_agent.web import database, open_runs
from pocket_agent.web.dialog import Dialog
from pocket_agent.web.dom import button, h, table


class HistoryDialog:
    def __init__(self, open_run: Callable[[str], Awaitable[None]]) -> None:
        self._open_run = open_run
        self._dialog = Dialog({"open": self._open, "delete": self._delete})

    async def open(self) -> None:
        try:
            runs = await database.recent()
        except database.StorageError as error:
            self._dialog.open("History", h("p", f"This browser's storage is not available ({error})."))
            return
        rows = [
            (
                h("div", h("b", run.title), h("p.hint", run.state)),
                f"{datetime.fromtimestamp(run.saved_at):%d %b, %H:%M}",
                h(
                    "div.row",
                    button("Open", "open", run.id),
                    button("Delete", "delete", run.id, data_once=True),
                ),
            )
            for run in runs
        ]
        listing = (
            table("Saved", ("Run", "Saved", "Actions"), rows) if runs else h("p", "Nothing is saved yet.")
        )
        self._dialog.open(
            "History", h("p.hint", "Recent runs are kept in this browser, and nowhere else."), listing
        )

    async def _open(self, run: str) -> None:
        self._dialog.close()
        await self._open_run(run)

    async def _delete(self, run: str) -> None:
        await database.delete(run)
        open_runs.forget(run)
        await self.open()
        self._dialog.body.focus()
