"""The `Sandbox` that keeps project code inside the isolated frame."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, wraps
from typing import Any, TypeVar, cast

from pocket_agent.errors import SandboxError, ToolError
from pocket_agent.languages import LANGUAGES
from pocket_agent.sandbox.frame import Frame, Job, JobSpec, NeedsMultitasking, Runtime, WorkerEvent
from pocket_agent.sandbox.ports import Jobs, Matches, Result, Segment
from pocket_agent.sandbox.printed import MAX_WRITTEN_BYTES, Printed, Written
from pocket_agent.sandbox.progress import report
from pocket_agent.sandbox.reuse import Reuse
from pocket_agent.sandbox.suite import Suite
from pocket_agent.sandbox.time_limits import loading_limit
from pocket_agent.workspace.project import LanguageName, Project
from pocket_agent.workspace.results import TestRun

PYTHON_MINOR = 14
MAX_OUTPUT = 20_000
SEARCH_SECONDS = 5
DATA_ENDINGS = (".json", ".toml", ".ipynb")


_Method = TypeVar("_Method", bound=Callable[..., Awaitable[Any]])


def _again_if_it_multitasks(method: _Method) -> _Method:
    @wraps(method)
    async def call(runner: "SandboxRunner", *args: object, **options: object) -> object:
        try:
            return await method(runner, *args, **options)
        except NeedsMultitasking:
            runner.multitasking = True
            return await method(runner, *args, **options)

    return cast(_Method, call)


class SandboxRunner:
    multitasking = False
    """Whether jobs can start threads and processes. That takes JSPI, which has crashed tabs on some machines,
    and a second copy of the memory. So the page does without, until a job needs it."""

    def __init__(self, frame: Frame, restore: Callable[[Sequence[str]], Awaitable[None]]) -> None:
        """`restore` has the packages with the given pins ready for a job."""
        self._restore = restore
        self._frame = frame
        self._reuse = Reuse()
        self._closed = False

    @_again_if_it_multitasks
    async def run_tests(
        self, project: Project, selection: Sequence[str] = (), *, fresh: bool = False
    ) -> TestRun:
        """The worker may be one that has run this project and was rewound. `fresh` asks for a new one."""
        self._check_usable(project.language)
        project = project.as_evidence() if fresh else project
        suite = Suite(project, selection, report)
        report(suite.progress)
        await self._restore(project.dependencies)
        return await suite.run(partial(self._start, project))

    async def check_syntax(self, project: Project, path: str) -> str:
        self._check_usable(project.language)
        is_data = path.lower().endswith(DATA_ENDINGS)
        if path not in project.files or not (
            is_data or path.endswith(LANGUAGES[project.language].source_endings)
        ):
            return ""
        request = {"job": "check_syntax", "path": path}
        language = "python" if is_data else project.language
        answer, ending = await self._parse(
            language, request, project.files[path], loading_limit(project, path)
        )
        return answer if ending.kind == "done" else f"{path} is too deeply nested or too large to compile."

    async def check_python_version(self, project: Project, path: str, minor: int) -> list[tuple[int, str]]:
        if minor >= PYTHON_MINOR:
            return []
        request = {"oldest": max(minor, 7), "newest": PYTHON_MINOR}  # Ruff knows no older one.
        answer = await self._read(project, path, "ruff", request)
        return [(line, why) for line, why in map(json.loads, answer.splitlines())]

    async def split_bodies(self, project: Project, path: str) -> list[Segment]:
        answer = await self._read(project, path, project.language, {"job": "split_bodies"})
        return [Segment(*each) for each in json.loads(answer or "[]")] or [Segment(project.files.text(path))]

    async def search(
        self, project: Project, pattern: str, paths: Sequence[str], ignore_case: bool
    ) -> Matches:
        self._check_usable("python")
        source = "\0".join(project.files.text(path).replace("\0", " ") for path in paths).encode()
        request = {"job": "search", "pattern": pattern, "ignore_case": ignore_case}
        limit = SEARCH_SECONDS + len(source) / 2_000_000
        answer, ending = await self._parse("python", request, source, limit)
        if ending.kind != "done":
            too_slow = f"The search timed out after {limit:.0f} s. Simplify the regular expression."
            raise ToolError(ending.message or too_slow)
        matches, counts = json.loads(answer)
        return matches, dict(counts)

    @_again_if_it_multitasks
    async def check_new_test(self, project: Project, path: str, name: str, code: str) -> str:
        self._check_usable(project.language)
        request = {"job": "check_new_test", "path": path, "name": name, "code": code}
        with await self._job_in(project, request, loading_limit(project, path)) as job:
            answer, ending = await _answer(job)
        if ending.kind == "done":
            return answer
        return f"With this code, {path} could not be loaded. {ending.message or 'Loading it timed out.'}"

    @_again_if_it_multitasks
    async def run_python(self, project: Project, code: str) -> str:
        self._check_usable("python")
        request = {
            "job": "run_python",
            "code": code,
            "max_output": MAX_OUTPUT,
            "max_written": MAX_WRITTEN_BYTES,
        }
        written = Written()
        with await self._job_in(replace(project, language="python"), request, project.timeout) as job:
            output, ending = await _answer(job, written=written)
        last = f"Timed out after {project.timeout:g} s." if ending.kind == "timeout" else ending.message
        printed = Printed(f"{output.rstrip()}\n{last}".lstrip("\n") if last else output)
        printed.written = written if ending.kind == "done" else Written()
        return printed

    @_again_if_it_multitasks
    async def run_jobs(self, project: Project, work: Callable[[Jobs], Awaitable[Result]]) -> Result:
        self._check_usable(project.language)
        await self._restore(project.dependencies)

        async def run_tests(version: Project, selection: Sequence[str]) -> TestRun:
            return await Suite(version, selection).run(partial(self._start, version))

        return await work(
            Jobs(project, partial(self._start, project), loading_limit(project), run_tests, report)
        )

    def close(self) -> None:
        """End every worker and remove the frame. Calls that are under way raise `SandboxError`."""
        self._closed = True
        self._frame.close()

    async def _read(
        self, project: Project, path: str, runtime: Runtime, request: Mapping[str, object]
    ) -> str:
        """The answer about one file's text. Empty if the text cannot be parsed."""
        self._check_usable(project.language)
        source = project.files.text(path).encode()
        answer, ending = await self._parse(runtime, request, source, loading_limit(project, path))
        return answer if ending.kind == "done" else ""

    async def _parse(
        self, language: Runtime, request: Mapping[str, object], source: bytes, limit: float
    ) -> tuple[str, WorkerEvent]:
        """A job that runs no project code, so its worker can be trusted, and used again."""
        with Job(self._frame, JobSpec(language, request, {"source": source}), limit) as job:
            answer, ending = await _answer(job, most=10**7)
            job.reuse = ending.kind == "done"
        return answer, ending

    async def _job_in(self, project: Project, request: Mapping[str, object], limit: float) -> Job:
        await self._restore(project.dependencies)
        return self._start(project, request, limit)

    def _start(self, project: Project, request: Mapping[str, object], limit: float) -> Job:
        key, files = self._reuse.key_for(project), project.files
        if project.language == "python":
            request = {**request, "multitasking": self.multitasking}
        if files.links:
            request = {**request, "links": _links_for(project)}
        if env := project.test_env:
            request = {**request, "env": env}
        return Job(
            self._frame, JobSpec(project.language, request, files.real, project.dependencies, key), limit
        )

    def _check_usable(self, language: LanguageName) -> None:
        if self._closed:
            raise SandboxError("This sandbox has been closed. Open a new one.")
        if language not in LANGUAGES:
            raise SandboxError(
                f"The sandbox cannot run {language} projects. Open a Python or JavaScript project."
            )


def _links_for(project: Project) -> dict[str, str]:
    """Python's worker makes them on its disk. JavaScript's has none, and gets each name's real path."""
    links = project.files.links
    if project.language == "python":
        return {link: links.relative(link) for link in links}
    return {name: real for name in project.files if (real := links.resolve(name)) != name}


async def _answer(
    job: Job, most: int = 2 * MAX_OUTPUT, written: Written | None = None
) -> tuple[str, WorkerEvent]:
    """All that a job printed, and the event that ended it."""
    output = ""
    while True:
        event = await job.next_event()
        if written and event.kind in ("written", "unsent", "deleted"):
            written.add(event)
        elif event.kind != "output":
            return output, event
        elif len(output) < most:
            output += event.message
