"""The open project as an exercise: a link, or a file where a link will not do."""

from collections.abc import Iterator

from pocket_agent.models.http.urls import is_loopback
from pocket_agent.modes import DEFAULT_TASK
from pocket_agent.projects.exercise import SUFFIX
from pocket_agent.web.browser import address
from pocket_agent.web.browser.actions import act_on, listen
from pocket_agent.web.browser.dom import button, copy_text, field, fill, h
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.downloads import Downloads
from pocket_agent.web.state.project.editing import Editing
from pocket_agent.web.state.project.sharing import share, spoiler_warning
from pocket_agent.workspace.text import listed, plural

_SHORT_LINK = 2_000


class ShareDialog:
    def __init__(self, page: PageState) -> None:
        self._page = page
        self._dialog = Dialog(
            {"copy": self._copy, "download": self._download, "folder": self._download_folder}
        )
        self._link = h("input", id="shared-link", readonly=True)
        self._status = h("span.muted", role="status")
        self._name = h("input", id="shared-name", maxlength=100, autocomplete="off")
        act_on(self._name, "input", lambda _: page.rename(self._name.value.strip() or self._opened_as))
        act_on(self._name, "change", lambda _: self._rename())
        listen(self._link, "focus", lambda _: self._link.select())

    async def open(self) -> None:
        if not await Editing(self._page).save_typed():
            return
        self._shared = shared = await share(self._page)
        exercise, site = shared.exercise, address.url_of(None)
        paths, no_link = list(exercise.project.files.real), self._why_no_link()
        self._name.value = self._opened_as = exercise.project.name
        self._link.value = site + shared.fragment
        holder = "The download" if no_link else "The link"
        fill(self._status)
        self._dialog.open(
            f"Share {exercise.project.name}",
            no_link and h("p", f"{no_link} Send it as a file, which Open project opens."),
            h(
                "p",
                h("b", f"{holder} holds the files, so anyone who has it can read them. "),
                "Nothing is uploaded. It holds none of your settings, keys or runs.",
            ),
            h("p.muted", f"{plural(len(paths), 'file')}: {listed(paths, 12)}."),
            h("p.muted", f"Task, in {exercise.mode} mode: {exercise.task or DEFAULT_TASK}"),
            *(h("p.aside.warning", text) for text in self._warnings()),
            field("Name", self._name),
            not no_link and field("Link", self._link, self._advice(site)),
            h(
                "div.row",
                not no_link and button("Copy link", "copy", primary=True),
                button("Download as a file", "download", primary=bool(no_link)),
                self._status,
            ),
            h("h3", "For grading"),
            h(
                "p",
                f"{holder} never holds hidden tests, since a student could decode it. ",
                f"The task folder has yours: {listed(hidden)}. "
                if (hidden := [*exercise.project.hidden_tests])
                else "To hide a test, select its file and choose Hide this test under File. ",
                "Keep the task folder, and give it to ",
                h("code", "pocket-agent grade"),
                " with the hand-ins.",
            ),
            h("div.row", button("Download the task folder", "folder")),
        )

    def _rename(self) -> None:
        renamed = self._shared.renamed(self._name.value)
        if self._shared.fragment and not renamed.fragment:
            self._name.value = self._shared.exercise.project.name
            self._page.rename(self._name.value)
            fill(self._status, "That name would make the link too long.")
            return
        self._shared, self._link.value = renamed, address.url_of(None) + renamed.fragment
        fill(self._status)

    def _why_no_link(self) -> str:
        if address.is_on_disk():
            return "This page was opened from a file, so a link to it would work for nobody else."
        return "" if self._shared.fragment else "This project is too large for a link."

    def _advice(self, site: str) -> str:
        advice = f"{len(self._link.value):,} characters."
        if len(self._link.value) > _SHORT_LINK:
            advice += " Some mail and chat programs cut a link this long. The file is safer there."
        if is_loopback(site):
            advice += " This page is served by your own computer, so the link works only there."
        return advice

    def _warnings(self) -> Iterator[str]:
        page = self._page
        if left_out := [f"{path} ({why})" for path, why in self._shared.left_out.items()]:
            yield f"Left out: {listed(left_out, 8)}."
        if names := [*self._shared.exercise.project.env]:
            yield f"It holds the values of the environment variables {listed(names, 8)}."
        if warning := spoiler_warning(page):
            yield warning
        if page.log.project.dependencies:
            yield "Installed packages are left out. List them in requirements.txt, and the page offers them."
        if page.project.link:
            advice = "" if address.is_on_disk() else " For the demo itself, use Copy link under More."
            yield f"A shared demo opens as an ordinary project, without its hidden tests.{advice}"

    async def _copy(self) -> None:
        if await copy_text(self._link.value):
            fill(self._status, "Copied.")
        else:
            self._link.focus()
            fill(self._status, "The browser refused. The link is selected, so copy it yourself.")

    def _download(self) -> None:
        Downloads(self._page).save(self._shared.exercise.project.name, SUFFIX, self._shared.document)

    def _download_folder(self) -> None:
        Downloads(self._page).task_folder(self._shared.exercise)
