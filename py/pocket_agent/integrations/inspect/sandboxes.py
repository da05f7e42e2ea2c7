"""The one pool of sandboxes that all the samples of a process share."""

import atexit
import os

import psutil

import pocket_agent as pa
from pocket_agent.integrations.pool import Browsers, Pool

BROWSER_BYTES = 2**30

_pool: Pool | None = None


def use_sandboxes(
    count: int | None = None, *, scheduler: str = "", index_url: str = "", pyodide_url: str = ""
) -> None:
    """Choose where tests run from now on: in so many browsers here, or on a Dask cluster."""
    global _pool
    if count is not None and (scheduler or count < 1):
        raise pa.InputError("Give a number of sandboxes from 1, or a scheduler, whose workers have one each.")
    close_pool()
    if scheduler:
        from pocket_agent.integrations.dask import Cluster

        _pool = Pool(Cluster(scheduler, index_url, pyodide_url))
    else:
        _pool = Pool(Browsers(count or room_for_browsers(), index_url, pyodide_url))


def room_for_browsers() -> int:
    """A browser keeps two cores busy: it starts the next worker while tests run in this one."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, min(cores // 2, psutil.virtual_memory().available // BROWSER_BYTES))


def shared_pool() -> Pool:
    if not _pool:
        use_sandboxes()
    assert _pool
    return _pool


@atexit.register
def close_pool() -> None:
    global _pool
    pool, _pool = _pool, None
    if pool:
        pool.close()
