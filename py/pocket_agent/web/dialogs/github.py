"""Asks for the address of a repository, and shows its files arriving."""

import asyncio
from functools import partial

from pocket_agent.projects.github_address import GitHubAddress, parse_address
from pocket_agent.web.browser.actions import listen, spawn
from pocket_agent.web.browser.dom import button, by_id, field, fill, h
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.github import GitHub
from pocket_agent.web.state.project.imports import Importer
from pocket_agent.workspace.text import plural


class GithubDialog:
    def __init__(self, page: PageState) -> None:
        self._page = page
        self._dialog = Dialog({"start": self._start, "cancel": self._cancel}, on_close=self._cancel)
        self._address = h(
            "input",
            id="github-address",
            placeholder="github.com/owner/repository",
            inputmode="url",
            autocomplete="off",
            autocapitalize="off",
            spellcheck="false",
        )
        self._open_button = button("Open", "start", primary=True)
        self._cancel_button = button("Cancel", "cancel", hidden=True)
        self._progress = h("progress", aria_label="Fetching", hidden=True)
        self._step = h("span.muted", role="status")
        self._task: asyncio.Task[None] | None = None
        self._blobs: dict[str, bytes] = {}
        listen(self._address, "keydown", lambda event: self._start() if event.key == "Enter" else None)

    def open(self) -> None:
        fill(self._step)
        self._dialog.open(
            "Open from GitHub",
            h("p", "This tab fetches the files from GitHub, without signing in."),
            field("Address", self._address, "Of a small public repository, or a branch or a folder in one."),
            h("div.row", self._open_button, self._cancel_button, self._progress, self._step),
        )
        self._address.focus()

    def _start(self) -> None:
        if not self._task:
            self._dialog.clear_alert()
            self._task = spawn(self._fetch(parse_address(self._address.value)))
            self._task.add_done_callback(self._on_task_done)
            self._progress.removeAttribute("value")
            self._draw_controls("Listing the files…")
            self._address.focus()  # Not Cancel, which the same Enter would press.

    async def _fetch(self, address: GitHubAddress) -> None:
        page, hosts = self._page, by_id("open-github").dataset
        github = GitHub(
            page.browser.create_transport(), hosts.api, hosts.raw, self._show_progress, self._blobs
        )
        read = partial(github.import_files, await github.list_files(address))
        imported = await read()
        self._task, self._blobs = None, {}  # It is too late to cancel.
        self._dialog.close()
        self._draw_controls("")
        await Importer(page).open_imported(imported, read)

    def _show_progress(self, done: int, total: int) -> None:
        if self._task:
            self._progress.max, self._progress.value = total or 1, done
            if not done:  # A screen reader announces every change.
                fill(self._step, f"Fetching {plural(total, 'file')}…")

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()

    def _on_task_done(self, task: "asyncio.Task[None]") -> None:
        if task is self._task:
            self._task = None
            self._draw_controls("Cancelled." if task.cancelled() else "")
            self._address.focus()
            if task.cancelled() and not self._dialog.element.open:
                self._page.notices.show("Closing Open from GitHub cancelled the download.")

    def _draw_controls(self, step: str) -> None:
        self._address.readOnly = self._open_button.disabled = busy = self._task is not None
        self._cancel_button.hidden = self._progress.hidden = not busy
        fill(self._step, step)
