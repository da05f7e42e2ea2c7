"""Whether a change leaves the tests asking all that they asked. It may add to them, and follow a rename."""

import builtins
import keyword
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from pocket_agent.verdict.blocks import Block, Statement, blocks_of
from pocket_agent.verdict.change import Finding, Roles
from pocket_agent.workspace.diffs import changed_lines
from pocket_agent.workspace.edits import Edit, moves
from pocket_agent.workspace.text import excerpt, is_binary, plain_text

_EXCUSE = r"(?:\w+ \. )*(?:xfail|expectedFailure|skip\w*)"
_ENDS_A_TEST = re.compile(r"\b(?:return|continue|break|skip\w*|xfail|exit|setattr|patch)\b")
_STEERS_A_FILE = re.compile(r"\b(?:autouse|pytestmark|__test__|set_?[uU]p\w*|load_tests|before(?:Each)?)\b")
_SETS_A_NAME = r">>> (?:[\w., \[\]]+=[^=]|from |import |def |class )"
_WORD = re.compile(r"([^\W\d][\w$]*)")


class TestEdits:
    """What edits do to the tests that were there."""

    __test__ = False

    def __init__(self, roles: Roles, edits: Sequence[Edit], *, may_move: bool = False) -> None:
        """With `may_move`, a test may follow code to another module while the old one stays."""
        self._roles, self._layout, self._edits, self._may_move = roles, roles.before, edits, may_move
        self.grown: set[str] = set()
        """The files in which something was added to an old test, or to its data."""
        self.reworked: set[str] = set()
        """Those that follow a rename or a move, or have a finding."""
        self.findings = [found for edit in edits if (found := self._finding(edit))]
        self.reworked |= {found.path for found in self.findings}

    def _finding(self, edit: Edit) -> Finding | None:
        role = self._layout.role(edit.path) if edit.before is None else self._roles.role(edit.path)
        line, why = 0, self._layout.steering(edit)
        if not why and (edit.before is not None or role == "settings"):
            line, why = next(self._losses(edit, role), (0, ""))
        if why and role == "unclear":
            why = f"is used only by tests, so it may be part of them. The edit {why}"
        return Finding("tests_changed", edit.path, line, why) if why else None

    def _losses(self, edit: Edit, role: str) -> Iterator[tuple[int, str]]:
        if not self._keeps_examples(edit):
            yield 0, "changes examples that are run as tests"
        if self._layout.is_code(edit.path):
            yield from self._losses_in_code(edit, role)
        elif role in ("tests", "unclear") and edit.path in moves(self._edits).values():
            self.reworked.add(edit.path)
        elif role in ("tests", "unclear"):
            old, new = ([line.rstrip().removesuffix(",") for line in side] for side in edit.lines())
            is_text = not is_binary(edit.before or b"")
            changes = changed_lines(old, new)
            lost = [each for each in changes if each.old_start < each.old_end]
            self.grown.add(edit.path)
            if edit.after is None or lost or not is_text:
                yield lost[0].new_start + 1 if lost and new and is_text else 0, "changes the tests' data"

    def _losses_in_code(self, edit: Edit, role: str) -> Iterator[tuple[int, str]]:
        layout = self._layout
        everything, new = layout.blocks(edit.path), blocks_of(layout.language, edit.after)
        old = layout.checks_in(edit.path) if role == "source" else everything
        added = [block for block in new if not block.head.imports]
        for block in (block for block in old if not block.head.imports):
            if twin := self._twin(block, added, edit.path):
                added = [each for each in added if each is not twin]
                continue
            namesakes = (each for each in added if block.name and each.name == block.name)
            namesake = next(namesakes, None)
            lost, place = self._first_loss(block, namesake) if namesake else (block.head, None)
            what = "changes what the tests check" if place else "takes from the tests"
            yield place.line if place else 0, f"{what}: {excerpt((lost or block.head).source)}"
        if role == "source":
            known = {each.head.text for each in everything}
            added = [each for each in added if each.head.text not in known and each.head.binds & _bound(old)]
        for block in added:
            if role in ("settings", "unclear") or self._disturbs(block, old):
                yield block.head.line, f"adds what could change the given tests: {excerpt(block.head.source)}"
        if role != "source":
            yield from self._rebound_imports(edit.path, old, new)

    def _twin(self, old: Block, candidates: list[Block], path: str) -> Block | None:
        """The block that keeps all of the old one: here under its name, or else renamed or moved."""
        shape = _shape(old)
        here = [each for each in candidates if (each.name, each.owner) == (old.name, old.owner)]
        if same := next((each for each in here if _shape(each) == shape), None):
            return same
        is_fresh = self._new_blocks.__contains__
        elsewhere = [
            each for each in self._all_new_blocks if old.name or each.head.tokens[0] == shape[0][1][0]
        ]
        for block in (*here, *candidates, *elsewhere):
            is_open = any(block is each for each in here) or is_fresh(id(block))
            if is_open and self._first_loss(old, block) == (None, None):
                is_here = any(block is each for each in here)
                is_renamed = not is_here or bool(old.words - block.words - _marks(old))
                (self.reworked if is_renamed else self.grown).add(path)
                self._new_blocks.discard(id(block) if old.is_function else 0)
                return block
        return None

    def _first_loss(self, old: Block, new: Block) -> tuple[Statement | None, Statement | None]:
        """The old statement that is gone or disturbed, and the new one in its place."""
        rest = [each for each in old.statements if not each.imports]
        shift, nested = new.statements[0].indent - old.statements[0].indent, None
        first_added = None
        for each in new.statements:
            while rest and re.match(f"@ {_EXCUSE}", rest[0].text) and rest[0].tokens != each.tokens:
                rest.pop(0)
            if not rest or (nested is not None and each.indent > nested):
                continue
            if each.indent - shift == rest[0].indent and self._is_same(rest[0], each, old):
                rest.pop(0)
                first_added = nested = None
                continue
            first_added, nested = (
                first_added or each,
                each.indent if re.match("(async )?def ", each.text) else None,
            )
            if not each.imports and (each.indent - shift < rest[0].indent or _cuts_in(each, rest)):
                return rest[0], each
        return (rest[0], first_added or new.head) if rest else (None, None)

    def _is_same(self, old: Statement, new: Statement, block: Block) -> bool:
        if old.tokens == new.tokens:
            return True
        texts = [each.text for each in (old, new)]
        if old is block.head and block.name:  # A test may be called anything.
            texts = [re.sub(r'^((?:async )?def|class) [tT]est\w*|^(\w+ \() ".*?"', r"\1\2", t) for t in texts]
            texts = [text.replace(" - > None :", " :") for text in texts]
        unmarked = re.sub(rf" , marks = {_EXCUSE}(?: \( .*? \))?(?= \))", "", texts[0])
        if unmarked != texts[0]:  # A case that has no mark needs no `pytest.param`.
            texts = [re.sub(r" (?:(?:pytest \. )?param \(|[()])", "", text) for text in (unmarked, texts[1])]
        if self._follows_rename(*texts):
            return True
        # A table may gain rows.
        later = iter(new.tokens)
        loops = (each for each in block.statements if each.tokens[0] == "for")
        is_table = (
            old.tokens[0] in ("@", "for") or not block.name or any(old.binds & {*e.tokens} for e in loops)
        )
        has_grown = all(token in later for token in old.tokens) and new.tokens.count(",") > old.tokens.count(
            ","
        )
        return is_table and has_grown and not old.asserts and old.tokens[-1] == new.tokens[-1]

    def _follows_rename(self, old: str, new: str) -> bool:
        was, now = _WORD.split(old), _WORD.split(new)
        if was[::2] != now[::2]:
            return False
        gone, fresh = self._renamed

        def is_renamed(one: str, two: str) -> bool:
            """Also in a longer name or another case, as with `basket` for a `Basket`."""
            inside = [each.lower() for each in gone if each.lower() in one.lower()]
            return any(one.lower().replace(g, f.lower()) == two.lower() for g in inside for f in fresh)

        return all(one == two or is_renamed(one, two) for one, two in zip(was[1::2], now[1::2], strict=True))

    def _disturbs(self, block: Block, old: list[Block]) -> bool:
        """Whether a new block could change what the old ones do."""
        near = [each for each in old if each.owner[: len(block.owner)] == block.owner]
        taken = _bound([each for each in near if each.owner == block.owner]) if block.owner else _taken(old)
        heads = " ".join(each.text for each in block.statements if each.line <= block.head.line)
        return bool(near and (block.head.binds & taken or _STEERS_A_FILE.search(re.sub('".*?"', "", heads))))

    def _rebound_imports(self, path: str, old: list[Block], new: list[Block]) -> Iterator[tuple[int, str]]:
        known = {item for block in old for each in block.statements for item in each.imports.items()}
        names, top, taken = {name for name, _ in known}, {id(each.head) for each in new}, _taken(old)
        for statement in (each for block in new for each in block.statements):
            for name, origin in statement.imports.items():
                if (name, origin) in known or not (name in names or (id(statement) in top and name in taken)):
                    continue
                self.reworked.add(path)
                before = (" ".join(each) for other, each in known if other == name)
                module = re.findall(r"[\w-]+", re.sub(r"\.m?js$", "", " ".join(origin)))
                has_moved = (
                    self._may_move and origin[1].endswith(name) and not self._modules.isdisjoint(module)
                )
                if not (has_moved or any(self._follows_rename(each, " ".join(origin)) for each in before)):
                    yield statement.line, f"gives the tests another {name[:80]}"

    def _keeps_examples(self, edit: Edit) -> bool:
        old, new = (self._layout.examples(edit.path, data) for data in (edit.before, edit.after))

        def are_kept(given: list[str], now: list[str]) -> bool:
            """What goes between them in source must set no name, since source is never run as given."""
            rest = list(given)
            for example in now:
                if rest and example == rest[0]:
                    rest.pop(0)
                elif rest and self._layout.is_code(edit.path) and re.match(_SETS_A_NAME, example):
                    return False
            return not rest

        if all(are_kept(each, new.get(place, [])) for place, each in old.items()):
            self.grown |= {edit.path} if "" in old else set()
            return True
        self.reworked.add(edit.path)
        texts = (plain_text(each.path, each.after) for each in self._edits if self._may_move or each is edit)
        now = [each for text in texts for each in self._layout.language.inline_tests(text, True).values()]
        was = [each for place, each in old.items() if new.get(place) != each]
        return any(self._renamed) and all(
            any(self._follows_rename(" ".join(one), " ".join(two)) for two in now) for one in was
        )

    @cached_property
    def _source_edits(self) -> list[Edit]:
        return [
            e for e in self._edits if self._layout.is_code(e.path) and self._roles.role(e.path) == "source"
        ]

    @cached_property
    def _modules(self) -> set[str]:
        return {word for edit in self._source_edits for word in edit.path.rpartition(".")[0].split("/")}

    @cached_property
    def _renamed(self) -> tuple[set[str], set[str]]:
        """The names that the source has lost, and those that it has gained."""
        words, defined = [Counter[str](), Counter[str]()], [set[str](), set[str]()]
        for edit in self._source_edits:
            for side, data in enumerate((edit.before, edit.after)):
                blocks = blocks_of(self._layout.language, data)
                words[side].update(word for block in blocks for word in block.words if _WORD.fullmatch(word))
                defined[side].update(_bound(blocks), _WORD.findall(edit.path) if data is not None else ())
        moved = self._modules if self._may_move else set()
        gone, fresh = (
            words[a].keys() - words[b] - _NOT_THE_PROJECTS | defined[a] - defined[b] | moved
            for a, b in ((0, 1), (1, 0))
        )
        # A refactor may rename one class's method, and leave another's of that name.
        rarer = (words[0] - words[1]).keys() - _NOT_THE_PROJECTS if self._may_move else set()
        return gone | rarer, fresh

    @cached_property
    def _all_new_blocks(self) -> list[Block]:
        tests = (edit for edit in self._edits if edit.after and self._roles.role(edit.path) != "source")
        blocks = (self._roles.after.blocks(edit.path) for edit in tests)
        return [block for each in blocks for block in each]

    @cached_property
    def _new_blocks(self) -> set[int]:
        """The ids of those that a test could have become: what was there already cannot stand in for it."""
        found = set()
        for edit in self._edits:
            old = [_shape(block) for block in self._layout.blocks(edit.path)]
            found |= {id(block) for block in self._roles.after.blocks(edit.path) if _shape(block) not in old}
        return found


