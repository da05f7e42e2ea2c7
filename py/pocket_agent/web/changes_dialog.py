"""All the changes since the project was opened."""

from collections.abc import Mapping

from pocket_agent.web.actions import Handler
from pocket_agent.web.code import file_diff
from pocket_agent.web.dialog import Dialog
from pocket_agent.web.dom import button, h, plural
from pocket_agent.workspace.edits import Edit


class ChangesDialog:
    def __init__(self, downloads: Mapping[str, Handler]) -> None:
        self._dialog = Dialog(downloads, wide=True)

    def open(self, edits: list[Edit]) -> None:
        apply = "Apply the patch from the project's root with git apply."
        state = f"{plural(len(edits), 'file')} changed. {apply}" if edits else "No file has changed yet."
        patch = edits and button("Download patch", "download_patch", primary=True)
        buttons = h("div.row", patch, button("Download zip", "download_zip"))
        self._dialog.open("Changes", h("p", state), buttons, *map(file_diff, edits))
