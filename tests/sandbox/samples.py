from textwrap import dedent

from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project

PASSING = "def test_fine():\n    assert 1 + 1 == 2\n"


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
