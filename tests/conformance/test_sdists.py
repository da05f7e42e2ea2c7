"""Projects that nobody here wrote give the same result in the sandbox as natively, test by test."""

from collections import Counter

import pytest

from pocket_agent.native.loading import load_project
from pocket_agent.sandbox.refusals import HINT
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.results import tally
from tests.conformance.recorded import hashed, native_outcomes
from tests.conformance.sdists import DEMANDING, INICONFIG, PYTEST_MOCK, SDISTS
from tests.sweeps import some_of

pytestmark = [pytest.mark.conformance, pytest.mark.timeout(900), pytest.mark.usefixtures("real_reuse")]


@pytest.mark.parametrize("sdist", SDISTS + DEMANDING, ids=str)
async def test_every_outcome_is_the_native_one_or_says_why_not(sdist, runner):
    native, run = native_outcomes(sdist), await runner.run_tests(await sdist.project(runner), fresh=True)
    print(f"{sdist.pin}: native {dict(Counter(native.values()))}, sandbox {tally(run)}")
    assert len(native) == sdist.tests
    results = {hashed(result.name): result for result in run.results}
    # A file that cannot be imported has one result for all its tests.
    paired = {name: results.get(name) or results[name.partition("::")[0]] for name in native}
    extra = set(run.results).difference(paired.values())
    assert len(extra) == sdist.extra and not any(result.red for result in extra)
    differing = [result for name, result in paired.items() if result.outcome != native[name]]
    kinds = Counter("explained" if HINT in result.message else result.outcome for result in differing)
    assert kinds == Counter(
        unsupported=sdist.unsupported, explained=sdist.explained, skipped=sdist.skipped
    ), differing


def test_the_native_run_is_the_recorded_one_whatever_shell_asks_for_it(tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "true")  # Two of pytest-mock's tests fail where pytest sees this.
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k nothing")
    native = PYTEST_MOCK.run_natively(PYTEST_MOCK.unpack(tmp_path / "source"), tmp_path / "report.json")
    assert Counter(native.values()) == {"passed": 167, "skipped": 1}
    assert {hashed(name): outcome for name, outcome in native.items()} == native_outcomes(PYTEST_MOCK)


async def test_breaking_the_projects_own_iniconfig_turns_the_bar_red(runner):
    project, path = load_project(INICONFIG.download()), "src/iniconfig/_parse.py"
    broken = project.files[path].replace(b'COMMENTCHARS = "#;"', b'COMMENTCHARS = "#"')
    assert broken != project.files[path]
    run = await runner.run_tests(project.with_files(project.files.overlaid(Workspace({path: broken}))))
    assert not run.green
    assert run.counts["failed"] > 0 and run.counts["passed"] + run.counts["failed"] == INICONFIG.tests


LITTER = (
    b"\ndef test_litter():\n    assert not hasattr(b := __import__('builtins'), 'left')\n    b.left = 1\n"
)


@pytest.mark.parametrize("sdist", some_of(SDISTS, 8), ids=str)
async def test_a_rewound_worker_gives_the_outcomes_of_a_fresh_one(sdist, runner):
    project = await sdist.project(runner)
    files, source = project.files, project.files[sdist.source]
    tests = (await runner.run_tests(project)).results[0].name.partition("::")[0]
    moved = tests.replace(".py", "_moved.py")
    changes = {
        "an edit of the same size": files.write(sdist.source, source.replace(b" return ", b" assert ")),
        "litter": (littered := files.write(tests, files[tests] + LITTER)),
        "other settings": littered.write("pytest.ini", b"[pytest]\npython_functions = test_l* test_s*\n"),
        "a rename": Workspace({moved if path == tests else path: data for path, data in files.items()}),
        "a delete": Workspace({path: data for path, data in files.items() if path != sdist.source}),
    }
    seen = set()
    for change, changed in changes.items():
        subject = project.with_files(changed)
        runs = [await runner.run_tests(subject, fresh=fresh) for fresh in (False, True)]
        quick, fresh = (tuple((result.name, result.outcome) for result in run.results) for run in runs)
        assert quick == fresh, change
        seen.add(quick)
    assert len(seen) >= 3
