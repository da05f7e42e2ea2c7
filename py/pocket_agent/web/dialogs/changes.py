"""All the changes since the project was opened."""

from pocket_agent.web.browser.dom import button, h
from pocket_agent.web.dialogs import dialog_for
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.panels.code import diffs
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.downloads import Downloads
from pocket_agent.workspace.text import listed, plural


class ChangesDialog:
    def __init__(self, page: PageState) -> None:
        self._page, downloads = page, Downloads(page)
        self._dialog = Dialog(
            {"patch": downloads.patch, "zip": downloads.zip, "hand_in": self._hand_in}, wide=True
        )

    def open(self) -> None:
        page = self._page
        edits = page.shown.files.changes_since(page.shown_original)
        apply = "Apply the patch with git apply, in the project's root, to the files as you opened them."
        state = f"{plural(len(edits), 'file')} changed. {apply}" if edits else "No file has changed yet."
        unsaved = [draft.path or "a new file" for draft in page.session.drafts.unsaved.values()]
        self._dialog.open(
            "Changes",
            h("p", state),
            unsaved and h("p.aside.warning", f"What you have not saved is left out: {listed(unsaved)}."),
            h(
                "div.row",
                edits and button("Download patch", "patch", primary=True),
                button("Download zip", "zip"),
                "project" in page.controls and button("Hand in", "hand_in"),
            ),
            *diffs(edits, headed=True),
        )

    async def _hand_in(self) -> None:
        self._dialog.close()
        await dialog_for("hand_in", self._page).open()
