"""Runs that outlive the context window."""

import json
from itertools import pairwise

import jsonschema
import pytest

from pocket_agent.briefing.trimming import estimate_tokens
from pocket_agent.core import events as ev
from pocket_agent.core.messages import ToolResult, text_of
from pocket_agent.core.ports import AutoApprove, Verdict
from pocket_agent.errors import InputError, ModelError
from pocket_agent.models.providers import build_model
from pocket_agent.models.scripted import ScriptedModel, call
from pocket_agent.native.transport import HttpxTransport
from pocket_agent.runs import run_agent
from pocket_agent.traces.file import SCHEMA, dump_trace, load_trace
from pocket_agent.traces.replay import replay
from pocket_agent.traces.timeline import fork, prompt_at
from pocket_agent.web.state.run.request import request_at
from tests.engine import FINISH, FIX, Verdicts, assert_valid_history, edit, new_log, play, results, write
from tests.models.canned import PROTOCOLS
from tests.models.provider_server import ProviderServer
from tests.quick_runner import QuickRunner
from tests.sweeps import some_of

RUNNER = QuickRunner()
WINDOW = 16_000


def notes(count, lines=60):
    """Each is about 600 tokens."""
    return {
        f"notes/{n}.txt": "".join(f"Note {n}, line {line}: the cart adds up.\n" for line in range(lines))
        for n in range(count)
    }


def reads(count):
    return [call("read_file", path=path) for path in notes(count)]


def trims(log):
    return [event for event in log.events if isinstance(event, ev.ContextTrimmed)]


def sent(prompt):
    return "\n".join(text_of(block) for message in prompt.messages for block in message.blocks)


async def run_against(server, protocol, log, **options):
    model = build_model(protocol, model="demo-model", base_url=server.base_url, transport=HttpxTransport())
    options |= {"max_steps": 200, "budget": None}
    return await run_agent(log, model=model, runner=RUNNER, reviewer=AutoApprove(), **options)


@pytest.mark.parametrize(
    ("protocol", "window_is"),
    [*((each, "unknown") for each in PROTOCOLS), *some_of([(each, "listed") for each in PROTOCOLS], 3)],
)
@pytest.mark.slow
async def test_200_steps_finish_against_a_server_that_refuses_more_than_16_000_tokens(protocol, window_is):
    log = new_log(notes(198))
    with ProviderServer(ScriptedModel([*reads(198), FIX, FINISH])) as server:
        server.window = WINDOW
        server.listed = {"demo-model": {"max_model_len": WINDOW}} if window_is == "listed" else {}
        summary = await run_against(server, protocol, log)
    assert (summary.status, summary.verified, summary.steps) == ("finished", True, 200)
    too_long = [text for text in server.rejections if "too long" in text]
    assert len(too_long) == (window_is == "unknown")
    # A trim voids Anthropic's signatures, once for each trim. Nothing else is refused.
    assert all("bound to a different" in text for text in server.rejections if text not in too_long)
    assert len(server.rejections) - len(too_long) <= len(trims(log)) <= 200 / 5
    assert_valid_history(log)


async def test_a_run_that_fits_is_never_trimmed_and_a_short_one_asks_for_no_list():
    log = new_log(tools=["read_file", "propose_edit", "finish"])
    with ProviderServer(ScriptedModel([FIX, FINISH])) as server:
        await run_against(server, "openai", log)
    assert (trims(log), [request.method for request in server.requests]) == ([], ["POST", "POST"])


async def test_a_window_that_is_given_comes_before_the_providers_figure():
    log = new_log(notes(12))
    with ProviderServer(ScriptedModel([*reads(12), FINISH])) as server:
        server.listed = {"demo-model": {"context_length": 1_000_000}}
        await run_against(server, "openai", log, context=8000)
    assert {trim.window for trim in trims(log)} == {8000}
    assert max(request.tokens for request in server.posts) < 8000


async def test_old_results_become_stubs_in_one_batch_and_the_log_keeps_them_whole():
    log = await play(RUNNER, [*reads(20), FINISH], new_log(notes(20)), context=WINDOW)
    (trim,) = trims(log)
    assert len(trim.stubs) > 5 and not trim.dropped and trim.tokens_after < 0.7 * trim.tokens_before
    assert log.prompt.messages[2].blocks[0].content == "[Trimmed. Call read_file again to see this.]"
    assert "Note 0," not in sent(log.prompt) and "Note 19," in sent(log.prompt)
    assert log.start.task in sent(log.prompt) and "Note 0, line 59" in results(log)[0]


async def test_between_two_trims_each_prompt_begins_with_the_last_so_the_cache_holds():
    log = await play(RUNNER, reads(60), new_log(notes(60)), context=WINDOW, max_steps=60, budget=None)
    prompts = [prompt_at(log, step).messages for step in range(1, 61)]
    changed = [old for old, new in pairwise(prompts) if new[: len(old) - 1] != old[:-1]]
    assert 1 < len(changed) == len(trims(log)) <= 7


async def test_a_trimmed_result_can_be_read_again_and_again_without_the_run_being_stuck():
    log = await play(
        RUNNER, [*reads(25) * 6, FINISH], new_log(notes(25)), context=8000, max_steps=200, budget=None
    )
    assert log.ended.status == "finished"
    assert not any(isinstance(event, ev.MessageSent) and event.kind == "warning" for event in log.events)


@pytest.mark.parametrize(("context", "lines"), [(4096, 60), (8192, 200), (WINDOW, 400)])
async def test_trimming_does_not_hide_a_model_that_is_stuck(context, lines):
    log = await play(RUNNER, reads(1) * 20, new_log(notes(1, lines)), context=context)
    assert (log.ended.status, log.steps) == ("stuck", 5) and trims(log)


