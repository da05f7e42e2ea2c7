"""Two agents on the same project, each with its own log, sandbox, key and budget."""

import asyncio
from collections.abc import Callable, Sequence

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.traces.race import compare_runs
from pocket_agent.traces.timeline import curve
from pocket_agent.verdict.verification import verification
from pocket_agent.web import downloads, focus, notices
from pocket_agent.web.actions import route, spawn
from pocket_agent.web.autosave import Autosave
from pocket_agent.web.chart import chart
from pocket_agent.web.dom import button, by_id, fill, h, table
from pocket_agent.web.frame import create_runner
from pocket_agent.web.session import RunConfig, Session
from pocket_agent.workspace.files import Workspace


class _Lane:
    def __init__(self, side: str, on_change: Callable[[ev.Event | None], None]) -> None:
        self.side, self.auto_approve = side, h("input", type="checkbox")
        self._title, self._verdict = h("h2"), h("p.tray")
        trace, gauges, review = (
            h("div.steps", role="group", aria_label=f"Steps of {side}"),
            h("div.gauges"),
            h("div"),
        )
        self.session = Session(
            trace=trace, gauges=gauges, review=review, auto_approve=self.auto_approve, on_change=on_change
        )
        self.session.review.offers_grants = False  # A lane has no room to show and revoke them.
        self.session.review.agent_name = f"Agent {side}"
        taking = button("Export trace", "export"), button("Download patch", "patch")
        header = h(
            "header", self._title, h("label", self.auto_approve, "Auto-approve"), h("span.actions", *taking)
        )
        self.element = h(
            "section.panel.lane", header, gauges, trace, review, self._verdict, aria_label=f"Agent {side}"
        )
        handlers = {
            "export": lambda: downloads.export_trace(self.session.log),
            "patch": lambda: downloads.download_patch(self.session.log, self._original),
        }
        route(self.element, handlers)

    def prepare(self, log: Log, original: Workspace, config: RunConfig) -> None:
        self._original, self.config = original, config
        fill(self._title, f"{self.side}: {config.model.name}")
        self.session.open(log)
        self.draw_verdict()

    async def run(self) -> None:
        self.session.runner = runner = create_runner()
        try:
            Autosave(self.session.log, self._original)
            self.session.start(self.config)
            await self.session.wait()
        finally:
            await self.session.stop()
            runner.close()

    def draw_verdict(self) -> None:
        log = self.session.log
        waiting = "Running…" if log.agent else "Not started."
        fill(self._verdict, h("b", verification(log).headline) if log.ended else h("span.muted", waiting))


class RaceView:
    def __init__(self, on_change: Callable[[], None], on_close: Callable[[], object]) -> None:
        self._host, self._on_change = by_id("race"), on_change
        self._lanes = [_Lane(side, self._hear) for side in "AB"]
        self._task: asyncio.Task[None] | None = None
        self._scores = h("div.scores")
        header = h(
            "header",
            h("h2", "Race"),
            h("span.muted", "A is the solid line, and B the dashed one."),
            h("span.actions", button("Close race", "close")),
        )
        self._board = h("div.panel.scoreboard", header, self._scores)
        route(self._board, {"close": on_close})

    @property
    def is_open(self) -> bool:
        return not self._host.hidden

    @property
    def running(self) -> bool:
        return bool(self._task and not self._task.done())

    @property
    def logs(self) -> list[Log]:
        return [lane.session.log for lane in self._lanes]

    def start(self, log: Log, original: Workspace, configs: Sequence[RunConfig], *, in_turns: bool) -> None:
        for lane, config in zip(self._lanes, configs, strict=True):
            lane.auto_approve.checked = by_id("auto-approve").checked
            lane.prepare(Log([log.start]), original, config)
        fill(self._host, self._board, *(lane.element for lane in self._lanes))
        self._host.hidden = False
        self._draw_scores()
        self._task = spawn(self._race(in_turns))
        self._task.add_done_callback(lambda _: self._on_change())

    async def stop(self) -> None:
        if self._task and self.running:
            self._task.cancel()
            await asyncio.wait([self._task])

    async def close(self) -> None:
        await self.stop()
        fill(self._host)
        self._host.hidden = True

    async def _race(self, in_turns: bool) -> None:
        if in_turns:
            for lane in self._lanes:
                await lane.run()
        else:
            async with asyncio.TaskGroup() as group:
                for lane in self._lanes:
                    group.create_task(lane.run())
        focus.bring_into_view(self._board)
        verdicts = (f"{lane.side}: {verification(lane.session.log).headline}." for lane in self._lanes)
        notices.announce(" ".join(["The race has ended.", *verdicts]))

    def _hear(self, event: ev.Event | None) -> None:
        if isinstance(event, ev.AgentStarted | ev.TestsRan | ev.ModelReplied | ev.RunEnded):
            self._draw_scores()
            for lane in self._lanes:
                lane.draw_verdict()

    def _draw_scores(self) -> None:
        first, second = self.logs
        rows, over = compare_runs(first, second), first.ended and second.ended
        cells = [
            [
                lane.side,
                *(
                    h("b.good", row.values[n], " ✓") if over and row.better == n else row.values[n]
                    for row in rows
                ),
            ]
            for n, lane in enumerate(self._lanes)
        ]
        scores = table("Result", ["Agent", *(row.label for row in rows)], cells)
        fill(self._scores, scores, chart([curve(first), curve(second)]))
