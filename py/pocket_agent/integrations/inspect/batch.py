"""Every model on every task, as one Inspect eval set, and the figures that its logs hold."""

import asyncio
import contextlib
import io
import re
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dotenv import find_dotenv, load_dotenv
from inspect_ai import Task, eval_set, task_with
from inspect_ai.dataset import Sample
from inspect_ai.hooks import Hooks, SampleEnd, TaskStart, hooks
from inspect_ai.log import EvalSampleSummary, read_eval_log, read_eval_log_sample_summaries
from inspect_ai.model import Model, ModelCost, ModelInfo, ModelName, get_model, get_model_info, set_model_info
from inspect_ai.solver import Solver, solver
from inspect_ai.util import EarlyStop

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
    agent: Mapping[str, Any]
    """Those of `tools`, `system` and `policy` that were given."""

    def to_json(self) -> dict[str, Any]:
        """An earlier batch is continued only if this is what its logs hold."""
        fields = {name: value for name, value in vars(self).items() if name != "agent"}
        return fields | {name: repr(value) for name, value in self.agent.items()}


@dataclass
class Batch:
    samples: Sequence[Sample]
    epochs: int
    log_dir: Path
    tasks: dict[str, Task] = field(default_factory=dict)
    """For each model, by the name that was given."""

    def __post_init__(self) -> None:
        for sample in self.samples:
            if self.log_dir.is_relative_to((about := sample.metadata or {})["project"]):
                raise pa.InputError(
                    f"The log folder {self.log_dir} is inside the task {about['name']}, where a model "
                    "could read earlier runs. Choose a folder outside it."
                )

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
            return agent(
                max_steps=settings.max_steps, trace_dir=str(self.log_dir / "traces"), **settings.agent
            )

        self.tasks[name] = Task(
            self.samples,
            name=NAME,
            model=model,
            solver=solving(**settings.to_json()),
            scorer=verdict(),
            token_limit=settings.budget,
            cost_limit=None if is_keyless(model) else settings.max_cost,
            working_limit=settings.time_limit,
            metadata=settings.to_json(),
        )

    def run(self, done: Sequence[Run], on_run: Callable[[Run], None]) -> None:
        """Makes the runs that are not `done`. Raises `KeyboardInterrupt` and `SandboxError`."""
        pool = shared_pool()
        size = pool.size()
        # A sandbox that cannot start is said once, and not by every run.
        asyncio.run(PooledRunner(pool).install(pa.Project(pa.Workspace())))
        self._make_folder()
        tasks = []
        for name, task in self.tasks.items():
            own = {(run.id, run.epoch) for run in done if run.model == name}
            if len(own) < len(self.samples) * self.epochs:
                tasks.append(task_with(task, early_stopping=_SkipDone(own)))
        _Progress.listener = lambda model, sample: on_run(self._run(self._names[model], sample))
        try:
            with contextlib.redirect_stdout(sys.stderr):
                eval_set(
                    tasks,
                    log_dir=str(self.log_dir),
                    log_dir_allow_dirty=True,
                    log_buffer=1,  # A batch that is killed keeps every finished run.
                    epochs=self.epochs,
                    max_samples=RUNS_PER_SANDBOX * size,
                    max_retries=HTTP_RETRIES,
                    retry_on_error=1,
                    retry_attempts=1,  # Of the whole batch. The same command again makes another.
                    retry_immediate=False,
                    retry_cleanup=False,  # An earlier log may hold runs that this batch leaves out.
                    continue_on_fail=True,
                    display="none",
                    log_level="error",
                    ctl_server=False,
                )
        finally:
            _Progress.listener = None

    def runs(self) -> list[Run]:
        """The latest result of each, from all the logs that have this batch's settings."""
        ids, found = {sample.id for sample in self.samples}, dict[object, Run]()
        for file in sorted(self.log_dir.glob("*.eval")):  # Their names begin with the time.
            try:
                spec = read_eval_log(file, header_only=True).eval
                name = self._names.get(spec.model, "")
                is_ours = name and (spec.task, spec.metadata) == (NAME, self.tasks[name].metadata)
                samples = read_eval_log_sample_summaries(file) if is_ours else []
            except Exception as error:  # From the archive, its compression, its JSON or its schema.
                raise pa.InputError(
                    f"The log {file} cannot be read ({str(error)[:200]}). Move it out of its folder, "
                    "and the runs that only it held are made again."
                ) from None
            for sample in samples:
                if sample.id in ids and sample.epoch <= self.epochs and (sample.scores or _failure(sample)):
                    found[name, sample.id, sample.epoch] = self._run(name, sample)
        return list(found.values())

    @property
    def _names(self) -> dict[str, str]:
        return {str(task.model): name for name, task in self.tasks.items()}

    def _run(self, model: str, sample: EvalSampleSummary) -> Run:
        score = (sample.scores or {}).get("verdict")
        result, verified = (score.metadata or {}, score.value == "C") if score else ({}, False)
        return Run(
            model, sample.id, sample.metadata["name"], sample.epoch, _failure(sample), result, verified
        )

    def _make_folder(self) -> None:
        try:
            self.log_dir.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.log_dir).close()
        except OSError as error:
            raise pa.InputError(
                f"{self.log_dir} cannot be written: {error.strerror}. Choose another."
            ) from None


@dataclass(frozen=True)
class _SkipDone:
    """Inspect reuses only the runs of a model's latest log. This spares those that an earlier one holds."""

    done: set[tuple[str | int, int]]

    async def schedule_sample(self, id: str | int, epoch: int) -> EarlyStop | None:
        return EarlyStop(id=id, epoch=epoch, reason="In an earlier log") if (id, epoch) in self.done else None

    async def start_task(self, *_: object, **__: object) -> str:
        return NAME

    async def complete_sample(self, *_: object, **__: object) -> None:
        pass

    async def complete_task(self) -> dict[str, Any]:
        return {}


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
    info = get_model_info(model) or ModelInfo()
    rates = prices(model.api.base_url or ModelName(model).api, model.name)
    if not info.cost and rates.keys() >= {"input", "output"}:
        cost = ModelCost(
            input=rates["input"],
            output=rates["output"],
            input_cache_read=rates.get("cache_read", rates["input"]),
            input_cache_write=rates.get("cache_write", rates["input"]),
        )
        set_model_info(str(model), info := info.model_copy(update={"cost": cost}))
    return bool(info.cost)
