import asyncio
import contextlib

import pytest
from click.testing import CliRunner

from pocket_agent.cli.interrupts import Interrupts
from pocket_agent.cli.main import main
from pocket_agent.native import sandbox
from pocket_agent.sandbox.ports import SandboxWrapper
from tests.cli.terminal import KEY, with_report
from tests.warm_runner import warm


@pytest.fixture(scope="session")
async def loop():
    return asyncio.get_running_loop()


@pytest.fixture
def invoke(runner, loop, monkeypatch):
    """As `command`, but in this process and on the session's sandbox. Only a sync test can use it."""

    @contextlib.asynccontextmanager
    async def lend(*_):
        lent = SandboxWrapper(warm(runner))
        lent.packages = runner.packages
        yield lent

    monkeypatch.setattr(sandbox, "open_sandbox", lend)
    monkeypatch.setattr(Interrupts, "run", lambda _, work: loop.run_until_complete(work()))

    def invoke(folder, *arguments, **variables):
        monkeypatch.chdir(folder)
        environment = {"POCKET_AGENT_API_KEY": KEY, "FORCE_COLOR": None} | variables
        done = CliRunner().invoke(main, arguments, env=environment, catch_exceptions=False)
        done.returncode = done.exit_code
        return with_report(done, arguments)

    return invoke
