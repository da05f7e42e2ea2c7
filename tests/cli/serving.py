"""`pocket-agent serve` as a process of its own."""

import contextlib
import re
import subprocess
import sys

COMMAND = (sys.executable, "-c", "from pocket_agent.cli.main import main; main()")


@contextlib.contextmanager
def serving(command=COMMAND, port=0, **options):
    """Yields the address that it prints."""
    arguments = [*command, "serve", "--no-browser", f"--port={port}"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            yield re.search(r"http://127\.0\.0\.1:\d+/", server.stdout.readline())[0]
        finally:
            server.terminate()
