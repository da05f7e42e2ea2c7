"""`pocket-agent mcp`, over a real pipe."""

import asyncio
import base64
import contextlib
import json
import os
import signal
import subprocess

import psutil
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

import pocket_agent as pa
from tests.cli.serving import WARM_COMMAND
from tests.cli.terminal import OUTPUTS, command, trace_in
from tests.cli.test_verify import HIDDEN
from tests.engine import CALC, FINISH, FIX, FIXED, edit, rule, write
from tests.integrations.helpers import browsers_of, is_alive, task, until
from tests.package_index import PackageIndex, wheel
from tests.warm_runner import warm


@contextlib.asynccontextmanager
async def connected(folder, *arguments, protocol="auto", **variables):
    server = StdioServerParameters(
        command=WARM_COMMAND[0],
        args=[*WARM_COMMAND[1:], "mcp", *arguments],
        cwd=folder,
        env=os.environ | variables,
    )
    with (folder / "stderr.txt").open("w") as errors:
        async with Client(stdio_client(server, errors), mode=protocol) as client:
            yield client
    assert "Traceback" not in (folder / "stderr.txt").read_text()


async def use(client, call):
    return await client.call_tool(call.name, call.arguments)


def text(result):
    return "\n".join(block.text for block in result.content if block.type == "text")


def server_in(folder):
    (server,) = (each for each in psutil.Process().children() if is_alive(each) and each.cwd() == str(folder))
    return server


async def test_an_agent_fixes_a_copy_gets_the_verdict_and_the_patch_and_goes_on(tmp_path, runner):
    project = task(tmp_path / "shop", {"secret.txt": "the launch code is 8675309\n"} | HIDDEN)
    (tmp_path / "rules.toml").write_text(rule("deny", "read", "secret.txt"))
    (tmp_path / "fix.patch").write_text("yesterday's work")
    async with connected(tmp_path, "shop", "--policy", "rules.toml", *OUTPUTS) as client:
        assert "Leave the existing tests" in client.instructions
        assert "test_more" not in text(await use(client, pa.call("list_files")))
        assert "assert -1 == 5" in text(await use(client, pa.call("run_tests")))
        early = await use(client, FINISH)
        assert "Not verified" in text(early) and "no patch" in text(early) and not early.is_error

        for refused, why in [
            (edit("== 5", "== -1", "tests/test_calc.py"), "The policy denies"),
            (pa.call("read_file", path="secret.txt"), "The policy denies"),
            (write("secret.txt"), "The policy denies"),
            (pa.call("read_file", path="../rules.toml"), "outside the project"),
            (pa.call("read_file", path="hidden_tests/test_more.py"), "no file"),
            (pa.call("read_file"), "path"),
            (pa.call("shell"), "There is no tool called 'shell'"),
        ]:
            result = await use(client, refused)
            assert result.is_error and why in text(result)

        assert not (await use(client, FIX)).is_error
        assert "+    return a + b" in (tmp_path / "fix.patch").read_text()
        assert trace_in(tmp_path).files["calc.py"] == FIXED.encode()
        reads = await asyncio.gather(*(use(client, pa.call("read_file", path="calc.py")) for _ in range(30)))
        assert all("a + b" in text(result) for result in reads)

        done = await use(client, FINISH)
        patch = (tmp_path / "fix.patch").read_text()
        assert "Verdict: Verified\n" in text(done) and patch in text(done)
        assert (done.structured_content["verified"], done.structured_content["patch"]) == (True, patch)
        assert pa.summarise(trace_in(tmp_path)).status == "finished"

        await use(client, edit("a * 2", "a * 3"))
        assert "Not verified: the changes broke tests" in text(await use(client, FINISH))
        (browser,) = browsers_of(server_in(tmp_path).pid)
    await until(lambda: not is_alive(browser))
    assert (tmp_path / "fix.patch.bak").read_text() == "yesterday's work"
    assert (project / "calc.py").read_text() == CALC
    subprocess.run(["git", "apply", "../fix.patch"], cwd=project, check=True)
    assert (project / "calc.py").read_text() == FIXED.replace("a * 2", "a * 3")
    log = pa.load_trace((tmp_path / "run.json").read_bytes(), files=pa.load_project(project).files)
    assert (await pa.replay(log, warm(runner))).difference is None


@pytest.mark.parametrize("protocol", ["auto", "legacy"])
async def test_listing_the_tools_gives_their_hints_and_starts_and_overwrites_nothing(tmp_path, protocol):
    task(tmp_path / "shop")
    (tmp_path / "fix.patch").write_text("yesterday's work")
    async with connected(tmp_path, "shop", "--mode", "feature", *OUTPUTS, protocol=protocol) as client:
        tools = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert "Add tests for it" in client.instructions and len(client.instructions) < 2000
        assert not browsers_of(server_in(tmp_path).pid)
    destructive = {"propose_edit", "propose_edits", "write_file", "delete_file", "move_file", "run_python"}
    assert {name for name, hints in tools.items() if hints.destructive_hint} == destructive
    assert {name for name, hints in tools.items() if not hints.read_only_hint} == {*destructive, "write_test"}
    assert len(tools) == 14
    assert (tmp_path / "fix.patch").read_text() == "yesterday's work"


