"""Whatever a person presses, in whatever order and however fast, the page's state holds together."""

import asyncio
import random
from collections import Counter

import pytest

from pocket_agent import FilesChanged, InputError, dump_trace, load_trace, replay
from pocket_agent.errors import ToolError
from pocket_agent.web.state.links import Link
from pocket_agent.web.state.run.autosave import restore
from pocket_agent.web.state.run.modes import Live, Race, Replay
from pocket_agent.workspace.text import plain_text
from tests.projects.packing import picked
from tests.sweeps import sweep
from tests.web.tab import MOCKS, Browser, Tab

ACTIONS = 60


class Person:
    def __init__(self, tab, seed):
        self.tab, self.random = tab, random.Random(seed)
        self.typed = []
        """Words that the person has typed, and has not chosen to throw away."""

    def word(self):
        self.typed.append(word := f"word{self.random.randrange(10**9)}x")
        return word

    def actions(self):
        """Each with the control that it needs, and how often it is tried."""
        tab, choice = self.tab, self.random.choice
        page, loader, editing = tab.page, tab.loader, tab.editing
        runs = list(tab.browser.database.values())
        return [
            ("run", 4, page.run),
            ("resume", 4, page.resume),
            (None, 2, page.stop),
            (None, 12, tab.go_on),
            (None, 9, self.answer),
            (None, 6, self.type_for_the_agent),
            ("undo", 4, editing.undo),
            ("run_tests", 1, editing.run_tests),
            ("edit", 4, self.type_in_a_file),
            ("edit", 4, editing.save),
            ("edit", 1, editing.delete),
            ("edit", 1, lambda: tab.importer.add([picked(choice(["a.txt", ".env"]), b"1")])),
            ("project", 1, lambda: loader.change_project(timeout=choice([0.5, 2]))),
            ("replay", 3, page.replay),
            ("fork", 2, self.fork),
            (None, 3, self.reply_as_the_model),
            ("race", 1, lambda: page.start_race(MOCKS, in_turns=choice([True, False]))),
            ("close", 8, page.close),
            (None, 1, lambda: loader.load_trace("run.json", dump_trace(page.log).encode())),
            (None, 1, lambda: loader.open_link(Link(seed=choice([None, 3])))),
            (None, 1, lambda: loader.open_saved(choice(runs)[0].id) if runs else tab.settle()),
            (None, 0.3, lambda: loader.new_project("python")),
            ("demo_link", 0.5, loader.shuffle),
            ("reset", 0.5, loader.reset),
            (None, 2, self.change_limits),
        ]

    async def answer(self):
        if waiting := [session for session in self.tab.page.sessions if session.pending]:
            session = self.random.choice(waiting)
            if self.random.random() < 0.75:
                await session.pending.approve()
            else:
                session.pending.reject()

    async def type_for_the_agent(self):
        session = self.random.choice(self.tab.page.sessions)
        if not (pending := session.pending):
            session.drafts.message += self.word()
            if session.running and self.random.random() < 0.5:
                session.send_message()
        elif self.random.random() < 0.5:
            session.drafts.note += self.word()
        elif pending.can_amend:
            text = session.drafts.amendments.get(pending.path, plain_text(pending.path, pending.chosen.after))
            session.drafts.amendments[pending.path] = f"{text}# {self.word()}\n"
        self.tab.page.changed()

    async def type_in_a_file(self):
        self.tab.page.require("edit")
        if paths := [path for path in self.tab.page.log.files if path.startswith("src/")]:
            self.tab.type_in(self.random.choice(paths), f"# {self.word()}\n")

    async def fork(self):
        if isinstance(mode := self.tab.page.mode, Replay):
            mode.jump(self.random.randrange(len(mode.positions)))
        await self.tab.loader.fork(take_over=self.random.random() < 0.3)

    async def reply_as_the_model(self):
        if learner := self.tab.page.session.learner:
            edit = {"path": "src/cart.py", "find": "def ", "replace": "def  ", "reason": ""}
            learner.send("", *self.random.choice([("propose_edit", edit), ("finish", {}), ("", {})]))

    async def change_limits(self):
        self.tab.configure(max_steps=str(self.random.randint(3, 25)), budget=self.random.choice(["", "9000"]))

    def pick(self):
        actions = self.actions()
        return self.random.choices(actions, [weight for _, weight, _ in actions])[0][::2]

    async def act(self):
        page = self.tab.page
        (control, action), asked = self.pick(), len(self.tab.browser.asked)
        self.tab.browser.agrees = self.random.random() < 0.7
        print(control, action.__name__, action.__code__.co_firstlineno, type(page.mode).__name__)
        before, count = (page.log, page.mode, page.session.pending), len(page.log.events)
        if control and control not in page.controls:
            with pytest.raises(InputError, match="cannot be done just now"):
                await action()
            assert (page.log, page.mode, page.session.pending) == before
        elif self.random.random() < 0.15:
            # A second action comes before the first has ended. It may find its control disabled.
            for failure in await asyncio.gather(action(), self.pick()[1](), return_exceptions=True):
                assert isinstance(failure, InputError | ToolError | None), failure
        else:
            await action()
            if control in ("replay", "race", "close"):
                assert (page.log, page.session.pending) == before[::2], "To look elsewhere ends no review."
        await self.tab.settle()
        if any(question.startswith("Delete") for question in self.tab.browser.asked[asked:]):
            self.typed = [word for word in self.typed if word in self.everything()]
        for event in before[0].events[count:]:
            for edit in event.edits if isinstance(event, FilesChanged) and not event.call_id else ():
                self.typed = [w for w in self.typed if w in str(edit.after) or w not in str(edit.before)]

    def everything(self):
        return str([self.tab.browser.storage, self.tab.browser.database])

    def check(self):
        page, browser = self.tab.page, self.tab.browser
        assert "internal error" not in self.tab.said
        assert sum(not runner.closed for runner in browser.runners) == len(page.sessions)
        assert page.place.path in {*page.shown.files, *page.session.drafts.files} or not page.shown.files
        for session in page.sessions:
            assert bool(session.pending) == bool(session.log.pending), "A review in the log has its card."
            for edit in session.pending.edits if session.pending else ():
                assert session.log.files.get(edit.path) == edit.before, "No card is dead."
        if "has deleted" in self.tab.said:
            self.typed = [word for word in self.typed if word in self.everything()]
        everything = self.everything()
        assert [word for word in self.typed if word not in everything] == []


