import os
from pathlib import Path

import pytest

from pocket_agent.native.chromium import SETTING
from tests.warm_runner import light_chromium


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """Inspect keeps buffers and traces in the user's folders. And each Dask worker gets a warm sandbox."""
    with pytest.MonkeyPatch.context() as patch:
        for name in "XDG_DATA_HOME", "XDG_CACHE_HOME":
            patch.setenv(name, str(tmp_path_factory.mktemp("inspect")))
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=os.pathsep)
        patch.setenv("DASK_DISTRIBUTED__WORKER__PRELOAD", "['tests.warm_runner']")
        patch.setenv(SETTING, light_chromium() or "")
        yield
