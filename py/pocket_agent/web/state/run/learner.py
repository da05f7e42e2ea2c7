"""You be the model: a model whose reply is the person's."""

import asyncio
import secrets

from pocket_agent.core.messages import Prompt, Reply, Text, ToolUse
from pocket_agent.core.ports import OnFragment
from pocket_agent.json_text import JsonObject


class Learner:
    name = "learner (you)"

    def __init__(self) -> None:
        self._reply: asyncio.Future[Reply] | None = None

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        self._reply = asyncio.Future()
        return await self._reply

    def send(self, thought: str, tool: str, arguments: JsonObject) -> None:
        """Nothing is checked, since that is the engine's job. Out of turn, nothing is sent."""
        blocks: list[Text | ToolUse] = [Text(thought)] if thought.strip() else []
        if tool:
            blocks.append(ToolUse(f"call_{secrets.token_hex(4)}", tool, arguments))
        if self._reply and not self._reply.done():
            self._reply.set_result(Reply(tuple(blocks)))
