"""How the open project's tests are run, and what import left out."""

import math
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

from pocket_agent.errors import InputError
from pocket_agent.projects.skipping import Skipped
from pocket_agent.web.dialog import Dialog
from pocket_agent.web.dom import Child, button, field, h, plural, table
from pocket_agent.workspace.project import Project, find_tests

_MOST_SKIPPED = 300


class ProjectDialog:
    def __init__(
        self,
        on_apply: Callable[[Project], Awaitable[None]],
        on_include: Callable[[str], Awaitable[None]],
        on_dependencies: Callable[[], None],
    ) -> None:
        self._on_apply, self._on_dependencies = on_apply, on_dependencies
        self._dialog = Dialog(
            {"apply": self._apply, "include": on_include, "dependencies": self._dependencies}
        )
        self._paths = h("textarea", id="test-paths", rows=2, spellcheck="false")
        self._timeout = h("input", id="timeout", inputmode="decimal", autocomplete="off")

    def open(self, project: Project, skipped: Sequence[Skipped]) -> None:
        self._project = project
        self._paths.value, self._timeout.value = "\n".join(project.test_paths), f"{project.timeout:g}"
        size = sum(map(len, project.files.values()))
        self._dialog.open(
            f"Project: {project.name}",
            h("p.muted", f"{plural(len(project.files), 'file')}, {size / 1000:,.0f} kB, {project.language}."),
            h(
                "div.pair",
                field("Test paths", self._paths, "One a line. Empty: the project's own settings choose."),
                field("Timeout in seconds", self._timeout, "For each test."),
            ),
            h(
                "div.row",
                button("Apply and test", "apply", primary=True),
                project.language == "python" and button("Dependencies", "dependencies"),
            ),
            *_skipped_list(skipped),
        )

    def _dependencies(self) -> None:
        self._dialog.close()
        self._on_dependencies()

    async def _apply(self) -> None:
        entries = filter(None, map(str.strip, self._paths.value.split("\n")))
        paths = tuple(find_tests(self._project.files, entry) for entry in entries)
        try:
            timeout = float(self._timeout.value)
        except ValueError:
            timeout = math.nan
        if not 0 < timeout <= 3600:
            raise InputError(
                f"The timeout is {self._timeout.value!r}. Use seconds up to 3600, such as 10 or 0.5."
            )
        self._dialog.close()
        await self._on_apply(replace(self._project, test_paths=paths, timeout=timeout))


def _skipped_list(skipped: Sequence[Skipped]) -> list[Child]:
    if not skipped:
        return []
    first = sorted(skipped, key=lambda item: not item.can_include)[:_MOST_SKIPPED]
    rows = [
        (
            h("code", item.path),
            str(item.reason),
            item.can_include and button("Include", "include", item.path, data_once=True),
        )
        for item in first
    ]
    return [
        h("h3", f"Skipped on import ({len(skipped):,})"),
        h("p.hint", "Whatever you include can reach the model and the trace."),
        table("Skipped", ("Path", "Why", "Action"), rows),
        len(skipped) > len(first) and h("p.hint", f"And {len(skipped) - len(first):,} more."),
    ]