async def test_results_of_a_quarter_of_the_window_do_not_bring_a_trim_at_every_step():
    log = await play(RUNNER, reads(20), new_log(notes(20, 380)), context=WINDOW, max_steps=20)
    assert 0 < len(trims(log)) <= 10


async def test_news_of_limits_that_have_passed_does_not_fill_the_window():
    log, writes = new_log(), [write(f"{n}.txt", "some line of text here\n" * 100) for n in range(60)]
    for at in range(0, 60, 5):
        await play(RUNNER, writes[at : at + 5], log, context=8000, max_steps=5, budget=None)
    assert log.steps == 60 and estimate_tokens(log.prompt) < 8000


async def test_what_the_person_said_outlasts_the_steps_around_it():
    log, refusal = new_log(notes(150)), Verdict(approved=False, note="Keep the name of double. " * 12)
    await play(RUNNER, [FIX, edit("double", "twice")], log, Verdicts(Verdict(True), refusal), max_steps=2)
    await play(RUNNER, reads(1), log, max_steps=1)
    await play(
        RUNNER, reads(150), log, message="Never touch the notes.", context=8000, max_steps=150, budget=None
    )
    assert any(trim.dropped for trim in trims(log))
    for words in refusal.note.strip(), "Never touch the notes.", "Your edits to calc.py still stand.":
        assert words in sent(log.prompt)
    assert sent(log.prompt).count("Early steps are left out") == 1
    assert_valid_history(log)


async def test_a_result_that_cannot_fit_is_withheld_and_the_model_is_told_to_ask_for_less():
    log = await play(RUNNER, [reads(12), FINISH], new_log(notes(12)), context=6000)
    answers = [
        block.content for block in prompt_at(log, 2).messages[-1].blocks if isinstance(block, ToolResult)
    ]
    assert 0 < sum("Ask for less" in answer for answer in answers) < 12


async def test_a_window_too_small_for_the_instructions_is_named_once():
    log = await play(RUNNER, [*reads(3), FINISH], new_log(notes(3)), context=1000)
    (notice,) = (event.text for event in log.events if isinstance(event, ev.Noticed))
    assert "A context window of 1,000 is too small" in notice


async def test_a_refusal_that_trimming_cannot_cure_ends_the_run_with_its_cause_and_loses_nothing():
    class Refusing(ScriptedModel):
        async def reply(self, prompt, on_fragment):
            raise ModelError("context_length", "Too long.")

    log = await play(RUNNER, reads(5), new_log(notes(5)), max_steps=5)
    summary = await run_agent(log, model=Refusing([]), runner=RUNNER, reviewer=AutoApprove())
    assert (summary.status, summary.error.kind) == ("error", "context_length")
    assert trims(log) == [] and "Note 0, line 59" in sent(log.prompt)


@pytest.mark.parametrize("context", [0, -1, 1.5, "8000", 10**30])
async def test_a_window_that_is_no_number_of_tokens_is_refused(context):
    with pytest.raises(InputError, match="context window"):
        await play(RUNNER, [FINISH], context=context)


@pytest.fixture(scope="module")
async def trimmed():
    turns = [*reads(70), FIX, FINISH]
    log = await play(RUNNER, turns, new_log(notes(70)), context=7000, max_steps=80, budget=None)
    assert any(trim.dropped for trim in trims(log))
    return log


async def test_a_trimmed_run_is_stored_replayed_and_forked_like_any_other(trimmed):
    text = dump_trace(trimmed)
    jsonschema.validate(json.loads(text), json.loads(SCHEMA.read_bytes()))
    assert load_trace(text).prompt == trimmed.prompt
    assert (await replay(load_trace(text), RUNNER)).matches
    early, late = fork(trimmed, step=2), fork(trimmed, step=69)
    assert "Note 0," in sent(early.prompt) and "Note 0," not in sent(late.prompt)
    assert (await play(RUNNER, [FIX, FINISH], late, context=7000, budget=None)).ended.status == "finished"


def test_what_the_model_saw_is_what_was_sent_at_that_step(trimmed):
    first, last = request_at(trimmed, 2), request_at(trimmed, 72)
    assert (first.trims, last.trims) == ([], trims(trimmed))
    assert "Note 0," in sent(first.prompt) and "Note 0," not in sent(last.prompt)
    assert [message.is_new for message in last.messages[-3:]] == [False, True, True]


async def test_a_message_is_new_although_an_earlier_one_said_the_same():
    log = await play(RUNNER, ["One.", "Two.", "Three."])
    assert [message.is_new for message in request_at(log, 3).messages] == [False, False, False, True, True]


@pytest.mark.parametrize(
    "damage",
    [
        {"dropped": [0]},
        {"dropped": [2]},
        {"dropped": [999]},
        {"stubs": [{"message": 0, "block": 0, "text": "Do harm."}]},
        {"stubs": [{"message": 1, "block": 0, "text": ""}]},
        {"stubs": [{"message": 2, "block": 9, "text": ""}]},
        {"stubs": [{"message": 999, "block": 0, "text": ""}]},
        {"stubs": [{"message": -1, "block": 0, "text": ""}]},
    ],
    ids=str,
)
def test_a_trim_that_does_not_fit_its_conversation_is_refused_on_loading(trimmed, damage):
    trace = json.loads(dump_trace(trimmed))
    next(event for event in trace["events"] if event["type"] == "context_trimmed").update(damage)
    with pytest.raises(InputError):
        load_trace(json.dumps(trace))
