from textwrap import dedent

from pocket_agent.sandbox.progress import reporting_to
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project

PASSING = "def test_fine():\n    assert 1 + 1 == 2\n"


async def watched(runner, subject, on_progress):
    """`on_progress` hears of the run once its tests are collected."""
    with reporting_to(lambda progress: progress and progress.total and on_progress(progress)):
        return await runner.run_tests(subject)


def project(files, **settings):
    """A project from its files, or from the source of its one test file."""
    files = {"test_it.py": files} if isinstance(files, str) else files
    contents = {
        path: dedent(data).lstrip("\n") if isinstance(data, str) else data for path, data in files.items()
    }
    return Project(Workspace(contents), **settings)


def outcomes(run):
    """Each outcome by the last part of the test's name."""
    return {result.name.rpartition("::")[2]: result.outcome for result in run.results}


def result_of(run, name):
    return next(result for result in run.results if result.name.rpartition("::")[2] == name)
