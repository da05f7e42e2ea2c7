"""The runner on a real cluster: a scheduler and two workers, each a process of its own."""

import asyncio
import contextlib
import json
import os
import socket
from dataclasses import replace

import pytest
from distributed import Client

import pocket_agent as pa
from benchmarks.cluster import local_cluster
from pocket_agent.integrations import dask as on_dask
from pocket_agent.integrations.dask import open_cluster
from tests.cli.test_verify import HIDDEN
from tests.engine import CALC, FINISH, FIX, FIXED, TESTS, add_test, new_log, results
from tests.integrations.forked import command
from tests.integrations.helpers import ENDLESS, browsers_of, is_alive, task, until
from tests.integrations.provider import KEY, chat_provider
from tests.package_index import PackageIndex, wheel
from tests.projects.packing import written
from tests.projects.test_patches import PLAIN
from tests.warm_runner import warm


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with local_cluster(2, tmp_path_factory.mktemp("cluster")) as started:
        yield started


@contextlib.asynccontextmanager
async def wiretap(address):
    """Another address of the scheduler, and all that callers send to it."""
    heard, (host, port) = bytearray(), address.removeprefix("tcp://").split(":")

    async def pump(reader, writer, copy):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(2**16):
                copy += data
                writer.write(data)

    async def relay(reader, writer):
        far_reader, far_writer = await asyncio.open_connection(host, port)
        await asyncio.gather(pump(reader, far_writer, heard), pump(far_reader, writer, bytearray()))

    async with await asyncio.start_server(relay, "127.0.0.1", 0) as server:
        yield f"tcp://127.0.0.1:{server.sockets[0].getsockname()[1]}", heard


def running_on(address):
    with Client(address, set_as_default=False) as client:
        return [name for name, tasks in client.processing().items() if tasks]


async def test_every_tool_and_the_verdict_are_as_on_one_machine(cluster, runner):
    tampering = "import pytest\npytest.Function.runtest = lambda self: None\n"
    calls = [
        pa.call("search", text=r"a\s-", regex=True),
        pa.call("search", text="(", regex=True),
        pa.call("run_python", code="import calc; print(calc.double(21))"),
        pa.call("locate_fault"),
        pa.call("search_fixes"),
        add_test("test_zero", "def test_zero():\n    assert add(0, 1) == 1\n"),
        pa.call("write_file", path="broken.py", content="def (:\n"),
        FIX,
    ]
    cheat = pa.call("write_file", path="calc.py", content=tampering + CALC)

    async def outcome(turns, where):
        log = new_log(mode="fix")
        summary = await pa.run_agent(
            log, model=pa.ScriptedModel(turns), runner=where, reviewer=pa.AutoApprove()
        )
        return summary.verdict, results(log)

    async with open_cluster(cluster.address) as remote:
        honest, cheating = await asyncio.gather(
            outcome([calls, FINISH], remote), outcome([cheat, FINISH], remote)
        )
    assert honest == await outcome([calls, FINISH], warm(runner)) and honest[0] == "Verified"
    assert cheating == await outcome([cheat, FINISH], warm(runner)) and "tampered" in cheating[0]


async def test_a_file_is_sent_once_for_each_worker_and_each_keeps_one_browser(cluster):
    marker = os.urandom(50).hex()
    project = pa.Project({"calc.py": CALC, "tests/test_calc.py": TESTS, "data.txt": marker})
    fixed = project.with_files(project.files.write("calc.py", FIXED))
    with PackageIndex(wheel("tiny")) as index:
        async with wiretap(cluster.address) as (address, heard), open_cluster(address) as remote:
            runs = await asyncio.gather(*(remote.run_tests(each) for each in [project, fixed] * 3))
            pinned = await remote.install(project, ["tiny"], index_url=index.url)
            assert await remote.run_python(pinned, "import tiny; print(tiny.__name__)") == "tiny\n"
            await remote.run_python(pinned, f"{marker!r}")
            await remote.run_python(pinned, f"{marker!r}")
            assert (await remote.search(project, "a . b", ["calc.py"], False))[1] == {0: 1}
    assert [run.passing for run in runs] == [1, 2] * 3
    assert pinned == replace(project, dependencies=("tiny==1.0",))
    assert heard.count(marker.encode()) == 2 + 1  # As a file to both, and as a text to one.
    assert [len(browsers_of(worker.pid)) for worker in cluster.workers] == [1, 1]


