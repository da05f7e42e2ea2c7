"""The command as a process of its own, forked from one that has spent the seconds to import Inspect."""

import json
import multiprocessing
import os
import tempfile
from pathlib import Path
from types import SimpleNamespace

from pocket_agent.cli.main import main
from tests.warm_runner import warm_process

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["inspect_ai", "openai", "openai.resources", __name__])


def _run(folder, arguments, environment, outputs):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    warm_process()
    main(arguments)


def command(folder, *arguments, **variables):
    plain = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch, "stdout"), Path(scratch, "stderr")
        process = _FORKS.Process(target=_run, args=(folder, arguments, plain | variables, outputs))
        process.start()
        process.join()
        stdout, stderr = (path.read_text("utf-8") for path in outputs)
    assert "Traceback" not in stderr
    report = json.loads(stdout) if "--json" in arguments else None
    return SimpleNamespace(returncode=process.exitcode, stdout=stdout, stderr=stderr, report=report)
