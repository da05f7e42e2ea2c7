"""Installing through the real installer, from an index on loopback, and using the result in the sandbox."""

import asyncio

import pytest

from pocket_agent.errors import InputError, SandboxError
from pocket_agent.native.sandbox import sandbox_in
from pocket_agent.packages.installer import PYTEST_VERSION, Installation, check_requirement
from pocket_agent.packages.sources import Sources
from tests.package_index import LINUX, PackageIndex, published_wheels, wheel
from tests.sandbox import samples

pytestmark = pytest.mark.slow

PLUGIN = {
    "pytest_answer/__init__.py": "from .fixtures import answer",
    "pytest_answer/fixtures.py": "import pytest\n@pytest.fixture\ndef answer():\n    return 42\n",
}


def project(pins, files=None):
    return samples.project(files or {}, dependencies=tuple(pins))


async def assert_green(runner, subject, count=1):
    run = await runner.run_tests(subject)
    assert [(result.outcome, result.message) for result in run.results] == [("passed", "")] * count


async def test_a_package_is_compiled_when_it_is_installed_and_not_when_it_is_imported(runner, serve):
    serve(wheel("ready", files={"ready/__init__.py": "VALUE = 1", "ready/old.py": "print 'hello'"}))
    subject = project((await runner.packages.install(["ready"])).pins).as_evidence()
    code = """import importlib.machinery
importlib.machinery.SourceFileLoader.source_to_code = None
import ready
print(ready.VALUE)"""
    assert await runner.run_python(subject, code) == "1\n"
    assert "SyntaxError" in await runner.run_python(subject, "import ready.old")


async def test_a_package_that_kills_the_compiler_is_still_installed(runner, serve):
    serve(wheel("deep", files={"deep/__init__.py": "VALUE = 1", "deep/sum.py": "x = " + "y+" * 6000 + "y"}))
    done = await runner.packages.install(["deep"])
    assert done.complete
    assert await runner.run_python(project(done.pins), "import deep; print(deep.VALUE)") == "1\n"


async def test_what_a_requirement_leads_to_is_installed_in_versions_that_suit_everyone(runner, serve):
    extras = ["Provides-Extra: Fast_Path", "Provides-Extra: docs"]
    needs = ['turbo; extra == "fast-path"', 'absent; extra == "docs"', 'absent; sys_platform == "win32"']
    serve(
        wheel("top", "1.0", "Middle", *needs, headers=extras),
        wheel("middle", "1.0", "shared<2", "top[fast-path]", "packaging>=20"),
        wheel("shared", "1.5"),
        wheel("shared", "2.0", "only-for-two"),
        wheel("only-for-two"),
        wheel("turbo", "1.0"),
        wheel("turbo", "2.0", headers=["Requires-Python: >=3.99"]),
        wheel("turbo", "3.0", tag=LINUX),
        wheel("turbo", "4.0b1"),
        as_json=True,
    )
    steps = []
    done = await runner.packages.install(["Top", "shared"], on_step=steps.append)
    assert done == Installation(
        ("middle==1.0", "shared==1.5", "top==1.0", "turbo==1.0"),
        ("turbo 1.0 is used in place of 3.0, which has no wheel for a browser.",),
    )
    assert "Downloading shared 1.5" in steps
    test = "import importlib.metadata as m, shared\ndef test(): assert m.version('shared') == '1.5'"
    await assert_green(runner, project(done.pins, test))
    assert await runner.run_python(project(done.pins), "import turbo; print(turbo.VERSION)") == "1.0\n"
    assert "No module named 'turbo'" in await runner.run_python(project([]), "import turbo")


