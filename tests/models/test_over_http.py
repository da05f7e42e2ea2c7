"""Each adapter, through httpx, against the strict loopback provider."""

import asyncio
import socket
from dataclasses import replace

import pytest

from pocket_agent.core.messages import Message, Reply, Text, ToolResult, ToolUse
from pocket_agent.errors import ModelError
from pocket_agent.models.providers import build_model, check_connection
from pocket_agent.native.transport import HttpxTransport
from tests.models.canned import KEY, PROMPT, PROTOCOLS, answered
from tests.models.provider_server import Cut, ProviderServer, Redirect, Stall, Status

TRANSPORT = HttpxTransport()


class Reader:
    """Thinks, speaks and makes two calls, every turn."""

    async def reply(self, prompt, on_fragment):
        turn = len(prompt.messages)
        calls = (ToolUse(f"a{turn}", "read_file", {"path": "é 🛒.py"}), ToolUse(f"b{turn}", "run_tests"))
        return Reply((Text("Reading the cart, then running the tests."), *calls), "Start with the cart.")


@pytest.fixture
def server():
    with ProviderServer(Reader(), key=KEY) as server:
        yield server


@pytest.fixture(params=PROTOCOLS)
def protocol(request):
    return request.param


def settings(server, **changes):
    return {
        "model": "demo-model",
        "base_url": server.origin,
        "api_key": KEY,
        "transport": TRANSPORT,
    } | changes


@pytest.fixture
def model(protocol, server):
    model = build_model(protocol, **settings(server))
    model.first_retry_seconds = 0
    return model


def ignore(fragment):
    pass


async def failure(model, prompt=PROMPT):
    with pytest.raises(ModelError) as raised:
        await model.reply(prompt, ignore)
    return raised.value


async def test_a_conversation_crosses_the_wire_unchanged(model, server):
    prompt = PROMPT
    for _ in range(3):
        reply = await model.reply(prompt, ignore)
        expected = await Reader().reply(prompt, ignore)
        assert (reply.blocks, reply.thinking) == (expected.blocks, expected.thinking)
        plain = tuple(replace(message, opaque=None) for message in prompt.messages)
        assert server.posts[-1].prompt == replace(prompt, messages=plain)
        prompt = answered(prompt, reply, Text("Be brief."))
    assert server.rejections == []


async def test_another_models_history_is_made_acceptable(model, server):
    ids = ["mock:1/é", "x" * 200, "", "twice", "twice"]
    calls = [ToolUse(id, "functions.read file") for id in ids]
    results = [ToolResult(id, "" if n else "first", is_error=True) for n, id in enumerate(ids)]
    turns = (Message("assistant", (Text(" \n"), *calls)), Message("user", (*results, Text("Go on."))))
    assert (await model.reply(replace(PROMPT, messages=PROMPT.messages + turns), ignore)).calls
    assert server.rejections == []
    assert server.posts[0].prompt.messages[2].blocks[0].content == "first"


async def test_the_server_rejects_an_unanswered_call_and_a_dropped_signature(model):
    reply = await model.reply(PROMPT, ignore)
    prompt = answered(PROMPT, reply)
    unanswered = replace(prompt, messages=(*prompt.messages[:2], Message("user", (Text("Hello?"),))))
    assert "no `tool_result` follows" in (await failure(model, unanswered)).message
    assert "was dropped" in (await failure(model, answered(PROMPT, replace(reply, opaque=None)))).message


async def test_thinking_that_a_changed_system_prompt_unbinds_is_dropped_for_good(server):
    model = build_model("anthropic", **settings(server))
    prompt = replace(answered(PROMPT, await model.reply(PROMPT, ignore)), system="Changed.")
    server.dialects["/v1/messages"].signed.clear()
    prompt = answered(prompt, await model.reply(prompt, ignore))
    assert (await model.reply(prompt, ignore)).calls
    assert len(server.rejections) == 1 and "bound to a different conversation" in server.rejections[0]


