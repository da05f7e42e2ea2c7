"""The Pyodide distribution as a second source, from a loopback copy of its layout."""

import json
import re

import pytest

from pocket_agent.errors import InputError
from pocket_agent.native.sandbox import sandbox_in
from pocket_agent.packages.installer import Installation
from pocket_agent.packages.sources import Sources
from pocket_agent.sitegen.vendor import ROOT, installer_defaults
from tests.package_index import BROWSER, PackageIndex, wheel, with_speedups, zipped
from tests.sandbox.samples import project


def shared_library(export, needs=""):
    """WebAssembly whose one function gives 42, or else what the library that it `needs` gives."""

    def sized(data):
        return bytes([len(data)]) + data

    def section(number, data):
        return bytes([number]) + sized(data)

    needed = section(2, b"\1" + sized(needs.encode())) if needs else b""
    return b"".join(
        [
            b"\0asm\1\0\0\0",
            section(0, sized(b"dylink.0") + section(1, bytes(4)) + needed),
            section(1, b"\1\x60\0\1\x7f"),
            section(2, b"\1" + sized(b"env") + sized(b"answer") + b"\0\0") if needs else b"",
            section(3, b"\1\0"),
            section(7, b"\1" + sized(export.encode()) + bytes([0, bool(needs)])),
            section(10, b"\1" + sized(b"\0\x10\0\x0b" if needs else b"\0\x41\x2a\x0b")),
        ]
    )


@pytest.mark.slow
async def test_its_packages_are_installed_with_their_libraries_and_come_back_for_pins(
    light_browser, monkeypatch, tmp_path
):
    source = "import ctypes\nANSWER = ctypes.CDLL(__path__[0] + '/_core.so').ask()"
    frames = {"frames/__init__.py": source, "frames/_core.so": shared_library("ask", needs="libanswer.so")}
    published = (
        wheel("arrays", "2.1rc1"),
        wheel("dates", "3.0"),
        with_speedups("quick", "1.1"),
        wheel("libanswer"),
    )
    with PackageIndex(*published) as index:
        index.distribute(
            wheel("frames", "1.0", "arrays", files=frames, tag=BROWSER),
            wheel("arrays", "2.0", tag=BROWSER),
            wheel("dates", "2.0"),
            wheel("quick", "1.0", tag=BROWSER),
            ("libanswer-0.3.zip", zipped({"libanswer.so": shared_library("answer")})),
            depends={"frames": ["dates", "libanswer"]},
        )
        pins = ("arrays==2.0", "dates==3.0", "frames==1.0", "libanswer==0.3", "quick==1.0")
        monkeypatch.setenv("POCKET_AGENT_CACHE", str(tmp_path / "first"))
        async with sandbox_in(light_browser, index.url, index.pyodide_url) as runner:
            assert await runner.packages.install(["frames", "quick"]) == Installation(pins)
        monkeypatch.setenv("POCKET_AGENT_CACHE", str(tmp_path / "second"))
        async with sandbox_in(light_browser, index.url, index.pyodide_url) as runner:
            code = "import frames; print(frames.ANSWER)"
            assert await runner.run_python(project({}, dependencies=pins), code) == "42\n"
            assert "/simple/libanswer/" not in dict(index.requests)


@pytest.mark.slow
async def test_with_another_index_it_is_only_mentioned_until_it_is_asked_for(runner, serve):
    index = serve(wheel("arrays", "2.1rc1"))
    index.distribute(wheel("arrays", "2.0"))
    done = await runner.packages.install(["arrays", "pandas"])
    assert done.pins == ("arrays==2.1rc1",)
    assert "The Pyodide distribution has pandas 3." in done.warnings[0]
    assert done.warnings[1:] == ("arrays 2.1rc1 is a pre-release.",)
    asked = await runner.install(project({}), ["arrays"], pyodide_url=index.pyodide_url)
    assert asked.dependencies == ("arrays==2.0",)


@pytest.mark.slow
async def test_a_file_that_fails_the_locks_hash_is_refused(runner, serve):
    index = serve()
    index.distribute(altered := wheel("altered"))
    index.distribution[altered[0]] = wheel("altered", files={"altered.py": "print('changed')"})[1]
    done = await runner.packages.install(["altered"], pyodide_url=index.pyodide_url)
    assert done.pins == ()
    assert "its checksum is not the one that the distribution's lock file gives" in done.warnings[0]


@pytest.mark.slow
async def test_a_copy_without_a_lock_file_is_held_to_the_runtimes_own(runner, serve):
    index = serve()
    index.distribution = dict([wheel("markupsafe", "3.0.3", tag=BROWSER)])
    done = await runner.packages.install(["markupsafe"], pyodide_url=index.pyodide_url)
    assert "its checksum is not the one that the distribution's lock file gives" in done.warnings[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("stopped", "no network connection"), ("abi", "ABI 2024_0"), ("file", "answered 404 for arrays 2.0")],
)
async def test_when_it_fails_the_index_is_used_with_a_warning_until_it_works(runner, serve, fault, cause):
    copy, _ = serve(), serve(wheel("arrays", "2.1rc1"))
    copy.distribute(stable := wheel("arrays", "2.0"), abi="2024_0" if fault == "abi" else "2026_0")
    del copy.distribution[stable[0]]
    if fault == "stopped":
        copy.stop()
    done = await runner.packages.install(["arrays"], pyodide_url=copy.pyodide_url)
    assert done.pins == ("arrays==2.1rc1",) and done.complete
    assert (
        done.warnings[0].startswith("The Pyodide distribution could not be used")
        and cause in done.warnings[0]
    )
    if fault == "file":
        copy.distribute(stable)
        done = await runner.packages.install(["arrays"], pyodide_url=copy.pyodide_url)
        assert done == Installation(("arrays==2.0",))


def test_it_goes_with_pypi_unless_the_person_says_otherwise():
    own = "http://127.0.0.1:1/simple"
    assert Sources().with_overrides().pyodide_url == "default"
    assert Sources().with_overrides(own).pyodide_url == Sources(own).with_overrides().pyodide_url == "none"
    assert Sources("", "default").with_overrides(own) == Sources(own, "default")
    assert Sources("", "none").with_overrides() == Sources("", "none")
    with pytest.raises(InputError, match="Pyodide distribution's URL is not a web address"):
        Sources("", "pyodide/").checked()


def test_the_default_addresses_are_public_ones_whatever_mirror_the_site_is_built_with(monkeypatch):
    monkeypatch.setenv("PIP_INDEX_URL", "http://127.0.0.1:1/simple")
    version = json.loads((ROOT / "node_modules/pyodide/package.json").read_bytes())["version"]
    defaults = installer_defaults()
    assert re.fullmatch(r"https://[a-z.]+/simple", defaults["index_url"])
    assert re.fullmatch(rf"https://[a-z.]+/pyodide/v{version}/full", defaults["pyodide_url"])
