"""What the page is showing. A replay or a race lies over the open project, and leaves its run alone."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.sandbox.runner import SandboxRunner
from pocket_agent.traces.timeline import Position, curve, positions
from pocket_agent.verdict.run import warnings_about
from pocket_agent.web.state.notices import Notices
from pocket_agent.web.state.run.session import Session
from pocket_agent.web.state.settings.settings import RunConfig
from pocket_agent.web.state.settings.stored import LEARNER
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace

if TYPE_CHECKING:
    from pocket_agent.traces.replay import ReplayReport

_SECONDS_PER_POSITION = 0.7


class Live:
    async def close(self) -> None:
        pass


class Replay:
    """Steps through a record, as a debugger does. It runs nothing until `verify`."""

    def __init__(self, record: Log, original: Workspace, notices: Notices, *, loaded: bool) -> None:
        self.record, self.original, self._notices = record, original, notices
        self.loaded = loaded
        """The record came from a file, and has nothing to do with the open project."""
        self.positions, self.curve = positions(record), curve(record)
        self.report: ReplayReport | None = None
        self.verifying_step: int | None = None
        self.playing: asyncio.Task[None] | None = None
        self._verifying: asyncio.Task[None] | None = None
        self._go(len(self.positions))

    @property
    def position(self) -> Position:
        return self.positions[self.index]

    @property
    def latest(self) -> list[ev.Event]:
        """What has happened since the position before."""
        return self.past.events[self.positions[self.index - 1].events :] if self.index else []

    @property
    def edits(self) -> tuple[Edit, ...]:
        """What waits for review here, or has just been applied."""
        changes = (event.edits for event in self.latest if isinstance(event, ev.FilesChanged))
        return self.past.pending.edits if self.past.pending else next(changes, ())

    @property
    def warnings(self) -> list[str]:
        """About those edits."""
        if self.past.pending:
            return [found.message for found in warnings_about(self.past, self.edits)]
        return [text for event in self.latest if isinstance(event, ev.Decided) for text in event.warnings]

    def jump(self, index: int) -> None:
        self._pause()
        self._go(index)

    def jump_to_step(self, step: int) -> None:
        self.jump(sum(each.step <= step for each in self.positions) - 1)

    def toggle_play(self) -> None:
        if self.playing:
            self._pause()
        else:
            self._go(0 if self.index == len(self.positions) - 1 else self.index + 1)
            self.playing = self._notices.spawn(self._play_on())

    def verify(self, runner: SandboxRunner) -> None:
        if self.verifying_step is None:
            self.report, self.verifying_step = None, 0
            self._verifying = self._notices.spawn(self._verify(runner))

    async def close(self) -> None:
        self._pause()
        if self._verifying:
            self._verifying.cancel()

    def _go(self, index: int) -> None:
        self.index = min(max(index, 0), len(self.positions) - 1)
        self.past = Log(self.record.events[: self.position.events])

    def _pause(self) -> None:
        if self.playing:
            self.playing.cancel()
        self.playing = None

    async def _play_on(self) -> None:
        while self.index < len(self.positions) - 1:
            await asyncio.sleep(_SECONDS_PER_POSITION)
            self._go(self.index + 1)
            self._notices.changed()
        self.playing = None
        self._notices.changed()

    async def _verify(self, runner: SandboxRunner) -> None:
        from pocket_agent.traces.replay import replay

        def progress(step: int) -> None:
            self.verifying_step = step
            self._notices.changed()

        try:
            self.report = await replay(self.record, runner, progress)
        finally:
            self.verifying_step = None
        if difference := self.report.difference:
            self.jump(sum(each.events <= difference.event for each in self.positions))
        self._notices.changed()


@dataclass(eq=False)
class Race:
    """Two agents on the same project, each with its own log, sandbox, key and budget."""

    id: str
    sides: Mapping[str, Session]
    original: Workspace
    _turns: "asyncio.Task[None] | None" = None

    @property
    def running(self) -> bool:
        return self.waits_for_turn or any(side.running for side in self.sides.values())

    @property
    def waits_for_turn(self) -> bool:
        return bool(self._turns and not self._turns.done())

    def masks(self, side: Session) -> bool:
        """Whether a side's steps are kept from the person, who has yet to finish as its rival."""
        return not side.learner and any(
            rival.saving.heading.choice.get("provider") == LEARNER
            and (rival.running or self.waits_for_turn or (rival.log.agent and not rival.log.ended))
            for rival in self.sides.values()
            if rival is not side
        )

    def start(self, first: RunConfig, second: RunConfig, *, in_turns: bool) -> None:
        a, b = self.sides.values()

        async def start_second() -> None:
            await a.wait()
            b.start(second)

        a.start(first)
        if in_turns:
            self._turns = b.notices.spawn(start_second())
        else:
            b.start(second)

    async def stop(self) -> None:
        if self._turns:
            self._turns.cancel()
            await asyncio.wait([self._turns])
        for side in self.sides.values():
            await side.stop()

    async def close(self) -> None:
        await self.stop()
        for side in self.sides.values():
            side.runner.close()


PageMode = Live | Replay | Race
