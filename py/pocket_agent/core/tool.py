"""What a tool is, what it is handed, and what it may answer."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolSpec, ToolUse
from pocket_agent.core.policy import Kind
from pocket_agent.core.ports import Runner
from pocket_agent.core.results import TestRun
from pocket_agent.errors import ToolError
from pocket_agent.json_text import JsonObject
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace


@dataclass(frozen=True)
class Context:
    log: Log
    runner: Runner
    files: Workspace
    """The files that the policy lets this call see. Others do not exist, as far as a tool can tell."""


@dataclass(frozen=True)
class Change:
    """An edit that a tool has prepared. Tools never write: the executor does, once it is allowed."""

    edit: Edit
    report: str
    tests: TestRun | None = None
    """The results with the edit in place, where the tool had to find them out."""


@dataclass(frozen=True)
class Tool:
    spec: ToolSpec
    kind: Kind
    handler: Callable[..., Awaitable[str | Change]]
    adds_tests: bool = False

    def arguments_of(self, call: ToolUse) -> JsonObject:
        """The call's arguments, checked against the schema."""
        import fastjsonschema

        if call.malformed:
            raise ToolError(f"The arguments of {call.name} could not be read. {call.malformed}")
        # Models often send null for an optional argument that they mean to leave out.
        arguments = {name: value for name, value in call.arguments.items() if value is not None}
        usage = f"Call it as {call.name}({', '.join(self.spec.schema['properties'])})."
        # The schema does not forbid other names, since some providers refuse that keyword.
        if unknown := sorted(arguments.keys() - self.spec.schema["properties"].keys()):
            raise ToolError(f"Bad arguments for {call.name}: it has no argument {unknown[0]!r}. {usage}")
        try:
            self._validate(arguments)
        except fastjsonschema.JsonSchemaException as error:
            problem = str(error).replace("data.", "", 1).replace("data must", "they must", 1)
            raise ToolError(f"Bad arguments for {call.name}: {problem}. {usage}") from None
        return arguments

    @cached_property
    def _validate(self) -> Any:
        import fastjsonschema

        return fastjsonschema.compile(self.spec.schema)
