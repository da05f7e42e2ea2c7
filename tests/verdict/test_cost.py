"""What a run costs, and the limit on it."""

import asyncio
import json

import pytest
from atif import Trajectory

from pocket_agent.core import events as ev
from pocket_agent.core.messages import Reply, Text, Usage
from pocket_agent.core.ports import AutoApprove
from pocket_agent.errors import InputError
from pocket_agent.models.providers import build_model
from pocket_agent.models.scripted import ScriptedModel, call
from pocket_agent.native.transport import HttpxTransport
from pocket_agent.runs import run_agent
from pocket_agent.traces.atif import dump_atif
from pocket_agent.traces.file import dump_trace, load_trace
from pocket_agent.traces.race import compare_runs
from pocket_agent.verdict.cost import describe_cost, dollars, parse_dollars
from pocket_agent.verdict.summary import ending, summarise
from tests.engine import FINISH, FIX, new_log, play
from tests.models.canned import PROTOCOLS, Canned
from tests.models.provider_server import Cut, ProviderServer, Stall
from tests.quick_runner import QuickRunner

RUNNER = QuickRunner()
SEARCHES = [call("search", query=f"word {n}") for n in range(20)]
CLAUDE = "claude-sonnet-4-5"


def priced(calls, cost):
    return [Reply((each,), usage=Usage(1000, 10, cost=cost)) for each in calls]


async def test_a_run_costs_the_sum_of_its_steps_in_the_summary_the_trace_and_atif():
    log = load_trace(dump_trace(await play(RUNNER, priced([FIX, FINISH], 0.0125))))
    assert (summarise(log).cost_usd, describe_cost(log)) == (0.025, "$0.025")
    trajectory = Trajectory.model_validate_json(dump_atif(log))
    assert [step.metrics.cost_usd for step in trajectory.steps if step.metrics] == [0.0125, 0.0125]
    assert trajectory.final_metrics.total_cost_usd == 0.025


async def test_an_unknown_model_shows_tokens_and_no_guess():
    log = await play(RUNNER, priced([FIX, FINISH], None))
    assert (summarise(log).tokens, summarise(log).cost_usd, describe_cost(log)) == (2020, None, "")
    assert "total_cost_usd" not in json.loads(dump_atif(log))["final_metrics"]
    assert "Cost" not in [row.label for row in compare_runs(log, log)]


async def test_a_part_of_the_cost_does_not_pass_for_the_whole():
    log = await play(RUNNER, [*priced([FIX], 0.5), *priced([FINISH], None)])
    assert (summarise(log).cost_usd, describe_cost(log)) == (None, "at least $0.50")


async def test_a_broken_reply_with_no_price_makes_the_cost_a_lower_bound():
    log = await play(RUNNER, priced([FIX], 0.5), max_steps=1)
    log.append(ev.Noticed("warning", "Cut off.", Usage(900, 4000, estimated=True)))
    assert (summarise(log).cost_usd, describe_cost(log)) == (None, "at least $0.50")


async def test_an_estimated_cost_wins_no_race():
    guessed = [Reply((each,), usage=Usage(1000, 10, estimated=True, cost=0.01)) for each in (FIX, FINISH)]
    rows = compare_runs(await play(RUNNER, guessed), await play(RUNNER, priced([FIX, FINISH], 0.011)))
    assert [(row.values, row.better) for row in rows if row.label == "Cost"] == [
        (("about $0.02", "$0.022"), None)
    ]


@pytest.mark.parametrize(("other", "shown", "better"), [(0.01, "$0.02", 1), (None, "not known", None)])
async def test_a_race_compares_costs_only_where_both_are_known(other, shown, better):
    first, second = [await play(RUNNER, priced([FIX, FINISH], cost)) for cost in (0.02, other)]
    (row,) = (row for row in compare_runs(first, second) if row.label == "Cost")
    assert (row.values, row.better) == (("$0.04", shown), better)


async def test_the_cost_limit_ends_a_run_as_budget_and_going_on_allows_as_much_again():
    log = await play(RUNNER, priced(SEARCHES[:10], 0.25), max_cost=1)
    assert (log.ended.status, log.steps, summarise(log).cost_usd) == ("budget", 4, 1.0)
    assert "cost limit" in ending(load_trace(dump_trace(log)).ended)
    assert any(isinstance(event, ev.MessageSent) and "cost limit" in event.text for event in log.events)
    await play(RUNNER, priced(SEARCHES[10:], 0.25), log, max_cost=1)
    assert (log.ended.status, log.steps) == ("budget", 8)


