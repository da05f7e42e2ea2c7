"""Against a real endpoint, only when POCKET_AGENT_LIVE_URL names one. See docs/models.md."""

import os
from dataclasses import replace

import pytest

from pocket_agent.core.messages import Message, Reply, Text, ToolUse
from pocket_agent.errors import ModelError
from pocket_agent.models.providers import build_model, check_connection
from pocket_agent.native.transport import HttpxTransport
from tests.models.canned import PROMPT, answered

URL = os.environ.get("POCKET_AGENT_LIVE_URL", "")
KEY = os.environ.get("POCKET_AGENT_API_KEY", "")
LIMIT = int(os.environ.get("POCKET_AGENT_LIVE_OUTPUT_TOKENS", "4000"))
pytestmark = [
    pytest.mark.skipif(not URL, reason="POCKET_AGENT_LIVE_URL is not set"),
    pytest.mark.parametrize("protocol", os.environ.get("POCKET_AGENT_LIVE_PROTOCOLS", "openai").split(",")),
]


def settings(**changes):
    model = os.environ.get("POCKET_AGENT_LIVE_MODEL", "")
    return {"model": model, "base_url": URL, "api_key": KEY, "transport": HttpxTransport()} | changes


async def test_the_connection_test_passes(protocol):
    connection = await check_connection(protocol, **settings())
    assert connection.ok, connection.message
    assert connection.models


async def test_a_reply_streams_and_is_accepted_back(protocol):
    model, fragments = build_model(protocol, max_output_tokens=LIMIT, **settings()), []
    prompt = replace(PROMPT, messages=(Message("user", (Text("Say hello, then read src/cart.py."),)),))
    first = await model.reply(prompt, fragments.append)
    assert first.blocks and first.usage.input > 0 and first.usage.output > 0
    assert first.text in "".join(fragment.text for fragment in fragments if fragment.kind == "text")
    second = await model.reply(answered(prompt, first), fragments.append)
    assert second.usage.input > first.usage.input


async def test_another_models_call_and_its_result_are_accepted(protocol):
    turn = Reply((Text("Reading."), ToolUse("mock:1", "read_file", {"path": "src/cart.py"})))
    reply = await build_model(protocol, max_output_tokens=LIMIT, **settings()).reply(
        answered(PROMPT, turn, Text("Be brief.")), lambda _: None
    )
    assert reply.usage.output > 0


@pytest.mark.skipif(not KEY, reason="the endpoint takes no key")
async def test_a_wrong_key_is_called_wrong(protocol):
    with pytest.raises(ModelError) as raised:
        await build_model(protocol, max_output_tokens=LIMIT, **settings(api_key="sk-not-a-real-key")).reply(
            PROMPT, lambda _: None
        )
    assert raised.value.kind == "auth"
