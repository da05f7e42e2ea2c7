import pytest

from pocket_agent.packages.sources import Sources
from tests.package_index import PackageIndex


@pytest.fixture
def serve(runner):
    """Starts an index, and makes it the runner's."""
    indexes, before = [], runner.packages.cache.sources

    def start(*wheels, **options):
        indexes.append(PackageIndex(*wheels, **options))
        runner.packages.cache.sources = Sources(indexes[-1].url)
        return indexes[-1]

    yield start
    runner.packages.cache.sources = before
    for index in indexes:
        index.stop()
