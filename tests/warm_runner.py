"""The real sandbox, without the half second of CPU that each new worker costs."""

from functools import cache

from pocket_agent.sandbox.ports import SandboxWrapper
from pocket_agent.sandbox.reuse import FRESH
from pocket_agent.sandbox.runner import SandboxRunner

SHARED_KEY = -1


class OneWorker:
    """In place of `Reuse`: all projects with the same packages share one rewound worker."""

    def __init__(self, fresh_evidence):
        self._fresh_evidence = fresh_evidence

    def key_for(self, project):
        if project.language != "python" or (self._fresh_evidence and project.lineage is None):
            return FRESH
        return SHARED_KEY - (hash(project.dependencies) % 2**31 if project.dependencies else 0)


class _Remembering(SandboxWrapper):
    """Most tests start from the same project, so each run of tests is made only once."""

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self._runs = {}

    async def run_tests(self, project, selection=()):
        key = project, project.lineage is None, tuple(selection)
        if key not in self._runs:
            self._runs[key] = await super().run_tests(project, selection)
        return self._runs[key]


@cache
def warm(runner, *, fresh_evidence=False):
    """With `fresh_evidence`, the runs that a verdict rests on still get a worker each."""
    if not isinstance(runner, SandboxRunner):
        return runner
    sandbox = SandboxRunner(runner._frame, runner._restore)
    sandbox._reuse = OneWorker(fresh_evidence)
    return _Remembering(sandbox)
