"""The Solver's strategy: test, locate, search, propose, and again. The tools do all the finding."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import pocket_agent as pa
from pocket_agent.solver.memory import CALL_PREFIX, Findings, Fix, Memory
from pocket_agent.solver.tools import LONGEST_SEARCH, SEARCH_SECONDS, locate_fault, search_fixes

_Turn = tuple[str, list[pa.ToolUse]]

_MAX_NARROWED = 3
_PYTHON_ONLY = "The Solver works on Python only. For this project, choose a real model."
_GREEN = "No test fails."
_NOT_PROOF = "Passing tests are not proof that a change is right, so read the diff."
_ENDLESS = "A test timed out, which suggests an endless loop. "
_REMARKS = {
    "rejected": "That edit was rejected. I cannot read a note, but I will not offer it again in this run.",
    "denied": "The policy denied that edit.",
    "error": "That edit did not apply.",
    "amended": "You amended my edit, so I cannot assume what it does.",
    "undo": "You undid a change, so I will look again.",
    "hand_edit": "You changed files by hand, so I will look at them as they are now.",
    "person": "I see your message, but I am a search and cannot read it.",
}


class SolverModel:
    """Repairs small bugs in Python by search. It needs no key, and sees only what any model sees."""

    name = "solver (search)"
    # The conversation is its only memory, and costs it nothing, so it is never trimmed.
    profile = pa.ModelProfile(tools=(locate_fault, search_fixes), has_context_window=False, pricing="free")

    def __init__(self, *, seconds: int = SEARCH_SECONDS) -> None:
        """`seconds` is the time limit of each search."""
        if type(seconds) is not int or not 1 <= seconds <= LONGEST_SEARCH:
            raise pa.InputError(
                f"seconds is {seconds!r:.40}. Give a whole number from 1 to {LONGEST_SEARCH}."
            )
        self._limit = {} if seconds == SEARCH_SECONDS else {"seconds": seconds}

    async def reply(self, prompt: pa.Prompt, on_fragment: Callable[[pa.Fragment], None]) -> pa.Reply:
        memory = Memory(prompt)
        thought, calls = self._next_turn(memory)
        news = dict.fromkeys(memory.news) if memory.has_replied else ()
        remarks = [_REMARKS[each] for each in news if each in _REMARKS]
        if not memory.has_replied:
            follows = prompt.messages[0].blocks[0] == pa.Text(pa.DEFAULT_TASK)
            remarks = [
                f"I am a search, not a language model{'' if follows else ', so I go by the tests alone'}."
            ]
        prefix = f"{CALL_PREFIX}{len(prompt.messages)}"
        calls = [replace(each, id=f"{prefix}_{number}") for number, each in enumerate(calls)]
        return pa.Reply((pa.Text(" ".join([*remarks, thought])), *calls))

    def _next_turn(self, memory: Memory) -> _Turn:
        now = memory.now

        def can(tool: str, path: str = "") -> bool:
            return tool in memory.tools and (tool, path) not in now.failed

        if not memory.tools.issuperset(
            tool.name for tool in self.profile.tools
        ):  # Any run of Python is given them.
            return _PYTHON_ONLY, [pa.call("finish", summary=f"I changed nothing. {_PYTHON_ONLY}")]
        if not (now.tests or now.has_timeouts) and can("run_tests"):
            return f"I will run the tests, to see what {'still ' * bool(memory.applied)}fails.", [
                pa.call("run_tests")
            ]
        if now.tests and not now.tests.failures:
            return _finish(memory, _GREEN if now.tests.total else "There are no tests to go by.")
        search = pa.call("search_fixes", **self._limit)
        if now.suspects is None and can("locate_fault"):
            thought = f"{_failures(now)}I will record which lines the failing tests run"
            if memory.applied and can("search_fixes"):  # By now the user has seen each step by itself.
                return f"{thought}, and search again.", [pa.call("locate_fault"), search]
            return f"{thought}.", [pa.call("locate_fault")]
        if "" not in now.searches and can("search_fixes"):
            lead = f"The most suspicious: {_lines(now)}. " if now.suspects else ""
            return f"{lead}I will try small changes, the likeliest first.", [search]
        found = [fix for each in now.searches.values() for fix in each.fixes]
        if fix := next((fix for fix in found if fix not in memory.declined), None):
            if "propose_edit" in memory.tools:
                return _propose(memory, fix)
            change = (
                f"This, at {fix.path}:{fix.line}, fixes {pa.plural(fix.fixed, 'test')}: {fix.replace.strip()}"
            )
            return _finish(memory, f"I was not given propose_edit, so I cannot make the change. {change}")
        # A search stops soon after its first find, so another file may hold a fix that it never came to.
        seen = {fix.path for fix in found} | now.searches.keys()
        paths = [path for path, _, _ in now.suspects or () if path not in seen and can("search_fixes", path)]
        if found and paths and len(now.searches) <= _MAX_NARROWED:
            return f"I have no other change there, so I will search {paths[0]}.", [
                pa.call("search_fixes", path=paths[0], **self._limit)
            ]
        return _give_up(memory, bool(found))


def _propose(memory: Memory, fix: Fix) -> _Turn:
    now = memory.now
    tried = sum(search.tried for search in now.searches.values())
    effect = f"fixes {pa.plural(fix.fixed, 'test')} ({_some(fix.tests)}) and breaks none"
    thought = [f"I tried {pa.plural(tried, 'change')}. This one, at {fix.path}:{fix.line}, {effect}."]
    if fix.removes_code:
        thought.append("It removes code, which is my last resort: check that nothing needs it.")
    if fix.is_partial:
        thought.append(
            "Other tests that run this line still fail: there is a second bug, or it fits by chance."
        )
    if rivals := now.rivals(fix):
        count = len(rivals) + 1
        thought.append(f"At least {count} different changes pass, and the tests cannot tell them apart.")
    if other := next((each for each in rivals if each not in memory.declined), None):
        thought.append(f"The next is at {other.path}:{other.line} ({_new_text(other)}).")
    reason = f"{fix.why}, at line {fix.line}. Found by search: it {effect}."
    edit = pa.call("propose_edit", path=fix.path, find=fix.find, replace=fix.replace, reason=reason)
    return " ".join([*thought, _NOT_PROOF]), [edit]


def _give_up(memory: Memory, has_found: bool) -> _Turn:
    now, search = memory.now, memory.now.searches.get("")
    if has_found:
        why = "None of the changes that the search gave me was accepted. A new run offers them again."
    elif not search:
        why = f"I could not search: {''.join(list(now.failed.values())[-1:])[:300]}"
    elif search.tried or search.timed_out:
        tried = pa.plural(search.tried, "small change") + (
            " before the time limit" if search.timed_out else ""
        )
        why = f"I tried {tried}, and found none that fixes a test without breaking another."
    else:
        why = "No failing test runs source that I may change, which happens if a file does not load."
    where = f"The most suspicious: {_lines(now)}. " if now.suspects else ""
    thought = f"{why} {where}A real model may get further: it can read the code and write more."
    return _finish(memory, _syntax_errors(now) + thought)


def _finish(memory: Memory, thought: str) -> _Turn:
    """It claims no more than it has seen."""
    places, parts = [f"{fix.path}:{fix.line}" for fix, _ in memory.applied], ["I changed nothing."]
    if places:
        parts = [f"I made {pa.plural(len(places), 'change')}, by search: {pa.listed(places, 10)}."]
    if tests := memory.now.tests:
        parts.append(f"{tests.passing} of {tests.total} tests pass.")
    if unsure := [f"{fix.path}:{fix.line}" for fix, rivals in memory.applied if rivals]:
        parts.append(f"Several different changes pass for {pa.listed(unsure, 10)}.")
    if places:
        parts.append(_NOT_PROOF)
    if thought != _GREEN:
        parts.append(thought)
    return thought, [pa.call("finish", summary=" ".join(parts))]


def _new_text(fix: Fix) -> str:
    old = fix.find.split("\n")
    return next(
        (line.strip()[:80] for line in fix.replace.split("\n") if line not in old), "lines move or go"
    )


def _failures(now: Findings) -> str:
    if not (tests := now.tests):
        return _ENDLESS * now.has_timeouts
    names = _some([name for name, _ in tests.failures])
    endless = any(outcome == "timeout" for _, outcome in tests.failures)
    causes = _ENDLESS * endless + _syntax_errors(now)
    return f"{tests.passing} of {tests.total} tests pass. Red: {names}. {causes}"


def _syntax_errors(now: Findings) -> str:
    if not (now.tests and now.tests.syntax_errors):
        return ""
    return f"There is a syntax error at {pa.listed(now.tests.syntax_errors)}, which I cannot mend. "


def _some(tests: Sequence[str]) -> str:
    return ", ".join(name.rpartition("::")[2][:80] for name in tests[:3]) + " and more" * (len(tests) > 3)


def _lines(now: Findings) -> str:
    return "; ".join(f"{path}:{line} ({text[:80]})" for path, line, text in (now.suspects or [])[:3])
