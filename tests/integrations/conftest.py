import pytest


@pytest.fixture(scope="session", autouse=True)
def inspect_data(tmp_path_factory):
    """Inspect keeps buffers and traces in the user's folders."""
    with pytest.MonkeyPatch.context() as patch:
        for name in "XDG_DATA_HOME", "XDG_CACHE_HOME":
            patch.setenv(name, str(tmp_path_factory.mktemp("inspect")))
        yield