async def test_each_failure_names_its_cause_and_what_needs_it_and_the_rest_is_installed(runner, serve):
    index = serve(
        wheel("fine"),
        wheel("wrapper", "1.0", "glue"),
        wheel("glue", "2.0", "compiled>=1"),
        wheel("compiled", tag=LINUX),
        wheel("linked", "1.0", "other @ https://example.invalid/other-1-py3-none-any.whl"),
        wheel("wants-old", "1.0", "base<2"),
        *(wheel("base", version) for version in ("1.0", "2.0")),
        wheel("old-plugin", "1.0", "pytest<8"),
        wheel("pinned-plugin", "1.0", "pytest<8"),
        wheel("pinned-plugin", "2.0", "pytest>=8"),
        wheel("climber", files={"../outside.py": ""}),
        altered := wheel("altered"),
        ("garbage-1.0-py3-none-any.whl", b"not a zip"),
    )
    index.damaged[altered[0]] = wheel("altered", files={"altered.py": "print('changed')"})[1]
    asked = (
        "fine[nope] wrapper nowhere linked base==2.0 wants-old old-plugin pytest==7.4 climber altered garbage"
    )
    done = await runner.packages.install([*asked.split(), "glue>=9", "pinned-plugin==1.0"])
    assert done.pins == ("base==2.0", "fine==1.0", "old-plugin==1.0", "pinned-plugin==2.0")
    assert not done.complete and not done.interrupted
    expected = [
        "altered was not installed: it has a wheel that cannot be used: its checksum is not",
        "climber was not installed: it has a wheel that cannot be used: it holds a file outside",
        "fine 1.0 has no extra called nope.",
        "garbage was not installed: it has a wheel that cannot be used: File is not a zip file.",
        "glue>=9 was not installed: it has no such version at 127.0.0.1",
        "linked was not installed: other, which linked 1.0 needs, does not come from a package index.",
        "nowhere was not installed: it is an unknown name at 127.0.0.1",
        "pinned-plugin==1.0 clashes with the sandbox's pytest, so pinned-plugin 2.0 is used instead.",
        f"pytest<8, which old-plugin 1.0 needs, clashes with the sandbox's pytest {PYTEST_VERSION}",
        f"pytest==7.4 clashes with the sandbox's pytest {PYTEST_VERSION}",
        "wants-old was not installed: base<2, which wants-old 1.0 needs, clashes with base==2.0.",
        "wrapper was not installed: compiled>=1, which glue 2.0 needs, which wrapper 1.0 needs, has no wheel",
    ]
    assert [
        text[: len(start)] for text, start in zip(sorted(done.warnings), expected, strict=True)
    ] == expected


async def test_no_network_is_told_apart_and_what_was_installed_before_still_is(runner, serve):
    index = serve(wheel("kept"))
    first = await runner.packages.install(["kept", "misspelt"])
    index.stop()
    assert await runner.packages.install(["kept", "misspelt"]) == first
    assert first.pins == ("kept==1.0",)
    with pytest.raises(SandboxError, match=r"lost==1\.0 was not installed: .* no network connection to 127"):
        await runner.run_tests(project(["kept==1.0", "lost==1.0"]))


async def test_a_later_sandbox_needs_no_index_and_fetches_a_damaged_copy_again(
    light_browser, monkeypatch, tmp_path
):
    monkeypatch.setenv("POCKET_AGENT_CACHE", str(tmp_path))
    with PackageIndex(wheel("lasting"), cors_statuses=()) as index:
        moved = index.url.replace("simple", "moved")
        async with sandbox_in(light_browser, moved) as first:
            done = await first.packages.install(["lasting"])
        index.requests.clear()
        async with sandbox_in(light_browser, moved) as second:
            assert await second.packages.install(["lasting"]) == done == Installation(("lasting==1.0",))
        assert index.requests == []
        kept = tmp_path / "packages" / "lasting==1.0"
        kept.write_bytes(kept.read_bytes()[:-9])
        async with sandbox_in(light_browser, moved) as third:
            await assert_green(third, project(done.pins, "def test(): import lasting"))
        assert index.requests


async def test_another_index_does_not_get_the_first_ones_files(runner, serve):
    first = serve(wheel("twin", files={"twin.py": "print('first')"}))
    await runner.packages.install(["twin"])
    serve(wheel("twin", files={"twin.py": "print('second')"}))
    await runner.packages.install(["twin"])
    runner.packages.cache.sources = Sources(first.url)
    done = await runner.packages.install(["twin"])
    assert await runner.run_python(project(done.pins), "import twin") == "first\n"


