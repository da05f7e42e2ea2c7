"""Choosing a mode, and talking to a run in progress."""

import pytest

from pocket_agent.core import events as ev
from pocket_agent.core.limits import Limits
from pocket_agent.errors import ModelError
from pocket_agent.models.scripted import ScriptedModel, call
from pocket_agent.modes import DEMO, MODES
from pocket_agent.traces.timeline import prompt_at
from pocket_agent.web.state.links import Link
from pocket_agent.web.state.settings.settings import RunConfig
from tests.web.tab import Browser, Tab


@pytest.fixture
async def tab(quick):
    tab = await Tab().open(Browser(quick))
    yield tab
    await tab.close()


def send(tab, text):
    tab.page.session.drafts.message = text
    tab.page.session.send_message()


def heard(tab):
    """Each message of the person's, with the number of steps before it."""
    steps, found = 0, []
    for event in tab.page.log.events:
        steps += isinstance(event, ev.ModelReplied)
        if isinstance(event, ev.MessageSent) and event.kind == "person":
            found.append((steps, event.text))
    return found


def next_run(tab):
    start = tab.page.new_log().start
    return start.mode, {tool.name for tool in start.tools}


async def test_a_demo_has_no_mode_and_ones_own_project_keeps_the_one_chosen(tab):
    assert next_run(tab) == (None, set(DEMO.tools))
    await tab.loader.new_project("python")
    assert next_run(tab) == ("fix", set(MODES["fix"].tools))
    tab.page.choose_task_mode("refactor")
    await tab.reload()
    await tab.versions.reset()
    assert next_run(tab) == ("refactor", set(MODES["refactor"].tools))
    await tab.loader.open_link(Link())
    assert next_run(tab) == (None, set(DEMO.tools))


@pytest.mark.parametrize("is_chosen", [False, True])
async def test_a_stored_protect_tests_overrules_a_refactor_only_if_the_person_wrote_it(tab, is_chosen):
    first_release = (
        'protect_tests = true\n\n# [[rule]]\n# decision = "deny"   # allow, ask or deny\n'
        '# tool = "read"       # read, edit, run, a tool\'s name, or *\n'
        '# path = "secrets/"   # gitignore-style\n'
    )
    tab.configure(policy="protect_tests = true" if is_chosen else first_release)
    await tab.reload()
    await tab.loader.new_project("python")
    tab.page.choose_task_mode("refactor")
    assert ("this refactor cannot change tests" in tab.said) == is_chosen
    assert ("You may change tests" in tab.page.new_log().prompt.system) != is_chosen


async def test_messages_reach_the_model_at_the_next_step_and_the_review_stays(tab):
    await tab.run()
    pending, steps = tab.page.session.pending, tab.page.log.steps
    send(tab, "First.")
    send(tab, " Second. ")
    tab.page.session.drafts.message = "Half typed"
    await tab.settle()
    assert (tab.page.session.pending, heard(tab)) == (pending, [])
    await tab.approve()
    assert heard(tab) == [(steps, "First."), (steps, "Second.")]
    assert (tab.page.session.drafts.queued, tab.page.session.drafts.message) == ([], "Half typed")
    assert not any(isinstance(event, ev.RunEnded) for event in tab.page.log.events)


async def test_a_message_that_is_sent_during_a_refused_request_waits_for_the_next_step(tab):
    accepted, refused = [], []

    class RefusingTwice(ScriptedModel):
        async def reply(self, prompt, on_fragment):
            if len(accepted) == 6 and len(refused) < 2:
                refused.append(prompt)
                send(tab, "Wait." if len(refused) == 1 else "")
                raise ModelError("context_length", "Too long.")
            accepted.append(prompt)
            return await super().reply(prompt, on_fragment)

    reads = [call("read_file", path="tests/test_cart.py", end_line=100 + n) for n in range(7)]
    await tab.page.replace_run(tab.page.new_log())
    tab.page.session.start(RunConfig(RefusingTwice([*reads, call("finish", summary="Done.")]), Limits(25)))
    await tab.go_on()
    assert accepted == [prompt_at(tab.page.log, step) for step in range(1, 9)]
    assert heard(tab) == [(7, "Wait.")]


async def test_a_message_that_no_step_has_taken_outlasts_a_reload_and_then_stop(tab):
    await tab.run()
    send(tab, "Wait.")
    await tab.reload()
    assert tab.page.session.drafts.queued == ["Wait."]
    await tab.page.stop()
    assert (heard(tab), tab.page.session.drafts.message) == ([], "Wait.")


async def test_a_message_that_is_sent_during_the_last_step_gets_the_model_another_turn(tab):
    sent_at = []

    def interrupt(event):
        if isinstance(event, ev.FinalCheck) and not sent_at:
            sent_at.append(tab.page.log.steps)
            send(tab, "One more thing.")

    await tab.run()
    tab.page.log.listeners.append(interrupt)
    await tab.page.session.set_auto_approve(True)
    await tab.go_on()
    assert heard(tab) == [(sent_at[0], "One more thing.")]
    assert tab.page.log.steps > sent_at[0]
