"""Symbolic links, from import to the patch."""

import json
import os
import subprocess
import sys
import tarfile

import pytest

from pocket_agent.errors import InputError, ToolError
from pocket_agent.native.loading import load_project, load_task
from pocket_agent.native.writing import write_changes
from pocket_agent.projects.export import make_zip
from pocket_agent.projects.importing import import_additions, import_project
from pocket_agent.projects.patch import make_patch
from pocket_agent.projects.skipping import Reason
from pocket_agent.runs import start_run
from pocket_agent.traces.file import dump_trace, load_trace
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from tests.native_pytest import native_environment
from tests.projects.packing import git, linked, on_disk, picked, tarred, unpack, zipped_with_links
from tests.sandbox.javascript import node

FILES = {"lib/calc.py": "x = 1\n", "lib/data/a.txt": "a\n", "setup.cfg": ""}
LINKS = {"app/calc.py": "../lib/calc.py", "shared": "lib/data/", "chain.py": "app/calc.py"}
ENDS = {"app/calc.py": "lib/calc.py", "shared": "lib/data", "chain.py": "lib/calc.py"}


@pytest.fixture(params=["zip", "tar.gz", "folder"])
def bring(request, tmp_path):
    def bring(files, links, include=()):
        path = tmp_path / f"shop.{request.param}"
        if request.param == "zip":
            path.write_bytes(zipped_with_links(files, links))
        elif request.param == "tar.gz":
            members = {link: {"type": tarfile.SYMTYPE, "linkname": to} for link, to in links.items()}
            path.write_bytes(tarred(files | members))
        elif not path.exists():
            linked(path, files, links)
        return load_task(path, include=include)

    return bring


def reasons(imported):
    return {item.path: item.reason for item in imported.skipped}


def test_links_to_files_to_folders_and_to_links_give_a_file_more_names(bring):
    imported = bring(FILES, LINKS | {"up.py": "shared/../calc.py"})
    files = imported.project.files
    assert (files.links, imported.skipped) == (ENDS | {"up.py": "lib/calc.py"}, ())
    edited = files.write("chain.py", "x = 2\n").write("shared/b.txt", "b")
    assert {edited[name] for name in ("lib/calc.py", "app/calc.py", "chain.py")} == {b"x = 2\n"}
    assert [edit.path for edit in edited.changes_since(files)] == ["lib/calc.py", "lib/data/b.txt"]


def test_a_link_that_cannot_be_followed_is_left_out_with_its_reason(bring):
    expected = {
        "out": ("../elsewhere", Reason.LINK_OUTSIDE),
        "absolute": ("/no/such/place", Reason.LINK_OUTSIDE),
        "by_way_of": ("out/x", Reason.LINK_OUTSIDE),
        "gone": ("lib/gone.py", Reason.LINK_TO_NOTHING),
        "ping": ("pong", Reason.LINK_LOOP),
        "pong": ("ping", Reason.LINK_LOOP),
        "root": (".", Reason.LINK_LOOP),
        "lib/data/up": ("..", Reason.LINK_LOOP),
        "one/to_two": ("../two", Reason.LINK_LOOP),
        "two/to_one": ("../one", Reason.LINK_LOOP),
    }
    imported = bring(FILES | {"one/a": "", "two/b": ""}, LINKS | {k: v[0] for k, v in expected.items()})
    assert reasons(imported) == {link: reason for link, (_, reason) in expected.items()}
    assert imported.project.files.links == ENDS


def test_an_absolute_link_that_stays_inside_a_folder_is_followed(tmp_path):
    shop = linked(tmp_path / "shop", FILES, {"calc.py": tmp_path / "shop/lib/calc.py"})
    assert load_project(shop).files.links == {"calc.py": "lib/calc.py"}


async def test_the_links_that_a_browser_hides_are_listed_as_skipped_from_the_index_of_git(tmp_path):
    files = FILES | {".env": "1", "é/a.txt": ""}
    more = {"é/b.txt": "./a.txt", "out": "../x", "alias": ".env", "node_modules/x": "../lib"}
    shop = linked(tmp_path / "shop", files | {"node_modules/a.js": ""}, LINKS | more)
    git(shop, "init")
    git(shop, "add", ".")
    shown = {path: data for path, data in on_disk(shop).items() if not (shop / path).is_symlink()}
    imported = await import_project([picked(f"shop/{path}", data) for path, data in shown.items()])
    assert not imported.project.files.links
    hidden = {path for path, reason in reasons(imported).items() if reason is Reason.LINK_HIDDEN}
    assert hidden == {*LINKS, *more} - {"node_modules/x"}
    (shop / "chain.py").unlink()
    assert "chain.py" not in load_project(shop).files


