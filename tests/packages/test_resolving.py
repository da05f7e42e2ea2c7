"""Which release is chosen, and what is said about it."""

import pytest

from tests.package_index import wheel

pytestmark = pytest.mark.slow


async def test_an_older_release_is_tried_when_the_newest_clashes(runner, serve):
    serve(
        wheel("app", "1.0", "left", "right"),
        wheel("left", "2.0", "base[x]>=2"),
        wheel("left", "1.0", "base[x]<2"),
        wheel("right", "1.0", "middle"),
        wheel("middle", "1.0", "base<2"),
        wheel("base", "2.0", "for-two; extra == 'x'", headers=["Provides-Extra: x"]),
        wheel("base", "1.0", "for-one; extra == 'x'", headers=["Provides-Extra: x"]),
        wheel("for-one"),
        wheel("for-two"),
    )
    done = await runner.packages.install(["app"])
    assert done.pins == tuple(f"{x}==1.0" for x in ("app", "base", "for-one", "left", "middle", "right"))
    assert done.warnings == ()


@pytest.mark.parametrize("as_json", [False, True])
async def test_what_the_index_says_of_a_file_counts_before_it_is_downloaded(runner, serve, as_json):
    future = [wheel(name, f"2.{minor}") for name in ("ahead", "mixed") for minor in range(40)]
    pulled = [wheel(name, "1.1") for name in ("newest", "only", "pinned", "silent")]
    others = wheel("mixed", "1.0"), wheel("newest", "1.0"), wheel("early", "1.0b1")
    index = serve(*future, *pulled, *others, ("source-1.0.tar.gz", b""), as_json=as_json)
    index.facts = {name: {"requires-python": ">=3.99"} for name, _ in future}
    index.facts |= {name: {"yanked": True if "silent" in name else "Eats <data>"} for name, _ in pulled}
    asked = "ahead mixed newest only==1.* pinned==1.1 silent==1.1 early source"
    done = await runner.packages.install(asked.split())
    assert done.pins == ("early==1.0b1", "mixed==1.0", "newest==1.0", "pinned==1.1", "silent==1.1")
    assert len(index.downloads()) == 5
    assert [each.replace(f"127.0.0.1:{index.server_port}", "HOST") for each in done.warnings] == [
        "ahead was not installed: it needs another Python: ahead 2.39 asks for >=3.99, "
        "and the sandbox has 3.14.2.",
        "only==1.* was not installed: it was yanked (Eats <data>). To use it anyway, ask for only==1.1.",
        "source was not installed: it has no wheel at HOST for Python 3, and an sdist is never built.",
        "early 1.0b1 is a pre-release.",
        "pinned 1.1 was yanked (Eats <data>), and is used because it is pinned.",
        "silent 1.1 was yanked (no reason was given), and is used because it is pinned.",
    ]
