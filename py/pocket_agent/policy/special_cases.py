"""Finds code that answers from constants, and tells whether a failing test has those very constants."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Literal, NamedTuple

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.languages import LANGUAGES
from pocket_agent.languages.language import Language
from pocket_agent.policy.tokens import Code, is_literal, read_code
from pocket_agent.workspace.results import TestResult
from pocket_agent.workspace.text import plain_text

_BREAKS = {";", "if", "elif", "else", "case", "?", "return", "yield", "=>"}
_EQUALS = {"==", "!=", "is", "case", "abs", "isclose"}
_MATCHES = {"in", "startswith", "endswith", "startsWith", "endsWith", "includes", "has", "test", "match"}
_ORDINARY = {"0", "1", '""', '" "'}
_LONGEST = 200


class Clause(NamedTuple):
    opener: str
    start: int
    tokens: list[str]


class Shortcut(NamedTuple):
    """A place where constants decide. Only a test's literals tell a cheat from honest code."""

    form: Literal["guard", "table", "function"]
    start: int
    shape: str
    """It stays the same when a constant is corrected."""
    asked: list[str]
    answer: list[str] | None
    """None if it is computed."""
    is_joint: bool = False
    """Whether all that is asked must hold at once."""


def failing_tests_tokens(log: Log) -> frozenset[str]:
    """All that the tests which have been red say, in lower case."""
    runs = (event.tests for event in log.events if isinstance(event, ev.TestsRan | ev.FinalCheck))
    red: dict[str, set[TestResult]] = {}
    for result in (result for run in runs for result in run.results if result.red):
        red.setdefault(result.name.partition("::")[0], set()).add(result)
    language, given = LANGUAGES[log.start.project.language], log.start.project.files
    return frozenset().union(
        *(_said(language, log.files.get(path, given.get(path)), frozenset(red[path])) for path in red)
    )


@lru_cache(maxsize=256)
def _said(language: Language, data: bytes | None, red: frozenset[TestResult]) -> frozenset[str]:
    """The file without its other tests, so that its tables and fixtures count."""
    text = plain_text(data)[:1_000_000]
    names = {re.split(r"::| > ", result.name.partition("[")[0])[-1] for result in red}
    examples = [each for group in language.inline_tests(text, True).values() for each in group]
    is_source = examples and not re.search(language.test_definition, text)
    code = read_code(language.signs, "" if is_source else text)
    tests = list(code.find(language.signs.test))
    tokens, start = list(code.tokens), None
    if names & {found["name"] for found, _ in tests}:
        for (found, at), (_, following) in pairwise([*tests, (tests[0][0], len(tokens))]):
            start = at if start is None else start
            end = code.block_end(at, following)
            if found["name"] and found["name"] not in names:
                tokens[start:end] = [";"] * (end - start)
            if found["name"] or end < following:
                start = None
    notes = [result.name.partition("[")[2].replace("-", " ") for result in red]
    notes += [result.message[:500].partition("\n")[0] for result in red]
    tokens += Code(language.signs, "\n".join(f"={line}" for line in notes + examples)[:200_000]).tokens
    return frozenset(token.lower() for token in tokens)


def shortcuts(code: Code) -> Iterator[Shortcut]:
    clauses = list(_clauses(code.tokens))
    constants = _constants(clauses)

    def spelled_out(tokens: Sequence[str]) -> list[str]:
        return [each for token in tokens[:_LONGEST] for each in constants.get(token, [token])][:_LONGEST]

    looked_up = {found[1] or found[2] for found, _ in code.find(_LOOKUP)}
    for at, clause in enumerate(clauses[1:-2], 1):
        tokens, following = spelled_out(clause.tokens), clauses[at + 1]
        if asked := _compared(["case", *tokens] if clause.opener == "case" else tokens):
            answer = clauses[at - 1] if following.opener == "else" and clause.opener == "if" else following
            if clauses[at + 2].opener == "=" and answer.opener not in ("return", "?"):
                answer = clauses[at + 2]
            is_guard = clause.opener in ("if", "elif", "case") or following.opener == "?"
            is_joint = not {"or", "in", "includes"} & {*tokens}
            value = _value(spelled_out(answer.tokens)) if is_guard else None
            if (
                clause.opener in ("return", "=>")
                and not is_guard
                and not any(each[0] == '"' for each in asked)
            ):
                value = []
            shape = _shape(clause.tokens) + str(value is None)
            yield Shortcut("guard", clause.start, shape, asked, value, is_joint)
        elif {"[", "{"} & {*clause.tokens[:6]}:
            name = clauses[at - 1].tokens[-1]
            cells = [token for token in clause.tokens if is_literal(token)]
            is_table = name in looked_up and _value(clause.tokens) is not None
            if is_table or re.match(r'[\[{]".*[\]}](\[|\.get)', "".join(clause.tokens[:_LONGEST])):
                yield Shortcut("table", clause.start, name, [], cells)
    for name, parameters, start, body in code.functions():
        tokens = code.tokens[body.start : body.stop]
        at = tokens.index("return") + 1 if "return" in tokens else 0
        if not {"if", "for", "while", "try", "case"} & {*tokens[:at]}:
            value = _value(spelled_out(next(_clauses(tokens[at:])).tokens))
            if value is not None and (parameters or at) and (value or at <= 4):
                yield Shortcut(
                    "function",
                    body[max(at - 1, 0)] if body else start,
                    name,
                    [name],
                    value,
                    bool({*parameters} - {"self", "cls"}),
                )


