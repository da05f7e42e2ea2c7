"""Which jobs may follow one another in a worker.

Rewinding a worker undoes accidents, but code that means to can leave something behind in its JavaScript,
and read it later. So a worker is shared only by jobs that could all have seen the same.
"""

import itertools

from pocket_agent.workspace.project import OwnWorker, Project

FRESH = 0
"""The key of a job that gets a new worker, which ends with it."""

_keys = itertools.count(1)


class Reuse:
    def __init__(self) -> None:
        self._key = FRESH
        self._last: Project | None = None

    def key_for(self, project: Project) -> int:
        """For a job that starts now. The frame keeps one worker, and gives it to a job with the same key."""
        has_hidden = any(
            data and project.files.get(path) == data for path, data in project.hidden_tests.items()
        )
        if project.lineage is None or has_hidden or project.language != "python":
            return FRESH
        last, self._last = self._last, project
        if not (last and _is_same_project(last, project) and last.files.keys() <= project.files.keys()):
            self._key = next(_keys)
        return self._key


def _is_same_project(old: Project, new: Project) -> bool:
    """A folder that is loaded again after an edit has a new lineage, but most of its files as they were."""
    if OwnWorker in (type(old.lineage), type(new.lineage)):
        return old.lineage == new.lineage
    unchanged = (new.files.get(path) == data for path, data in old.files.items())
    return (old.name, old.dependencies) == (new.name, new.dependencies) and (
        old.lineage is new.lineage or sum(unchanged) > len(old.files) / 2
    )
