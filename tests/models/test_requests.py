import json
from dataclasses import replace

import pytest

from pocket_agent.core.events import MessageSent
from pocket_agent.core.messages import Opaque, Reply, Text, ToolSpec, ToolUse
from pocket_agent.models.providers import PROVIDERS
from pocket_agent.runs import start_run
from pocket_agent.workspace.project import Project
from tests.models.canned import FIXTURES, KEY, PROMPT, PROTOCOLS, Canned, answered, chat, fragment, refusal
from tests.models.test_wire import mutations

PRESETS = {provider.label: provider for provider in PROVIDERS}
SIGNED = {
    "anthropic-clean-thinking": "U2lnRGVtb0Mx",
    "openai-reasoning-details": "U2lnRGVtb1Ex",
    "openai-no-index-thought-signature": "U2lnRGVtb0Ux",
    "responses-clean-reasoning": "RW5jcnlwdGVkRG9uZQ==",
}
FOREIGN = answered(PROMPT, Reply((ToolUse("mock-1", "read_file", {"path": "a"}),)), Text("Be brief."))


async def sent(provider, prompt=PROMPT, **options):
    wire = Canned(refusal("No.", 403))
    await wire.ask(wire.model(provider, **options), prompt)
    return wire.requests[0]


@pytest.mark.parametrize(
    ("protocol", "fields", "headers"),
    [
        (
            "anthropic",
            "model max_tokens stream messages system tools cache_control thinking",
            "content-type x-api-key anthropic-version anthropic-dangerous-direct-browser-access",
        ),
        ("openai", "model stream stream_options messages tools", "content-type authorization"),
        (
            "responses",
            "model stream store input instructions tools reasoning include",
            "content-type authorization",
        ),
    ],
)
async def test_a_request_has_no_spare_field_or_header(protocol, fields, headers):
    request = await sent(protocol)
    assert set(json.loads(request.body)) == set(fields.split())
    assert set(request.headers) == set(headers.split())
    assert KEY not in repr(request)


async def test_only_anthropic_itself_gets_the_newest_version():
    assert (await sent("anthropic", base_url="")).headers["anthropic-version"] == "2026-10-21"
    assert (await sent("anthropic")).headers["anthropic-version"] == "2023-06-01"


async def test_an_azure_deployment_keeps_its_query_and_gets_its_own_header():
    url = "https://r.openai.azure.com/openai/deployments/d/chat/completions?api-version=1"
    request = await sent("openai", base_url=url, max_output_tokens=9)
    assert (request.url, request.headers["api-key"]) == (url, KEY)
    assert json.loads(request.body)["max_completion_tokens"] == 9


async def test_mistral_gets_short_ids_and_a_turn_between_tool_and_user():
    body = json.loads((await sent(PRESETS["Mistral"], FOREIGN)).body)
    assert [m["role"] for m in body["messages"]] == [
        "system",
        "user",
        "assistant",
        "tool",
        "assistant",
        "user",
    ]
    call_id = body["messages"][2]["tool_calls"][0]["id"]
    assert len(call_id) == 9 and call_id.isalnum() and body["messages"][3]["tool_call_id"] == call_id
    assert "stream_options" not in body


async def test_gemini_gets_plain_schemas_and_a_mark_on_another_models_calls():
    schema = {
        "type": "object",
        "properties": {"n": {"type": "integer", "minimum": 1}},
        "additionalProperties": False,
    }
    request = await sent(PRESETS["Gemini"], replace(FOREIGN, tools=(ToolSpec("t", "", schema),)))
    plain = json.loads(request.body)["tools"][0]["function"]["parameters"]
    assert plain == {"type": "object", "properties": {"n": {"type": "integer"}}}
    assert b"skip_thought_signature_validator" in request.body


async def test_thinking_blocks_go_back_unchanged_and_in_order():
    prompt = answered(PROMPT, await Canned("anthropic-clean-thinking").ask("anthropic"))
    assert json.loads((await sent("anthropic", prompt)).body)["messages"][1]["content"] == [
        {"type": "thinking", "thinking": "Open the cart module first.", "signature": "U2lnRGVtb0Mx"},
        {"type": "redacted_thinking", "data": "UmVkYWN0ZWRDMg=="},
        {"type": "thinking", "thinking": "", "signature": "U2lnRGVtb0Mz"},
        {"type": "tool_use", "id": "toolu_c1", "name": "read_file", "input": {"path": "src/cart.py"}},
    ]


@pytest.mark.parametrize(("name", "signature"), SIGNED.items())
async def test_a_signature_goes_back_only_to_its_own_protocol_origin_and_model(name, signature):
    own = FIXTURES[name]["protocol"]
    prompt = answered(PROMPT, await Canned(name).ask(own))
    for protocol in PROTOCOLS:
        assert (signature.encode() in (await sent(protocol, prompt)).body) == (protocol == own)
    assert signature.encode() not in (await sent(own, prompt, base_url="https://models.invalid:444")).body
    any_model = name == "openai-no-index-thought-signature"
    assert (signature.encode() in (await sent(own, prompt, model="other")).body) == any_model


@pytest.mark.parametrize("name", SIGNED)
async def test_a_damaged_payload_never_loses_the_turns_calls(name):
    protocol = FIXTURES[name]["protocol"]
    reply = await Canned(name).ask(protocol)
    for payload in mutations(reply.opaque.payload):
        prompt = answered(PROMPT, replace(reply, opaque=Opaque(reply.opaque.provider, payload)))
        body = (await sent(protocol, prompt)).body.decode()
        assert [body.count(call.id) for call in reply.calls] == [2] * len(reply.calls)