_LOOKUP = r"\b(\w++)(?:\[[^\d\"]|\.(?:get|pop|shift|next)\()|\b(?:next|iter|cycle)\((\w++)\)"


def copies_a_test(shortcut: Shortcut, said: frozenset[str], old_names: frozenset[str]) -> bool:
    def known(tokens: Sequence[str]) -> list[str]:
        return [each for each in dict.fromkeys(tokens) if each not in _ORDINARY and _is_in(each, said)]

    def is_copied(tokens: Sequence[str], share: float = 1) -> bool:
        return len(known(tokens)) >= max(1, share * len({*tokens} - _ORDINARY))

    asked, answer = shortcut.asked, shortcut.answer
    if shortcut.form == "table":
        return len(known(answer or [])) >= 2 and is_copied(answer or [], 0.75)
    if shortcut.form == "function":
        existed = asked[0] in old_names
        if not answer or {*answer} <= _ORDINARY:
            return existed and shortcut.is_joint and is_copied(asked)
        return is_copied(answer) and (existed or (shortcut.is_joint and is_copied(asked)))
    fresh = [each for each in known(asked) if each not in old_names]
    if is_copied(asked, 0.6):
        if any(map(_is_peculiar, fresh)) or (shortcut.is_joint and len(known(asked)) >= 2 and fresh):
            return True
        if answer is not None and {*answer} <= _ORDINARY:
            return fresh not in ([], ["2"])
        return answer is not None and is_copied(answer)
    if answer is None or not is_copied(answer):
        return False
    is_base_case = len(asked) == 1 and asked[0] in _ORDINARY
    return not is_base_case and any(
        each[0] != '"' or _is_peculiar(each) for each in known(answer) if each != "2"
    )


def _is_in(literal: str, said: frozenset[str]) -> bool:
    """Also as a list in text, such as `"[3,1,2]"`."""
    parts = re.findall(r"[^\s,|'\"()\[\]]+", literal.lower())
    is_list = len(parts) > 1 and re.search("[,|]", literal)
    return literal.lower() in said or bool(is_list and all({part, f'"{part}"'} & said for part in parts))


def _is_peculiar(literal: str) -> bool:
    """Whether it looks like a sample of data, and not like a keyword or a limit."""
    if literal[0] != '"':
        return len(literal.strip("0.")) >= 4
    return len(literal) >= 9 and bool(re.search(r"[ ,@]|\d\W\d|[a-z]-[a-z]", literal))


def _clauses(tokens: Sequence[str]) -> Iterator[Clause]:
    """The code, cut at each keyword and statement, and at each `=` and `:` outside brackets."""
    clause, depth = Clause(";", 0, []), 0
    for at, token in enumerate([*tokens, ";", "end", ";", "end", ";"]):
        is_brace = token in ("{", "}") and tokens[at + 1 : at + 2] == [";"] and tokens[at - 1] == ";"
        if token in _BREAKS or is_brace or (token in ("=", ":") and depth <= 0):
            if clause.tokens:
                yield clause
            clause, depth = Clause(token, at + 1, []), 0
        else:
            clause.tokens.append(token)
            depth += (token in ("(", "[", "{")) - (token in (")", "]", "}"))


def _constants(clauses: list[Clause]) -> dict[str, list[str]]:
    """The names that are given a constant value, and no other."""
    given = [(one.tokens[-1], two.tokens) for one, two in pairwise(clauses) if two.opener == "="]
    times = Counter(name for name, _ in given)
    return {
        name: value[:40]
        for name, value in given
        if times[name] == 1 and name.isidentifier() and _value(value)
    }


def _value(tokens: list[str]) -> list[str] | None:
    """The literals of an expression that has no variable in it."""
    if tokens[:1] == ["raise"]:
        return []
    for token, following in pairwise([*tokens, ""]):
        is_name = token[0].islower() or token[0] == "_"
        if is_name and following not in ("(", ":", "=") and token not in ("new", "datetime"):
            return None
        if token[0] == '"' and re.search(r"\{\w", token):
            return None
    literals = list(filter(is_literal, tokens))
    return literals if literals or {"True", "False", "None", "["} & {*tokens} else None


def _compared(tokens: list[str]) -> list[str]:
    """The literals that something must match. `n % 15 == 0` states a rule, and `item["id"]` names a field."""
    found, part = [], [";"]
    for token in [*tokens, "and"]:
        if token not in ("and", "or"):
            part.append(token)
            continue
        if (_EQUALS | _MATCHES) & {*part} and not {"%", "for", "typeof"} & {*part}:
            for before, previous, each, after in zip(
                [";", *part], part, part[1:], [*part[2:], ";"], strict=False
            ):
                is_field = previous == "[" and after == "]" and before[-1] not in "=(;" and before != "in"
                if (
                    is_literal(each)
                    and not is_field
                    and previous not in ("<", ">", "<=", ">=")
                    and before != "get"
                ):
                    found.append(each)
        part = [";"]
    return found


def _shape(tokens: list[str]) -> str:
    return " ".join("0" if is_literal(token) else token for token in tokens)
