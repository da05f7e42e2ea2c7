"""A tool, a call to it, and the outcome that it returns."""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from pocket_agent.core.events import FinalCheck
from pocket_agent.core.messages import ToolSpec, ToolUse
from pocket_agent.core.policy import Kind
from pocket_agent.json_text import JsonObject
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.project import LanguageName
from pocket_agent.workspace.results import TestRun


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
    run: Callable[[Any, JsonObject], Awaitable[Outcome]]
    """Takes the arguments, after a context: what the call may see and do. See tools/context.py."""
    kind: Kind
    paths: tuple[str, ...] = ()
    """The arguments that name files. `edits.path` is the `path` of each item in `edits`."""
    repeatable: bool = True
    """Whether the same call on the same files always gets the same answer."""
    names_only: bool = False
    """It shows which files there are, but not what they hold."""
    only_edits: bool = False
    """It always edits, and its answer shows no more of a file than the model sent."""
    also_edits: bool = False
    """Of the kind `run`, it can propose edits too. A rule that allows it by name does not allow those."""
    adds_tests: bool = False
    """It may write to protected test files, so it must itself make sure that it only adds to them."""
    finishes: bool = False
    """It ends the run, with a final check."""
    language: LanguageName | None = None
    """A mode or a model offers it only in projects of this language."""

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
