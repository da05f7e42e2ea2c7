import asyncio
import json
import os
import sys

import pytest

from pocket_agent.errors import InputError
from pocket_agent.native.loading import load_project, load_task
from pocket_agent.projects.entries import File, Folder
from pocket_agent.projects.importing import import_additions, import_project
from pocket_agent.projects.limits import MB
from pocket_agent.projects.skipping import Reason, Skipped, describe_skipped
from pocket_agent.traces.file import dump_trace
from tests.engine import new_log
from tests.projects.packing import git, picked, tarred, unpack, written, zipped

SHOP = {"src/cart.py": b"\xef\xbb\xbfx = 1\r\n", "tests/test_cart.py": b"# caf\xe9", ".flake8": b"\0\1"}
# In two parts, so that this file holds no key.
KEY = "-----BEGIN RSA PRIVATE" + " KEY-----\n" + "A" * 64 + "\n"


@pytest.fixture(params=["zip", "tar.gz", "folder", "loose"])
def bring(request, tmp_path):
    async def bring(files, include=()):
        if request.param == "loose":
            return await import_project([picked(*file) for file in files.items()], include=include)
        if request.param == "folder":
            return load_task(written(tmp_path / "shop", files), include=include)
        path = tmp_path / f"shop.{request.param}"
        path.write_bytes(zipped(files) if request.param == "zip" else tarred(files))
        return load_task(path, include=include)

    return bring


def reasons(imported):
    return {item.path: item.reason for item in imported.skipped}


async def never():
    raise AssertionError("This was not to be opened.")


@pytest.mark.parametrize("wrapper", ["", "shop-main", "shop/shop"])
async def test_every_byte_arrives_and_wrappers_come_off(bring, wrapper):
    files = {f"{wrapper}/{path}".lstrip("/"): data for path, data in SHOP.items()}
    imported = await bring(files | {"__MACOSX/shop/._cart.py": "x", ".DS_Store": "x"})
    assert (imported.project.files, imported.wrapper) == (SHOP, wrapper)


@pytest.mark.parametrize("path", ["src/a.py", "tests/test_a.py", "shop/__init__.py", "src/shop/a.py"])
async def test_a_lone_source_folder_or_package_is_no_wrapper(bring, path):
    assert list((await bring({path: ""})).project.files) == [path]


async def test_a_root_with_a_stray_init_is_still_unwrapped(bring):
    assert (await bring({"shop/__init__.py": "", "shop/pyproject.toml": ""})).wrapper == "shop"


async def test_what_is_skipped_is_listed_once_with_its_reason(bring):
    clutter = ["node_modules/a/b.js", "node_modules/c.js", "py311/pyvenv.cfg", "py311/lib/a.py", ".git/HEAD"]
    clutter += ["src/__pycache__/a.pyc", ".env", "src/.env.local", "id_rsa", "vendor/autoload.php"]
    kept = {".env.example": b"", "secrets.py": b"", "src/vendor/six.py": b"", "venv/__init__.py": b""}
    kept |= {"ca.pem": b"-----BEGIN CERTIFICATE-----", "pem.py": f"START = {KEY.splitlines()[0]!r}".encode()}
    keys = {"a.pem": KEY, "b.json": f'{{"key": {KEY!r}}}', "c.txt": KEY.encode("utf-16")}
    imported = await bring(SHOP | kept | keys | dict.fromkeys(clutter, ""))
    assert imported.project.files == SHOP | kept
    assert describe_skipped(imported.skipped) == [
        ".env, id_rsa, src/.env.local: may hold secrets",
        "a.pem, b.json, c.txt: holds a private key",
        "py311/: a virtual environment",
        "node_modules/, vendor/: installed packages",
        ".git/: version control data",
        "src/__pycache__/: a cache",
    ]


async def test_an_environment_made_in_the_root_is_skipped(bring):
    imported = await bring(SHOP | {"pyvenv.cfg": "", "bin/activate": ""})
    assert reasons(imported) == {"bin/": Reason.ENVIRONMENT}


