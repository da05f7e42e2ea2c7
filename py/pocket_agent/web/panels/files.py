"""The Files panel: the tree, and under it the viewer or the editor."""

from functools import partial

from pocket_agent.web.browser import focus
from pocket_agent.web.browser.actions import act_on, route
from pocket_agent.web.browser.dom import Memo, button, by_id, fill, set_value
from pocket_agent.web.browser.editor import HINT, CodeEditor
from pocket_agent.web.panels.file_tree import FileTree
from pocket_agent.web.panels.file_viewer import FileViewer
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.editing import Editing
from pocket_agent.web.state.run.drafts import NEW_FILE, FileDraft
from pocket_agent.web.state.run.modes import Live
from pocket_agent.web.state.run.place import Place
from pocket_agent.web.state.run.suspects import current_suspects
from pocket_agent.workspace.files import Workspace

_NO_FILES, _NOWHERE = Workspace(), Place("")


class FilesPanel:
    def __init__(self, page: PageState) -> None:
        self._page, self._editing, self._is_new = page, Editing(page), Memo()
        self._tree, self._viewer, self._path = FileTree(), FileViewer(), by_id("file-path")
        self._editors: dict[FileDraft, CodeEditor] = {}
        """One for each draft, so that it keeps its undo history while another file is read."""
        handlers = {
            "edit_file": self._edit,
            "new_file": self._create,
            "delete_file": self._editing.delete,
            "save_file": self._save,
            "cancel_file": self._editing.cancel,
        }
        route(by_id("files"), handlers)
        act_on(self._path, "input", self._type_path)
        fill(by_id("editor-hint"), HINT)

    @property
    def _draft(self) -> FileDraft | None:
        return self._editing.drafts.get(self._page.place.path) if isinstance(self._page.mode, Live) else None

    def show(self) -> None:
        page, place, draft = self._page, self._page.place, self._draft
        if self._is_new("name", name := page.shown_name[:60], seed := page.shown.start.project.seed):
            fill(by_id("project-name"), name, seed is not None and f", seed {seed}")
        files = page.shown.files
        if page.masked:
            files, place = _NO_FILES, _NOWHERE
        self._tree.show(files, page.shown_original, place.path)
        for gone in self._editors.keys() - self._editing.drafts.values():
            self._editors.pop(gone).close()
        if self._is_new("draft", draft, draft and draft.base):
            self._draw_editor(draft)
        if not draft:
            self._viewer.show(place, files.get(place.path))
            if self._is_new("suspects", page.shown, len(page.shown.events), place.path, page.masked):
                self._viewer.tint([] if page.masked else current_suspects(page.shown), place.path)
        elif self._is_new("place", place) and place.line:
            self._editors[draft].go_to(place.line, 80)
        unsaved = page.session.drafts.unsaved if isinstance(page.mode, Live) else {}
        if self._is_new("unsaved", others := [name for name in unsaved if name != place.path]):
            buttons = (button("New file" if n == NEW_FILE else n, "select", n) for n in others)
            fill(by_id("unsaved"), others and "Not saved yet:", *buttons)

    def focus_editor(self) -> None:
        self.show()
        if draft := self._draft:
            self._editors[draft].focus()
            focus.bring_into_view(by_id("editing"))

    def _draw_editor(self, draft: FileDraft | None) -> None:
        by_id("viewer").hidden, by_id("editing").hidden = bool(draft), not draft
        if not draft:
            return
        if draft not in self._editors:

            def typed(text: str) -> None:
                draft.text, draft.typed = text, True

            save = partial(self._editing.save, stay=True)
            self._editors[draft] = CodeEditor("Content", draft.path, draft.text, typed, save)
        if not self._editors[draft].element.isConnected:
            fill(by_id("editor"), self._editors[draft].element)
        fill(by_id("edited-name"), draft.base and draft.path)
        self._path.hidden = bool(draft.base)
        set_value(self._path, draft.path)

    def _edit(self) -> None:
        line, offset = self._viewer.reading()
        self._editing.edit(line)
        self.focus_editor()
        if draft := self._draft:
            self._editors[draft].go_to(line, offset)

    def _create(self) -> None:
        self._editing.create()
        self.show()
        self._path.focus()

    async def _save(self) -> None:
        await self._editing.save()
        if not self._draft:
            focus.bring_into_view(by_id("results"))

    def _type_path(self, _event: object) -> None:
        if draft := self._draft:
            draft.path, draft.typed = self._path.value, True
            self._editors[draft].set_path(draft.path)
