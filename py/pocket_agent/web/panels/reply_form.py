"""The form in which the person replies as the model: a thought, a tool, and that tool's arguments."""

from collections.abc import Callable, Sequence
from typing import Any

from pocket_agent.web.browser.actions import act, act_on, listen, route
from pocket_agent.web.browser.dom import Element, Memo, button, field, fill, h
from pocket_agent.web.panels.trace import SearchStatus
from pocket_agent.web.state.run.call_form import Field, Typed, arguments_of, fields_of
from pocket_agent.web.state.run.drafts import ReplyDraft
from pocket_agent.web.state.run.session import Session

_FORMATS = {"number": "A number.", "lines": "One on each line.", "json": "As JSON."}
_VERBATIM = {"autocomplete": "off", "spellcheck": "false", "autocapitalize": "off", "autocorrect": "off"}


class ReplyForm:
    def __init__(self, side: str) -> None:
        self._id, self._is_new, self._search = f"reply{side}", Memo(), SearchStatus()
        self._draft, self._fields = ReplyDraft(), list[Field]()
        self._places: dict[str, tuple[Typed, str]] = {}
        """Where the text of each control is kept, by the control's id."""
        self._row_changes: list[Callable[[], object]] = []
        self._title, self._status = h("h3"), h("div.hint")
        self._tool, self._about = h("select", id=f"{self._id}-tool"), h("span")
        self._thought = h("textarea", id=f"{self._id}-thought", rows=2, placeholder="Optional")
        self._arguments = h("div.stack.arguments")
        self._send = button("Send", "send", primary=True, data_once=True)
        self._controls = h(
            "fieldset.stack",
            field("Tool", self._tool, self._about),
            self._arguments,
            field("Thought", self._thought),
        )
        last_row = h("div.row", self._send, self._status)
        self.element = h(
            "div.reply", self._title, self._controls, last_row, role="group", aria_label="Your reply"
        )
        act_on(self.element, "input", self._type)
        listen(self.element, "keydown", self._press)
        route(self.element, {"send": self._submit, "change_rows": self._change_rows})

    def show(self, session: Session | None) -> None:
        self._session = session
        self._search.show(self._status, session)
        if not session:
            return
        log, draft = session.log, session.drafts.reply
        if self._is_new("tools", log.tools) or draft is not self._draft:
            self._draft, self._tools = draft, {tool.name: tool for tool in log.tools}
            options = (h("option", name, value=name) for name in self._tools)
            fill(self._tool, h("option", "Choose a tool", value=""), *options)
            draft.tool = draft.tool if draft.tool in self._tools else ""
            self._tool.value, self._thought.value = draft.tool, draft.thought
            self._draw_arguments()
        if self._is_new("turn", is_turn := session.asked_at is not None, log.steps, bool(session.pending)):
            self._controls.disabled = self._send.disabled = not is_turn
            self.element.hidden = bool(session.pending)
            fill(self._title, f"Your reply, step {log.steps + 1}" if is_turn else "Waiting for the result…")

    def focus(self) -> None:
        self.element.scrollTop = 0
        self._tool.focus(preventScroll=True)

    def _draw_arguments(self) -> None:
        draft, self._places, self._row_changes = self._draft, {}, []
        tool = self._tools.get(draft.tool)
        self._fields = fields_of(tool.schema) if tool else []
        self._tool.dataset.tool = draft.tool
        fill(self._about, tool.description if tool else "A model can act only by calling one.")
        typed = draft.fields.setdefault(tool.name, {}) if tool else {}
        fill(self._arguments, *self._draw_fields(self._fields, typed))

    def _draw_fields(self, fields: Sequence[Field], typed: Typed) -> list[Element]:
        return [(self._rows if each.kind == "rows" else self._control)(each, typed) for each in fields]

    def _control(self, of: Field, typed: Typed) -> Element:
        if of.kind == "choice":
            options = (h("option", label, value=label) for label in of.options)
            control = h("select", h("option", "Left out", value=""), *options)
        elif of.kind == "number":
            control = h("input", inputmode="numeric", **_VERBATIM)
        else:
            control = h("textarea", rows=2, **_VERBATIM)
        control.id, control.value = f"{self._id}-{len(self._places)}", typed.get(of.name, "")
        self._places[control.id] = typed, of.name
        return field(of.name, control, _hint(of))

    def _rows(self, of: Field, typed: Typed) -> Element:
        rows, name = typed.setdefault(of.name, [{}]), of.name

        def change(label: str, how: Callable[[], object]) -> Element:
            self._row_changes.append(how)
            return button(label, "change_rows", len(self._row_changes) - 1)

        def item(index: int) -> Element:
            label = f"{name} {index + 1}"
            controls = self._draw_fields(of.fields, rows[index])
            remove = change(f"Remove {label}", lambda: rows.pop(index))
            return h("fieldset.stack.item", h("legend", label), *controls, remove)

        items = [item(index) for index in range(len(rows))]
        add = change(f"Add to {name}", lambda: rows.append({}))
        return h("fieldset.stack", h("legend", name), h("p.hint", _hint(of)), *items, add)

    def _change_rows(self, index: str) -> None:
        known = len(self._places)
        self._row_changes[int(index)]()
        self._draw_arguments()
        items = self._arguments.querySelectorAll(".item")
        last = items[items.length - 1] if len(self._places) > known else None
        ((last and last.querySelector("textarea, input, select")) or self._thought).focus()

    def _type(self, event: Any) -> None:
        draft, control = self._draft, event.target
        if control.id in self._places:
            typed, name = self._places[control.id]
            typed[name] = control.value
        draft.thought = self._thought.value
        if draft.tool != self._tool.value:
            draft.tool = self._tool.value
            self._draw_arguments()

    def _press(self, event: Any) -> object:
        if getattr(event, "key", "") != "Enter" or not (event.ctrlKey or event.metaKey):
            return None
        event.preventDefault()
        return act(self._submit)

    def _submit(self) -> None:
        draft = self._draft
        if self._session and (learner := self._session.learner):
            arguments = arguments_of(self._fields, draft.fields.get(draft.tool, {}))
            learner.send(draft.thought, draft.tool, arguments)


def _hint(of: Field) -> str:
    parts = "" if of.required else "Optional.", of.description, _FORMATS.get(of.kind, "")
    return " ".join(filter(None, parts))
