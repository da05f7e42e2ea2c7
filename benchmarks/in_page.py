"""Runs in the page's own interpreter, where main.py has made `app`."""

import asyncio
import time

from js import document

import __main__
from pocket_agent.core.events import ModelReplied
from pocket_agent.core.limits import Limits
from pocket_agent.core.messages import Prompt, Reply
from pocket_agent.core.ports import OnFragment
from pocket_agent.models.scripted import ScriptedModel, call
from pocket_agent.runs import start_run
from pocket_agent.web.state.project.editing import Editing
from pocket_agent.web.state.saved.autosave import all_saved
from pocket_agent.web.state.settings.settings import RunConfig

page = __main__.app.page


async def time_tests(count: int, rest: float = 0, added: str = "", fresh: bool = False) -> list[float]:
    """Milliseconds for each of `count` runs. `added` is a test file that runs before the demo's."""
    project = page.log.project
    if added:
        project = project.with_files(project.files.write("tests/test_added.py", added.encode()))
    times = []
    for _ in range(count):
        await asyncio.sleep(rest)
        began = time.perf_counter()
        tests = await page.runner.run_tests(project, fresh=fresh)
        times.append((time.perf_counter() - began) * 1000)
        assert tests.passing == 7, tests
    return times


async def time_saves(count: int) -> list[float]:
    """Milliseconds from each edit by hand until the database has it."""
    times: list[float] = []
    for _ in range(count):
        began = time.perf_counter()
        async with page.action():
            await Editing(page).change(lambda files: files.write("notes.txt", str(len(times)).encode()))
        await all_saved(page.notices)
        times.append((time.perf_counter() - began) * 1000)
        assert page.saving.is_written
        await page.session.wait()
    return times


class LaidOut(ScriptedModel):
    """Forces a layout at each step, so that a step's time includes drawing it."""

    async def reply(self, prompt: Prompt, on_fragment: OnFragment) -> Reply:
        assert document.getElementById("steps").scrollHeight
        return await super().reply(prompt, on_fragment)


async def time_steps(count: int) -> list[float]:
    """The moment of each step of a run that is drawn and saved as any other, in milliseconds."""
    reads = (
        ["Let me read on.", call("read_file", path="src/cart.py", end_line=20 + n)] for n in range(count)
    )
    await page.replace_run(start_run(page.log.project))
    page.session.start(RunConfig(LaidOut(reads), Limits(count)))
    await page.session.wait()
    assert page.log.steps == count
    return [event.at * 1000 for event in page.log.events if isinstance(event, ModelReplied)]
