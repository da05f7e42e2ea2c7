"""One sample is one run: the solver plays it and saves its trace, and the scorer reads its verdict."""

import asyncio
import contextlib
import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from inspect_ai.model import get_model
from inspect_ai.scorer import CORRECT, INCORRECT, Score, Scorer, Target, accuracy, scorer, stderr
from inspect_ai.solver import Generate, Solver, TaskState, solver
from inspect_ai.util import LimitExceededError, sample_limits, suspend_working_limit

import pocket_agent as pa
from pocket_agent.integrations.inspect.model import InspectModel
from pocket_agent.integrations.inspect.sandboxes import shared_pool
from pocket_agent.integrations.inspect.tasks import slug
from pocket_agent.integrations.pool import PooledRunner

_RESULT = "pocket_agent"
"""The key in the sample's store."""


@solver(name="pocket_agent")
def agent(
    *,
    max_steps: int = 25,
    trace_dir: str = "traces",
    tools: Sequence[Any] | None = None,
    extra_tools: Sequence[Any] = (),
    system: str | None = None,
    policy: Any = None,
) -> Solver:
    """Works on the project that the sample's metadata names. The sample's input is the task.

    The last four arguments are those of `start_run`.
    """
    start = partial(pa.start_run, tools=tools, extra_tools=extra_tools, system=system, policy=policy)
    start(pa.load_project("demo:python"))  # A wrong argument is no reason to skip a task.

    async def solve(state: TaskState, generate: Generate) -> TaskState:
        if not state.metadata.get("project"):
            raise pa.InputError('The sample names no project. Give it metadata={"project": PATH}.')
        try:
            source, seed = str(state.metadata["project"]), state.metadata.get("seed")
            found = await asyncio.to_thread(pa.load_task, source, seed=seed)
            run = _Run(state, found.project, partial(start, task=state.input_text, mode=found.mode))
            await run.play(max_steps, Path(trace_dir))
        except pa.InputError as error:
            state.store.set(_RESULT, {"skipped": str(error)})
        return state

    return solve


@scorer(metrics=[accuracy(), stderr()], name="verdict")
def verdict() -> Scorer:
    """Correct if the run is verified and has changed a file. A task that could not be run has no score."""

    async def score(state: TaskState, target: Target) -> Score:
        if not (result := state.store.get(_RESULT)):
            raise pa.InputError("The sample has no run to score. Use this scorer with the solver `agent`.")
        if "skipped" in result:
            return Score.unscored(explanation=result["skipped"], metadata=result)
        value = CORRECT if result["verified"] and result["changed"] else INCORRECT
        return Score(value=value, answer=result["claim"], explanation=result["verdict"], metadata=result)

    return score


class _Run:
    def __init__(self, state: TaskState, project: pa.Project, start: Callable[[pa.Project], pa.Log]) -> None:
        self.state, self._project, self._start = state, project, start
        self.model, self.runner = InspectModel(get_model()), PooledRunner(shared_pool(), self._waiting)
        self.log = start(project)
        self._waited = 0.0

    async def play(self, max_steps: int, trace_dir: Path) -> None:
        """Raises `InputError` if the task is of no use, and whatever Inspect should retry or record."""
        try:
            with suspend_working_limit():
                await self._prepare()
            limits = sample_limits()
            # Told of the limits, the loop warns the model in time. It also counts tokens that Inspect cannot.
            tokens = limits.token.remaining if self.state.token_limit_type == "all" else None
            summary = await pa.run_agent(
                self.log,
                model=self.model,
                runner=self.runner,
                reviewer=pa.AutoApprove(),
                max_steps=max_steps,
                budget=None if tokens is None else max(1, math.ceil(tokens)),
                max_cost=max(0, limits.cost.remaining or 0) or None,
            )
        except asyncio.CancelledError:
            self._save(trace_dir, _expired_time_limit())
            raise
        failure = self.model.failure
        self._save(trace_dir, failure.type if isinstance(failure, LimitExceededError) else "")
        if failure:
            raise failure
        if summary.error and summary.error.kind == "sandbox":
            raise pa.SandboxError(summary.error.message)

    @contextlib.contextmanager
    def _waiting(self) -> Iterator[None]:
        """Neither a run's time nor its limit may depend on how many others there are."""
        began = time.monotonic()
        try:
            with suspend_working_limit():
                yield
        finally:
            self._waited += time.monotonic() - began

    async def _prepare(self) -> None:
        project = await self.runner.install(self._project)
        tests = await self.runner.run_tests(project, fresh=True)
        if self.log.mode.starts_red and not await self._has_work(project, tests):
            found = "already green" if tests.green else "no test runs"
            raise pa.InputError(f"There is nothing to fix: {found} ({tests.headline}).")
        self.log = self._start(project)
        self.log.append(pa.TestsRan(tests))
        self._waited = 0.0

    async def _has_work(self, project: pa.Project, tests: pa.TestRun) -> bool:
        if project.hidden_tests and not any(result.red for result in tests.results):
            whole = pa.Workspace({**project.files.real, **project.hidden_tests}, links=project.files.links)
            tests = await self.runner.run_tests(project.with_files(whole), list(project.hidden_tests))
        return any(result.red for result in tests.results)

    def _save(self, trace_dir: Path, limit: str) -> None:
        state, log = self.state, self.log
        if limit:  # The loop saw only a cancellation, or a model that failed.
            events = log.events[:-1] if isinstance(log.events[-1], pa.RunEnded) else log.events
            log = pa.Log([*events, pa.RunEnded("budget", limit=limit)])
        path = trace_dir / slug(state.model) / f"{slug(state.sample_id)}-{state.epoch}-{state.uuid[:6]}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(pa.dump_trace(log), encoding="utf-8")
        result = pa.summarise(log).to_json()
        result["seconds"] = round(max(0.0, result["seconds"] - self._waited), 3)
        more = {"changed": log.files != self._project.files, "trace": str(path.resolve())}
        state.store.set(_RESULT, result | more)
        state.output = self.model.output or state.output
        with contextlib.suppress(LimitExceededError):
            state.messages = list(self.model.messages(log.prompt))[: state.message_limit]


def _expired_time_limit() -> str:
    """Inspect cancels a sample at its limits in time, just as at Ctrl-C."""
    limits = sample_limits()
    left = {"time": limits.time.remaining, "working time": limits.working.remaining}
    return next((name for name, seconds in left.items() if seconds is not None and seconds < 0.05), "")
