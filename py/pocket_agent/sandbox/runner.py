"""The `Runner` that keeps project code inside the isolated frame."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from pocket_agent.errors import SandboxError, ToolError
from pocket_agent.languages import LANGUAGES
from pocket_agent.sandbox.frame import Frame, Job, JobSpec, WorkerEvent
from pocket_agent.sandbox.reuse import Reuse
from pocket_agent.sandbox.suite import OnProgress, Suite
from pocket_agent.sandbox.time_limits import loading_limit
from pocket_agent.workspace.project import LanguageName, Project
from pocket_agent.workspace.results import TestRun

if TYPE_CHECKING:
    from pocket_agent.sandbox.repair import SearchProgress, SearchResult, Suspect

MAX_OUTPUT = 20_000
SEARCH_SECONDS = 5
DATA_ENDINGS = (".json", ".toml", ".ipynb")


class SandboxRunner:
    """Calls may overlap. Each may raise `SandboxError`."""

    def __init__(self, frame: Frame, restore: Callable[[Sequence[str]], Awaitable[None]]) -> None:
        """`restore` has the packages with the given pins ready for a job."""
        self._restore = restore
        self._frame = frame
        self._reuse = Reuse()
        self._closed = False

    async def run_tests(
        self,
        project: Project,
        selection: Sequence[str] = (),
        on_progress: OnProgress | None = None,
        *,
        fresh: bool = False,
    ) -> TestRun:
        """Run the selected paths or test names, or else `project.test_paths`, from a clean state.

        The worker may be one that has run this project and was rewound. `fresh` asks for a new one.
        """
        self._check_usable(project.language)
        await self._restore(project.dependencies)
        project = project.as_evidence() if fresh else project
        return await Suite(project, selection, on_progress).run(partial(self._start, project))

    async def run_tests_within(self, project: Project, selection: Sequence[str], seconds: float) -> TestRun:
        """As `run_tests`. What the time does not allow is `not_run`."""
        self._check_usable(project.language)
        await self._restore(project.dependencies)
        return await Suite(project, selection, None).run_within(partial(self._start, project), seconds)

    async def check_syntax(self, project: Project, path: str) -> str:
        """The file's syntax error, with its line. Empty if there is none, or if its syntax is not known."""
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

    async def search(
        self, pattern: str, texts: Sequence[str], ignore_case: bool
    ) -> tuple[list[tuple[int, int, int]], dict[int, int]]:
        """The text, line and column of the first matches, and the count for each text. Raises `ToolError`."""
        self._check_usable("python")
        source = "\0".join(text.replace("\0", " ") for text in texts).encode(errors="replace")
        request = {"job": "search", "pattern": pattern, "ignore_case": ignore_case}
        limit = SEARCH_SECONDS + len(source) / 2_000_000
        answer, ending = await self._parse("python", request, source, limit)
        if ending.kind != "done":
            too_slow = f"The search timed out after {limit:.0f} s. Simplify the regular expression."
            raise ToolError(ending.message or too_slow)
        matches, counts = json.loads(answer)
        return matches, dict(counts)

    async def check_new_test(self, project: Project, path: str, name: str, code: str) -> str:
        """Why appending `code` to `path` would do more than add one test called `name`. Empty if not."""
        self._check_usable(project.language)
        request = {"job": "check_new_test", "path": path, "name": name, "code": code}
        with await self._job_in(project, request, loading_limit(project, path)) as job:
            answer, ending = await _answer(job)
        if ending.kind == "done":
            return answer
        return f"With this code, {path} could not be loaded. {ending.message or 'Loading it timed out.'}"

    async def run_python(self, project: Project, code: str) -> str:
        """What `code` prints when run from the project's root, with any traceback or timeout."""
        self._check_usable("python")
        request = {"job": "run_python", "code": code, "max_output": MAX_OUTPUT}
        with await self._job_in(replace(project, language="python"), request, project.timeout) as job:
            output, ending = await _answer(job)
        last = f"Timed out after {project.timeout:g} s." if ending.kind == "timeout" else ending.message
        return f"{output.rstrip()}\n{last}".lstrip("\n") if last else output

    async def locate_fault(self, project: Project, tests: TestRun, paths: Sequence[str]) -> "list[Suspect]":
        """The lines in `paths` that failing tests run, the most suspicious first. `tests` is the last run."""
        from pocket_agent.sandbox.repair import locate_fault

        self._check_usable("python")
        await self._restore(project.dependencies)
        return await locate_fault(partial(self._start, project), project, tests, paths)

    async def search_fixes(
        self,
        project: Project,
        tests: TestRun,
        paths: Sequence[str],
        seconds: float,
        on_progress: "Callable[[SearchProgress], None] | None" = None,
    ) -> "SearchResult":
        """Small changes to `paths` that turn some of `tests` green, and none red."""
        from pocket_agent.sandbox.repair import FixSearch

        self._check_usable("python")
        await self._restore(project.dependencies)
        start_job = partial(self._start, project)
        return await FixSearch(start_job, self.run_tests, project, tests, paths, on_progress).run(seconds)

    def close(self) -> None:
        """End every worker and remove the frame. Calls that are under way raise `SandboxError`."""
        self._closed = True
        self._frame.close()

    async def _parse(
        self, language: LanguageName, request: Mapping[str, object], source: bytes, limit: float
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
        if files.links:
            request = {**request, "links": _links_for(project)}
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


async def _answer(job: Job, most: int = 2 * MAX_OUTPUT) -> tuple[str, WorkerEvent]:
    """All that a job printed, and the event that ended it."""
    output = ""
    while (event := await job.next_event()).kind == "output":
        if len(output) < most:
            output += event.message
    return output, event