async def test_a_person_can_include_secrets_and_ignored_files_one_by_one(bring):
    files = {".gitignore": "data/\nout/\n.env\n", ".env": "", "a.pem": KEY, "b.pem": KEY}
    files |= dict.fromkeys(["data/a", "data/.env", "out/a", "out/b"], "")
    imported = await bring(files, include=[".env", "a.pem", "data/", "out/a"])
    assert reasons(imported) == {
        "b.pem": Reason.PRIVATE_KEY,
        "data/.env": Reason.SECRET,
        "out/b": Reason.IGNORED,
    }
    assert list(imported.project.files) == [".env", ".gitignore", "a.pem", "data/a", "out/a"]


async def test_a_fixture_that_is_named_as_clutter_can_be_included_and_its_neighbours_stay_out(bring):
    asked = ["t/.DS_Store", "t/__pycache__/a.pyc", "t/env", "t/repo/.hg", "t/Icon\r", "node_modules"]
    come = [*asked[:2], "t/env/pyvenv.cfg", "t/env/lib/site-packages/a.pyc", "t/repo/.hg/store"]
    stay = ["t/Thumbs.db", "t/__pycache__/b.pyc", "t/env/.env", "t/Icon\r", "node_modules/a.js"]
    imported = await bring(SHOP | dict.fromkeys([*come, *stay], ""), include=asked)
    assert set(imported.project.files) == {*SHOP, *come}
    assert "installed packages" in imported.why_not_included("node_modules")


async def test_a_test_that_fails_for_a_skipped_file_is_told_which_and_how_to_include_it(runner, tmp_path):
    tests = """
def test_direct(): open("samples/.DS_Store")
def test_copied(): open("/tmp/out/.DS_Store")
def test_folder(): open("data/a b.csv")
def test_module(): import generated
def test_own(): open(".git/HEAD")
def test_other(): assert {"data": 1}["data"] == 2
"""
    files = dict.fromkeys(["samples/.DS_Store", "data/a b.csv", "generated.py", ".git/HEAD"], "")
    written(tmp_path, files | {"test_it.py": tests, ".gitignore": "data/\ngenerated.py"})
    run = await runner.run_tests(load_project(tmp_path))
    direct, copied, folder, module, own, other = (each.message.splitlines()[-1] for each in run.results)
    assert direct == copied
    assert "(left by the operating system). If the test needs it, pass --include samples/.DS_Store" in direct
    assert "--include data/," in folder and "--include generated.py," in module
    assert own == "Import left out .git/ (version control data)."
    assert "Import left out" not in other


@pytest.mark.parametrize(
    ("outer", "inner"),
    [
        ("*.log\nbuild/\n", "!keep.log\n!build/\n"),
        ("\ufeff/a.py\r\nbuild\r\n!build/a.py\r\n", "/a.py\n"),
        ("*\n!*/\n!*.py\n", ""),
        ("sub/*\n!sub/build\n*.log\n", ""),
        ("/**\n!/sub\n!sub/**/\n!a.py\n", "**/\n"),
        ("build/**\n!build/a.py\n", "**/a.log"),
        ("[\n!\n\\\n[z-a]\n# a.py\n*.log  \n", ""),
    ],
)
def test_nested_gitignores_select_what_git_selects(tmp_path, outer, inner):
    folders, names = ["", "build/", "sub/", "sub/build/"], ["a.py", "a.log", "keep.log"]
    files = {folder + name: "" for folder in folders for name in names}
    written(tmp_path, files | {".gitignore": outer, "sub/.gitignore": inner})
    git(tmp_path, "init")
    git(tmp_path, "add", "--force", "sub/build/keep.log")
    expected = git(tmp_path, "ls-files", "--cached", "--others", "--exclude-standard").decode().split()
    assert list(load_project(tmp_path).files) == sorted(expected)