async def test_an_overload_and_a_dropped_connection_are_retried(model, server):
    server.inject(Status(529), Cut(after=7))
    fragments = []
    reply = await model.reply(PROMPT, fragments.append)
    retries = [n for n, fragment in enumerate(fragments) if fragment.kind == "retry"]
    assert len(retries) == 2 and "broke off" in fragments[retries[1]].text
    assert "".join(f.text for f in fragments[retries[1] :] if f.kind == "text") == reply.text


@pytest.mark.parametrize("stall", [Stall(), Stall(after=2)])
async def test_a_silent_server_times_out_after_one_retry(model, server, stall):
    server.inject(stall, stall, stall)
    model.idle_seconds = 0.1
    fragments = []
    with pytest.raises(ModelError, match=r"sent nothing for 0\.1 s") as raised:
        await model.reply(PROMPT, fragments.append)
    assert raised.value.kind == "timeout" and [f.kind for f in fragments].count("retry") == 1


async def test_a_finished_reply_does_not_wait_for_the_connection_to_close(model, server):
    server.inject(Stall(after=1000))
    model.idle_seconds = 10_000
    assert (await model.reply(PROMPT, ignore)).calls


@pytest.mark.parametrize("stall", [Stall(), Stall(after=4)])
async def test_cancelling_hangs_up(model, server, stall):
    server.inject(stall)
    task = asyncio.create_task(model.reply(PROMPT, ignore))
    await server.until(lambda: server.posts and server.posts[0].stalled)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    await server.until(lambda: server.posts[0].hung_up)
    assert len(server.posts) == 1


@pytest.mark.parametrize("status", [302, 307])
async def test_a_redirect_is_not_followed(model, server, status):
    with ProviderServer() as elsewhere:
        server.inject(Redirect(elsewhere.base_url, status))
        error = await failure(model)
    assert error.kind == "redirect" and elsewhere.base_url in error.message
    assert elsewhere.requests == []


async def test_a_closed_port_is_a_network_error(server):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        model = build_model("openai", **settings(server, base_url=f"127.0.0.1:{unused.getsockname()[1]}"))
        model.max_retries = 0
        assert (await failure(model)).kind == "network"


async def test_a_body_that_does_not_inflate_is_a_model_error(model, server):
    server.inject(*[Status(200, headers={"content-encoding": "gzip"})] * 4)
    assert (await failure(model)).kind == "truncated"


@pytest.mark.parametrize("context", [None, 2048])
async def test_a_local_server_that_cut_the_prompt_earns_a_warning(model, server, context):
    server.context_tokens = context
    fragments = []
    await model.reply(replace(PROMPT, system="total = price * qty\n" * 2000), fragments.append)
    warnings = [fragment.text for fragment in fragments if fragment.kind == "warning"]
    assert ["2,048 tokens" in text and "OLLAMA_CONTEXT_LENGTH" in text for text in warnings] == [True] * bool(
        context
    )


async def test_models_are_listed_across_pages(protocol, server):
    server.models, server.page_size = ["a", "b/c d", "e", "f", "g"], 2
    model = build_model(protocol, model="any", base_url=server.origin, api_key=KEY, transport=TRANSPORT)
    assert await model.list_models() == server.models


@pytest.mark.parametrize(
    ("changes", "ok", "words"),
    [
        ({}, True, "demo-model answered"),
        ({"model": ""}, True, "Choose one"),
        ({"model": "retired"}, False, "not found"),
        ({"api_key": "sk-wrong-secret"}, False, "Incorrect API key: [key]"),
        ({"base_url": "not a url"}, False, "Base URL"),
    ],
)
async def test_the_connection_test_says_what_it_found(protocol, server, changes, ok, words):
    connection = await check_connection(protocol, **settings(server, **changes))
    assert connection.ok == ok and words in connection.message
    assert not ok or connection.models == ("demo-model",)
