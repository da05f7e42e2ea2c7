"""The Solver as a model, with the real tools in the real sandbox."""

import re
from pathlib import Path

import pytest

import pocket_agent as pa
from pocket_agent.demos import all_bugs, demo_with, load_demo
from tests.engine import Verdicts, assert_valid_history, rule, statuses
from tests.solver.projects import calls, clamp, project, replies, solve
from tests.warm_runner import warm

YES, NO = pa.Verdict(approved=True), pa.Verdict(approved=False, note="Not so.")
ADULT = "def is_adult(age):\n    return age > 18\n"


def adult(**options):
    return project(ADULT, "is_adult(18)", "not is_adult(17)", "is_adult(40)", **options)


def claim(log):
    return log.checked.claim


async def test_it_tests_locates_searches_proposes_and_says_what_it_found(runner):
    log = await solve(runner, clamp())
    steps = ["run_tests", "locate_fault", "search_fixes", "propose_edit", "run_tests", "finish"]
    assert [call.name for call in calls(log)] == steps
    assert pa.summarise(log).verified
    assert b"return low" in log.files["app.py"]
    thoughts = [reply.text for reply in replies(log)]
    assert "a search, not a language model" in thoughts[0]
    assert "1 of 3 tests pass. Red: test_1, test_2." in thoughts[1]
    assert "app.py:3 (return high)" in thoughts[2]
    assert "at app.py:3, fixes 2 tests" in thoughts[3]
    assert "not proof" in thoughts[3]
    assert "not proof" in claim(log)


async def test_its_run_is_an_ordinary_trace_that_replays(runner):
    log = await solve(runner, clamp())
    loaded = pa.load_trace(pa.dump_trace(log))
    assert loaded.prompt == log.prompt
    assert (await pa.replay(loaded, warm(runner))).matches


@pytest.mark.slow
async def test_it_mends_several_bugs_and_an_endless_loop_among_them(runner):
    source = (
        "def digits(n):\n    count = 0\n    while n > 0:\n        n // 10\n        count += 1\n"
        "    return count\n\n\n"
        "def widest(rows):\n    return min(len(row) for row in rows)\n\n\n"
        "def initials(names):\n    return ''.join(name[1] for name in names)\n"
    )
    checks = "digits(120) == 3", "widest(['a', 'abc']) == 3", "initials(['Ada', 'Byron']) == 'AB'"
    log = await solve(runner, project(source, *checks, timeout=1))
    assert log.files["app.py"].decode() == source.replace("//", "//=").replace("min", "max").replace(
        "[1]", "[0]"
    )
    assert pa.summarise(log).verified
    assert "endless loop" in replies(log)[0].text


@pytest.mark.slow
async def test_it_does_not_wait_again_for_a_timeout_that_its_first_message_reports(runner):
    source = "def up(n):\n    while n < 3:\n        n -= 1\n    return n\n"
    log = await solve(runner, project(source, "up(1) == 3", timeout=1), mode="fix")
    assert calls(log)[0].name == "locate_fault"
    assert "endless loop" in replies(log)[0].text
    assert b"n += 1" in log.files["app.py"]


@pytest.mark.slow
async def test_it_mends_two_bugs_on_one_path_and_doubts_the_half_fix(runner):
    source = "def inside(a, low, high):\n    return low < a and a < high\n"
    checks = "inside(2, 2, 7)", "inside(7, 2, 7)", "not inside(1, 2, 7)", "not inside(8, 2, 7)"
    log = await solve(runner, project(source, *checks))
    assert log.files["app.py"].decode() == source.replace("<", "<=")
    assert ["fits by chance" in reply.text for reply in replies(log) if "I tried" in reply.text] == [
        True,
        False,
    ]


async def test_it_searches_also_where_the_bug_runs_only_on_import(runner):
    source = "from dataclasses import dataclass\n\n@dataclass\nclass User:\n    active: bool = False\n"
    assert b"bool = True" in (await solve(runner, project(source, "User().active"))).files["app.py"]


async def test_a_context_window_does_not_cost_it_its_memory(runner):
    log, model = pa.start_run(adult()), pa.SolverModel()
    assert (
        await pa.run_agent(log, model=model, runner=warm(runner), reviewer=pa.AutoApprove(), context=2000)
    ).verified


async def test_after_a_rejection_it_offers_the_next_change_and_says_that_several_pass(runner):
    log = await solve(runner, adult(), Verdicts(NO, YES))
    offered = [call.arguments["replace"].strip() for call in calls(log, "propose_edit")]
    assert offered == ["return age >= 18", "return age > 17"]
    assert len(calls(log, "search_fixes")) == 1
    assert "different changes pass" in replies(log)[3].text
    assert "The next is at app.py:2 (return age > 17)" in replies(log)[3].text
    assert "Several different changes pass for app.py:2" in claim(log)


