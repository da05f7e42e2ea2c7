"""A `Sandbox` whose browsers are on the workers of a Dask cluster. Models and their keys stay here."""

import asyncio
import contextlib
import hashlib
import io
import math
import pickle
import threading
import time
from collections.abc import AsyncIterator, Mapping, Sequence
from concurrent.futures import CancelledError, wait
from typing import Any

import cloudpickle
import dask.config
from distributed import Client, KilledWorker, get_worker
from distributed.comm.addressing import get_address_host_port

import pocket_agent as pa
from pocket_agent.integrations.pool import Browser, Host, Pool, PooledRunner, Request, in_background

__all__ = ["open_cluster"]

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
"""How long a cluster may be without any worker."""
MAX_HELD = 256 * 2**20
"""Bytes of files that a worker keeps."""

_Contents = dict[str, bytes | str]
"""By their hashes."""


@contextlib.asynccontextmanager
async def open_cluster(
    address: str, index_url: str = "", pyodide_url: str = ""
) -> AsyncIterator[PooledRunner]:
    """As `open_sandbox`, on the cluster whose scheduler is at this address."""
    pool = Pool(Cluster(address, index_url, pyodide_url))
    try:
        await asyncio.to_thread(pool.size)
        yield PooledRunner(pool)
    finally:
        await asyncio.to_thread(pool.close)


class Cluster:
    def __init__(self, address: str, index_url: str = "", pyodide_url: str = "") -> None:
        self.address, self.sources = address.strip(), (index_url, pyodide_url)
        try:
            get_address_host_port(self.address)
        except (ValueError, NotImplementedError):
            raise pa.InputError(
                f"{address!r:.80} is not a scheduler's address. Give one like tcp://10.0.0.1:8786."
            ) from None
        self._client: Any = None
        self._workers: dict[str, Worker] = {}
        self._failure: tuple[float, str] = -math.inf, ""
        """When the cluster was last given up, and why. The calls in the queue need not each wait too."""

    async def available(self) -> Sequence[Host]:
        began, (failed_at, why) = time.monotonic(), self._failure
        if began < failed_at + CONNECT_SECONDS:
            raise pa.SandboxError(why)
        try:
            while not (names := await self._worker_names()):
                if time.monotonic() - began > WORKER_SECONDS:
                    raise pa.SandboxError(
                        f"The Dask scheduler at {self.address} has had no worker for {WORKER_SECONDS} s. "
                        f"Start one with `dask worker {self.address} --nthreads 1`."
                    )
                await asyncio.sleep(0.2)
        except pa.SandboxError as error:
            self._failure = time.monotonic(), str(error)
            raise
        self._workers = {name: self._workers.get(name) or Worker(self, name) for name in names}
        return list(self._workers.values())

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    async def run_on(self, worker: str, request: bytes, contents: _Contents) -> bytes | None:
        """If that worker dies, Dask runs the task on another."""
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 GB"}):
            future = self._client.submit(
                answer_on_worker,
                pickle.dumps((self.sources, request, contents)),  # Or Dask would search it for its own keys.
                workers=[worker],
                allow_other_workers=True,
                pure=False,
            )
        result: asyncio.Future[bytes | None] = asyncio.ensure_future(future)
        try:
            while not (await asyncio.wait([result], timeout=1))[0]:
                await self.available()  # Dask would wait for ever for a worker.
            return result.result()
        except KilledWorker:
            raise pa.SandboxError("Several workers died on the same test run. Look at their logs.") from None
        except (CancelledError, asyncio.CancelledError, OSError):
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            raise self._unreachable("the connection was lost") from None
        except ImportError as error:
            raise pa.SandboxError(
                f"The cluster cannot run the sandbox ({error}). "
                "Install pocket-agent, in this version, for the scheduler and for every worker."
            ) from None
        finally:
            result.cancel()
            future.release()

    async def _worker_names(self) -> list[str]:
        try:
            if not self._client:
                self._client = await Client(  # type: ignore[no-untyped-call]
                    self.address, asynchronous=True, set_as_default=False, timeout=CONNECT_SECONDS
                )
            if self._client.status != "running":
                raise OSError("the connection was lost")
            return list(await self._client.nthreads())
        except (OSError, TypeError) as error:
            await self.close()
            raise self._unreachable(str(error)) from None

    def _unreachable(self, cause: str) -> pa.SandboxError:
        return pa.SandboxError(
            f"No Dask scheduler answers at {self.address}: {cause}. "
            "Start one with `dask scheduler`, and give the address that it prints."
        )


