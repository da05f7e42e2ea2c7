"""The packages that the open project's tests need: the list to confirm or change, and installing it."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, replace

from pocket_agent.errors import InputError
from pocket_agent.packages.declared import requirements_of
from pocket_agent.packages.installer import (
    Installation,
    check_requirement,
    name_in,
    pytest_clash,
)
from pocket_agent.packages.requirements import Declared
from pocket_agent.packages.sources import Sources
from pocket_agent.web.browser.actions import listen, spawn
from pocket_agent.web.browser.dom import Child, Element, button, field, fill, h
from pocket_agent.web.browser.frame import packages
from pocket_agent.web.browser.package_cache import save_sources
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.state.notices import Offer
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.versions import Versions
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.text import plural


@dataclass(frozen=True)
class _Row:
    requirement: str
    box: Element
    element: Element


class DependenciesDialog:
    def __init__(self, page: PageState) -> None:
        self._page = page
        handlers = {"add": self._add, "install": self._start, "cancel": self._cancel}
        self._dialog = Dialog(handlers, on_close=self._cancel)
        self._list = h("div.stack")
        self._new = h("input", id="new-requirement", autocomplete="off", spellcheck="false")
        self._index = h("input", id="index-url", inputmode="url", autocomplete="off", spellcheck="false")
        self._pyodide = h("input", id="pyodide-url", inputmode="url", autocomplete="off", spellcheck="false")
        self._form = h(
            "fieldset.stack",
            self._list,
            h(
                "div.beside",
                field("Add a requirement", self._new, "A name, with any extras and versions: attrs>=23."),
                button("Add", "add"),
            ),
            field("Index URL", self._index, "Empty: PyPI. Another index must allow web pages (CORS)."),
            field(
                "Pyodide distribution URL",
                self._pyodide,
                "For compiled packages, such as pandas: an address, “default” or “none”. "
                "Empty: the default with PyPI, and none with another index.",
            ),
        )
        self._install_button = button("Install and test", "install", primary=True)
        self._cancel_button = button("Cancel", "cancel", hidden=True)
        self._progress = h("progress", aria_label="Installing", hidden=True)
        self._step = h("span.muted", role="status")
        self._outcome = h("div.stack")
        self._rows: dict[str, _Row] = {}
        self._task: asyncio.Task[None] | None = None
        self._installed_for: tuple[str, tuple[str, ...]] | None = None
        self._chosen: list[str] = []
        self._interrupted: Project | None = None
        """Closing the dialog cancelled its install, so the form opens again as it was."""
        listen(self._new, "keydown", lambda event: self._add() if event.key == "Enter" else None)

    def open(self) -> None:
        self._page.require("project")
        project = self._page.log.project
        if project != self._interrupted:
            self._fill_in(project)
        self._interrupted = None
        self._dialog.open(
            f"Dependencies: {self._page.project.name}",
            h("p.muted", self._introduction()),
            self._form,
            h("div.row", self._install_button, self._cancel_button, self._progress, self._step),
            self._outcome,
        )

    def _fill_in(self, project: Project) -> None:
        self._project, self._requirements = project, requirements_of(project)
        self._rows = {}
        fill(self._list)
        self._list_requirements()
        sources = packages.cache.sources
        self._new.value, self._index.value, self._pyodide.value = "", sources.index_url, sources.pyodide_url
        fill(self._step)
        self._show(Installation(project.dependencies))
        spawn(self._show_caveats(project.dependencies))

    async def _show_caveats(self, pins: tuple[str, ...]) -> None:
        if (caveats := await packages.caveats(pins)) and not self._task:
            self._show(Installation(pins, caveats))

    def _introduction(self) -> str:
        start = "Choose what to install." if self._rows else "This project declares none."
        return f"{start} Packages run only in the sandbox, and are kept for later runs and offline use."

    def _list_requirements(self) -> None:
        project, declared = self._project, self._requirements.declared
        # A saved run has only its pins: which of them the person asked for is not recorded.
        same = self._installed_for == (project.name, project.dependencies)
        earlier = {name_in(each): each for each in (self._chosen if same else project.dependencies)}
        for each in declared:
            ticked = each.name in earlier if same or earlier else each.ticked
            chosen = earlier.pop(each.name, None)
            self._list_one(chosen if same and chosen else each.requirement, _origin(each), ticked)
        for requirement in () if same or project.dependencies else project.requirements:
            self._list_one(requirement, "From the task.", True)
        for requirement in earlier.values():
            self._list_one(requirement, "Added here." if same else "Installed earlier.", True)

    def _list_one(self, requirement: str, origin: str, ticked: bool) -> None:
        name, box = name_in(requirement), h("input", type="checkbox", checked=ticked)
        label = h("label.check", box, h("span", h("code", h("b", requirement)), " ", h("span.hint", origin)))
        if name in self._rows:
            self._rows[name].element.replaceWith(label)
        else:
            self._list.append(label)
        self._rows[name] = _Row(requirement, box, label)

    def _add(self) -> None:
        if text := self._new.value.strip():
            self._list_one(check_requirement(text), "Added here.", True)
            self._new.value = ""
        self._dialog.clear_alert()

    def _start(self) -> None:
        self._add()
        sources = Sources(self._index.value, self._pyodide.value).checked()
        if not self._task:
            self._task = spawn(self._install(sources))
            self._task.add_done_callback(self._on_task_done)
            self._draw_controls()
            fill(self._step, "Starting the installer…")
            self._cancel_button.focus()

    async def _install(self, sources: Sources) -> None:
        chosen = [row.requirement for row in self._rows.values() if row.box.checked]
        had, earlier = self._project.dependencies, packages.cache.sources
        save_sources(sources)
        try:
            done = await packages.install(
                chosen, self._requirements.own, lambda step: fill(self._step, f"{step}…")
            )
        finally:
            fill(self._step)
            save_sources(earlier)  # Until the new ones have shown that they work.
        still_wanted = {*map(name_in, had)} & {*map(name_in, chosen)}
        if had and (done.interrupted or (not done.complete and still_wanted - {*map(name_in, done.pins)})):
            self._show(replace(done, pins=had))
            raise InputError(
                "This would remove packages that work, so the project keeps the packages that it had. "
                "Check the Index URL, and the warnings."
            )
        if done.pins or done.complete:
            save_sources(sources)
        self._project = replace(self._project, dependencies=done.pins)
        self._installed_for, self._chosen = (self._project.name, done.pins), chosen
        self._show(done)
        self._page.notices.dismiss("dependencies")
        await Versions(self._page).change(dependencies=done.pins)
        rest = "" if done.complete else ", but not all that you chose"
        fill(self._step, f"Installed {plural(len(done.pins), 'package')}{rest}.")
        self._outcome.scrollIntoView(False)

    def _cancel(self) -> None:
        if self._task:
            self._task.cancel()

    def _on_task_done(self, task: "asyncio.Task[None]") -> None:
        self._task = None
        self._draw_controls()
        if task.cancelled():
            fill(self._step, "Cancelled.")
            if not self._dialog.element.open:
                self._interrupted = self._project
                text = (
                    "Closing Dependencies cancelled the install. The project keeps the packages that it had."
                )
                self._page.notices.show(text, Offer("Back to Dependencies", "dependencies"))
        self._install_button.focus()

    def _draw_controls(self) -> None:
        busy = self._task is not None
        self._form.disabled = self._install_button.disabled = busy
        self._cancel_button.hidden = self._progress.hidden = not busy

    def _show(self, installation: Installation) -> None:
        clashes = filter(None, (pytest_clash(each.requirement) for each in self._requirements.declared))
        warnings = dict.fromkeys([*installation.warnings, *clashes, *self._requirements.warnings])
        versions = [h("code", pin.replace("==", " ")) for pin in installation.pins]
        fill(self._outcome, *_section("Warnings", list(warnings)), *_section("Installed", versions))


def _section(title: str, items: list[Child]) -> Iterator[Element]:
    if items:
        yield h("h3", f"{title} ({len(items):,})")
        yield h(f"ul.{title.lower()}", *(h("li", item) for item in items), aria_label=title)


def _origin(declared: Declared) -> str:
    return f"From {declared.source}: {declared.reason}."