async def test_when_all_is_rejected_it_ends_and_repeats_nothing(runner):
    log = await solve(runner, adult(), Verdicts(*[NO] * 9))
    offered = [call.arguments["replace"] for call in calls(log, "propose_edit")]
    assert len(set(offered)) == len(offered) > 1
    assert "I changed nothing" in claim(log)
    assert "None of the changes that the search gave me was accepted. A new run offers them" in claim(log)
    named = [re.search(r"The next is at \S+ \((.*)\)\.", reply.text) for reply in replies(log)]
    assert [each[1] for each in named if each] == [text.strip() for text in offered[1:]]


async def test_an_edit_that_was_undone_is_not_offered_again(runner):
    log = await solve(runner, adult())
    log.undo()
    await pa.run_agent(log, model=pa.SolverModel(), runner=warm(runner), reviewer=pa.AutoApprove())
    assert b"age > 17" in log.files["app.py"]
    assert "I made 1 change" in claim(log)


async def test_it_copies_no_value_of_a_test_and_names_the_lines_when_it_finds_nothing(runner):
    log = await solve(runner, project("def answer():\n    return 0\n", "answer() == 4217"))
    assert not calls(log, "propose_edit")
    assert "app.py:2 (return 0)" in claim(log)
    assert "A real model" in claim(log)


async def test_it_removes_code_only_when_nothing_else_passes(runner):
    source = "def f(a):\n    a.append(1)\n    a.reverse()\n    return a\n"
    log = await solve(runner, project(source, "f([-3, 0]) == [-3, 0, 1]"))
    assert b"a.sort()" in log.files["app.py"]
    source = source.replace("reverse", "clear")
    log = await solve(runner, project(source, "f([5, 9, 2]) == [5, 9, 2, 1]"))
    assert log.files["app.py"].decode() == source.replace("    a.clear()\n", "")
    assert "last resort" in replies(log)[3].text


async def test_it_says_that_it_cannot_search_in_a_syntax_error(runner):
    log = await solve(runner, project("def f(:\n", "f()"))
    assert all("There is a syntax error at app.py:1," in text for text in (replies(log)[1].text, claim(log)))


async def test_on_a_green_project_it_changes_nothing(runner):
    log = await solve(runner, demo_with("python", []))
    assert claim(log) == "I changed nothing. 11 of 11 tests pass."


async def test_for_javascript_it_says_that_it_works_on_python_only(runner):
    log = await solve(runner, load_demo("javascript"), mode="fix")
    assert "works on Python only" in claim(log)
    assert log.steps == 1


async def test_any_run_gives_it_its_two_tools_and_no_other(runner):
    log = await solve(runner, clamp(), tools=["read_file"])
    assert [tool.name for tool in log.prompt.tools] == ["read_file", "finish", "locate_fault", "search_fixes"]
    assert "fixes 2 tests: return low" in claim(log)
    assert log.files == log.start.project.files


async def test_it_takes_over_a_run_of_the_mock(runner):
    log = pa.start_run(demo_with("python", [bug for bug in all_bugs("python") if bug.id == "off-by-one"]))
    await pa.run_agent(log, model=pa.MockModel(), runner=warm(runner), reviewer=pa.AutoApprove(), max_steps=2)
    summary = await pa.run_agent(log, model=pa.SolverModel(), runner=warm(runner), reviewer=pa.AutoApprove())
    assert summary.verified
    assert_valid_history(log)


@pytest.mark.parametrize("mode", [None, "fix"])
@pytest.mark.parametrize("tool", ["run", "run_tests"])
async def test_a_rule_against_running_tests_covers_its_tools_too(runner, tool, mode):
    log = await solve(runner, clamp(), policy=rule("deny", tool), mode=mode)
    assert statuses(log) == ["denied", "denied", "denied", "ok"]
    assert "The policy denies search_fixes" in claim(log)


def test_a_time_limit_that_is_none_is_refused():
    with pytest.raises(pa.InputError, match="from 1 to 600"):
        pa.SolverModel(seconds=0)


def test_it_knows_no_name_of_a_demo():
    package = Path(pa.__file__).parent
    files = [
        *package.glob("solver/*.py"),
        *package.glob("**/repair/**/*.py"),
    ]
    words = {word for file in files for word in re.findall(r"\w+", file.read_text(encoding="utf-8"))}
    sources = b"".join(data for path, data in load_demo("python").files.items() if path.endswith(".py"))
    assert len(files) > 10
    assert words & {*re.findall(r"def (\w+_\w+|slugify)", sources.decode()), "demos", "demo"} == set()