def view(page):
    """What a reload must bring back. A replay is only a way of looking."""
    sides = [
        (each.log.files, each.log.steps, bool(each.pending), each.drafts.dump()) for each in page.sessions
    ]
    return sides, page.project.original, page.project.skipped, isinstance(page.mode, Race)


@pytest.mark.parametrize("first_seed", [0, pytest.param(10_000, marks=pytest.mark.slow)])
async def test_nothing_typed_is_lost_no_card_is_dead_and_every_saved_run_replays(quick, first_seed):
    seen = Counter()
    for seed in range(first_seed, first_seed + sweep(15)):
        print(f"seed {seed}")
        tab = await Tab().open(Browser(quick))
        person = Person(tab, seed)
        for _ in range(ACTIONS):
            if person.random.random() < 0.05:
                print("reload")
                before = view(tab.page)
                await tab.reload()
                assert view(tab.page) == before
            else:
                await person.act()
            person.check()
            seen[type(tab.page.mode), bool(tab.page.session.pending)] += 1
        await tab.close()
        for run in tab.browser.database:
            log = load_trace(dump_trace((await restore(tab.browser, run)).log))
            assert (await replay(log, quick)).difference is None
    assert seen.keys() >= {(Live, False), (Live, True), (Replay, False), (Replay, True), (Race, False)}