async def test_an_sdist_keeps_what_its_gitignore_lists_and_a_working_folder_does_not(bring, request):
    imported = await bring({"a-1/PKG-INFO": "", "a-1/.gitignore": "*.c", "a-1/a.c": "", "a-1/.env": ""})
    is_archive = request.node.callspec.id not in ("folder", "loose")
    assert list(imported.project.files) == [".gitignore", "PKG-INFO", *["a.c"] * is_archive]
    packed_by_hand = await bring({"shop/PKG-INFO": "", "shop/.gitignore": "*.c", "shop/a.c": ""})
    assert "a.c" not in packed_by_hand.project.files


async def test_a_generated_version_file_is_kept_although_ignored(bring):
    assert "a/_version.py" in (await bring({".gitignore": "_version.py", "a/_version.py": ""})).project.files


@pytest.mark.parametrize(
    ("paths", "language"),
    [
        ("a.js a.test.js", "javascript"),
        ("package.json index.mjs", "javascript"),
        ("a.ts test/a.ts requirements.txt scripts/release.py", "javascript"),
        ("package.json static/a.js static/b.js test_app.py", "python"),
        ("pyproject.toml tests/test_a.py web/a.test.js web/b.test.js", "python"),
        ("README.md", "python"),
    ],
)
async def test_the_language_is_recognised(paths, language):
    assert (await import_project([picked(path, "") for path in paths.split()])).project.language == language


async def test_nothing_that_is_skipped_is_opened_or_counted():
    async def children():
        unwanted = [Folder("node_modules", never), Folder("data", never), File("a.db", 90 * MB, never)]
        return [*unwanted, File(".env", 1, never), picked(".gitignore", "data/\n*.db")]

    assert list((await import_project([Folder("shop", children)])).project.files) == [".gitignore"]
    packages = [File(f"node_modules/{n}.js", MB, never) for n in range(6000)]
    imported = await import_project([picked("a.js", ""), *packages])
    assert imported.skipped == (Skipped("node_modules/", Reason.PACKAGES),)


@pytest.mark.parametrize(
    ("sizes", "cause"),
    [
        ([0] * 5001, "limit of 5,000"),
        ([5 * MB] * 10 + [1], "50 MB unpacked"),
        ([5 * MB + 1], "0.py .* 5 MB a file"),
    ],
)
async def test_a_project_past_a_limit_is_refused_before_anything_is_read(sizes, cause):
    with pytest.raises(InputError, match=cause):
        await import_project([File(f"{n}.py", size, never) for n, size in enumerate(sizes)])


async def test_a_project_at_every_limit_is_imported_while_other_tasks_get_turns():
    files = {f"p{n % 50}/{n}.py": bytes(5 * MB if n < 10 else 0) for n in range(5000)}
    importing = asyncio.ensure_future(unpack(zipped(files)))
    turns = 0
    while not importing.done():
        turns += 1
        await asyncio.sleep(0)
    assert importing.result().project.files == files
    assert turns > 2


@pytest.mark.parametrize("pack", [zipped, tarred])
async def test_work_grows_in_step_with_the_project(pack):
    async def calls(count):
        data = pack({f"p{n // 10}/{n}.py" if n % 10 else f"p{n // 10}/.gitignore": "x" for n in range(count)})
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            await unpack(data)
        finally:
            sys.setprofile(None)
        return len(events)

    await calls(10)
    assert await calls(800) < 4.4 * await calls(200)


async def test_an_empty_project_is_refused_with_what_was_skipped(bring):
    with pytest.raises(InputError, match=r"empty.*node_modules/: installed packages"):
        await bring({"node_modules/a.js": ""})