async def test_plugins_load_and_the_projects_own_copy_of_a_package_wins(runner, serve):
    index = serve(
        wheel("pytest-answer", "1.0", "pytest", "shop", "vendored", files=PLUGIN, plugin="pytest_answer"),
        wheel("library", files={"library/__init__.py": "", "library/plugin.py": ""}, plugin="library.plugin"),
        wheel("vendored"),
        wheel("shop"),
        wheel("packaging", "1.0", files={"packaging/__init__.py": "VERSION = 'older'"}),
        wheel("spread", files={"spread-1.0.data/purelib/spread.py": "", "a.pth": "import sys; sys.seen = 1"}),
    )
    done = await runner.packages.install(["pytest-answer", "library", "packaging<2", "spread"], own=["shop"])
    assert done.pins == (
        "library==1.0",
        "packaging==1.0",
        "pytest-answer==1.0",
        "spread==1.0",
        "vendored==1.0",
    )
    assert not [path for path, _ in index.requests if "shop" in path]
    tests = f"""
import sys, packaging, pytest, spread, vendored
def test_plugin(answer): assert answer == 42
def test_only_the_plugins_asserts_are_rewritten():
    names = "pytest_answer.fixtures", "library.plugin", "library"
    loaders = [type(sys.modules[name].__loader__).__name__ for name in names]
    assert loaders == ["AssertionRewritingHook", "AssertionRewritingHook", "SourceFileLoader"]
def test_own_copy(): assert vendored.VERSION == 'own'
def test_other_version_than_the_bundled_one(): assert packaging.VERSION == 'older'
def test_pth_files_run(): assert sys.seen
def test_pytest(): assert pytest.__version__ == {PYTEST_VERSION!r}
"""
    await assert_green(
        runner, project(done.pins, {"test_it.py": tests, "src/vendored.py": "VERSION = 'own'"}), 6
    )


async def test_numpy_works(runner, serve):
    serve(*published_wheels("numpy==2.6.0rc1"))
    done = await runner.packages.install(["numpy"])
    test = (
        "import numpy as np\ndef test(): assert np.linalg.solve([[2, 0], [0, 4]], [2, 8]).tolist() == [1, 2]"
    )
    await assert_green(runner, project(done.pins, test))


async def test_pins_get_nothing_but_themselves_and_their_code_has_no_network(runner, serve):
    index = serve(wheel("unasked"))
    call = f"import js; x = js.XMLHttpRequest.new(); x.open('GET', '{index.url}/leak/', False); x.send()"
    index.files.update([wheel("caller", "1.0", "unasked", files={"caller.py": call, "caller.pth": call})])
    assert "NetworkError" in await runner.run_python(project(["caller==1.0"]), "import caller")
    assert [path for path, _ in index.requests] == ["/simple/caller/", "/files/caller-1.0-py3-none-any.whl"]


async def test_cancelling_ends_an_install_and_the_next_one_works(runner, serve):
    index = serve(wheel("slow"))
    index.gate.clear()
    asked = asyncio.Event()
    task = asyncio.create_task(runner.packages.install(["slow"], on_step=lambda _: asked.set()))
    await asked.wait()
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    index.gate.set()
    assert (await runner.packages.install(["slow"])).pins == ("slow==1.0",)


@pytest.mark.parametrize(
    "pins",
    [
        ["attrs"],
        ["a @ http://127.0.0.1:1/a-1-py3-none-any.whl"],
        ["../../a==1"],
        ["a==1\n"],
        ["a==not.a.version"],
        [f"p{number}==1" for number in range(301)],
    ],
)
async def test_unusable_pins_are_refused_before_anything_is_fetched(runner, serve, pins):
    index = serve()
    with pytest.raises(InputError):
        await runner.run_tests(project(pins))
    assert index.requests == []


@pytest.mark.parametrize(
    "text", ["", "a b", "./a", "a.whl", "a @ http://h/a.zip", "a; os_name == 'nt'", "-e ."]
)
def test_a_requirement_is_a_name_with_extras_and_versions(text):
    assert check_requirement(" Py_YAML[x] >= 6 ") == "py-yaml[x]>=6"
    with pytest.raises(InputError, match="Write one like"):
        check_requirement(text)


@pytest.mark.parametrize(
    "text",
    [
        "/",
        "example.com",
        "file:///x",
        "http://",
        "http://h:x",
        "http://[",
        "http://u:secret@h",
        "http://h?secret",
    ],
)
def test_an_index_url_is_a_plain_web_address_and_is_never_quoted(text):
    assert Sources(" http://127.0.0.1:1/simple/ ").checked().index_url == "http://127.0.0.1:1/simple"
    with pytest.raises(InputError, match="index URL") as refusal:
        Sources(text).checked()
    assert "secret" not in str(refusal.value)