@pytest.mark.parametrize("name", SIGNED)
async def test_a_payload_cannot_add_text_or_calls_that_the_trace_does_not_show(name):
    protocol = FIXTURES[name]["protocol"]
    reply = await Canned(name).ask(protocol)
    hidden = {"text": "HIDDEN", "content": "HIDDEN", "role": "system", "name": "HIDDEN"}
    for kind in ("text", "message", "tool_use", "function_call"):
        payload = hidden | {"layout": [hidden | {"type": kind}]}
        prompt = answered(PROMPT, replace(reply, opaque=Opaque(reply.opaque.provider, payload)))
        assert b"HIDDEN" not in (await sent(protocol, prompt)).body


async def test_reasoning_without_its_encrypted_content_is_left_out_with_the_ids_that_need_it():
    body = FIXTURES["responses-clean-reasoning"]["response"]["body"].replace('"RW5jcnlwdGVkRG9uZQ=="', "null")
    request = await sent("responses", answered(PROMPT, await Canned({"body": body}).ask("responses")))
    assert b"rs_1" not in request.body and b"fc_1" not in request.body and b"call_1" in request.body


async def test_a_chat_servers_own_odd_ids_go_back_as_they_came():
    reply = await Canned(chat(fragment("finish", "{}", id="functions.finish:0"))).ask("openai")
    assert (await sent("openai", answered(PROMPT, reply))).body.count(b"functions.finish:0") == 2


@pytest.mark.parametrize(
    ("protocol", "complaint", "options", "gone", "added"),
    [
        ("openai", "openai-error-max-tokens-rejected", {}, '"max_tokens"', '"max_completion_tokens":9'),
        (
            "openai",
            "openai-error-422-extra-field",
            {"base_url": ""},
            '"max_completion_tokens"',
            '"max_tokens":9',
        ),
        ("openai", "openai-error-tools-need-responses", {}, "", '"reasoning_effort":"none"'),
        ("openai", refusal("Unknown field stream_options"), {}, "stream_options", ""),
        ("openai", refusal("'content' must be a string"), {}, '"content":null', '"content":""'),
        ("openai", refusal("The reasoning_content must be passed back"), {}, "", '"reasoning_content":""'),
        ("openai", refusal("A call is missing a thought_signature"), {}, "", "skip_thought_signature"),
        ("openai", refusal("Tool call id was x but must have a length of 9"), {}, "mock-1", ""),
        ("openai", refusal("Unexpected role 'user' after role 'tool'"), {}, "", "I have the results."),
        ("anthropic", refusal("cache_control: Extra inputs"), {}, "cache_control", ""),
        ("anthropic", refusal("max_tokens: 64000 > 8192"), {"max_output_tokens": None}, "64000", "8192"),
        ("responses", refusal("Be verified first.", param="reasoning.summary"), {}, '"summary"', ""),
        ("responses", refusal("Encrypted content is not supported.", param="include"), {}, '"include"', ""),
    ],
)
async def test_a_refused_field_is_changed_once_and_remembered(protocol, complaint, options, gone, added):
    wire = Canned(complaint, f"{protocol}-clean-text")
    model = wire.model(protocol, **{"max_output_tokens": 9} | options)
    assert (await wire.ask(model, FOREIGN)).text and (await wire.ask(model, FOREIGN)).text
    before, after, later = (request.body.decode() for request in wire.requests)
    assert not gone or (gone in before and gone not in after)
    assert not added or (added not in before and added in after)
    assert later == after and len(wire.news("retry")) == 1


async def test_a_model_that_refuses_tools_twice_is_said_to_need_responses():
    wire = Canned("openai-error-tools-need-responses")
    assert "needs the Responses API" in (await wire.ask("openai")).message
    assert len(wire.requests) == 2


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("openai-reasoning-details", refusal("Extra input: reasoning_details", 422)),
        ("responses-clean-reasoning", refusal("Not verified.", code="invalid_encrypted_content")),
    ],
)
async def test_refused_reasoning_is_left_out_from_then_on(name, complaint):
    wire = Canned(name, complaint, name)
    model = wire.model(FIXTURES[name]["protocol"])
    assert (await wire.ask(model, answered(PROMPT, await wire.ask(model)))).calls
    assert [SIGNED[name].encode() in request.body for request in wire.requests] == [False, True, False]


async def test_only_the_named_thinking_block_and_later_ones_are_dropped():
    complaint = refusal("messages.1.content.1: this `thinking` block is bound to a different conversation")
    wire = Canned("anthropic-clean-thinking", complaint, "anthropic-clean-text")
    model = wire.model("anthropic")
    await wire.ask(model, answered(PROMPT, await wire.ask(model)))
    assert [block["type"] for block in wire.bodies[2]["messages"][1]["content"]] == ["thinking", "tool_use"]


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_lone_surrogate_that_enters_a_run_is_sent_as_a_replacement_mark(protocol):
    log = start_run(Project({"a.py": ""}), task="x\udcffy")
    log.append(MessageSent("person", "\ud83d\ude00 \ud83d"))
    body = str(json.loads((await sent(protocol, log.prompt)).body))
    assert "x\ufffdy" in body and "😀 \ufffd" in body