def test_links_pipes_and_unusable_names_on_disk_are_skipped(tmp_path):
    outside = written(tmp_path / "outside", {"private": "*"})
    shop = written(tmp_path / "shop", {"a.py": "", "back\\slash": "", "\x1b[2J": ""})
    (shop / "folder").symlink_to(outside)
    (shop / ".gitignore").symlink_to(outside / "private")
    os.mkfifo(shop / "pipe")
    imported = load_task(shop)
    assert list(imported.project.files) == ["a.py"]
    assert reasons(imported) == {
        "folder": Reason.LINK_OUTSIDE,
        ".gitignore": Reason.LINK_OUTSIDE,
        "pipe": Reason.SPECIAL,
        "back\\slash": Reason.BAD_NAME,
        "\\x1b[2J": Reason.BAD_NAME,
    }


async def test_a_file_that_cannot_be_read_is_listed():
    async def gone():
        raise OSError

    imported = await import_project([picked("a.py", ""), File("b.py", 1, gone), Folder("c", gone)])
    assert reasons(imported) == {"b.py": Reason.UNREADABLE, "c/": Reason.UNREADABLE}


@pytest.mark.parametrize(
    ("source", "cause"),
    [("no/such", "does not exist"), ("", "not a path"), (os.devnull, "neither"), ("demo:x", "x")],
)
def test_an_unusable_source_is_named(source, cause):
    with pytest.raises(InputError, match=cause):
        load_project(source)


def test_a_demo_is_loaded_by_name_and_seed():
    project = load_project("demo:javascript", seed=3)
    assert (project.language, project.seed) == ("javascript", 3)


async def test_an_earlier_runs_trace_is_skipped_since_it_holds_files_that_a_policy_may_deny(bring):
    trace = dump_trace(new_log())
    tidy = json.dumps(json.loads(trace), indent=2)
    imported = await bring(SHOP | {"run.json": trace, "kept.json": trace, "tidy.json": tidy}, ["kept.json"])
    assert reasons(imported) == {"run.json": Reason.TRACE, "tidy.json": Reason.TRACE}
    assert "kept.json" in imported.project.files


async def test_a_trace_past_the_size_limit_is_skipped_too_and_refused_only_if_included(bring):
    files = SHOP | {"run.json": dump_trace(new_log()) + " " * 5 * MB}
    imported = await bring(files)
    assert (imported.project.files, reasons(imported)) == (SHOP, {"run.json": Reason.TRACE})
    with pytest.raises(InputError, match=r"run\.json is too large"):
        await bring(files, ["run.json"])


async def test_the_traces_of_many_runs_do_not_add_up_to_the_projects_limit(bring):
    trace = dump_trace(new_log()) + " " * 4 * MB
    imported = await bring(SHOP | {f"runs/{number}.json": trace for number in range(13)})
    assert (imported.project.files, len(imported.skipped)) == (SHOP, 13)


async def test_any_other_file_past_the_size_limit_is_refused(bring):
    with pytest.raises(InputError, match=r"data\.json is too large"):
        await bring(SHOP | {"data.json": '{"format": "other"}' + " " * 5 * MB})


async def test_additions_keep_their_folder_and_may_all_be_skipped():
    added = await import_additions([picked("helpers/util.py", b"x = 1")])
    assert dict(added.project.files) == {"helpers/util.py": b"x = 1"}
    added = await import_additions([picked(".env", b"TOKEN=1")])
    assert (len(added.project.files), added.skipped) == (0, (Skipped(".env", Reason.SECRET),))


COPIES = """.env~|.env copy|.env copy 2|.env (1)|..env.swp|#.env#|Copy of .env|.env.~1~|secrets.toml.bak
|.secrets.toml.swo|secrets copy.toml|credentials - Copy.json|credentials (1).json|secrets_old.yaml|id_rsa.old
|server.key.2026-01-31|terraform.tfstate.backup|.flaskenv|token.json|terraform.tfvars|.docker/config.json
|.env2|secrets.toml.bak-20260131|secrets.toml.old1|secrets.toml.tmp"""
HARMLESS = ".docker/Dockerfile|id_rsa.pub|secrets.toml.example|secrets_old.py|config.env.js|tokens.json"


