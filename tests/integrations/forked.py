"""The command as a process of its own, forked from one that has spent the seconds to import Inspect."""

import contextlib
import gc
import multiprocessing
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pocket_agent as pa
from pocket_agent.cli.main import main
from tests.cli.terminal import environment, with_report
from tests.quick_runner import QuickRunner
from tests.warm_runner import warm_process

_FORKS = multiprocessing.get_context("forkserver")
# With what Inspect imports only once it runs. A name that is gone is passed over.
_SLOW_IMPORTS = "inspect_ai inspect_ai.agent._acp.server anthropic anthropic.resources openai.resources numpy"
_FORKS.set_forkserver_preload([*_SLOW_IMPORTS.split(), __name__])


class _QuickSandbox(QuickRunner):
    async def install(self, project, *_, **__):
        return project


def _run(folder, arguments, variables, outputs, quick):
    gc.freeze()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(variables)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    warm_process()
    if quick:
        pa.open_sandbox = lambda *_: contextlib.nullcontext(_QuickSandbox())
    main(arguments)


def command(folder, *arguments, quick=False, **variables):
    """With `quick`, it opens no browser: that is for tests of a batch's bookkeeping."""
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "stdout"), Path(scratch, "stderr")
        process = _FORKS.Process(
            target=_run, args=(folder, arguments, environment(variables), outputs, quick)
        )
        process.start()
        process.join()
        stdout, stderr = (path.read_text("utf-8") for path in outputs)
    return with_report(SimpleNamespace(returncode=process.exitcode, stdout=stdout, stderr=stderr), arguments)
