"""Where today's providers ask for more than the protocol's plain form. The fixtures are in wire/."""

import json
from dataclasses import replace

import pytest

from pocket_agent.core import events as ev
from pocket_agent.core.messages import Usage
from pocket_agent.core.ports import AutoApprove
from pocket_agent.errors import InputError
from pocket_agent.models.anthropic import AnthropicModel
from pocket_agent.models.http.presets import OPENROUTER, PROVIDERS
from pocket_agent.models.openai_chat import OpenAIChatModel
from pocket_agent.models.openai_responses import OpenAIResponsesModel
from pocket_agent.models.providers import build_model
from pocket_agent.models.scripted import ScriptedModel
from pocket_agent.native.transport import HttpxTransport
from pocket_agent.runs import run_agent
from tests.engine import new_log, results
from tests.models.canned import FIXTURES, PROMPT, PROTOCOLS, Canned, answered, chat, refusal, stream
from tests.models.provider_server import ProviderServer, Stall
from tests.quick_runner import QuickRunner

ADAPTIVE = {"type": "adaptive", "display": "summarized"}


def preset(label):
    return next(each for each in PROVIDERS if each.label == label)


async def test_adaptive_thinking_is_asked_for_and_its_refusal_costs_no_signed_thinking():
    wire = Canned("anthropic-clean-thinking", "anthropic-error-adaptive-thinking", "anthropic-clean-text")
    model = wire.model("anthropic")
    await wire.ask(model, answered(PROMPT, await wire.ask(model)))
    await wire.ask(model)
    assert [body.get("thinking") for body in wire.bodies] == [ADAPTIVE, ADAPTIVE, None, None]
    assert wire.bodies[2]["messages"][1]["content"][0]["type"] == "thinking"
    assert "without asking for adaptive thinking" in wire.news("retry")[0]


async def test_a_stale_signature_does_not_turn_thinking_off():
    wire = Canned("anthropic-clean-thinking", "anthropic-error-thinking-bound", "anthropic-clean-text")
    model = wire.model("anthropic")
    await wire.ask(model, answered(PROMPT, await wire.ask(model)))
    assert wire.bodies[2]["thinking"] == ADAPTIVE
    assert wire.bodies[2]["messages"][1]["content"][0]["type"] != "thinking"


@pytest.mark.parametrize(
    ("response", "lower"),
    [("anthropic-error-output-limit", 32_000), (refusal("max_tokens is too large"), 16_000)],
)
async def test_anthropics_output_limit_leaves_room_to_think_and_is_lowered_if_refused(response, lower):
    wire = Canned(response, "anthropic-clean-text")
    assert (await wire.ask("anthropic")).text
    assert [body["max_tokens"] for body in wire.bodies] == [64_000, lower]


async def test_an_output_limit_that_a_long_prompt_lowered_is_back_for_a_short_one():
    crowded = refusal("input length and `max_tokens` exceed context limit: 140000 + 64000 > 200000")
    wire = Canned(crowded, "anthropic-clean-text")
    model, long = wire.model("anthropic"), replace(PROMPT, system=PROMPT.system + "More. " * 100)
    for prompt in long, long, PROMPT:
        await wire.ask(model, prompt)
    assert [body["max_tokens"] for body in wire.bodies] == [64_000, 16_000, 16_000, 64_000]


async def test_a_call_that_gemini_threw_away_is_asked_for_again():
    wire = Canned("openai-malformed-function-call", "openai-clean-tool")
    assert (await wire.ask("openai")).calls
    assert [fragment.usage.input for fragment in wire.fragments if fragment.usage] == [900]


async def test_an_unknown_reason_for_an_empty_reply_is_named():
    assert "RECITATION" in (await Canned("openai-unknown-stop").ask("openai")).message
    assert (await Canned(chat({"content": "Hi."}, stop="new_reason")).ask("openai")).text == "Hi."
    response = {"status": "incomplete", "incomplete_details": {"reason": "new_reason"}, "output": []}
    wire = Canned(stream({"type": "response.incomplete", "response": response}))
    assert "new_reason" in (await wire.ask("responses")).message


@pytest.mark.parametrize(
    ("name", "usage"),
    [
        ("openai-thinking-only-in-total", Usage(900, 8020)),
        ("openai-cost-and-cache", Usage(5000, 20, 4000, cache_written=900, cost=0.0054)),
    ],
)
async def test_usage_is_what_is_billed(name, usage):
    assert (await Canned(name).ask("openai")).usage == usage


async def test_claude_through_openrouter_is_cached_unless_that_is_refused():
    wire = Canned("openai-error-cache-control", "openai-cost-and-cache")
    for name in "anthropic/claude-sonnet-4.5", "openai/gpt-oss-120b":
        assert (await wire.ask(wire.model(OPENROUTER, model=name))).text
    assert [body.get("cache_control") for body in wire.bodies] == [{"type": "ephemeral"}, None, None]


