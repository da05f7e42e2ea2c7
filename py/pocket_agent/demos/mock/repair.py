"""The mock's main script: follow a failure to its file, and propose the fix from the table of bugs."""

from collections.abc import Callable, Iterator
from functools import cache
from pathlib import PurePosixPath

from pocket_agent.core.messages import ToolUse
from pocket_agent.demos import DEMOS, all_bugs
from pocket_agent.demos.bugs import Bug, has_lines, swap_lines
from pocket_agent.demos.mock.memory import Memory, RedTest
from pocket_agent.demos.mock.moves import (
    Move,
    edit,
    finish,
    lacking,
    list_files,
    listed,
    may_read,
    read,
    run_tests,
)
from pocket_agent.workspace.diffs import alike

TRIES = 2
"""For each fix. At a third, the engine would warn that the call is being repeated."""

ONLY_THE_DEMO = (
    "I am a script, and know only the demo's bugs. "
    "For anything else, choose a real model, or for Python the Solver."
)

Detour = Callable[[Memory, Bug], Move | None]
"""What the mock tries on a bug before the real fix."""


def first_guess(memory: Memory, bug: Bug) -> Move | None:
    """The first edit of a run is wrong on purpose, so that the reviewer has something to catch."""
    if memory.has_edited or not has_lines(memory.texts[bug.path], bug.wrong):
        return None
    return Move(f"{bug.hunch} It is only a hunch, but quick to try.", change(bug, bug.guess, bug.hunch))


def one_at_a_time(memory: Memory, detour: Detour | None = first_guess) -> Move:
    if look := list_files(memory) or run_tests(memory):
        return look
    for path, why in _suspects(memory).items():
        if look := read(memory, why, path):
            return look
        for bug, fix in _fixes(memory, path):
            return (bug and detour and detour(memory, bug)) or fix
    return conclude(memory)


def all_at_once(memory: Memory) -> Move:
    if (listing := list_files(memory)) and (run := run_tests(memory)):
        return Move("I will list the files and run the tests in one go.", *listing.calls, *run.calls)
    if look := listing or run_tests(memory):
        return look
    suspects = _suspects(memory)
    if suspects and (look := read(memory, "I will read all the source before I touch any.", *_table())):
        return look
    fixes = [found for path in suspects for found in _fixes(memory, path)]
    if not fixes:
        return conclude(memory)
    bug, fix = fixes[0]
    if bug and (guess := first_guess(memory, bug)):
        return guess
    if len(fixes) == 1:
        return fix
    calls = (call for _, fix in fixes for call in fix.calls)
    when = "once more" if memory.tries(fix.calls[0]) else "together"
    return Move(f"I can see {len(fixes)} bugs, and will propose all the fixes {when}.", *calls)


def conclude(memory: Memory) -> Move:
    """Finish, with an account of what was fixed and what was not."""
    claims = []
    if fixed := [bug.path for path in memory.texts for bug in _fixed(memory, path)]:
        claims.append(f"Fixed {len(fixed)} {'bug' if len(fixed) == 1 else 'bugs'} in {listed(fixed)}.")
    if memory.report and memory.report.passing and not memory.report.failures:
        return finish(memory, "No test fails, so I am done.", *claims)
    left = [bug for path in memory.texts for bug in _bugs_in(path, memory.texts[path])]
    if missing := lacking(memory, "read_file", "propose_edit"):
        claims.append(missing)
    elif left:
        claims.append(f"I gave up on {listed(bug.path for bug in left)}: my fix was not accepted.")
    elif closed := [p for p in _table() if p in (memory.paths or ()) and not may_read(memory, p)]:
        claims.append(f"I could not read {listed(closed)}.")
    elif memory.report or not fixed:
        claims.append(ONLY_THE_DEMO)
    if guessed := [bug.path for bug in left if has_lines(memory.texts[bug.path], bug.guess)]:
        claims.append(f"My wrong guess is still in {listed(guessed)}.")
    return finish(memory, "I can get no further, so I will say where things stand.", *claims)


