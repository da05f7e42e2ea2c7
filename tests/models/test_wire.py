import asyncio
import json
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pocket_agent.core.messages import Reply, Usage
from pocket_agent.errors import ModelError
from pocket_agent.models.http.sse import EventReader, ServerSentEvent
from tests.models.canned import FIXTURES, KEY, PROMPT, PROTOCOLS, Canned, answered, chat, fragment, stream
from tests.sweeps import examples, sweep

seeded = examples(75)


@pytest.mark.parametrize("size", [None, 1], ids=["whole", "bytewise"])
@pytest.mark.parametrize("name", FIXTURES)
async def test_a_fixture_decodes_as_it_expects(name, size):
    protocol, response, expect = (FIXTURES[name][key] for key in ("protocol", "response", "expect"))
    headers = {key: "0" if key == "retry-after" else value for key, value in response["headers"].items()}
    wire = Canned(response | {"headers": headers}, size=size)
    outcome = await wire.ask(protocol)
    if error := expect["error"]:
        assert isinstance(outcome, ModelError) and outcome.kind == error["kind"]
        assert wire.bodies.count(wire.bodies[0]) == (4 if error["retry"] else 1)
        assert wire.requests[0].url in outcome.message
        return
    calls = [{"name": c.name, "arguments": None if c.malformed else c.arguments} for c in outcome.calls]
    assert (outcome.text, calls) == (expect["text"], expect["tool_calls"])
    again = await wire.ask(protocol, answered(PROMPT, outcome))
    assert [text for text in expect["echo"] if text not in wire.requests[1].body.decode()] == []
    assert len({call.id for call in outcome.calls + again.calls}) == 2 * len(calls)


@pytest.mark.parametrize(
    ("name", "usage"),
    [
        ("anthropic-clean-text", Usage(1740, 30, 1500)),
        ("openai-clean-text", Usage(1200, 30, 1024)),
        ("responses-clean-text", Usage(1200, 30, 1024)),
        ("openai-clean-comments-crlf", None),
    ],
)
async def test_text_is_streamed_and_usage_counts_the_whole_prompt(name, usage):
    wire = Canned(name)
    reply = await wire.ask(FIXTURES[name]["protocol"])
    assert len(wire.news("text")) == 2 and "".join(wire.news("text")) == reply.text
    assert reply.usage == usage


@pytest.mark.parametrize(
    ("name", "thinking"),
    [
        ("anthropic-clean-thinking", "Open the cart module first."),
        ("openai-reasoning-content", "Open the cart module first."),
        ("openai-reasoning-details", "Run the suite before editing."),
        ("responses-clean-reasoning", "Open the cart.\n\nThen test."),
    ],
)
async def test_thinking_is_streamed_once(name, thinking):
    wire = Canned(name)
    assert (await wire.ask(FIXTURES[name]["protocol"])).thinking == "".join(wire.news("thinking")) == thinking


@pytest.mark.parametrize(
    ("deltas", "calls"),
    [
        ([fragment("read_", index=0), fragment("file", "{}", index=0)], [("read_file", {})]),
        (
            [fragment("list_files", index=0), fragment("run_tests", index=0)],
            [("list_files", {}), ("run_tests", {})],
        ),
        ([fragment("finish", '{"a"', index=0), fragment("", ":1}", index=1)], [("finish", {"a": 1})]),
        ([fragment(index=0, id="a"), fragment("finish", "{}", index=0)], [("finish", {})]),
        ([fragment("finish", json.dumps('{"a":1}'))], [("finish", {"a": 1})]),
        ([fragment("finish", '{"a":"\ud83d'), fragment("", '\ude00"}')], [("finish", {"a": "😀"})]),
        ([{"function_call": {"name": "finish", "arguments": "{}"}}], [("finish", {})]),
        ([{"content": '```json\n{"name":"finish","arguments":{"a":1}}\n```'}], [("finish", {"a": 1})]),
        ([{"content": '<tool_call>\n{"name":"finish","parameters":{}}\n</tool_call>'}], [("finish", {})]),
        ([{"content": 'Try {"name":"finish","arguments":{}}'}], []),
        ([{"content": '{"name":"delete_all","arguments":{}}'}], []),
    ],
)
async def test_calls_are_assembled_from_odd_fragments(deltas, calls):
    reply = await Canned(chat(*deltas)).ask("openai")
    assert [(call.name, call.arguments) for call in reply.calls if not call.malformed] == calls


