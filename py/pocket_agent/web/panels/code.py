"""Source code and diffs as elements."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from pocket_agent.web.browser.dom import Child, Element, h
from pocket_agent.workspace.diffs import changed_lines
from pocket_agent.workspace.edits import Edit, Row, moves
from pocket_agent.workspace.results import UnseenLines
from pocket_agent.workspace.text import is_binary, split_lines

_LEXERS = {"py": "python", "js": "javascript", "mjs": "javascript", "json": "json"}
_CLASSES = {
    "Token.Keyword": "keyword",
    "Token.Operator.Word": "keyword",
    "Token.Literal.String": "string",
    "Token.Literal.Number": "number",
    "Token.Comment": "comment",
    "Token.Name.Function": "definition",
    "Token.Name.Class": "definition",
    "Token.Name.Decorator": "definition",
}
_MAX_HIGHLIGHTED_LENGTH = 1000
_MAX_LINE_LENGTH = 5000
_DRAWN_DIFF_LINES = 600
_MAX_MARKED_PIECES = 2000
_SHORT_DIFF_LINES = 40


def code_lines(path: str, text: str) -> Iterator[Element]:
    """One element a line, made lazily, so that a long file can be drawn in slices."""
    lines = split_lines(text)
    language = _LEXERS.get(path.rpartition(".")[2])
    # Lexers are regular expressions, and minified code can keep one busy for seconds.
    if not language or any(len(line) > _MAX_HIGHLIGHTED_LENGTH for line in lines):
        for number, line in enumerate(lines, 1):
            cut = len(line) - _MAX_LINE_LENGTH
            more = cut > 0 and f" [{cut:,} more characters]"
            yield h("div.line", line[:_MAX_LINE_LENGTH], more, data_line=number)
        return
    number = 0
    parts: list[Child] = []
    for _, kind, value in _lexer(language).get_tokens_unprocessed("".join(f"{line}\n" for line in lines)):
        name = next((name for prefix, name in _CLASSES.items() if str(kind).startswith(prefix)), "")
        for index, piece in enumerate(value.split("\n")):
            if index:
                number += 1
                yield h("div.line", *parts, data_line=number)
                parts = []
            if name and piece:
                parts.append(h(f"span.{name}", piece))
            elif parts and isinstance(parts[-1], str):
                parts[-1] += piece
            else:
                parts.append(piece)


def _lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name

    return get_lexer_by_name(language)


def numbered_diff(edit: Edit) -> Iterator[tuple[int | None, Row]]:
    """Each line of the diff with its number: in the old file if it is removed, else in the new one."""
    old = new = 0
    for index, row in enumerate(edit.diff_rows()):
        start = row[0][1]
        if hunk := re.match(r"@@ -(\d+)\S* \+(\d+)", start):
            old, new = int(hunk[1]), int(hunk[2])
            if index:
                yield None, [("", "⋯")]
            continue
        yield old if start[0] == "-" else new, row
        old += start[0] != "+"
        new += start[0] != "-"


def changed_line_numbers(edit: Edit) -> set[int]:
    """The new lines, or else where the first was taken out."""
    changes = changed_lines(*edit.lines())
    added = {index + 1 for change in changes for index in range(change.new_start, change.new_end)}
    return added or {changes[0].old_start + 1 if changes else 1}


def diff_view(edit: Edit, max_lines: int | None = None, flagged: Collection[tuple[str, int]] = ()) -> Element:
    """Without `max_lines`, the whole diff: a reviewer must never approve lines that were not shown."""
    kinds = {"+": "div.line.added", "-": "div.line.removed", " ": "div.line"}
    lines = list(numbered_diff(edit))
    if max_lines and lines[max_lines:]:
        lines[max_lines:] = [(None, [("", f"⋯ and {len(lines) - max_lines:,} more lines")])]
    first = lines[:_DRAWN_DIFF_LINES]
    draw = _marked if sum(len(row) for _, row in first) <= _MAX_MARKED_PIECES else _unmarked
    drawn = [h(kinds.get(row[0][1][0], "div.line.between"), *draw(row), data_line=n) for n, row in first]
    for element, (number, row) in zip(drawn, first, strict=True):
        if (edit.path, number) in flagged and row[0][1][0] != "-":
            element.classList.add("flagged")
    rest = "\n".join(text for _, row in lines[_DRAWN_DIFF_LINES:] for text in _unmarked(row))
    if edit.before == edit.after:
        rest = "No change: this is the file as it is now."
    elif not lines:
        rest = (
            "An empty file." if not (edit.before or edit.after) else "Only line endings or encoding change."
        )
    return h("div.diff", *drawn, rest and h("div.line", rest), data_path=edit.path)


def mark_unseen(host: Element, unseen: Sequence[UnseenLines]) -> None:
    """In the diffs that it holds."""
    files = {file.path: file for file in unseen}
    for diff in (diff for diff in host.querySelectorAll(".diff") if diff.dataset.path in files):
        file = files[diff.dataset.path]
        for side, numbers in ("added", file.added), ("removed", file.removed):
            for line in diff.querySelectorAll(f".{side}"):
                line.classList.toggle("uncovered", int(line.dataset.line) in numbers)


def _marked(row: Row) -> list[Child]:
    return [h(f"span.{kind}", text) if kind else text for kind, text in row if text]


def _unmarked(row: Row) -> list[str]:
    return ["".join(text for _, text in row)]


def diffs(
    edits: Sequence[Edit],
    max_lines: int | None = None,
    *,
    headed: bool = False,
    flagged: Collection[tuple[str, int]] = (),
) -> list[Element]:
    """Each is headed by its path, where there are several. `flagged` has paths with new lines' numbers."""
    moved = moves(edits)
    fates = {new: f"moved here from {old}" for new, old in moved.items()}
    fates |= {old: f"moved to {new}" for new, old in moved.items()}

    def body(edit: Edit) -> Element:
        if edit.path in fates:
            return h("p.muted", f"Unchanged, and {fates[edit.path]}.")
        binary = all(data is None or is_binary(data) for data in (edit.before, edit.after))
        return h("p", "A binary file.") if binary else diff_view(edit, max_lines, flagged)

    def with_heading(edit: Edit) -> Element:
        kind = "" if edit.path in fates else {"create": " (new)", "delete": " (deleted)"}.get(edit.verb, "")
        return h("div.stack", h("h3", edit.path, kind), body(edit))

    return list(map(with_heading if headed or edits[1:] else body, edits))


def short_diff(edits: Sequence[Edit]) -> list[Element]:
    return diffs(edits[:100], _SHORT_DIFF_LINES)
