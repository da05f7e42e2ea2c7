"""The controls that index.html holds. Each names in `data-control` what it needs to be enabled."""

from typing import Any

from js import document

from pocket_agent.demos import DEMOS
from pocket_agent.demos.examples import EXAMPLES
from pocket_agent.web.browser.actions import act_on, listen
from pocket_agent.web.browser.dom import Memo, by_id, fill, h, set_value
from pocket_agent.web.state.links import Link
from pocket_agent.web.state.page import PageState
from pocket_agent.web.state.project.loader import ProjectLoader
from pocket_agent.web.state.run.modes import Replay
from pocket_agent.web.state.settings.stored import KEYLESS
from pocket_agent.workspace.text import reveal


class Toolbar:
    def __init__(self, page: PageState) -> None:
        self._page, self._is_new = page, Memo()
        self._task, self._demo, self._speed = by_id("task"), by_id("demo"), by_id("speed")
        self._auto_approve, self._next_step = by_id("auto-approve"), by_id("next-step")
        act_on(self._task, "input", lambda _: setattr(page.project, "task", self._task.value))
        self._task_mode = by_id("task-mode")
        act_on(self._task_mode, "change", lambda _: page.choose_task_mode(self._task_mode.value))
        act_on(self._speed, "change", lambda _: page.pace.set_speed(self._speed.value))
        act_on(
            self._auto_approve, "change", lambda event: page.session.set_auto_approve(event.target.checked)
        )
        act_on(self._demo, "change", self._choose_demo)
        listen(self._demo, "keydown", self._browse_demos)
        for menu in document.querySelectorAll(".menu"):
            listen(menu, "click", _close_menu, capture=True)

    def show(self) -> None:
        page, mode, is_new = self._page, self._page.mode, self._is_new
        loaded = mode.record.start if isinstance(mode, Replay) and mode.loaded else None
        if is_new("controls", enabled := page.controls):
            for element in document.querySelectorAll("[data-control]"):
                is_off = element.dataset.control not in enabled
                element.toggleAttribute(
                    "hidden" if element.hasAttribute("data-hides") else "disabled", is_off
                )
            self._task.readOnly = "run" not in enabled  # Not disabled, so that a long one can be scrolled.
        if is_new("busy", page.busy):
            document.body.toggleAttribute("data-busy", page.busy)
        if is_new("task", task := reveal(loaded.task) if loaded else page.project.task):
            set_value(self._task, task)
        if is_new("mode", task_mode := loaded.mode if loaded else page.project.mode):
            self._task_mode.value, by_id("mode-choice").hidden = task_mode or "fix", not task_mode
        if is_new("auto-approve", page.session.auto_approve):
            self._auto_approve.checked = page.session.auto_approve
        if is_new("loaded", name := loaded and f"Loaded trace: {loaded.project.name[:60]}"):
            fill(by_id("loaded-trace"), name)
        if is_new("model", choice := page.settings.chosen):
            provider = page.settings.provider
            fill(by_id("model-name"), KEYLESS.get(provider) or choice["model"] or provider)
        if is_new("demo", page.project.link):
            self._draw_demos()
        if is_new("pace", page.pace.speed, bool(page.pace.waiting)):
            self._draw_pace()

    def _draw_pace(self) -> None:
        pace, button = self._page.pace, self._next_step
        self._speed.value, button.hidden = pace.speed, pace.speed != "step"
        # Not `disabled`, which would take the focus away between two presses.
        button.setAttribute("aria-disabled", "false" if pace.waiting else "true")
        if pace.waiting and not button.hidden and document.activeElement.id == "review":
            button.focus()

    def _draw_demos(self) -> None:
        link = self._page.project.link
        demos = (h("option", f"{label} demo", value=f"demo:{name}") for name, label in DEMOS.items())
        examples = (h("option", example.label, value=f"example:{example.id}") for example in EXAMPLES)
        own = not link and h("option", "Your project", value="", disabled=True)
        fill(self._demo, own, *demos, h("optgroup", *examples, label="Examples"))
        self._demo.value = (
            "" if not link else f"example:{link.example}" if link.example else f"demo:{link.demo}"
        )

    async def _choose_demo(self, _event: object) -> None:
        link, (kind, _, name) = self._page.project.link or Link(), self._demo.value.partition(":")
        self._draw_demos()  # The person may yet say no.
        await ProjectLoader(self._page).open_link(
            Link(name) if kind == "demo" else Link(link.demo, example=name)
        )

    def _browse_demos(self, event: Any) -> None:
        """In a closed menu, each of these keys would choose another demo at once. So they open the list."""
        moves = event.key.startswith(("Arrow", "Page", "Home", "End")) or len(event.key) == 1
        if (
            moves
            and not (event.ctrlKey or event.metaKey or event.altKey)
            and hasattr(self._demo, "showPicker")
        ):
            event.preventDefault()
            self._demo.showPicker()


def _close_menu(event: Any) -> None:
    if event.currentTarget.matches(":popover-open"):
        event.currentTarget.hidePopover()
