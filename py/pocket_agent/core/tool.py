"""What a tool is, what it is handed, and what it may answer."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pocket_agent.core.events import FinalCheck
from pocket_agent.core.messages import ToolSpec, ToolUse
from pocket_agent.core.policy import Kind
from pocket_agent.core.ports import Runner
from pocket_agent.errors import ToolError
from pocket_agent.json_text import JsonObject
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import LanguageName, Project
from pocket_agent.workspace.results import TestRun


@dataclass(frozen=True)
class Context:
    """All that a call may see and do. Nothing here changes the run."""

    files: Workspace
    """Those that the policy lets this call see. Others do not exist, as far as a tool can tell."""
    withheld: int
    """How many others could be read, with approval."""
    _tool: "Tool"
    _project: Project
    _tests: TestRun | None
    _runner: Runner
    _final_check: Callable[[Runner, str], Awaitable[FinalCheck]]

    @property
    def language(self) -> LanguageName:
        return self._project.language

    @property
    def test_names(self) -> set[str]:
        return {result.name for result in self._tests.results} if self._tests else set()

    async def run_tests(self, selection: Sequence[str] = (), edits: Sequence[Edit] = ()) -> TestRun:
        """On a copy of the whole project, with these edits in place."""
        tests: TestRun = await self._sandbox("run_tests")(self._with(edits), selection)
        return tests

    async def run_python(self, code: str) -> str:
        return str(await self._sandbox("run_python")(self._project.with_files(self.files), code))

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
    """The parts of the text that are no matter of wording, such as a file's lines. A replay seeks them."""
    tests: TestRun | None = None
    """With the edits in place."""
    selection: tuple[str, ...] = ()
    """Which tests those are, if not all."""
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
    """The arguments that name files."""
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


@dataclass(frozen=True)
class Call:
    """A valid call."""

    use: ToolUse
    tool: Tool
    arguments: JsonObject
    paths: tuple[str, ...] = ()
