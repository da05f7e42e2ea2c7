"""Projects that nobody here wrote give the same result in the sandbox as at home, test by test."""

from collections import Counter

import pytest

from pocket_agent.native.loading import load_project
from pocket_agent.workspace.files import Workspace
from tests.conformance.sdists import INICONFIG, PYTEST_MOCK, SDISTS

pytestmark = [pytest.mark.conformance, pytest.mark.timeout(900)]


@pytest.mark.parametrize("sdist", SDISTS, ids=str)
async def test_every_outcome_is_the_native_one_or_unsupported(sdist, runner, tmp_path, capsys):
    native = sdist.run_natively(sdist.unpack(tmp_path / "source"), tmp_path / "report.json")
    run = await runner.run_tests(await sdist.project(runner), fresh=True)

    with capsys.disabled():
        counts = {outcome: count for outcome, count in run.counts.items() if count}
        print(f"\n{sdist.pin}: native {dict(Counter(native.values()))}, sandbox {counts}", end=" ")
    results = {result.name: result for result in run.results}
    assert len(native) == sdist.tests
    assert results.keys() == native.keys()
    differing = [
        result for name, result in results.items() if result.outcome not in (native[name], "unsupported")
    ]
    assert differing == []
    assert counts.get("unsupported", 0) == sdist.unsupported
    assert run.green


def test_the_native_run_is_the_same_whatever_shell_asks_for_it(tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "true")  # Two of pytest-mock's tests fail where pytest sees this.
    monkeypatch.setenv("PYTEST_ADDOPTS", "-k nothing")
    native = PYTEST_MOCK.run_natively(PYTEST_MOCK.unpack(tmp_path / "source"), tmp_path / "report.json")
    assert Counter(native.values()) == {"passed": 167, "skipped": 1}


async def test_breaking_the_projects_own_iniconfig_turns_the_bar_red(runner):
    project, path = load_project(INICONFIG.download()), "src/iniconfig/_parse.py"
    broken = project.files[path].replace(b'COMMENTCHARS = "#;"', b'COMMENTCHARS = "#"')
    assert broken != project.files[path]
    run = await runner.run_tests(project.with_files(project.files.overlaid(Workspace({path: broken}))))
    assert not run.green
    assert run.counts["failed"] > 0 and run.counts["passed"] + run.counts["failed"] == INICONFIG.tests
