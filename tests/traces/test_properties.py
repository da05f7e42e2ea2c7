"""Whatever a model and a person do, and whenever, the record holds."""

import asyncio
import contextlib
import math
import random
from dataclasses import replace

import pytest
from atif import Trajectory

from pocket_agent.core import events as ev
from pocket_agent.core.messages import Reply, Text, ToolUse
from pocket_agent.core.policy import Policy, Rule
from pocket_agent.core.ports import Verdict
from pocket_agent.errors import ModelError
from pocket_agent.models.scripted import call
from pocket_agent.runs import edit_by_hand, run_agent
from pocket_agent.traces.atif import dump_atif
from pocket_agent.traces.file import dump_trace, load_trace
from pocket_agent.traces.pieces import Recorder
from pocket_agent.traces.replay import replay
from pocket_agent.traces.timeline import fork, positions
from pocket_agent.workspace.files import normalise
from tests.engine import FINISH, FIX, assert_valid_history, edit, new_log
from tests.quick_runner import QuickRunner
from tests.sweeps import sweep

PATHS = [
    "calc.py",
    "./a/../b.txt",
    "d\\e.txt",
    "../x",
    "/etc/x",
    "C:x",
    "a\0",
    ".git/x",
    "calc.py/x",
    "\ud800",
]
CALLS = [
    *[FIX, edit("a + b", "a - b"), edit("a * 2", "a + a"), edit("a + a", "a * 3"), FINISH] * 3,
    *[edit("return", "x"), edit("def add", "def ("), edit("5", "-1", "tests/test_calc.py")],
    *[call("write_file", path=path, content=text) for path in PATHS[1:] for text in ("1", "\ud83d\ude00")],
    *[call("read_file", path=path) for path in PATHS],
    *[
        call("write_test", path=path, name=name, code=f"def {name}():\n    assert add(1, 1) == 2")
        for path in ("tests/test_calc.py", "tests/test_new.py")
        for name in ("test_a", "test_b", "test_c")
    ],
    *[call("run_tests"), call("run_tests", selection=["tests/test_calc.py"])] * 3,
    *[call("list_files"), call("search", text="a"), call("run_python", code="1"), call("shell")],
    *[
        call("read_file", path=math.nan),
        call("list_files", a=1, b=2),
        ToolUse("", "finish", malformed="Cut."),
    ],
]
RULES = [Rule(action, tool) for action in ("allow", "ask", "deny") for tool in ("edit", "read", "run")]


class Chance:
    """The model, the reviewer and the person at the page, all played by one seed."""

    name = "chance"

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.calls = 0

    async def pause(self):
        for _ in range(self.random.randrange(3)):
            await asyncio.sleep(0)

    async def reply(self, prompt, on_fragment):
        await self.pause()
        if self.random.random() < 0.04:
            raise ModelError("network", "The line dropped.")
        blocks = [Text(self.random.choice(["", " ", "Next.", "\ud83d\ude00 \udc00"]))]
        for chosen in self.random.choices(CALLS, k=self.random.choice([0, 1, 1, 2, 3])):
            self.calls += 1
            blocks.append(replace(chosen, id=str(self.calls)))
        return Reply(tuple(blocks))

    async def review(self, review):
        await self.pause()
        amends = len(review.edits) == 1 and self.random.random() < 0.2
        return Verdict(
            approved=self.random.random() < 0.75,
            note=self.random.choice(["", " Why? ", "a\nb"]),
            amended={edit.path: edit.after + b"\n# amended\n" for edit in review.edits if amends},
            always=self.random.random() < 0.15,
            by=self.random.choice(["person", "auto-approve", "policy"]),
        )

    async def meddle(self, log):
        match self.random.randrange(16):
            case 0 | 1 if log.applied:
                log.undo()
            case 2:
                rules = tuple(self.random.sample(RULES, self.random.randrange(3)))
                log.append(ev.PolicyChanged(Policy(rules)))
            case 3:
                files, tests = log.files, await QuickRunner().run_tests(log.project)
                if log.files is files:
                    log.append(ev.TestsRan(tests))
            case 4:
                path = self.random.choice([*log.files, "mine.txt"])
                edit_by_hand(log, log.files.write(path, log.files.get(path, b"") + b"\n# mine\n"))
            case 5 if log.agent and not log.ended:
                log.append(ev.LimitsChanged(self.random.randint(1, 12), None))

    async def sit_through(self, log):
        options = {"message": self.random.choice(["", "Go on."]), "max_steps": self.random.randint(1, 8)}
        running = asyncio.create_task(
            run_agent(log, model=self, runner=QuickRunner(), reviewer=self, **options)
        )
        await asyncio.sleep(0)
        while not running.done():
            await self.meddle(log)
            if self.random.random() < 0.02:
                running.cancel()
            await asyncio.sleep(0)
        with contextlib.suppress(asyncio.CancelledError):
            await running


@pytest.mark.parametrize("seeds", [range(start, start + 30) for start in range(0, sweep(60), 30)], ids=str)
async def test_any_run_leaves_a_valid_history_and_a_trace_that_replays(seeds):
    for seed in seeds:
        chance, log = Chance(seed), new_log()
        for _ in range(4):
            if chance.random.random() < 0.5:
                log = fork(load_trace(Recorder().dump(log.events)), chance.random.choice(positions(log)))
            await chance.meddle(log)
            await chance.sit_through(log)
            assert_valid_history(log)
        assert all(normalise(path) == path and ".git" not in path for path in log.files), seed
        exported = load_trace(dump_trace(log).encode())
        assert not any(exported.files[path] for path in log.hidden_files), seed
        loaded = load_trace(Recorder().dump(log.events).encode())
        assert (loaded.events, loaded.files) == (log.events, log.files), seed
        assert (await replay(loaded, QuickRunner())).matches, seed
        assert (await replay(fork(loaded, chance.random.choice(positions(log))), QuickRunner())).matches, seed
        Trajectory.model_validate_json(dump_atif(loaded).encode())
        if log.tests_are_current:
            truth = await QuickRunner().run_tests(log.project)
            assert [r.outcome for r in log.tests.results] == [r.outcome for r in truth.results], seed
