"""A transport that plays given bytes, for tests that must control exactly how a body is split."""

import json
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path

from pocket_agent.core.messages import Message, Prompt, Text, ToolResult, ToolSpec
from pocket_agent.errors import ModelError
from pocket_agent.models.http.transport import Response
from pocket_agent.models.providers import build_model

KEY = "sk-test-0123456789"
PROTOCOLS = ["anthropic", "openai", "responses"]
FIXTURES = {
    path.stem: json.loads(path.read_bytes()) for path in sorted(Path(__file__).parent.glob("wire/*.json"))
}
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
TOOLS = tuple(
    ToolSpec(name, "A tool.", SCHEMA)
    for name in ("list_files", "read_file", "propose_edit", "run_tests", "finish")
)
PROMPT = Prompt("You fix projects.", (Message("user", (Text("Fix the cart."),)),), TOOLS)


class Canned:
    """Answers with each response in turn, and with the last from then on. A name stands for a fixture."""

    def __init__(self, *responses, size=None):
        self.responses = [FIXTURES[r]["response"] if isinstance(r, str) else r for r in responses]
        self.size = size
        self.requests = []
        self.fragments = []

    @property
    def bodies(self):
        return [json.loads(request.body) for request in self.requests]

    def news(self, kind):
        return [fragment.text for fragment in self.fragments if fragment.kind == kind]

    def model(self, provider, **options):
        defaults = {"model": "demo-model", "base_url": "https://models.invalid/v1", "api_key": KEY}
        model = build_model(provider, transport=self, **defaults | options)
        model.first_retry_seconds = 0
        return model

    async def ask(self, model, prompt=PROMPT):
        """The reply, or the error."""
        try:
            return await (self.model(model) if isinstance(model, str) else model).reply(
                prompt, self.fragments.append
            )
        except ModelError as error:
            return error

    @asynccontextmanager
    async def open(self, request):
        response = self.responses[min(len(self.requests), len(self.responses) - 1)]
        self.requests.append(request)
        if isinstance(response, Exception):
            raise response
        yield Response(
            response.get("status", 200), response.get("headers", {}), self._chunks(response["body"])
        )

    async def _chunks(self, body):
        data = body.encode() if isinstance(body, str) else body
        size = self.size or len(data) or 1
        for start in range(0, len(data), size):
            yield data[start : start + size]


def stream(*events):
    return {"body": "".join(f"data: {e if isinstance(e, str) else json.dumps(e)}\n\n" for e in events)}


def chat(*deltas, stop="stop"):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    return stream(*chunks, {"choices": [{"delta": {}, "finish_reason": stop}]}, "[DONE]")


def fragment(name="", arguments="", **fields):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **fields}]}


def refusal(message, status=400, headers=None, **fields):
    return {
        "status": status,
        "headers": headers or {},
        "body": json.dumps({"error": {"message": message, **fields}}),
    }


def answered(prompt, reply, *after):
    """The next prompt, as the engine would make it."""
    results = [ToolResult(call.id, call.malformed or "Done.", bool(call.malformed)) for call in reply.calls]
    turn = [Message("assistant", reply.blocks, reply.opaque)] if reply.blocks else []
    answer = Message("user", (*results, *after) or (Text("Go on."),))
    return replace(prompt, messages=(*prompt.messages, *turn, answer))