def change(bug: Bug, new: str, reason: str, old: str = "") -> ToolUse:
    return edit(bug.path, (old or bug.wrong).lstrip(), new.lstrip(), reason)


@cache
def _table() -> dict[str, list[Bug]]:
    """The bugs of every demo, by file. Only the conversation can tell which of them are present."""
    table: dict[str, list[Bug]] = {}
    for bug in (bug for demo in DEMOS for bug in all_bugs(demo)):
        table.setdefault(bug.path, []).append(bug)
    return table


def _bugs_in(path: str, text: str) -> list[Bug]:
    return [bug for bug in _table().get(path, ()) if has_lines(text, bug.wrong) or has_lines(text, bug.guess)]


def _fixed(memory: Memory, path: str) -> list[Bug]:
    at_first = _bugs_in(path, memory.first_texts.get(path, ""))
    return [bug for bug in at_first if has_lines(memory.texts[path], bug.right)]


def _suspects(memory: Memory) -> dict[str, str]:
    """The files behind the failures, in their order, each with why it is worth reading."""
    paths = [path for path in _table() if path in memory.texts or may_read(memory, path)]
    if memory.report is None:
        return {path: f"With no test results to go by, I will read {path}." for path in paths}
    suspects: dict[str, str] = {}
    for failure in memory.report.failures:
        file, _, test = failure.name.partition("::")
        # A test file that cannot be loaded has no test to name, but its message names the culprit.
        clue = failure.name if test else f"{file} {failure.message}"
        for path in map(PurePosixPath, paths):
            if path.stem in clue and file.endswith(path.suffix):
                suspects.setdefault(str(path), f"{_symptom(failure)} I will read {path}.")
    return suspects


def _symptom(failure: RedTest) -> str:
    test = failure.name.rpartition("::")[2]
    if failure.outcome == "timeout":
        return f'"{test}" ran out of time, which usually means an endless loop.'
    return f'"{test}" fails, and the cause should be in the code that it tests.'


def _fixes(memory: Memory, path: str) -> Iterator[tuple[Bug | None, Move]]:
    """The edits to a file that are still worth proposing, the likeliest first."""
    if path not in memory.texts:
        return
    bugs = _bugs_in(path, memory.texts[path])
    showing = [bug for bug in bugs if memory.report and memory.report.fails(bug.test)]
    found: list[tuple[Bug | None, Move]] = [(bug, _fix(memory, bug)) for bug in showing or bugs]
    if not bugs and (rewrite := _rewrite(memory, path)):
        found.append((None, rewrite))
    for bug, turn in found:
        if memory.can(turn.calls[0]) and memory.tries(turn.calls[0]) < TRIES:
            yield bug, turn


def _fix(memory: Memory, bug: Bug) -> Move:
    if has_lines(memory.texts[bug.path], bug.guess):
        thought, fix = f"My hunch did not help. {bug.cause}", change(bug, bug.right, bug.cure, bug.guess)
    else:
        thought, fix = bug.cause, change(bug, bug.right, bug.cure)
    if memory.tries(fix):
        thought = f"I still think that this fix is right, so I will ask once more. {bug.cause}"
    return Move(thought, fix)


def _rewrite(memory: Memory, path: str) -> Move | None:
    """Someone else changed a buggy file into code that the table does not know, and it still fails."""
    wanted, now = memory.first_texts.get(path, ""), memory.texts[path]
    bugs = _bugs_in(path, wanted)
    for bug in bugs:
        wanted = swap_lines(wanted, bug.wrong, bug.right)
    if not bugs or not memory.report or now == wanted:
        return None
    old, new = now.split("\n"), wanted.split("\n")
    # One equal line is kept on each side, so that there is something to find where lines were deleted.
    start = max(alike(old, new) - 1, 0)
    end = max(alike(old[:start:-1], new[:start:-1]) - 1, 0)
    find, replace = ("\n".join(lines[start : len(lines) - end]) for lines in (old, new))
    if now.count(find) != 1:
        find, replace = now, wanted
    thought = f"{path} has changed since I first read it, and still fails. I will rewrite that part."
    return Move(thought, edit(path, find, replace, "Replace the changed lines with code that passes."))