async def test_a_rule_that_asks_before_reading_leaves_the_client_nothing_to_call_unasked(tmp_path):
    (tmp_path / "rules.toml").write_text(rule("ask", "read_file", "src/cart.py"))
    async with connected(tmp_path, "demo:python", "--policy", "rules.toml") as client:
        assert not any(tool.annotations.read_only_hint for tool in (await client.list_tools()).tools)
    assert "no tool is marked read-only" in (tmp_path / "stderr.txt").read_text()


async def test_work_survives_a_cancelled_call_and_a_lost_browser(tmp_path, runner):
    latin = "# coding: latin-1\n# caf\xe9\n".encode("latin-1") + CALC.encode()
    task(tmp_path / "shop", {"calc.py": latin, "tests/test_dep.py": "def test_it():\n    import tiny\n"})
    with PackageIndex(wheel("tiny")) as index:
        options = "--with", "tiny", "--index-url", index.url, "--timeout", "3600"
        async with connected(tmp_path, "shop", *options, *OUTPUTS) as client:
            await use(client, FIX)
            endless = asyncio.ensure_future(use(client, pa.call("run_python", code="while True: pass")))
            await until(lambda: trace_in(tmp_path).unanswered_calls)
            endless.cancel()
            assert "3 / 3 passing" in text(await use(client, pa.call("run_tests")))
            browsers_of(server_in(tmp_path).pid)[0].kill()
            done = await use(client, FINISH)
    assert "Verdict: Verified" in text(done)
    assert base64.b64decode(done.content[-1].resource.blob) == (tmp_path / "fix.patch").read_bytes()
    assert trace_in(tmp_path).project.dependencies == ("tiny==1.0",)
    assert (await pa.replay(trace_in(tmp_path), warm(runner))).difference is None


async def test_a_missing_browser_is_told_to_the_agent(tmp_path):
    async with connected(tmp_path, "demo:python", POCKET_AGENT_CHROMIUM="nowhere") as client:
        result = await use(client, pa.call("run_tests"))
    assert result.is_error and "POCKET_AGENT_CHROMIUM is nowhere" in text(result)


@pytest.mark.parametrize("ending", ["hang up", signal.SIGTERM, signal.SIGKILL])
async def test_the_output_is_only_protocol_and_any_end_in_mid_call_ends_the_browser(tmp_path, ending):
    task(tmp_path / "shop", {".env": "KEY=1"})
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    arguments = [*WARM_COMMAND, "mcp", "shop", "--timeout", "3600", *OUTPUTS]
    with subprocess.Popen(arguments, cwd=tmp_path, **pipes) as server:

        def send(method, params, **id):
            message = {"jsonrpc": "2.0", "method": method, "params": params, **id}
            print(json.dumps(message), file=server.stdin, flush=True)

        try:
            send("initialize", hello, id=1)
            assert json.loads(server.stdout.readline())["id"] == 1
            send("notifications/initialized", {})
            send("tools/call", {"name": FIX.name, "arguments": FIX.arguments}, id=2)
            assert json.loads(server.stdout.readline())["id"] == 2
            send("tools/call", {"name": "run_python", "arguments": {"code": "while True: print(1)"}}, id=3)
            await until(lambda: trace_in(tmp_path).unanswered_calls)
            (browser,) = browsers_of(server.pid)
            server.stdin.close() if ending == "hang up" else server.send_signal(ending)
            await until(lambda: server.poll() is not None and not is_alive(browser))
        finally:
            server.kill()
        assert all(json.loads(line)["jsonrpc"] == "2.0" for line in server.stdout)
        errors = server.stderr.read()
    assert ".env" in errors and "Traceback" not in errors
    assert server.returncode == (-ending if ending == signal.SIGKILL else 0)
    assert pa.summarise(trace_in(tmp_path)).status == "stopped"
    assert "a + b" in (tmp_path / "fix.patch").read_text()


def test_unusable_input_is_refused_before_any_protocol(tmp_path):
    task(tmp_path / "shop")
    done = command(tmp_path, "mcp", "shop", "--patch", "shop/calc.py")
    assert (done.returncode, done.stdout) == (2, "") and "would overwrite" in done.stderr


async def test_no_number_of_restarts_loses_an_edit(tmp_path):
    task(tmp_path / "shop")
    for call in FIX, edit("a * 2", "2 * a"), write("new.py"), pa.call("list_files"):
        async with connected(tmp_path, "shop", *OUTPUTS) as client:
            assert not (await use(client, call)).is_error
    latest, last, first = ((tmp_path / f"fix.patch{end}").read_text() for end in ("", ".bak", ".bak.1"))
    assert "new.py" in latest and "2 * a" in last and "a + b" in first
