"""Whatever a person presses, in whatever order and however fast, the page's state holds together.

They work in two tabs, which are reloaded and killed, over a store that is sometimes full.
"""

import asyncio
import random
from collections import Counter

import pytest

from pocket_agent import FilesChanged, InputError, dump_trace, load_trace, replay
from pocket_agent.errors import ToolError
from pocket_agent.web.state.links import Link
from pocket_agent.web.state.run.modes import Live, Race, Replay
from pocket_agent.web.state.saved.projects import ProjectAutosave
from pocket_agent.web.state.saved.records import list_saved
from pocket_agent.web.state.saved.runs import RunAutosave
from pocket_agent.workspace.text import plain_text
from tests.projects.packing import picked
from tests.sweeps import sweep
from tests.web.tab import MOCKS, Browser, Tab

ACTIONS = 80


class Person:
    def __init__(self, tabs, seed):
        self.tabs, self.tab, self.random = tabs, tabs[0], random.Random(seed)
        self.typed = []
        """Words that the person has typed, and has not chosen to throw away."""
        self.in_files, self.read, self.discards = set(), {}, False

    def word(self):
        self.typed.append(word := f"word{self.random.randrange(10**9)}x")
        return word

    def actions(self):
        """Each with the control that it needs, and how often it is tried."""
        tab, choice = self.tab, self.random.choice
        page, loader, editing = tab.page, tab.loader, tab.editing
        saved, versions = list(tab.browser.database), tab.versions
        return [
            ("run", 4, page.run),
            ("resume", 4, page.resume),
            (None, 2, page.stop),
            (None, 12, tab.go_on),
            (None, 9, self.answer),
            (None, 6, self.type_for_the_agent),
            ("undo", 4, self.undo),
            ("run_tests", 1, editing.run_tests),
            ("edit", 4, self.type_in_a_file),
            ("edit", 4, editing.save),
            ("edit", 1, editing.delete),
            ("edit", 1, lambda: tab.importer.add([picked(choice(["a.txt", ".env"]), b"1")])),
            ("project", 1, lambda: versions.change(timeout=choice([0.5, 2]))),
            ("replay", 3, page.replay),
            ("fork", 2, self.fork),
            (None, 3, self.reply_as_the_model),
            ("race", 1, lambda: page.start_race(MOCKS, in_turns=choice([True, False]))),
            ("close", 8, page.close),
            (None, 1, lambda: loader.load_trace("run.json", dump_trace(page.log).encode())),
            (None, 1, lambda: loader.open_link(Link(seed=choice([None, 3])))),
            (None, 2, lambda: loader.open_saved(choice(saved)) if saved else tab.settle()),
            (None, 0.5, lambda: self.rename(choice(saved)) if saved else tab.settle()),
            (None, 0.7, lambda: self.delete(choice(saved)) if saved else tab.settle()),
            (None, 1, lambda: loader.new_project("python")),
            ("demo_link", 0.5, loader.shuffle),
            ("reset", 1.5, versions.reset),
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
        if paths := [path for path in self.tab.page.log.files if path.startswith(("src/", "main"))]:
            self.tab.type_in(self.random.choice(paths), f"# {self.word()}\n")
            self.in_files.add(self.typed[-1])

    async def fork(self):
        if isinstance(mode := self.tab.page.mode, Replay):
            mode.jump(self.random.randrange(len(mode.positions)))
        await self.tab.versions.fork(take_over=self.random.random() < 0.3)

    async def reply_as_the_model(self):
        if learner := self.tab.page.session.learner:
            edit = {"path": "src/cart.py", "find": "def ", "replace": "def  ", "reason": ""}
            learner.send("", *self.random.choice([("propose_edit", edit), ("finish", {}), ("", {})]))

    async def undo(self):
        await self.tab.editing.undo()
        self.discards |= "Undid the last change" in self.tab.said  # One from before this run has no event.

    async def rename(self, id):
        if not self.tab.browser.database.is_full:
            await self.tab.history.rename(id, "Renamed")

    async def delete(self, id):
        await self.tab.history.delete(id)
        if self.random.random() < 0.5 and not self.tab.browser.database.is_full:
            await self.tab.history.undo()
        else:
            self.discards = True

    async def change_limits(self):
        self.tab.configure(max_steps=str(self.random.randint(3, 25)), budget=self.random.choice(["", "9000"]))

    def pick(self):
        actions = self.actions()
        return self.random.choices(actions, [weight for _, weight, _ in actions])[0][::2]

    async def act(self, is_killed):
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
        questions = self.tab.browser.asked[asked:] if self.tab.browser.agrees else ()
        self.discards |= any(each.startswith(("Delete", "Replace your", "Save over")) for each in questions)
        for event in before[0].events[count:]:
            for edit in event.edits if isinstance(event, FilesChanged) and not event.call_id else ():
                self.typed = [w for w in self.typed if w in str(edit.after) or w not in str(edit.before)]
        if is_killed:
            print("killed")
            for _ in range(self.random.randrange(4)):
                await asyncio.sleep(0)
            await self.tab.kill_and_return()
            self.typed = [w for w in self.typed if w in self.in_files or w in await self.everything()]

    async def everything(self):
        """All that the person can open from History, in a page that knows nothing but what is stored."""
        browser, notices, found = self.tab.browser, self.tab.page.notices, []
        for each in await list_saved(browser):
            for heading in filter(None, (each.project, *each.runs)):
                key = heading.id, heading.revision
                if key not in self.read and heading is each.project:
                    saved = (await ProjectAutosave.restore(heading.id, browser, notices)).value
                    self.read[key] = str([dict(saved.now.files), saved.undo, saved.typed])
                elif key not in self.read:
                    log = (await RunAutosave.restore(heading.id, browser, notices)).log
                    # A run that is not kept may go at any time.
                    self.read[key] = str([dict(log.files), log.events, heading.typed]) * heading.is_kept
                found.append(self.read[key])
        return " ".join(found)

    async def check(self):
        page, browser = self.tab.page, self.tab.browser
        assert "internal error" not in self.tab.said
        assert sum(not runner.closed for runner in browser.runners) == len(page.sessions)
        assert page.place.path in {*page.shown.files, *page.session.drafts.files} or not page.shown.files
        for session in page.sessions:
            assert bool(session.pending) == bool(session.log.pending), "A review in the log has its card."
            for edit in session.pending.edits if session.pending else ():
                assert session.log.files.get(edit.path) == edit.before, "No card is dead."
        everything = await self.everything()
        lost = [word for word in self.typed if word not in everything]
        self.typed = [word for word in self.typed if word not in lost]
        if any(saving.error for saving in page.savings):
            assert "storage is full" in self.tab.said
        if browser.database.is_full:  # What is said to an agent is part of its run.
            lost = [word for word in lost if word in self.in_files]
        assert self.discards or not lost
        self.discards = False


def view(page):
    """What a reload must bring back. A replay is only a way of looking."""
    sides = [
        (each.log.files, each.log.steps, bool(each.pending), each.drafts.dump()) for each in page.sessions
    ]
    project = page.project
    return sides, project.original, project.skipped, project.undo(page.log), isinstance(page.mode, Race)


@pytest.mark.parametrize("first_seed", [0, pytest.param(10_000, marks=pytest.mark.slow)])
async def test_what_a_person_wrote_can_be_got_back_until_they_delete_it(quick, first_seed):
    seen = Counter()
    for seed in range(first_seed, first_seed + sweep(12)):
        print(f"seed {seed}")
        tabs = [await Tab().open(Browser(quick))]
        person, database = Person(tabs, seed), tabs[0].browser.database
        is_calm = seed % 3 == 0  # One tab, and room: then a reload changes nothing at all.
        for _ in range(ACTIONS):
            chance = person.random.random()
            if chance < 0.05:
                print("reload")
                before = view(person.tab.page)
                await person.tab.reload()
                assert view(person.tab.page) == before or not is_calm
            elif chance < 0.13 and not is_calm:
                print("the other tab")
                if len(tabs) == 1:
                    tabs.append(await Tab().open(Browser(quick, beside=tabs[0].browser)))
                person.tab = tabs[person.tab is tabs[0]]
            elif chance < 0.17 and not is_calm:
                database.is_full ^= True
                print("full" if database.is_full else "room")
            else:
                await person.act(is_killed=chance > 0.93 and not is_calm)
            await person.tab.settle()
            await person.check()
            seen[type(person.tab.page.mode), bool(person.tab.page.session.pending)] += 1
            seen["copy"] += "goes on with a copy" in person.tab.said
            seen["full"] += "storage is full" in person.tab.said
        for tab in tabs:
            await tab.close()
        for run in (run for each in await list_saved(tab.browser) for run in each.runs):
            log = (await RunAutosave.restore(run.id, tab.browser, tab.page.notices)).log
            assert (await replay(load_trace(dump_trace(log)), quick)).difference is None
    modes = (Live, False), (Live, True), (Replay, False), (Replay, True), (Race, False)
    assert all(seen[each] for each in (*modes, "copy", "full"))
