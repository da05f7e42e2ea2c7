"""A tool, the context that it is given, and the outcome that it returns."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

from pocket_agent.core.events import FinalCheck, TestsRan
from pocket_agent.core.messages import ToolSpec, ToolUse
from pocket_agent.core.policy import Kind
from pocket_agent.core.ports import Runner
from pocket_agent.errors import ToolError
from pocket_agent.json_text import JsonObject
from pocket_agent.modes import Mode
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import LanguageName, Project
from pocket_agent.workspace.results import TestResult, TestRun

if TYPE_CHECKING:
    from pocket_agent.core.log import Log


@dataclass(frozen=True)
class Context:
    """All that a call may see and do. Nothing here changes the run."""

    files: Workspace
    """The files that the policy lets this call see. Others do not exist, as far as a tool can tell."""
    withheld: int
    """How many more files could be read with approval."""
    _tool: "Tool"
    _log: "Log"
    _project: Project
    """A snapshot from the start of the call. The user may edit files while the call waits."""
    _tests: TestRun | None
    _runner: Runner
    _final_check: Callable[[Runner, str], Awaitable[FinalCheck]]

    @property
    def language(self) -> LanguageName:
        return self._project.language

    @property
    def test_names(self) -> set[str]:
        return {result.name for result in self._tests.results} if self._tests else set()

    @property
    def known_results(self) -> dict[str, TestResult]:
        """Each test's last result from the first run or from a call. The model has seen no others."""
        runs = [event for event in self._log.events if isinstance(event, TestsRan)]
        known: dict[str, TestResult] = {}
        for run in runs[:1] + [run for run in runs[1:] if run.call_id]:
            known = (known if run.selection else {}) | {result.name: result for result in run.tests.results}
        return known

    def already_sent(self, text: str) -> bool:
        return self._log.conversation.contains(text)

    @property
    def mode(self) -> Mode:
        return self._log.mode

    async def run_tests(self, selection: Sequence[str] = (), edits: Sequence[Edit] = ()) -> TestRun:
        """On a copy of the whole project, with these edits in place."""
        tests: TestRun = await self._sandbox("run_tests")(self._with(edits), selection)
        return tests

    async def run_python(self, code: str) -> str:
        return str(await self._sandbox("run_python")(self._project.with_files(self.files), code))

    async def search(self, pattern: str, texts: Sequence[str], ignore_case: bool) -> Any:
        """A regular expression can take for ever, so it too runs in the sandbox."""
        return await self._method("search")(pattern, texts, ignore_case)

    async def check_syntax(self, path: str, edits: Sequence[Edit] = ()) -> str:
        check = getattr(self._runner, "check_syntax", None)
        return str(await check(self._with(edits), path)) if check else ""

    async def check_new_test(self, path: str, name: str, code: str) -> str:
        return str(await self._sandbox("check_new_test")(self._project, path, name, code))

    async def final_check(self, claim: str) -> FinalCheck:
        if not self._tool.finishes:
            raise ToolError("Only the tool that ends the run can start the final check.")
        return await self._final_check(self._runner, claim)

    def _with(self, edits: Sequence[Edit]) -> Project:
        return self._project.with_files(self._project.files.apply(*edits))

    def _sandbox(self, method: str) -> Any:
        if not (self._tool.kind == "run" or self._tool.adds_tests):
            raise ToolError(f"{self._tool.name} cannot run code. Its author can give it the kind 'run'.")
        return self._method(method)

    def _method(self, method: str) -> Any:
        if not hasattr(self._runner, method):
            raise ToolError(f"This run's runner has no {method}, which the tool needs. Find another way.")
        return getattr(self._runner, method)


@dataclass(frozen=True)
class Outcome:
    """What a tool found out or prepared. Nothing has happened until the executor commits it."""

    text: str
    edits: Sequence[Edit] = ()
    _: KW_ONLY
    data: JsonObject | None = None
    facts: Sequence[str] = ()
    """The parts of the text that a replay must find in the record, such as a file's lines."""
    tests: TestRun | None = None
    """Test results with the edits applied."""
    selection: tuple[str, ...] = ()
    """Which tests ran. Empty means all."""
    check: FinalCheck | None = None


@dataclass(frozen=True, eq=False)
class Tool:
    """`@tool` makes one from a function. All that the engine knows of a tool is declared here."""

    spec: ToolSpec
    parse: Callable[[ToolUse], JsonObject]
    """A call's arguments, checked against the schema. Raises `ToolError`."""
    run: Callable[[Context, JsonObject], Awaitable[Outcome]]
    kind: Kind
    paths: tuple[str, ...] = ()
    """The arguments that name files. `edits.path` is the `path` of each item in `edits`."""
    repeatable: bool = True
    """Whether the same call on the same files always gets the same answer."""
    names_only: bool = False
    """It shows which files there are, but not what they hold."""
    only_edits: bool = False
    """It always edits, and its answer shows no more of a file than the model sent."""
    adds_tests: bool = False
    finishes: bool = False

    @property
    def name(self) -> str:
        return self.spec.name

    def path_arguments(self, arguments: JsonObject) -> Iterator[tuple[JsonObject, str]]:
        """Each path among the arguments, as the dict that holds it and its key."""
        for outer, _, key in (name.rpartition(".") for name in self.paths):
            yield from ((each, key) for each in (arguments[outer] if outer else [arguments]) if key in each)


@dataclass(frozen=True)
class Call:
    """A tool call that has passed validation."""

    use: ToolUse
    tool: Tool
    arguments: JsonObject
    paths: tuple[str, ...] = ()
