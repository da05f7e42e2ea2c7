"""A run's tools for another agent, over MCP on standard input and output."""

import base64
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any, cast

from anyio import to_thread
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

import pocket_agent as pa

_FINISH = (
    "Get the verdict and the patch. The tests are run once more, in a clean sandbox, whatever you claim. "
    "You can go on working afterwards, and call this again."
)


@dataclass(frozen=True)
class ToolServer:
    log: pa.Log
    """The run at its start: the client is told its system prompt and its tools."""
    prepare: Callable[[], Awaitable[pa.Log]]
    """Gives the run to call, once its packages are installed. A client does not wait long for a greeting."""
    runner: pa.Runner
    read_only: Collection[str]
    destructive: Collection[str]
    how_to_apply: str

    async def serve(self) -> None:
        """Until the client closes standard input."""
        server = Server(
            "pocket-agent",
            version=version("pocket-agent"),
            instructions=self.log.prompt.system,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        async with stdio_server(cast(Any, _input_lines())) as (requests, replies):
            await server.run(requests, replies, server.create_initialization_options())

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        tools = [
            types.Tool(
                name=spec.name,
                description=_FINISH if spec.name == "finish" else spec.description,
                input_schema=spec.schema,
                annotations=types.ToolAnnotations(
                    read_only_hint=spec.name in self.read_only,
                    destructive_hint=spec.name in self.destructive,
                    open_world_hint=False,
                ),
            )
            for spec in self.log.prompt.tools
        ]
        return types.ListToolsResult(tools=tools)

    async def _call_tool(self, _: object, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            log = await self.prepare()
            use = pa.ToolUse("", call.name, call.arguments or {})
            # The client has asked its user by now, if it asks at all. What the policy denies is never asked.
            result = await pa.call_tool(log, use, runner=self.runner, reviewer=pa.AutoApprove())
        except (pa.InputError, pa.SandboxError) as error:
            return types.CallToolResult(content=[_text(str(error))], is_error=True)
        if call.name == "finish" and not result.is_error:
            patch = pa.make_patch(self.log.files, log.files)
            return _verdict(result, pa.summarise(log), patch, self.how_to_apply)
        return types.CallToolResult(content=[_text(result.content)], is_error=result.is_error)


async def _input_lines() -> AsyncIterator[str]:
    """The SDK's own reader cannot be cancelled, so a signal would not end the server before the next line."""
    file = open(0, encoding="utf-8", errors="replace", closefd=False)  # noqa: SIM115 (closing waits for the read)
    while line := await to_thread.run_sync(file.readline, abandon_on_cancel=True):
        yield line


def _verdict(
    result: pa.ToolResult, summary: pa.Summary, patch: bytes, how_to_apply: str
) -> types.CallToolResult:
    warnings = (f"Warning: {warning.message}" for warning in summary.warnings)
    lines = [result.content, f"Verdict: {summary.verdict}", *warnings, *([how_to_apply] if patch else [])]
    content: list[Any] = [_text("\n".join(lines))]
    try:
        text = patch.decode()
        content.append(_text(text or "No file has changed, so there is no patch."))
    except UnicodeDecodeError:
        text, blob = None, base64.b64encode(patch).decode()
        file = types.BlobResourceContents(
            uri="pocket-agent:changes.patch", mime_type="text/x-diff", blob=blob
        )
        content += (
            _text("The patch is attached, since it is not UTF-8."),
            types.EmbeddedResource(resource=file),
        )
    report = summary.to_json()
    facts = {
        key: report[key] for key in ("outcome", "verified", "verdict", "task_checked", "warnings", "unseen")
    }
    return types.CallToolResult(content=content, structured_content=facts | {"patch": text})


def _text(text: str) -> types.TextContent:
    return types.TextContent(text=text)
