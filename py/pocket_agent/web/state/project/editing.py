"""What the person does to the files by hand. Each change is an event of the run, which can then continue."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

from pocket_agent.errors import InputError, ToolError
from pocket_agent.projects.limits import SizeLimit
from pocket_agent.runs import edit_by_hand
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.run.drafts import NEW_FILE, FileDraft
from pocket_agent.web.state.run.place import Place
from pocket_agent.workspace.edits import Edit, digest
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import TextFile, listed, plain_text


@dataclass(frozen=True)
class Editing:
    page: PageState

    @property
    def drafts(self) -> dict[str, FileDraft]:
        return self.page.session.drafts.files

    def select(self, path: str, line: int = 0) -> None:
        """An editor with something typed in it stays open, behind the other file."""
        self.page.session.drafts.close_untouched(but=path)
        self.page.place = Place(path, line)

    def edit(self, line: int = 0) -> None:
        page = self.page
        page.require("edit")
        path = page.log.files.links.resolve(page.place.path)
        if (data := page.log.files.get(path)) is not None and path not in self.drafts:
            try:
                TextFile.decode(path, data)
            except ToolError:
                raise InputError(
                    f"{path} is not text in UTF-8, or in an encoding that it declares, so the editor could "
                    "damage it. Save it as UTF-8, and add it again."
                ) from None
            self.drafts[path] = FileDraft(path, plain_text(path, data), digest(data))
            page.place = Place(path, line)
        elif path != page.place.path:
            page.place = Place(path, line)

    def create(self) -> None:
        self.page.require("edit")
        self.drafts.setdefault(NEW_FILE, FileDraft("", "", ""))
        self.select(NEW_FILE)

    async def cancel(self) -> None:
        async with self.page.action("edit"):
            name = self.page.place.path
            draft, text = self.drafts.get(name), plain_text(name, self.page.log.files.get(name))
            if draft and draft.text != text:
                title = "Discard your changes?"
                if not await self.page.browser.ask(title, "They have not been saved.", "Discard"):
                    return
            self.drafts.pop(name, None)

    async def save(self, *, stay: bool = False) -> None:
        async with self.page.action("edit"):
            await self._save([self.page.place.path] if self.page.place.path in self.drafts else [], stay)

    async def save_typed(self) -> bool:
        """What is run or downloaded is what the person sees. False if they cancel."""
        if not any(draft.typed for draft in self.drafts.values()):
            return True
        async with self.page.action():
            return await self._save([name for name, draft in self.drafts.items() if draft.typed], True)

    async def run_tests(self) -> None:
        self.page.require("run_tests")
        if await self.save_typed():
            async with self.page.action():
                self.page.session.run_tests()

    async def delete(self) -> None:
        async with self.page.action("edit"):
            page, path = self.page, self.page.place.path
            if path not in page.log.files:
                return
            page.log.files.delete(path)  # Before the question, since a link may forbid it.
            if await page.browser.ask(f"Delete {path}?", "Undo brings it back.", "Delete"):
                self.drafts.pop(path, None)
                await self.change(lambda files: files.delete(path) if path in files else files)

    async def undo(self) -> None:
        async with self.page.action("undo"):
            page, project = self.page, self.page.project
            if page.log.changes:
                await self._intervene(page.log.undo)
                return
            # The change is from before this run, whose log cannot take it back.
            await page.session.stop()
            *rest, (last, baseline) = project.earlier
            files = page.log.files.apply(*(edit.reverse() for edit in last), undo=True)
            now, drafts = page.current_project.with_files(files), page.session.drafts
            if project.is_touched and files != project.original:
                now = project.changed_by_hand(now, last)
            drafts.close_saved()
            project.earlier = tuple(rest)
            page.begin(page.new_run(page.idle_log(now, baseline)), drafts)
            page.session.run_tests()
            text = f"Undid the last change to {listed([edit.path for edit in last])}."
            page.notices.show(text, visible_while=page.while_unchanged())

    async def change(self, changed: Callable[[Workspace], Workspace]) -> None:
        """Inside an action. The files are read last, since the agent may change them until it is stopped."""
        page, log = self.page, self.page.log
        if (files := changed(log.files)) == log.files:
            return
        if taken := [path for path in log.project.hidden_tests if path in files and not log.project.demo]:
            raise InputError(
                f"{taken[0]} is a hidden test. Choose another path, or show it under File, Project."
            )
        limit = SizeLimit()
        for path, data in files.real.items():
            limit.add(path, len(data))
        had_hidden_tests = page.current_project.hidden_tests
        await self._intervene(lambda: edit_by_hand(log, changed(log.files)))
        if had_hidden_tests and not page.current_project.hidden_tests:
            project = page.project
            page.notices.show(
                "You have changed the demo's code or tests, so the next Run goes without its hidden tests. "
                "Reset sandbox brings them back. For code of your own, use New project.",
                topic="hidden_tests",
                visible_while=lambda: page.project is project and not page.current_project.hidden_tests,
            )

    async def _intervene(self, change: Callable[[], object]) -> None:
        page, session = self.page, self.page.session
        # The model must not be told of a change in the middle of its own reply.
        if interrupts := session.running and not session.pending:
            await session.stop()
        change()
        if interrupts:
            text = "The run was stopped for your change. Press Continue, and the model is told of it."
            page.notices.show(text, visible_while=page.while_unchanged())
        elif session.pending and (outdated := session.pending.check_files()):
            page.notices.show(
                f"The edit that waited was made for {listed(outdated)} as it was before your change. "
                "It has been rejected, with any note of yours, and the model has been told why.",
                visible_while=lambda: page.session is session and session.running,
            )
        session.run_tests()

    async def _save(self, names: list[str], stay: bool) -> bool:
        page, skipped = self.page, self.page.project.skipped
        written: dict[str, bytes] = {}
        texts: dict[FileDraft, str] = {}
        for name in names:
            draft, files = self.drafts[name], page.log.files
            texts[draft] = draft.text
            try:
                path = (
                    name if draft.base else _new_path(draft.path, files.overlaid(Workspace(written)), skipped)
                )
                written[path] = TextFile.decode(path, files.get(path, b"")).rewrite(draft.text)
            except (InputError, ToolError):
                page.place = Place(name)
                raise
            if digest(files.get(path)) != draft.base:
                text = "It has changed since you began. Saving replaces that change, which Undo brings back."
                if not await page.browser.ask(f"Save over {path}?", text, "Save anyway"):
                    return False
        before = page.log.files
        await self.change(lambda files: files.overlaid(Workspace(written)))
        for name, path, (draft, text) in zip(names, written, texts.items(), strict=True):
            self.drafts.pop(name, None)
            draft.path, draft.base, draft.kept, draft.saved = path, digest(written[path]), False, True
            draft.typed = draft.text != text  # The person may have typed on while the run was stopped.
            if draft.typed or (stay and name == page.place.path):
                self.drafts[path] = draft
            if name == page.place.path:
                page.place = Place(path, edit=Edit(path, before.get(path), written[path]))
        return True


def _new_path(typed: str, files: Workspace, skipped: Collection[str]) -> str:
    """The engine's own errors speak to a model, so these are worded for a person."""
    typed = typed.strip()
    if not typed.isprintable():
        raise InputError("The path holds a control character. Type it again.")
    if typed.replace("\\", "/").rpartition("/")[2] in ("", ".", ".."):
        what = f"{typed} is a folder" if typed else "The file has no path yet"
        raise InputError(f"{what}. Give a path that ends in a file's name, such as src/shapes.py.")
    if (path := files.locate(typed)) in files:
        raise InputError(f"{path} exists already. Choose another path, or edit that file.")
    if path in skipped:
        raise InputError(
            f"Your own folder has {path}, which import skipped, so no patch could create it. "
            "Choose another path, or include that file under File, Project."
        )
    files.write(path, b"")
    return path
