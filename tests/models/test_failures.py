import asyncio
import json
import time
import traceback
from dataclasses import replace
from email.utils import formatdate

import pytest

from pocket_agent.core.messages import Message, Text, Usage
from pocket_agent.models.http.cut_prompt import cut_prompt_warning
from pocket_agent.models.http.transport import TransportError
from tests.models.canned import KEY, PROMPT, PROTOCOLS, Canned, refusal


@pytest.fixture
def waits(monkeypatch):
    """The delays that were asked for, none of which is waited out."""
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr("pocket_agent.models.http.remote.sleep", sleep)
    return asked


@pytest.mark.parametrize(
    ("response", "kind", "attempts", "advice"),
    [
        (refusal("No.", 401), "auth", 1, "key is whole"),
        ("anthropic-error-401-browser-blocked", "auth", 1, "another organisation"),
        (refusal("Flagged by moderation.", 403), "auth", 1, "Flagged by moderation."),
        (refusal("No.", 402), "quota", 1, "Add credit"),
        (refusal("No.", 402, {"retry-after": "1"}), "quota", 4, "Add credit"),
        (refusal("You reached your API usage limits."), "quota", 1, "raise the limit"),
        (refusal("No.", 429, details={"error_code": "org_spend_limit_reached"}), "quota", 1, "Add credit"),
        (refusal("Check your plan and billing.", 429), "rate_limit", 4, "Wait"),
        (refusal("No.", 429, {"retry-after": "3600"}), "rate_limit", 1, "wait of 3,600 s"),
        ("openai-error-413-token-allowance", "rate_limit", 1, "Lower the output limit"),
        (refusal("Too big.", 413), "context_length", 1, "larger context"),
        (refusal("Over the Context Window.", 500), "context_length", 1, "new run"),
        (refusal("No.", 404), "not_found", 1, "provider's list"),
        (refusal("No.", 408), "overloaded", 4, "try again"),
        (refusal("No.", 500, {"x-should-retry": "false"}), "overloaded", 1, "try again"),
        (refusal("No.", 400, {"x-should-retry": "true"}), "bad_request", 4, "model's name"),
        (
            {"status": 502, "body": "<html><title>Bad gateway</title>" + "x" * 99999},
            "overloaded",
            4,
            "Bad gateway",
        ),
        (TransportError("offline"), "offline", 1, "Reconnect"),
        (TransportError("network"), "network", 4, "server is running"),
    ],
)
async def test_a_failure_has_a_kind_bounded_retries_and_advice(response, kind, attempts, advice, waits):
    wire = Canned(response)
    error = await wire.ask("openai")
    assert (error.kind, len(wire.requests), len(wire.news("retry"))) == (kind, attempts, attempts - 1)
    assert advice in error.message and "https://models.invalid/v1/chat/completions" in error.message


@pytest.mark.parametrize(
    ("response", "seconds"),
    [
        (refusal("No.", 429, {"retry-after": "7"}), 7),
        (refusal("No.", 429, {"retry-after": "7", "retry-after-ms": "1500"}), 1.5),
        (refusal("Please try again in 12.5s.", 429), 12.5),
        (refusal("No.", 429, details=[{"retryDelay": "34s"}]), 34),
        (refusal("No.", 429, {"retry-after": "Thu, 01 Jan 2015 00:00:00 GMT"}), 0),
    ],
)
async def test_the_servers_delay_is_honoured_and_announced(response, seconds, waits):
    wire = Canned(response, "openai-clean-text")
    assert (await wire.ask("openai")).text
    assert waits == [seconds]
    assert wire.news("retry") == [f"The rate limit was reached. Retry 1 of 3 in {seconds:.1f} s."]


async def test_a_delay_may_be_a_date(waits):
    date = formatdate(time.time() + 100, usegmt=True)
    await Canned(refusal("No.", 503, {"retry-after": date}), "openai-clean-text").ask("openai")
    assert 10 < waits[0] <= 100


async def test_without_a_usable_delay_the_wait_doubles(waits):
    wire = Canned(refusal("No.", 503, {"retry-after": "-nan"}))
    model = wire.model("openai")
    model.first_retry_seconds = 0.5
    await wire.ask(model)
    assert all(0.75 * most <= wait <= most for wait, most in zip(waits, [0.5, 1, 2], strict=True))


async def test_cancelling_ends_the_wait_for_a_retry():
    wire = Canned(refusal("No.", 429, {"retry-after": "100"}))
    task = asyncio.create_task(wire.ask("openai"))
    while not wire.fragments:
        await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert len(wire.requests) == 1


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_only_chat_completions_is_told_to_use_the_responses_api(protocol):
    error = await Canned(refusal("POST /v1/responses is not allowed.", 405)).ask(protocol)
    assert error.kind == "bad_request"
    assert ("needs the Responses API" in error.message) == (protocol == "openai")


@pytest.mark.parametrize("padding", [0, 390, 3990])
async def test_no_part_of_an_error_holds_the_key(padding):
    wire = Canned(refusal("x" * padding + KEY + "\x1b[2J", 401))
    error = await wire.ask(
        wire.model("openai", base_url=f"https://models.invalid/{KEY}?api_key=other-secret")
    )
    text = "".join(traceback.format_exception(error))
    assert KEY[:8] not in text and "other-secret" not in text and "\x1b" not in text
    assert error.__context__ is None


async def test_a_missing_key_is_not_called_wrong():
    wire = Canned("openai-error-401")
    assert "none was sent" in (await wire.ask(wire.model("openai", api_key=""))).message


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("127.0.0.1:11434", "Set OLLAMA_ORIGINS=https://page.invalid and restart Ollama."),
        ("localhost:1234", "lms server start --cors"),
        ("localhost:5555", "Allow https://page.invalid in the server's CORS settings"),
    ],
)
async def test_a_cors_failure_names_the_setting_of_the_server_at_that_port(url, advice):
    wire = Canned(TransportError("cors", "https://page.invalid"))
    error = await wire.ask(wire.model("openai", base_url=url))
    assert error.kind == "cors" and advice in error.message


async def test_a_wrong_path_at_a_known_provider_is_given_the_right_one():
    wire = Canned(refusal("No.", 404))
    error = await wire.ask(wire.model("openai", base_url="https://openrouter.ai"))
    assert "normally https://openrouter.ai/api/v1." in error.message


async def test_a_blocked_reply_from_a_server_that_allows_the_page_is_retried_as_a_network_fault():
    wire = Canned(TransportError("cors"), {"body": json.dumps({"data": []})}, "openai-clean-text")
    assert (await wire.ask("openai")).text
    assert "could not be read" in wire.news("retry")[0]


@pytest.mark.parametrize(
    ("chars", "tokens", "warns"),
    [
        (40_000, 11_000, False),
        (40_000, 4_096, True),
        (19_000, 4_090, True),
        (19_000, 3_900, False),
        (900, 9, False),
    ],
)
def test_a_cut_prompt_is_told_from_its_token_count(chars, tokens, warns):
    prompt = replace(PROMPT, messages=(Message("user", (Text("x" * chars + " " * 50_000),)),))
    assert bool(cut_prompt_warning(prompt, Usage(tokens, 1))) == warns