async def test_a_copy_or_a_backup_of_a_secret_is_as_secret(bring):
    secret, harmless = COPIES.replace("\n", "").split("|"), HARMLESS.split("|")
    imported = await bring(dict.fromkeys([*secret, *harmless], "x"))
    assert list(imported.project.files) == sorted(harmless)
    assert set(reasons(imported).values()) == {Reason.SECRET}


async def test_a_copy_of_an_ignored_file_is_ignored_too(bring):
    names = ["local.py", "local.py~", ".local.py.swp", "local copy.py", "test_save.py", "a.h5"]
    imported = await bring({".gitignore": "local.py\ntest.py\n*.h"} | dict.fromkeys(names, ""))
    assert list(imported.project.files) == [".gitignore", "a.h5", "test_save.py"]


def test_a_subfolder_has_all_the_rules_of_its_repository(tmp_path):
    files = dict.fromkeys(["a.py", "local_settings.py", "mine.txt", "data/a", "kept.log", "PKG-INFO"], "")
    backend = written(tmp_path / "backend", files | {".gitignore": "*.log"})
    git(tmp_path, "init", "-q")
    written(tmp_path, {".gitignore": "local_settings.py\n/backend/data/", ".git/info/exclude": "mine.txt"})
    git(tmp_path, "add", "--force", "backend/kept.log")
    imported = load_task(backend)
    assert list(imported.project.files) == [".gitignore", "PKG-INFO", "a.py", "kept.log"]
    assert reasons(imported) == dict.fromkeys(["data/", "local_settings.py", "mine.txt"], Reason.IGNORED)
    assert "data/a" in load_task(backend, include=["data"]).project.files


@pytest.mark.parametrize("ignored", ["*", "tmp/", "shop"])
def test_a_folder_that_its_repository_ignores_whole_is_still_a_project(tmp_path, ignored):
    git(tmp_path, "init", "-q")
    written(tmp_path, {".gitignore": ignored, "tmp/shop/a.py": "", "tmp/shop/b/c.py": ""})
    imported = load_task(tmp_path / "tmp/shop")
    assert (list(imported.project.files), imported.git_prefix) == (["a.py", "b/c.py"], "tmp/shop/")


def test_asking_git_runs_nothing_that_the_repository_names(tmp_path):
    written(tmp_path, {"a.py": ""})
    git(tmp_path, "init", "-q")
    git(tmp_path, "add", "a.py")
    git(tmp_path, "config", "core.fsmonitor", "touch ran; false")
    assert list(load_project(tmp_path).files) == ["a.py"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("cause", ["No such file", "index"])
def test_if_git_cannot_answer_only_a_folder_with_rules_above_it_is_refused(tmp_path, monkeypatch, cause):
    written(tmp_path, {".gitignore": "", "backend/b.py": ""})
    git(tmp_path, "init", "-q")
    if cause == "index":
        (tmp_path / ".git/index").write_text("damaged")
    else:
        monkeypatch.setenv("PATH", "")
    assert list(load_project(tmp_path).files) == [".gitignore", "backend/b.py"]
    with pytest.raises(InputError, match=f"git could not say .*{cause}"):
        load_project(tmp_path / "backend")


def test_files_that_git_tracks_in_an_ignored_folder_are_a_project(tmp_path):
    git(tmp_path, "init", "-q")
    written(tmp_path, {".gitignore": "tmp/", "tmp/shop/a.py": "", "tmp/shop/local.py": ""})
    git(tmp_path, "add", "--force", "tmp/shop/a.py")
    assert "a.py" in load_project(tmp_path / "tmp/shop").files


def test_a_single_file_knows_its_place_in_a_repository_even_if_that_ignores_it(tmp_path):
    git(tmp_path, "init", "-q")
    written(tmp_path, {".gitignore": "a.py", "katas/a.py": ""})
    imported = load_task(tmp_path / "katas/a.py")
    assert (list(imported.project.files), imported.git_prefix) == (["a.py"], "katas/")
