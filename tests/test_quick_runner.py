"""The runners that stand in for the sandbox give its results."""

import pytest

from pocket_agent.demos import all_bugs, demo_with, load_demo
from tests.engine import CALC, FIXED, TESTS, new_log
from tests.warm_runner import warm


def tiny(files=None, **options):
    return new_log(files, timeout=0.5, **options).project


CASES = {
    "red": (tiny(), ()),
    "green": (tiny({"calc.py": FIXED}), ()),
    "an exception": (tiny({"calc.py": CALC.replace("a - b", "a / 0")}), ()),
    "a syntax error": (tiny({"calc.py": "def ("}), ()),
    "a missing name": (tiny({"calc.py": "", "tests/test_other.py": "def test_it(): pass"}), ()),
    "an endless loop": (tiny({"calc.py": CALC.replace("return a - b", "while a: pass")}), ()),
    "a file": (tiny({"tests/test_more.py": TESTS}), ["tests/test_more.py"]),
    "a test": (tiny({"tests/test_more.py": TESTS}), ["tests/test_calc.py::test_double"]),
    "a scope": (tiny({"more/test_more.py": TESTS}, test_paths=["tests"]), ()),
    **{f"the {demo} demo": (load_demo(demo), ()) for demo in ("python", "javascript")},
    **{
        f"another bug in {demo}": (demo_with(demo, all_bugs(demo)[-1:]), ())
        for demo in ("python", "javascript")
    },
}


@pytest.mark.parametrize("case", CASES)
async def test_the_tests_and_their_outcomes_are_those_of_a_fresh_worker(case, runner, quick):
    project, selection = CASES[case]
    runs = [await each.run_tests(project.as_evidence(), selection) for each in (runner, warm(runner), quick)]
    real, *others = (sorted((result.name, result.outcome) for result in run.results) for run in runs)
    assert real and others == [real, real]


async def test_a_syntax_error_and_a_test_that_exists_are_refused_alike(runner, quick):
    project, path = tiny({"bad.py": "def (", "notes.txt": "def ("}), "tests/test_calc.py"
    for each in warm(runner), quick:
        assert [name for name in project.files if await each.check_syntax(project, name)] == ["bad.py"]
        assert await each.check_new_test(project, path, "test_add", "def test_add(): pass")
        assert not await each.check_new_test(project, path, "test_new", "def test_new(): pass")