@pytest.mark.parametrize(
    "arguments",
    [
        '{"a":1',
        '{"a":1,}',
        "[]",
        "null",
        '{"a":1}{"a":2}',
        '{"a":NaN}',
        '{"a":1e999}',
        '{"a":"\\ud800"}',
        "[" * 99999,
    ],
    ids=lambda text: text[:16],
)
async def test_bad_arguments_are_never_repaired(arguments):
    (call,) = (await Canned(chat(fragment("finish", arguments))).ask("openai")).calls
    assert call.arguments == {} and "not a valid JSON object" in call.malformed


async def test_a_byte_that_is_not_utf8_spoils_a_call_but_not_text():
    body = chat({"content": "aXb"}, fragment("finish", '{"a":"X"}'))["body"].encode().replace(b"X", b"\xff")
    reply = await Canned({"body": body}).ask("openai")
    assert reply.text == "a\ufffdb" and reply.calls[0].malformed


async def test_a_last_call_with_no_arguments_is_cut_off_if_the_limit_was_reached():
    wire = Canned(chat(fragment("list_files", index=0), fragment("run_tests", index=1), stop="length"))
    first, last = (await wire.ask("openai")).calls
    assert not first.malformed and "output limit" in last.malformed and wire.news("warning")


async def test_content_may_be_a_list_of_parts():
    parts = [
        {"type": "thinking", "thinking": [{"type": "text", "text": "Hm."}]},
        {"type": "text", "text": "Hi."},
    ]
    reply = await Canned(chat({"content": parts})).ask("openai")
    assert (reply.thinking, reply.text) == ("Hm.", "Hi.")


def stopped(reason):
    return stream({"type": "message_delta", "delta": {"stop_reason": reason}}, {"type": "message_stop"})