@pytest.mark.parametrize(("high", "low"), [({"max_cost": 10}, {"max_cost": 0.5}), ({}, {"budget": 1000})])
async def test_a_limit_that_is_lowered_below_what_is_spent_holds_from_then_on(high, low):
    log = await play(RUNNER, priced(SEARCHES[:2], 1), max_steps=2, **high)
    await play(RUNNER, priced(SEARCHES[2:], 1), log, **low)
    assert (log.ended.status, log.steps) == ("budget", 3)


async def test_steps_that_add_up_to_the_limit_reach_it():
    log = await play(RUNNER, priced(SEARCHES, 0.1), max_cost=1)
    assert log.steps == 10


async def test_a_reply_with_no_price_ends_a_run_that_has_a_cost_limit():
    log = await play(RUNNER, priced([*SEARCHES[:3], FINISH], None), max_cost=0.5)
    assert (log.steps, log.ended.status) == (1, "error")
    assert "a cost limit cannot hold" in log.ended.error.message


@pytest.mark.parametrize("limit", [0, -1, float("nan"), "1"])
async def test_a_cost_limit_that_is_no_amount_is_refused(limit):
    with pytest.raises(InputError, match="cost limit"):
        await play(RUNNER, [FINISH], max_cost=limit)


def start(log, server, protocol, **options):
    model = build_model(protocol, model=CLAUDE, base_url=server.base_url, transport=HttpxTransport())
    model.first_retry_seconds = 0
    return asyncio.create_task(run_agent(log, model=model, runner=RUNNER, reviewer=AutoApprove(), **options))


TALK = Reply((Text("Let me think this through. " * 40), FINISH))


@pytest.mark.parametrize("protocol", PROTOCOLS)
async def test_a_reply_that_broke_off_is_counted_beside_its_retry(protocol):
    log = new_log()
    with ProviderServer(ScriptedModel([TALK, TALK]), models=[CLAUDE]) as server:
        server.inject(Cut(after=30))
        summary = await start(log, server, protocol)
    (whole,) = (event.reply.usage for event in log.events if isinstance(event, ev.ModelReplied))
    assert (summary.status, summary.steps) == ("finished", 1)
    assert 1.6 * whole.total < summary.tokens < 2.2 * whole.total and summary.cost_usd > 1.5 * whole.cost
    assert summarise(load_trace(dump_trace(log))) == summary


async def test_a_reply_that_is_stopped_is_counted():
    log, fragments = new_log(), []
    with ProviderServer(ScriptedModel([TALK]), models=[CLAUDE]) as server:
        server.inject(Stall(after=30))
        running = start(log, server, "anthropic", on_fragment=fragments.append)
        await server.until(lambda: len(fragments) > 10)
        running.cancel()
        await asyncio.wait([running])
    assert (log.ended.status, log.steps, log.usage.input) == ("stopped", 0, server.posts[0].tokens)
    assert log.usage.output > 50 and describe_cost(log).startswith("about $")


@pytest.mark.parametrize("name", ["openai-length-while-reasoning", "responses-limit-while-reasoning"])
async def test_a_reply_that_the_output_limit_left_empty_is_counted(name):
    model = Canned(name).model(name.partition("-")[0])
    summary = await run_agent(new_log(), model=model, runner=RUNNER, reviewer=AutoApprove())
    assert (summary.status, summary.steps) == ("error", 0) and summary.output_tokens > 0


@pytest.mark.parametrize(
    "typed", ["0.5", " $0.50 ", ".5", "0,50", "0,500", "0.5$", "US$ 0.5", "0.5 usd", "5e-1"]
)
def test_an_amount_may_be_typed_as_people_do(typed):
    assert parse_dollars("The cost limit", typed) == 0.5


@pytest.mark.parametrize("typed", ["", "0", "-1", "nan", "inf", "€5", "50c", "1.2.3", "$", "1,000"])
def test_anything_else_is_refused_by_name(typed):
    with pytest.raises(InputError, match=r"The cost limit is .*(such as 0\.50|thousands or decimals)"):
        parse_dollars("The cost limit", typed)


def test_a_small_part_of_a_cent_is_shown():
    shown = [dollars(amount) for amount in (0, 0.000042, 0.01234, 0.5, 1234.567)]
    assert shown == ["$0.00", "$0.000042", "$0.0123", "$0.50", "$1,234.57"]
