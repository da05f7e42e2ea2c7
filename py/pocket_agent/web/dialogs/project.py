"""How the open project's tests are run, and what import left out."""

import math
from typing import Any

from pocket_agent.errors import InputError
from pocket_agent.projects.skipping import Reason, Skipped
from pocket_agent.web.browser.actions import act_on
from pocket_agent.web.browser.dom import Child, Element, button, field, h, table
from pocket_agent.web.browser.picking import picked
from pocket_agent.web.dialogs import dialog_for
from pocket_agent.web.dialogs.dialog import Dialog
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.imports import Importer
from pocket_agent.web.state.project.open_project import OpenProject
from pocket_agent.web.state.project.versions import Versions
from pocket_agent.workspace.environment import parse_env
from pocket_agent.workspace.project import Project, find_set_aside, find_tests
from pocket_agent.workspace.text import plural

_MAX_SKIPPED = 300
_ABOUT_ENV = (
    "NAME=VALUE, one a line. No secrets: traces and shared links hold them, and a model can print them."
)


class ProjectDialog:
    def __init__(self, page: PageState) -> None:
        self._page = page
        self._dialog = Dialog(
            {
                "apply": self._apply,
                "include": self._include,
                "dependencies": self._dependencies,
                "show": self._show,
            }
        )
        self._paths = h("textarea", id="test-paths", rows=2, spellcheck="false")
        self._set_aside = h("textarea", id="set-aside", rows=2, spellcheck="false")
        self._env = h("textarea", id="env", rows=2, spellcheck="false", autocomplete="off")
        self._all_tests = h("input", type="checkbox")
        self._timeout = h("input", id="timeout", inputmode="decimal", autocomplete="off")
        act_on(self._dialog.body, "change", self._include_picked)

    def open(self) -> None:
        self._page.require("project")
        project = self._page.log.project
        self._paths.value, self._timeout.value = "\n".join(project.test_paths), f"{project.timeout:g}"
        self._set_aside.value = "\n".join(project.set_aside)
        self._env.value = "\n".join(map("=".join, project.env.items()))
        self._all_tests.checked = project.all_tests
        self._draw()

    def _draw(self) -> None:
        """The fields stay as they are typed."""
        project = self._page.current_project
        size = sum(map(len, project.files.real.values()))
        self._dialog.open(
            f"Project: {project.name}",
            h(
                "p.muted",
                f"{plural(len(project.files.real), 'file')}, {size / 1000:,.0f} kB, {project.language}.",
            ),
            h(
                "div.pair",
                field("Test paths", self._paths, "One a line. Empty: the project's own settings choose."),
                field("Set aside", self._set_aside, "Tests not to run: one file, folder or test a line."),
                field("Timeout in seconds", self._timeout, "For each test."),
                project.language == "python" and field("Environment variables", self._env, _ABOUT_ENV),
            ),
            project.language == "python"
            and h("label.check", self._all_tests, "Also run the tests that pytest would not collect"),
            self._page.log.agent
            and h(
                "p.hint",
                "A change here begins a new run on the files as they are. This one stays in History.",
            ),
            h(
                "div.row",
                button("Apply and test", "apply", primary=True),
                project.language == "python" and button("Dependencies", "dependencies"),
            ),
            *_hidden_list(project),
            *_skipped_list(self._page.project),
        )

    async def _dependencies(self) -> None:
        await self._apply()
        dialog_for("dependencies", self._page).open()

    async def _show(self, path: str) -> None:
        await Versions(self._page).show_test(path)
        self._draw()

    async def _include(self, path: str) -> None:
        await self._page.project.includable[path]()
        self._draw()

    async def _include_picked(self, event: Any) -> None:
        if event.target.type == "file" and event.target.files.length:
            entries = await picked(event.target.files)
            await Importer(self._page).include_picked(event.target.dataset.path, entries)
            self._draw()

    async def _apply(self) -> None:
        files = self._page.log.files
        paths = tuple(find_tests(files, entry) for entry in _entries(self._paths))
        set_aside = tuple(find_set_aside(files, entry) for entry in _entries(self._set_aside))
        try:
            timeout = float(self._timeout.value)
        except ValueError:
            timeout = math.nan
        if not 0 < timeout <= 3600:
            raise InputError(
                f"The timeout is {self._timeout.value!r}. Use seconds up to 3600, such as 10 or 0.5."
            )
        env = parse_env(line.lstrip() for line in self._env.value.split("\n") if line.strip())
        self._dialog.close()
        await Versions(self._page).change(
            test_paths=paths,
            all_tests=bool(self._all_tests.checked),
            set_aside=set_aside,
            timeout=timeout,
            env=env,
        )


def _entries(control: Element) -> list[str]:
    return [line.strip() for line in control.value.split("\n") if line.strip()]


def _hidden_list(project: Project) -> list[Child]:
    if project.demo or not (paths := list(project.hidden_tests)):
        return []
    rows = [(h("code", path), button("Show", "show", path, data_once=True)) for path in paths[:_MAX_SKIPPED]]
    return [h("h3", f"Hidden tests ({len(paths):,})"), table("Hidden tests", ("Path", "Action"), rows)]


def _skipped_list(project: OpenProject) -> list[Child]:
    def action(item: Skipped) -> Child:
        if item.path in project.includable:
            return button("Include", "include", item.path, data_once=True)
        picker = h("input.unseen", type="file", webkitdirectory=item.path.endswith("/"), data_path=item.path)
        return item.can_include and h("label.button", "Pick it again", picker)

    first = [Skipped(path, Reason[why]) for path, why in [*project.skipped.items()][:_MAX_SKIPPED]]
    if not first:
        return []
    rest = len(project.skipped) - len(first)
    return [
        h("h3", f"Skipped on import ({len(project.skipped):,})"),
        h("p.hint", "Whatever you include can reach the model and the trace."),
        table(
            "Skipped",
            ("Path", "Why", "Action"),
            [(h("code", i.path), str(i.reason), action(i)) for i in first],
        ),
        rest and h("p.hint", f"And {rest:,} more."),
    ]