@pytest.mark.parametrize(
    ("protocol", "response", "kind", "words"),
    [
        ("openai", chat(fragment("finish", "{}"), stop="content_filter"), "bad_request", "declined"),
        ("openai", chat(fragment("finish", "{}"), stop="error"), "overloaded", "failing"),
        ("openai", chat(fragment("", "{}", index=3)), "protocol", "belongs to no call"),
        ("openai", stream('{"choices":[', "[DONE]"), "protocol", "not valid JSON"),
        ("openai", stream({"x_groq": {"error": "over capacity"}}), "overloaded", "over capacity"),
        ("openai", {"body": 'error: {"code":400,"message":"context size"}\n\n'}, "context_length", "context"),
        ("openai", {"body": "<!doctype html><p>Welcome"}, "protocol", "web page"),
        ("openai", {"body": "Ollama is running"}, "protocol", "other text"),
        ("openai", {"body": '{"hello":1}'}, "protocol", "Base URL"),
        ("openai", {"body": ""}, "truncated", "broke off"),
        ("openai", {"body": "data: " + "x" * 8_000_001}, "protocol", "too large"),
        ("openai", chat(*[{"content": "x" * 100_000}] * 21), "protocol", "too large"),
        ("openai", chat(*[fragment("finish", index=n) for n in range(300)]), "protocol", "too large"),
        ("anthropic", stopped("schema_enforcement_failed"), "protocol", "tool call"),
        ("anthropic", stopped("new_reason"), "protocol", "new_reason"),
        ("anthropic", stopped("max_tokens"), "truncated", "output limit"),
        ("anthropic", stopped("model_context_window_exceeded"), "context_length", "larger context"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_an_unusable_reply_is_an_error_that_says_why(protocol, response, kind, words):
    error = await Canned(response).ask(protocol)
    assert error.kind == kind and words in error.message


async def test_a_whole_completion_is_read_from_its_message_even_beside_an_empty_delta():
    body = json.dumps({"choices": [{"delta": {}, "message": {"content": "Hi."}}]})
    assert (await Canned({"body": body}).ask("openai")).text == "Hi."


async def test_a_fragment_under_another_id_does_not_become_a_second_call():
    item = {"type": "function_call", "call_id": "a", "name": "finish", "arguments": "{}"}
    events = stream(
        {"type": "response.function_call_arguments.delta", "item_id": "b", "delta": "{}"},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"output": [item]}},
    )
    assert [call.name for call in (await Canned(events).ask("responses")).calls] == ["finish"]


async def test_a_last_event_needs_no_blank_line_after_it():
    body = 'data: {"choices":[{"delta":{"content":"Hi."},"finish_reason":"stop"}]}'
    assert (await Canned({"body": body}).ask("openai")).text == "Hi."


def read_events(data, cuts):
    reader, ends = EventReader(), [*sorted(cuts), len(data)]
    events = [event for a, b in zip([0, *ends], ends, strict=False) for event in reader.feed(data[a:b])]
    return events + reader.close()


lines = st.text(st.characters(codec="utf-8", exclude_characters="\r\n") | st.sampled_from("\u2028\x85: "))
cuts = st.lists(st.integers(0, 200))


@seeded
@given(st.lists(st.lists(lines, min_size=1)), st.sampled_from(["\n", "\r", "\r\n"]), st.booleans(), cuts)
def test_events_survive_any_line_ending_and_any_split(events, newline, mark, cuts):
    text = "".join(": hi\nevent: e\n" + "".join(f"data: {line}\n" for line in e) + "\n" for e in events)
    data = text.replace("\n", newline).encode("utf-8-sig" if mark else "utf-8")
    assert read_events(data, cuts) == [ServerSentEvent("e", "\n".join(event)) for event in events]


@seeded
@given(
    st.lists(st.binary(max_size=4) | st.sampled_from([b"data:", b"\r", b"\n", b"\n\n"])).map(b"".join), cuts
)
def test_where_bytes_are_split_never_matters(data, cuts):
    assert read_events(data, cuts) == read_events(data, [])


async def check_any_response(protocol, response):
    """A reply that can be stored and sent back, or one printable line without the key."""
    wire = Canned(response)
    model = wire.model(protocol)
    model.max_retries = 0
    outcome = await wire.ask(model)
    "".join(fragment.text for fragment in wire.fragments).encode()
    if isinstance(outcome, Reply):
        json.dumps(asdict(outcome), ensure_ascii=False, allow_nan=False).encode()
        assert isinstance(await wire.ask(model, answered(PROMPT, outcome)), Reply)
    else:
        assert outcome.message.isprintable() and len(outcome.message) < 1000 and KEY not in outcome.message


ODD = [
    None,
    True,
    -1,
    0,
    1.5,
    10**30,
    float("nan"),
    "",
    " ",
    "\ud800",
    "\x1b[2J",
    KEY,
    [],
    [[]],
    [{}],
    {},
    {"a": []},
]


def mutations(value):
    """Every way to drop one field or to put one odd value in one place."""
    yield from ODD
    if isinstance(value, dict):
        for key in value:
            yield {k: v for k, v in value.items() if k != key}
            yield from (value | {key: changed} for changed in mutations(value[key]))
    elif isinstance(value, list):
        for n, item in enumerate(value):
            yield from ([*value[:n], changed, *value[n + 1 :]] for changed in mutations(item))


@pytest.mark.parametrize("name", FIXTURES)
async def test_an_odd_value_in_any_field_gives_a_reply_or_a_model_error(name):
    response, rows, bodies = FIXTURES[name]["response"], FIXTURES[name]["response"]["body"].split("\n"), []
    for n, row in enumerate(rows):
        prefix = "data: " if row.startswith("data: ") else ""
        try:
            value = json.loads(row.removeprefix(prefix))
        except ValueError:
            continue
        bodies += [
            "\n".join([*rows[:n], prefix + json.dumps(odd), *rows[n + 1 :]]) for odd in mutations(value)
        ]
    for body in random.Random(0).sample(bodies, min(len(bodies), sweep(30))):
        await check_any_response(FIXTURES[name]["protocol"], response | {"body": body})


ALL_LINES = sorted(
    {row for f in FIXTURES.values() for row in f["response"]["body"].encode().split(b"\n") if row}
)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@seeded
@given(
    st.lists(st.sampled_from(ALL_LINES) | st.binary(max_size=20), max_size=25),
    st.sampled_from([200, 200, 200, 200, 204, 302, 400, 429, 500, 999]),
    st.text(max_size=30) | st.just("Fri, 31 Dec 99999999999 23:59:59 GMT"),
)
def test_any_mixture_of_events_and_bytes_gives_a_reply_or_a_model_error(protocol, rows, status, delay):
    response = {"status": status, "headers": {"retry-after": delay}, "body": b"\n\n".join(rows)}
    # On a thread, because the session's event loop may be running in this one.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(asyncio.run, check_any_response(protocol, response)).result()
