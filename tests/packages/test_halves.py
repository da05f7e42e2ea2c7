"""A wheel for another platform is used without its compiled part, if it works so."""

import pytest

from pocket_agent.errors import SandboxError
from pocket_agent.native.sandbox import sandbox_in
from tests.package_index import LINUX, PackageIndex, published_wheels, wheel, with_speedups
from tests.sandbox.samples import project

pytestmark = pytest.mark.slow

HALF = "is installed without its compiled part"


def compiled(name, version="1.0", **sources):
    files = {f"{name}/{module}.py": text for module, text in ({"__init__": ""} | sources).items()}
    files |= {f"{name}/_core.abi3.so": "ELF", f"{name}/_core/__init__.pyi": ""}
    return wheel(name, version, files=files, tag=LINUX)


async def test_published_packages_are_told_apart_by_trying_them(runner, serve):
    halves = ("markupsafe==3.0.4", "pyyaml==6.0.5", "tornado==6.6.2")
    serve(*published_wheels(*halves, "jinja2==3.1.6", "lxml==6.2.1"))
    done = await runner.packages.install(["jinja2", "pyyaml", "tornado", "lxml"])
    assert done.pins == ("jinja2==3.1.6", *halves)
    refusal, *caveats = done.warnings
    assert "lxml 6.2.1 does not work without its compiled part" in refusal
    assert "needs the compiled module lxml.etree" in refusal
    assert [HALF in each for each in caveats] == [True] * 3
    test = """
        import jinja2, tornado.escape, yaml
        def test():
            assert jinja2.Template("{{ a|e }}").render(yaml.safe_load("a: <b>")) == "&lt;b&gt;"
            assert tornado.escape.url_escape("a b") == "a+b"
    """
    run = await runner.run_tests(project(test, dependencies=done.pins))
    assert run.green, run
    assert list(run.notes) == caveats


async def test_a_half_that_does_not_work_is_never_installed_even_for_a_pin(runner, serve):
    index = serve(
        compiled("core", __init__="from ._core import *"),
        compiled("images", image="from . import _core"),
        wheel("viewer", "1.0", "images"),
        wheel("viewer", "2.0", "core"),
        wheel("painter", "1.0"),
        wheel("painter", "2.0", "core"),
    )
    call = f"import js; x = js.XMLHttpRequest.new(); x.open('GET', '{index.url}/leak/', False); x.send()"
    index.files.update([compiled("caller", __init__=call)])
    done = await runner.packages.install(["viewer", "painter", "caller"])
    assert done.pins == ("painter==1.0",)
    caller, viewer, painter = sorted(done.warnings, key=lambda text: ("not installed" not in text, text))
    assert "`import caller` raises" in caller and "NetworkError" in caller
    assert viewer.startswith("viewer was not installed: core, which viewer 2.0 needs, has no wheel at 127")
    assert painter.startswith("painter 1.0 is used in place of a newer one: core, which painter 2.0 needs,")
    assert not [path for path, _ in index.requests if "leak" in path]
    assert len(index.downloads()) == len(set(index.downloads()))
    with pytest.raises(SandboxError, match=r"`import images\.image` needs the compiled module images\._core"):
        await runner.run_tests(project({}, dependencies=("images==1.0",)))


async def test_a_half_is_announced_from_the_cache_and_for_a_pin(light_browser, monkeypatch, tmp_path):
    with PackageIndex(with_speedups("quick")) as index:
        monkeypatch.setenv("POCKET_AGENT_CACHE", str(tmp_path / "first"))
        async with sandbox_in(light_browser, index.url) as runner:
            done = await runner.packages.install(["quick"])
            index.requests.clear()
            assert await runner.packages.install(["quick"]) == done
        assert HALF in done.warnings[0] and index.requests == []
        monkeypatch.setenv("POCKET_AGENT_CACHE", str(tmp_path / "second"))
        async with sandbox_in(light_browser, index.url) as runner:
            test = "import quick\ndef test(): assert quick.SPEED == 'slow'"
            run = await runner.run_tests(project(test, dependencies=("Quick==1",)))
            assert run.green
            assert run.notes == done.warnings == await runner.packages.caveats(["Quick==1"])
