"""The one pool of sandboxes that all the samples of a process share."""

import atexit

from pocket_agent.integrations.pool import Pool, open_pool

_pool: Pool | None = None


def use_sandboxes(
    count: int | None = None, *, scheduler: str = "", index_url: str = "", pyodide_url: str = ""
) -> None:
    """Choose where tests run from now on: in so many browsers here, or on a Dask cluster."""
    global _pool
    close_pool()
    _pool = open_pool(count, scheduler, index_url, pyodide_url)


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
