"""On the page, what a policy hides stays hidden in an export, and in a fork of one."""

import pytest

import pocket_agent as pa
from pocket_agent.traces.pieces import Recorder
from tests.engine import new_log, rule
from tests.web.tab import Browser, Tab

HIDE = rule("deny", "read", "prod.conf")
LOG = new_log({"prod.conf": "password = swordfish"}, HIDE + rule("allow", "edit"), mode="fix")


@pytest.fixture
async def tab(quick):
    yield (tab := await Tab().open(Browser(quick)))
    await tab.close()


async def test_a_fork_keeps_the_denies_of_a_loaded_trace_through_all_that_follows(tab):
    await tab.loader.load_trace("old.json", Recorder().dump(LOG.events).encode())
    await tab.versions.fork()
    assert "denies and asks still hold" in tab.said

    async def change_timeout():
        await tab.versions.change(timeout=5)

    async def reset():
        await tab.versions.reset()

    for act in tab.run, tab.reload, tab.page.apply_settings, change_timeout, reset, tab.run:
        if (work := act()) is not None:
            await work
        await tab.settle()
        assert tab.page.log.policy.rules == LOG.policy.rules[:1], act
    await tab.loader.open_project(LOG.project)
    await tab.run()
    assert tab.page.log.policy.rules == ()


async def test_an_export_follows_the_policy_in_settings_before_any_run_and_the_open_project_fills_it_in(tab):
    await tab.loader.open_project(LOG.project)
    tab.page.settings.stored.policy = HIDE
    tab.downloads.trace()
    tab.downloads.atif()
    assert "The export leaves out prod.conf" in tab.said
    assert not any(b"swordfish" in data for data in tab.browser.downloads.values())

    trace = tab.browser.downloads["project.trace.json"]
    await tab.loader.load_trace("run.json", trace)
    assert tab.page.mode.record.files == LOG.files
    await tab.loader.new_project("python")
    await tab.loader.load_trace("run.json", trace)
    with pytest.raises(pa.InputError, match=r"exported without prod\.conf"):
        await tab.versions.fork()