@pytest.mark.parametrize(
    "links",
    [
        {".env": "env/dev"},
        {".env": "./env/dev"},
        {"lib/.env": "../env/dev"},
        {".ssh": "env/"},
        {".env": "current", "current": "env/dev"},
    ],
)
async def test_what_a_secret_name_links_to_is_secret_even_if_the_browser_hides_the_link(tmp_path, links):
    links = links | {"a.env": "b.env", "b.env": "a.env", "out.env": "../x", "calc.py": "lib/calc.py"}
    shop = linked(tmp_path / "shop", FILES | {"env/dev": "TOKEN=1"}, links)
    git(shop, "init")
    git(shop, "add", ".")
    shown = [picked(f"shop/{path}", data) for path, data in on_disk(shop).items() if path not in links]
    imported = await import_project(shown)
    assert (set(imported.project.files), reasons(imported)["env/dev"]) == (set(FILES), Reason.SECRET)
    assert "env/dev" in (await import_project(shown, include=["env/dev"])).project.files


def test_a_link_brings_in_nothing_that_is_skipped(bring):
    key = "-----BEGIN RSA PRIVATE" + " KEY-----\nhunter2"
    hidden = dict.fromkeys((".env", ".git/config", "build/out.txt", "conf/.env"), "hunter2") | {"k.txt": key}
    links = {"a": ".env", "b": ".git/config", "c": "build/out.txt", "d": "build", "e": "k.txt", "f": "a"}
    imported = bring(hidden | {".gitignore": "build/", "conf/app.ini": ""}, links | {"settings": "conf"})
    assert list(imported.project.files) == [".gitignore", "conf/app.ini", "settings/app.ini"]
    assert {reasons(imported)[link] for link in links} == {Reason.LINK_TO_SKIPPED}


def test_what_a_secret_name_links_to_is_secret_until_it_is_included(bring):
    files, links = FILES | {"env/dev": "TOKEN=1", "keys/a": "1"}, {".env": "env/dev", ".ssh": "keys"}
    assert reasons(bring(files, links)) == dict.fromkeys((".env", "env/dev", ".ssh", "keys/a"), Reason.SECRET)
    assert bring(files, links, [".env"]).project.files[".env"] == b"TOKEN=1"


def test_an_ignored_link_does_not_take_its_target_away(bring):
    imported = bring(FILES | {".gitignore": "current"}, {"current": "lib"})
    assert reasons(imported) == {"current": Reason.IGNORED}
    assert "lib/calc.py" in imported.project.files


def test_links_that_multiply_names_are_left_out_and_the_project_opens(bring):
    links = {f"d{n}/{side}": f"../d{n + 1}" for n in range(30) for side in "ab"}
    imported = bring({f"d{n}/x.py": "" for n in range(31)}, links)
    assert reasons(imported) == dict.fromkeys(links, Reason.TOO_MANY_LINKS)
    assert len(imported.project.files) == 31


def test_a_linked_file_counts_once_against_the_limits(bring):
    imported = bring({"big.bin": b"\0" * 4_000_000}, {f"copy{n}": "big.bin" for n in range(60)})
    assert load_trace(dump_trace(start_run(imported.project))).files == imported.project.files
    assert len(imported.project.files) == 61


def test_a_path_that_cannot_be_included_has_a_cause(bring):
    causes = {
        "node_modules/a.js": "node_modules/ is skipped (installed packages).",
        "out": "out is skipped (a link that leaves the project).",
        "alias": "alias is skipped (a link to something that is skipped). Include what",
        "shared/.env": "lib/data/.env is skipped (may hold secrets). Include it by that path.",
        "typo": "the project has no such file or folder",
    }
    files = FILES | {"node_modules/a.js": "", ".env": "", ".npmrc": "", "lib/data/.env": ""}
    imported = bring(files, LINKS | {"out": "../x", "alias": ".env"}, [*causes, "./.npmrc"])
    assert all(imported.why_not_included(path).startswith(cause) for path, cause in causes.items())
    assert imported.why_not_included("./.npmrc") == ""


async def test_an_archive_that_is_added_to_an_open_project_lists_its_links_as_skipped():
    added = await import_additions([picked("more.zip", zipped_with_links(FILES, LINKS))])
    assert (list(added.project.files), reasons(added)) == (list(FILES), dict.fromkeys(LINKS, Reason.LINK))