@pytest.mark.parametrize("name", [name for name in FIXTURES if "unparsed" in name])
async def test_a_call_as_text_is_not_run_and_both_the_model_and_the_person_are_told_why(name):
    wire, log = Canned(name), new_log()
    summary = await run_agent(
        log, model=wire.model(preset("llama.cpp")), runner=QuickRunner(), reviewer=AutoApprove()
    )
    assert (summary.status, results(log)) == ("stuck", [])
    assert "arrived as plain text" in wire.bodies[1]["messages"][-1]["content"]
    (warning,) = summary.warnings
    assert "tool parser" in warning.message and "--jinja" in warning.message
    assert any(isinstance(event, ev.Noticed) and event.text == warning.message for event in log.events)


@pytest.mark.parametrize(
    "text", ["I could call read_file next.", 'Try {"name": "read_file"} some day.', "<tool_call> is a tag."]
)
async def test_talk_of_a_tool_is_neither_run_nor_blamed_on_the_server(text):
    wire = Canned(chat({"content": text}))
    assert ((await wire.ask("openai")).calls, wire.news("warning")) == ((), [])


@pytest.mark.parametrize(
    ("protocol", "filler"),
    [
        ("openai", FIXTURES["openai-only-keep-alives"]["response"]["body"]),
        ("anthropic", 'event: ping\ndata: {"type": "ping"}\n\n'),
        ("responses", 'data: {"type": "keepalive"}\n\n'),
    ],
    ids=lambda text: text[:9],
)
@pytest.mark.slow
async def test_a_server_that_only_keeps_the_connection_alive_gets_a_notice_and_then_a_deadline(
    protocol, filler
):
    wire = Canned()
    with ProviderServer(ScriptedModel(["Hello."])) as server:
        server.inject(Stall(after=1, filler=filler))
        model = build_model(
            protocol, model="demo-model", base_url=server.base_url, transport=HttpxTransport()
        )
        model.idle_seconds, model.max_retries = 1, 0
        error = await wire.ask(model)
    assert error.kind == "timeout" and "sent none of the reply" in error.message
    assert "no progress" in wire.news("warning")[0]


def test_deepseek_is_suggested_by_its_current_name():
    assert preset("DeepSeek").models[0] == "deepseek-flash"


def effort_in(body):
    return body.get("reasoning_effort") or (body.get("output_config") or body.get("reasoning", {})).get(
        "effort"
    )


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_the_effort_is_sent_in_each_protocols_form_and_dropped_with_a_notice_if_refused(protocol):
    wire = Canned(f"{protocol}-error-effort", f"{protocol}-clean-text")
    model = wire.model(protocol, effort="high")
    for each in model, model, wire.model(protocol):
        assert (await wire.ask(each)).text
    assert [effort_in(body) for body in wire.bodies] == ["high", None, None, None]
    (notice,) = wire.news("retry")
    assert "without the effort setting" in notice


@pytest.mark.parametrize("adapter", [AnthropicModel, OpenAIChatModel, OpenAIResponsesModel])
async def test_extra_headers_and_body_fields_are_sent_and_no_error_quotes_a_header(adapter):
    wire = Canned(refusal("No such team: team-secret-1", 403))
    extras = {"extra_headers": {"X-Team": "team-secret-1"}, "extra_body": {"temperature": 0}}
    error = await wire.ask(adapter("demo-model", base_url="https://models.invalid", transport=wire, **extras))
    assert (wire.requests[0].headers["x-team"], wire.bodies[0]["temperature"]) == ("team-secret-1", 0)
    assert "No such team" in error.message and "team-secret-1" not in error.message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"effort": "most"}, "low, medium or high"),
        ({"extra_headers": {"X Team": "a"}}, "extra_headers"),
        ({"extra_headers": {"X-Team": "a\r\nb"}}, "X-Team"),
        ({"extra_body": {"seed": b"1"}}, "extra_body"),
    ],
)
def test_an_option_that_cannot_be_sent_is_refused_at_once(options, words):
    with pytest.raises(InputError, match=words):
        OpenAIChatModel("demo-model", transport=Canned(), **options)


async def test_only_models_that_can_call_tools_are_listed():
    entries = [
        {"id": "agent", "supported_parameters": ["tools", "seed"]},
        {"id": "poet", "supported_parameters": ["seed"]},
        {"id": "embedder", "capabilities": {"function_calling": False}},
        {"id": "unsaid"},
    ]
    model = Canned({"body": json.dumps({"data": entries})}).model("openai")
    assert await model.list_models() == ["agent", "unsaid"]


@pytest.mark.parametrize(
    ("name", "listing", "window"),
    [
        ("demo-model", {"body": '{"data": [{"id": "demo-model", "meta": {"n_ctx": 4096}}]}'}, 4096),
        ("demo-model", {"body": '{"data": [{"id": "other", "context_length": 4096}]}'}, None),
        ("demo-model", refusal("No list here.", 404), None),
        ("gpt-4o", refusal("No list here.", 404), 128_000),
    ],
)
async def test_the_window_is_the_listed_one_or_else_the_tables(name, listing, window):
    assert await Canned(listing).model("openai", model=name).ask_context_window() == window
