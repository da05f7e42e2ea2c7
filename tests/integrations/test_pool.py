import contextlib

import pocket_agent as pa
from pocket_agent.integrations.pool import Browsers, Pool, PooledRunner
from tests.sandbox.test_reuse import FAILS_WITH_COUNT, job_number


async def test_a_run_keeps_its_worker_and_never_gets_that_of_another():
    project = pa.Project({"test_it.py": FAILS_WITH_COUNT})
    with contextlib.closing(Pool(Browsers(1))) as pool:
        one, other = PooledRunner(pool), PooledRunner(pool)
        assert [await job_number(runner, project) for runner in (one, one, other)] == [1, 2, 1]
