"""One install's jobs. The installer chooses, and what must be imported to be judged is tried elsewhere."""

from collections.abc import Callable, Mapping, Sequence

from pocket_agent.errors import SandboxError
from pocket_agent.sandbox.frame import Frame, Job, JobSpec, WorkerEvent

IDLE_SECONDS = 300.0
TRIAL_SECONDS = 60.0

OnStep = Callable[[str], None]


class Fetch:
    def __init__(self, installer: Frame, trials: Frame, on_step: OnStep | None) -> None:
        self._installer, self._trials = installer, trials
        self._on_step = on_step or (lambda step: None)
        self._passed: set[WorkerEvent] = set()

    async def run(self, request: Mapping[str, object], held: Sequence[str]) -> list[WorkerEvent]:
        """What the installer said of its last choice. `held` are packages that trials get as well."""
        refused: dict[str, str] = {}
        while True:
            events = await self._ask({**request, "refused": refused}, needed="done")
            if not (failure := await self._try_halves(events, held)):
                await self._ask({"deliver": True}, needed="usable")
                return events
            refused |= failure

    async def _ask(self, request: Mapping[str, object], needed: str) -> list[WorkerEvent]:
        events = []
        with Job(self._installer, JobSpec("python", request, {}), IDLE_SECONDS) as job:
            while (event := await job.next_event()).kind not in ("done", "died", "timeout"):
                job.allow(IDLE_SECONDS)
                events.append(event)
                if event.kind == "progress":
                    self._on_step(event.message)
            # The worker holds what it has downloaded.
            job.reuse = event.kind == "done"
        if all(each.kind != needed for each in (*events, event)):
            cause = event.message.strip().rpartition("\n")[2] or "the index stopped answering"
            raise SandboxError(f"Installing failed: {cause.rstrip('.')}. Check the index URL, and try again.")
        return events

    async def _try_halves(self, events: Sequence[WorkerEvent], held: Sequence[str]) -> dict[str, str]:
        """The name of the first Python half that does not work alone, and why. Later ones may need it."""
        packs = [*held, *(f"draft {event.name}" for event in events if event.kind == "chosen")]
        for half in (event for event in events if event.kind == "half" and event not in self._passed):
            if failure := await self._try(half.message, packs):
                return {half.name: f"{half.message} does not work without its compiled part: {failure}"}
            self._passed.add(half)
        return {}

    async def _try(self, package: str, packs: Sequence[str]) -> str:
        self._on_step(f"Trying {package} without its compiled part")
        spec = JobSpec("python", {"job": "try_half", "package": package}, {}, packs)
        with Job(self._trials, spec, TRIAL_SECONDS) as job:
            event = await job.next_event()
        if event.kind == "timeout":
            return f"importing it took more than {TRIAL_SECONDS:g} s"
        return "" if event.kind == "done" else event.message[:300].rstrip(".") or "importing it failed"
