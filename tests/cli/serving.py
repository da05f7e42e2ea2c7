"""`pocket-agent serve` as a process of its own."""

import contextlib
import re
import subprocess
import sys
from pathlib import Path

COMMAND = (sys.executable, "-c", "from pocket_agent.cli.main import main; main()")
_WARM_UP = (
    f"import sys; sys.path.append({str(Path(__file__).parents[2])!r}); "
    "from tests.warm_runner import warm_process; warm_process(); "
)
WARM_COMMAND = (*COMMAND[:2], _WARM_UP + COMMAND[2])
"""Its sandboxes are real, but start as few workers as they can."""


@contextlib.contextmanager
def serving(command=COMMAND, port=0, **options):
    """Yields the address that it prints."""
    arguments = [*command, "serve", "--no-browser", f"--port={port}"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()
