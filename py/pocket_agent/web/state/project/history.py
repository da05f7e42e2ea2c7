"""The saved runs, to list and to delete."""

from dataclasses import dataclass

from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.ports import SavedRunInfo
from pocket_agent.web.state.run.autosave import MAX_SAVED_RUNS, all_saved, delete, store_typed, typed_for


@dataclass(frozen=True)
class Row:
    info: SavedRunInfo
    is_open: bool
    is_deleted_next: bool
    """It is the oldest, and History is full."""
    can_open_race: bool


class History:
    def __init__(self, page: PageState) -> None:
        self._page, self._database = page, page.browser.database
        self.deleted: list[tuple[SavedRunInfo, list[list[str]], str]] = []
        """What Undo can bring back, the latest last."""

    async def rows(self) -> list[Row]:
        await all_saved(self._page.notices)
        runs, claimed = await self._database.recent(), await self._page.browser.claimed()
        here = {session.saving.id for session in self._page.sessions}
        closed = {(run.race, run.side) for run in runs if run.race and run.id not in here}
        return [
            Row(
                run,
                run.id in here,
                number >= MAX_SAVED_RUNS and run.id not in claimed,
                {(run.race, "A"), (run.race, "B")} <= closed,
            )
            for number, run in enumerate(runs, 1)
        ]

    async def delete(self, run: str) -> None:
        async with self._page.action():
            savings = [session.saving for session in self._page.sessions if session.saving.id == run]
            for saving in savings:
                await saving.settle()
            if record := await self._database.read(run):
                self.deleted.append((*record, typed_for(self._page.browser, run)))
            await delete(self._page.browser, run)
            for saving in savings:
                saving.start_again()
            self._page.notices.dismiss("kept")
            self._page.notices.dismiss("saved")

    async def undo(self) -> None:
        async with self._page.action():
            if not self.deleted:
                return
            info, pieces, typed = self.deleted[-1]
            if own := [each.saving for each in self._page.sessions if each.saving.was == info.id]:
                own[0].save()
            else:
                await self._database.append(info, pieces)
                store_typed(self._page.browser, info.id, typed)
            self.deleted.pop()
