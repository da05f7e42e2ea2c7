"""Every model on every task, as one Inspect eval set, and the figures that its logs hold."""

import asyncio
import contextlib
import io
import re
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from dotenv import find_dotenv, load_dotenv
from inspect_ai import Task, eval_set
from inspect_ai.dataset import Sample
from inspect_ai.hooks import Hooks, SampleEnd, TaskStart, hooks
from inspect_ai.log import EvalSampleSummary, list_eval_logs, read_eval_log, read_eval_log_sample_summaries
from inspect_ai.model import Model, ModelCost, ModelInfo, ModelName, get_model, get_model_info, set_model_info
from inspect_ai.solver import Solver, solver

import pocket_agent as pa
from pocket_agent.integrations.inspect.model import KEYLESS, PROVIDER, is_keyless
from pocket_agent.integrations.inspect.sandboxes import shared_pool
from pocket_agent.integrations.inspect.scores import Run
from pocket_agent.integrations.inspect.solver import agent, verdict
from pocket_agent.integrations.pool import PooledRunner

NAME = "pocket-agent"
RUNS_PER_SANDBOX = 4
"""At once, for each model. A run mostly waits for its model."""
HTTP_RETRIES = 5

Prices = Callable[[str, str], Mapping[str, float]]
"""Dollars for a million tokens of each kind, from a base URL or a provider's name, and a model's id."""


@dataclass(frozen=True)
class Settings:
    """What makes results comparable. Runs with other settings are another batch, even in the same folder."""

    max_steps: int
    budget: int | None
    max_cost: float | None
    time_limit: int | None
    package_sources: str


@dataclass
class Batch:
    samples: Sequence[Sample]
    epochs: int
    log_dir: Path
    tasks: dict[str, Task] = field(default_factory=dict)
    """For each model, by the name that was given."""

    @property
    def size(self) -> int:
        return len(self.tasks) * len(self.samples) * self.epochs

    def add(self, name: str, settings: Settings, prices: Prices) -> None:
        model = _find_model(name)
        if any(str(task.model) == str(model) for task in self.tasks.values()):
            return
        if not (is_keyless(model) or _set_price(model, prices)) and settings.max_cost:
            raise pa.InputError(
                f"No price is known for {name}, so a cost limit cannot hold. Limit its tokens."
            )

        # Inspect tells batches apart by their solver's arguments, which the place of the traces must not be.
        @solver(name="pocket_agent_batch")
        def solving(**_: object) -> Solver:
            return agent(max_steps=settings.max_steps, traces=str(self.log_dir / "traces"))

        self.tasks[name] = Task(
            self.samples,
            name=NAME,
            model=model,
            solver=solving(**asdict(settings)),
            scorer=verdict(),
            token_limit=settings.budget,
            cost_limit=None if is_keyless(model) else settings.max_cost,
            time_limit=settings.time_limit,
            metadata=asdict(settings),
        )

    def run(self, on_run: Callable[[Run], None]) -> None:
        """Makes the runs that the logs lack. Raises `KeyboardInterrupt` and `SandboxError`."""
        pool = shared_pool()
        size = pool.size()
        # A sandbox that cannot start is said once, and not by every run.
        asyncio.run(PooledRunner(pool).install(pa.Project(pa.Workspace())))
        _Progress.listener = lambda model, sample: on_run(self._run(self._names[model], sample))
        try:
            with contextlib.redirect_stdout(sys.stderr):
                eval_set(
                    list(self.tasks.values()),
                    log_dir=str(self.log_dir),
                    log_dir_allow_dirty=True,
                    log_buffer=1,  # A batch that is killed keeps every finished run.
                    epochs=self.epochs,
                    max_samples=RUNS_PER_SANDBOX * size,
                    max_retries=HTTP_RETRIES,
                    retry_on_error=1,
                    retry_attempts=1,  # Of the whole batch. The same command again makes another.
                    retry_immediate=False,
                    continue_on_fail=True,
                    display="none",
                    log_level="error",
                    ctl_server=False,
                )
        finally:
            _Progress.listener = None

    def runs(self) -> list[Run]:
        """From each model's latest log."""
        logs = {}
        for info in list_eval_logs(str(self.log_dir), descending=False):
            spec = read_eval_log(info, header_only=True).eval
            name = self._names.get(spec.model, "")
            if name and (spec.task, spec.metadata) == (NAME, self.tasks[name].metadata):
                logs[name] = info
        ids = {sample.id for sample in self.samples}
        return [
            self._run(name, sample)
            for name, info in logs.items()
            for sample in read_eval_log_sample_summaries(info)
            if sample.id in ids and sample.epoch <= self.epochs and (sample.scores or _failure(sample))
        ]

    @property
    def _names(self) -> dict[str, str]:
        return {str(task.model): name for name, task in self.tasks.items()}

    def _run(self, model: str, sample: EvalSampleSummary) -> Run:
        score = (sample.scores or {}).get("verdict")
        result, verified = (score.metadata or {}, score.value == "C") if score else ({}, False)
        return Run(model, sample.metadata["name"], sample.epoch, _failure(sample), result, verified)


@hooks(name="pocket_agent_progress", description="Reports each run as it ends.")
class _Progress(Hooks):
    listener: Callable[[str, EvalSampleSummary], None] | None = None
    models: dict[str, str] = {}  # noqa: RUF012

    def enabled(self) -> bool:
        return _Progress.listener is not None

    async def on_task_start(self, data: TaskStart) -> None:
        self.models[data.eval_id] = data.spec.model

    async def on_sample_end(self, data: SampleEnd) -> None:
        sample = data.sample.summary()
        if _Progress.listener and (sample.scores or _failure(sample)):
            _Progress.listener(self.models[data.eval_id], sample)


def _failure(sample: EvalSampleSummary) -> str:
    """An interruption is none."""
    return "" if not sample.error or "Cancel" in sample.error.partition("(")[0] else sample.error


def _find_model(name: str) -> Model:
    load_dotenv(find_dotenv(usecwd=True))  # As `inspect` does, before a provider looks for its key.
    if name not in KEYLESS and "/" not in name:
        raise pa.InputError(
            f"There is no model {name!r}. Give mock, solver, or PROVIDER/MODEL as Inspect has it."
        )
    try:
        with contextlib.redirect_stdout(io.StringIO()):  # Inspect announces its hooks, ours among them.
            return get_model(f"{PROVIDER}/{name}" if name in KEYLESS else name)
    except Exception as error:  # Each provider has its own ways to miss a key or a package.
        cause = re.sub(r"\[/?(bold|blue)[ a-z]*\]|ERROR\S*: ", "", str(error))
        raise pa.InputError(f"{name} cannot be used. {' '.join(cause.split())}") from None


def _set_price(model: Model, prices: Prices) -> bool:
    """Whether Inspect now knows one."""
    info, rates = (
        get_model_info(model) or ModelInfo(),
        prices(model.api.base_url or ModelName(model).api, model.name),
    )
    if not info.cost and rates.keys() >= {"input", "output"}:
        cost = ModelCost(
            input=rates["input"],
            output=rates["output"],
            input_cache_read=rates.get("cache_read", rates["input"]),
            input_cache_write=rates.get("cache_write", rates["input"]),
        )
        set_model_info(str(model), info := info.model_copy(update={"cost": cost}))
    return bool(info.cost)