class Worker:
    """The caller's side of a worker, which knows what it has sent there."""

    def __init__(self, cluster: Cluster, name: str) -> None:
        self._cluster, self._name = cluster, name
        self._sent: dict[bytes | str, str] = {}
        """Each content with its hash, so that a file is hashed once."""

    async def answer(self, request: Request) -> Any:
        if sum(map(len, self._sent)) > MAX_HELD:  # The worker is about to drop its files too.
            self._sent.clear()
        packed, contents = _pack(request, self._sent)
        new = {name: content for name, content in contents.items() if content not in self._sent}
        answer = await self._cluster.run_on(self._name, packed, new)
        if answer is None:  # The worker has dropped its files, or another has taken over from it.
            self._sent.clear()
            answer = await self._cluster.run_on(self._name, packed, contents)
        self._sent |= {content: name for name, content in contents.items()}
        assert answer is not None
        result = pickle.loads(answer)
        if isinstance(result, Exception):
            raise result
        return result


class _WorkerState:
    """What a worker's process keeps between tasks. Its browser ends when the process does."""

    lock = threading.Lock()
    browser = Browser()
    held: _Contents = {}  # noqa: RUF012


def answer_on_worker(task: bytes) -> bytes | None:
    """The result or the failure, pickled. None if the request needs a file that is not here."""
    (sources, packed, contents), kept, worker = pickle.loads(task), _WorkerState, get_worker()
    key = worker.get_current_task()
    with kept.lock:
        if contents and sum(map(len, kept.held.values())) > MAX_HELD:
            kept.held.clear()
        kept.held.update(contents)
        try:
            request = _unpack(packed, kept.held)
        except KeyError:
            return None
        if kept.browser.sources != sources:
            in_background(kept.browser.close()).result()
            kept.browser = Browser(*sources)
        work = in_background(kept.browser.answer(request))
        while not wait([work], timeout=0.2).done:
            # Dask only marks a task that nobody waits for any more. It cannot stop its thread.
            if worker.state.tasks[key].state == "cancelled":
                work.cancel()
                return None
        result = work.exception() or work.result()
        if isinstance(result, pa.SandboxError):
            result = pa.SandboxError(f"On the worker {worker.address}: {result}")
        if isinstance(result, pa.Project):  # From `install`, whose caller has the files already.
            result = pa.Project(pa.Workspace(), dependencies=result.dependencies)
        return pickle.dumps(result)


def _pack(request: Request, hashes: Mapping[bytes | str, str]) -> tuple[bytes, _Contents]:
    """A pickle in which hashes stand for long texts and for files, and what they stand for."""
    contents: _Contents = {}

    class Packer(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, each: object) -> str | None:
            if not (isinstance(each, bytes | str) and len(each) > 64):
                return None
            name = hashes.get(each) or hashlib.sha256(pickle.dumps(each)).hexdigest()
            contents[name] = each
            return name

    Packer(file := io.BytesIO()).dump(request)
    return file.getvalue(), contents


def _unpack(packed: bytes, contents: _Contents) -> Any:
    class Unpacker(pickle.Unpickler):
        def persistent_load(self, name: str) -> bytes | str:
            return contents[name]

    return Unpacker(io.BytesIO(packed)).load()
