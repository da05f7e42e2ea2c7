"""What the model is told between steps."""

from pocket_agent.core.events import MessageSent, ModelReplied, PolicyChanged
from pocket_agent.core.messages import Reply, Usage
from pocket_agent.models.scripted import call
from pocket_agent.toolbox import parse_policy
from tests.engine import assert_valid_history, new_log, play


def reads(count):
    return [call("read_file", path="calc.py", start_line=1 + number % 6) for number in range(count)]


def told(log, kind):
    """By the step that it comes before."""
    found, step = {}, 1
    for event in log.events:
        step += isinstance(event, ModelReplied)
        if isinstance(event, MessageSent) and event.kind == kind:
            found[step] = event.text
    return found


async def test_the_last_three_steps_are_counted_down_and_a_new_limit_takes_that_back(runner):
    log = await play(runner, reads(6), new_log(mode="fix"), max_steps=6)
    await play(runner, reads(1), log)
    news = told(log, "limit")
    assert list(news) == [4, 5, 6, 7]
    assert "at most 3 steps" in news[4]
    assert "step limit makes this your last step" in news[6]
    assert "room for more steps" in news[7]
    assert_valid_history(log)


async def test_so_are_the_last_steps_that_the_budget_can_pay_for(runner):
    turns = [Reply((each,), usage=Usage(900, 100)) for each in reads(6)]
    log = await play(runner, turns, new_log(mode="fix"), budget=5500)
    news = told(log, "limit")
    assert (log.ended.status, max(news), min(news)) == ("budget", log.steps, log.steps - 2)
    assert "token budget (500 tokens left) makes this your last step" in news[log.steps]


async def test_a_changed_policy_is_told_once_and_the_system_prompt_stays(runner):
    log = await play(runner, reads(1), new_log(mode="fix"), max_steps=1)
    log.append(PolicyChanged(parse_policy("protect_tests = false")))
    await play(runner, reads(3), log, max_steps=3)
    ((step, text),) = told(log, "policy").items()
    assert (step, "You may change tests" in text) == (2, True)
    assert log.prompt.system == new_log(mode="fix").prompt.system
