"""The command as a process of its own: on pipes, or in a terminal of its own."""

import contextlib
import fcntl
import json
import os
import pty
import re
import select
import subprocess
import termios

from pocket_agent.models.scripted import ScriptedModel
from pocket_agent.traces.file import load_trace
from tests.cli.serving import WARM_COMMAND
from tests.engine import CALC, TESTS
from tests.models.provider_server import ProviderServer

KEY = "sk-test-key"
OUTPUTS = ("--trace", "run.json", "--patch", "fix.patch")


def provider(turns):
    return ProviderServer(ScriptedModel(turns), key=KEY)


def trace_in(folder):
    return load_trace((folder / "run.json").read_bytes())


def shop(folder, files=None):
    """The tiny red project, on disk."""
    for path, text in ({"calc.py": CALC, "tests/test_calc.py": TESTS} | (files or {})).items():
        (folder / "shop" / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / "shop" / path).write_text(text, "utf-8")
    return folder / "shop"


def model_at(server, protocol="openai"):
    return ["--protocol", protocol, "--base-url", server.base_url, "--model", "demo-model"]


def environment(variables):
    plain = {name: value for name, value in os.environ.items() if "COLOR" not in name}
    return plain | {"POCKET_AGENT_API_KEY": KEY, "TERM": "xterm"} | variables


def with_report(done, arguments):
    """A command that has ended, with its JSON if it was asked for that. None may end in a traceback."""
    assert "Traceback" not in done.stderr
    done.report = json.loads(done.stdout) if "--json" in arguments else None
    return done


def command(folder, *arguments, program=WARM_COMMAND, **variables):
    options = {"stdin": subprocess.DEVNULL, "capture_output": True, "encoding": "utf-8"}
    done = subprocess.run([*program, *arguments], **options, cwd=folder, env=environment(variables))
    return with_report(done, arguments)


class Terminal:
    def __init__(self, master, process):
        self._master, self._process = master, process
        self._received = b""
        self._seen = 0

    @property
    def raw(self):
        return self._received.decode("utf-8", "replace")

    @property
    def text(self):
        return re.sub(r"\x1b\[[\d;]*m|\r", "", self.raw)

    def type(self, keys):
        os.write(self._master, keys.encode())

    def wait_for(self, words):
        while words not in self.text[self._seen :]:
            assert self._read(), f"It ended without {words!r}:\n{self.text}"
        self._seen = self.text.index(words, self._seen) + len(words)

    def kill(self):
        self._process.kill()
        self._process.wait()

    def exit_status(self):
        while self._read():
            pass
        assert "Traceback" not in self.text
        return self._process.wait()

    def _read(self):
        assert select.select([self._master], [], [], 120)[0], f"It went silent:\n{self.text}"
        try:
            chunk = os.read(self._master, 65536)
        except OSError:  # Linux's way to say that the other side has closed.
            return False
        self._received += chunk
        return bool(chunk)


@contextlib.contextmanager
def terminal(folder, *arguments):
    """It is the process's controlling terminal, so Ctrl-C reaches the whole group, as at a real one."""
    master, slave = pty.openpty()
    process = subprocess.Popen(
        [*WARM_COMMAND, *arguments],
        **dict.fromkeys(("stdin", "stdout", "stderr"), slave),
        start_new_session=True,
        preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        cwd=folder,
        env=environment({}),
    )
    os.close(slave)
    try:
        yield Terminal(master, process)
    finally:
        process.kill()
        process.wait()
        os.close(master)