async def test_a_cancelled_test_run_frees_its_worker(cluster):
    endless = pa.Project({"test_endless.py": ENDLESS}, timeout=3600)
    async with open_cluster(cluster.address) as remote:
        both = asyncio.gather(remote.run_tests(endless), remote.run_tests(endless))
        while len(await asyncio.to_thread(running_on, cluster.address)) < 2:
            await asyncio.sleep(0.1)
        both.cancel()
        assert (await remote.run_tests(new_log().project)).passing == 1


async def test_a_model_s_key_does_not_go_to_the_cluster(cluster, tmp_path):
    task(tmp_path / "tasks" / "shop")
    with chat_provider([FIX, FINISH]) as provider:
        async with wiretap(cluster.address) as (address, heard):
            arguments = "eval", "tasks", "--model", "openai/gpt-4o", "--scheduler", address, "--json"
            done = await asyncio.to_thread(command, tmp_path, *arguments, **provider.variables)
    assert done.report["models"][0]["verified"] == 1
    assert b"a + b" in heard and KEY.encode() not in heard


def test_a_class_is_graded_on_the_workers(cluster, tmp_path):
    task(tmp_path / "shop", HIDDEN)
    written(tmp_path / "inbox", {"ann.patch": PLAIN, "ben.patch": PLAIN.replace("a + b", "5")})
    done = command(tmp_path, "grade", "shop", "inbox", "--scheduler", cluster.address, "--json", quick=True)
    assert [each["verdict"][:31] for each in done.report["hand_ins"]] == [
        "Verified",
        "Not verified: hidden tests fail",
    ]


async def test_no_run_is_lost_or_counted_twice_when_a_worker_is_killed(tmp_path):
    slow = "import time\n\ndef test_slow():\n    time.sleep(1)\n"
    for name in "abc":
        task(tmp_path / "tasks" / name, {"tests/test_slow.py": slow, "name.txt": name * 100})
    with local_cluster(2, tmp_path) as cluster, chat_provider([FIX, FINISH]) as provider:
        arguments = "eval", "tasks", "--model", "openai/gpt-4o", "--scheduler", cluster.address, "--json"
        batch = asyncio.create_task(asyncio.to_thread(command, tmp_path, *arguments, **provider.variables))
        await until(lambda: provider.requests)
        while len(await asyncio.to_thread(running_on, cluster.address)) < 2:
            assert not batch.done()
        (browser,) = browsers_of(cluster.workers[0].pid)
        cluster.workers[0].kill()
        done = await batch
        await until(lambda: not is_alive(browser))
    (score,) = done.report["models"]
    assert (done.returncode, score["runs"], score["verified"], score["errors"]) == (0, 3, 3, 0)
    assert len(provider.requests) == 3 * 2
    traces = [json.loads(path.read_text()) for path in tmp_path.glob("logs/traces/*/*.json")]
    assert [sum(event["type"] == "checked" for event in trace["events"]) for trace in traces] == [1] * 3


@pytest.mark.parametrize(
    ("lost", "message"), [("worker", "has had no worker"), ("scheduler", "No Dask scheduler")]
)
async def test_a_cluster_that_ends_in_mid_run_is_an_error_and_no_endless_wait(
    tmp_path, monkeypatch, lost, message
):
    with local_cluster(1, tmp_path) as cluster:
        async with open_cluster(cluster.address) as remote:
            monkeypatch.setattr(on_dask, "WORKER_SECONDS", 1)
            run = asyncio.create_task(remote.run_tests(pa.Project({"test_it.py": ENDLESS}, timeout=3600)))
            await until(lambda: browsers_of(cluster.workers[0].pid))
            (cluster.scheduler if lost == "scheduler" else cluster.workers[0]).kill()
            with pytest.raises(pa.SandboxError, match=message):
                await run


@pytest.mark.parametrize("address", ["http://127.0.0.1:1", "127.0.0.1:port"])
async def test_what_is_no_address_is_refused(address):
    with pytest.raises(pa.InputError, match="Give one like tcp://"):
        async with open_cluster(address):
            pass


async def test_an_address_with_no_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(on_dask, "CONNECT_SECONDS", 1)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        with pytest.raises(pa.SandboxError, match=f"No Dask scheduler answers at {address}"):
            async with open_cluster(address):
                pass