@pytest.mark.parametrize("how", ["patch", "write"])
def test_changes_go_to_the_target_and_the_links_stay(tmp_path, how):
    shop = linked(tmp_path / "shop", FILES, LINKS)
    imported = load_task(shop)
    before = imported.project.files
    after = before.write("app/calc.py", "x = 2\n").move("shared/a.txt", "shared/b.txt")
    if how == "patch":
        git(shop, "apply", stdin=make_patch(before, after))
    else:
        write_changes(imported, after)
    assert {link: os.readlink(shop / link) for link in LINKS} == LINKS  # noqa: PTH115 (it drops a slash)
    assert (shop / "lib/calc.py").read_text() == "x = 2\n"
    assert load_project(shop).files == after


async def test_an_exported_zip_has_the_links():
    files = Workspace(FILES, links=ENDS)
    assert (await unpack(make_zip(Project(files)))).project.files == files


@pytest.mark.parametrize("name", ["lib/calc.py", "chain.py", "shared/a.txt"])
def test_no_deletion_or_move_leaves_a_link_dangling(name):
    files = Workspace(FILES, links=ENDS)
    for change in files.delete, lambda path: files.move(path, "elsewhere.py"):
        with pytest.raises(ToolError, match=r"is a link to lib/.*would lead to nothing"):
            change(name)


@pytest.mark.parametrize(
    ("links", "cause"),
    [
        ({"a": "../outside"}, "outside the project"),
        ({"/a": "lib"}, "outside the project"),
        ({"a": "lib/./calc.py"}, "normal form"),
        ({"lib/up": "lib"}, "loops"),
        ({"a": "b", "b": "lib"}, "another link"),
        ({"lib": "setup.cfg"}, "clashes"),
        ({"setup.cfg/a": "lib"}, "clashes"),
        ({f"d{n}/{side}": f"d{n + 1}" for n in range(30) for side in "ab"}, "more names"),
        ({"a": 1}, "must be string"),
    ],
)
def test_a_trace_with_impossible_links_is_refused(links, cause):
    trace = json.loads(dump_trace(start_run(Project(FILES))))
    trace["events"][0]["project"]["files"] |= {link: {"link": to} for link, to in links.items()}
    with pytest.raises(InputError, match=cause):
        load_trace(json.dumps(trace))


AS_AT_HOME = """
import os, pathlib
from app import calc

ROOT = pathlib.Path(__file__).parent

def test_a_link_is_a_link():
    assert os.readlink(ROOT / "app/calc.py") == "../lib/calc.py"
    assert calc.__file__ == str(ROOT / "app/calc.py")
    assert pathlib.Path(calc.__file__).resolve() == ROOT / "lib/calc.py"

def test_both_names_are_one_file():
    assert not (ROOT / "lib/data/new.txt").exists()
    (ROOT / "shared/new.txt").write_text("new")
    assert sorted(os.listdir(ROOT / "lib/data")) == ["a.txt", "new.txt"]

def test_value():
    assert calc.x == 2
"""


async def test_pytest_sees_links_as_at_home_also_after_an_edit(runner, tmp_path):
    shop = linked(tmp_path / "shop", FILES | {"test_it.py": AS_AT_HOME}, LINKS)
    project = load_project(shop)
    command = [sys.executable, "-m", "pytest", "-q"]
    home = subprocess.run(command, cwd=shop, env=native_environment(), capture_output=True, text=True)
    assert "1 failed, 2 passed" in home.stdout
    assert [result.passed for result in (await runner.run_tests(project)).results] == [True, True, False]
    for fresh in False, True:
        edited = project.with_files(project.files.write("lib/calc.py", "x = 2\n"))
        tests = await runner.run_tests(edited, fresh=fresh)
        assert (tests.headline, tests.rewritten) == ("3 / 3 passing", ())


async def test_a_javascript_module_is_known_by_its_real_path_as_in_node(runner, tmp_path):
    files = {
        "lib/count.js": "import { start } from './start.js'; export const state = { start };",
        "lib/start.js": "export const start = 1;",
        "lib/checks.js": "+import { start } from './start.js'; test('real', () => assert.equal(start, 2));",
        "it.test.js": "+import * as a from './alias.js'; import * as b from './pkg/count.js';"
        "import * as c from './lib/count.js'; test('one module', () => assert.ok(a === c && b === c));",
    }
    links = {"alias.js": "lib/count.js", "pkg": "lib", "linked.test.js": "lib/checks.js"}
    real = node.project(files)
    expected, _ = await node.run_node(real, linked(tmp_path, {}, links))
    tests = await runner.run_tests(real.with_files(Workspace(real.files, links=links)))
    assert node.verdicts(tests) == {"it.test.js::one module": "passed", "linked.test.js::real": "red"}
    assert sorted(expected.values()) == ["passed", "red"]