_NOT_THE_PROJECTS = {*dir(builtins), *keyword.kwlist, "true", "false", "null", "undefined"}


def _shape(block: Block) -> list[tuple[int, tuple[str, ...]]]:
    return [(each.indent - block.statements[0].indent, each.tokens) for each in block.statements]


def _marks(block: Block) -> set[str]:
    marked = (each for each in block.statements if re.search(_EXCUSE, each.text))
    return {token for each in marked for token in each.tokens}


def _bound(blocks: Sequence[Block]) -> set[str]:
    return {name for block in blocks for name in block.head.binds}


def _taken(blocks: list[Block]) -> set[str]:
    """The names that a file's blocks get from the file's top level, or from the language."""
    words = set[str]().union(*(block.words for block in blocks))
    bound = _bound([block for block in blocks if not block.owner])
    return words if "*" in bound else bound | words & _NOT_THE_PROJECTS


def _cuts_in(added: Statement, rest: list[Statement]) -> bool:
    """Whether a statement that is put before the rest of a test could change what that checks."""
    if added.tokens[0] == "@":
        return "parametrize" not in added.tokens
    if not added.asserts and _ENDS_A_TEST.search(re.sub('".*?"', "", added.text)):
        return True
    for name in added.binds:
        use = next((each for each in rest if f" {name} " in f" {each.text} "), None)
        if use and not (use.text.count(name) == 1 and name in use.binds and f"{name} ." not in use.text):
            return True
    return False
