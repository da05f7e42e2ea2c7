"""Which jobs may follow one another in a worker.

Rewinding a worker undoes accidents, but code that means to can leave something behind in its JavaScript,
and read it later. So a worker is shared only by jobs that could all have seen the same.
"""

import itertools

from pocket_agent.workspace.project import Project

FRESH = 0
"""The key of a job that gets a new worker, which ends with it."""

_keys = itertools.count(1)


class Reuse:
    def __init__(self) -> None:
        self._key = FRESH
        self._owner: object = None
        self._held: set[str] = set()

    def key_for(self, project: Project) -> int:
        """For a job that starts now. The frame keeps one worker, and gives it to a job with the same key."""
        has_hidden = any(project.files.get(path) == data for path, data in project.hidden_tests.items())
        if project.lineage is None or has_hidden or project.language != "python":
            return FRESH
        owner, paths = (project.lineage, project.name, project.dependencies), set(project.files)
        if owner != self._owner or not self._held <= paths:
            self._key = next(_keys)
        self._owner, self._held = owner, paths
        return self._key
