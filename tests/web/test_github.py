"""Reading a repository over HTTP, from a stand-in for GitHub."""

import asyncio
import re
from pathlib import Path

import pytest

from pocket_agent import InputError
from pocket_agent.native.transport import HttpxTransport
from pocket_agent.projects.github_address import parse_address
from pocket_agent.projects.limits import MAX_FILE_BYTES
from pocket_agent.projects.skipping import Reason
from pocket_agent.web.state.project import github
from pocket_agent.web.state.project.github import MAX_CONNECTIONS, GitHub
from tests.engine import CALC, TESTS
from tests.github_server import REPOSITORY, GitHubServer, rate_limit
from tests.projects.packing import git, unpack

FILES = {"calc.py": CALC.encode(), "tests/test_calc.py": TESTS.encode()}
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 9\n"
TRANSPORT = HttpxTransport()


@pytest.fixture
def server(tmp_path):
    with GitHubServer(tmp_path / "calc") as server:
        yield server


async def fetch(server, rest="", *, repository=REPOSITORY, include=(), **options):
    client = GitHub(TRANSPORT, server.api_url, server.raw_url, **options)
    return await client.import_files(
        await client.list_files(parse_address(repository + rest)), include=include
    )


async def test_a_repository_takes_one_call_and_gives_the_same_project_as_its_zip(server):
    odd = {
        "data/a b#%?é.bin": b"\xff\0\r\n",
        "empty.py": b"",
        ".gitignore": b"data/\n",
        "run.sh": b"#!/bin/sh",
    }
    skipped = {".env": "KEY=1", "node_modules/a/index.js": "1", "real-settings": "KEY=2"}
    links = {"tests/calc.py": "../calc.py", "out": "/etc", "prod.env": "real-settings", "node_modules/b": "a"}
    server.push(FILES | odd | skipped, links=links)
    progress = []
    imported = await fetch(server, on_progress=lambda *counts: progress.append(counts))
    zipped = await unpack(git(server.folder, "archive", "--format=zip", "--prefix=calc/", "HEAD"))
    assert (imported.project, imported.skipped) == (zipped.project, zipped.skipped)
    assert imported.project.files.real == FILES | odd
    assert server.calls == ["HEAD"]
    assert not {".env", "index.js", "real-settings", "b"} & {*server.fetched}
    assert progress[-7:] == [(done, 6) for done in range(7)]
    assert not any({"authorization", "cookie"} & names for names in server.headers)


async def test_submodules_and_lfs_files_are_listed_as_skipped_and_a_secret_can_be_included(server):
    server.push(FILES | {"model.bin": POINTER, ".env": "KEY=1"}, submodules=["vendor/other"])
    assert {item.path: item.reason for item in (await fetch(server)).skipped} == {
        ".env": Reason.SECRET,
        "model.bin": Reason.LFS,
        "vendor/other": Reason.SUBMODULE,
    }
    assert (await fetch(server, include=[".env"])).project.files == FILES | {".env": b"KEY=1"}
    with pytest.raises(InputError, match="vendor/other is a submodule"):
        await fetch(server, "/tree/main/vendor/other")


async def test_a_folder_is_found_on_a_branch_with_a_slash_at_a_commit_and_by_a_file_in_it(server):
    first = server.push({"README.md": "Course", "week 1/calc.py": "old", "week 10/other.py": ""})
    server.push({f"week 1/{path}": data for path, data in FILES.items()}, branch="fix/sum")
    project = (await fetch(server, "/tree/fix/sum/week%201")).project
    assert (project.name, project.files, server.calls) == ("week 1@fix/sum", FILES, ["fix", "fix/sum"])
    assert (await fetch(server, "/blob/fix/sum/week%201/calc.py#L2")).project == project
    assert (await fetch(server, f"/tree/{first}/week%201")).project.files == {"calc.py": b"old"}
    with pytest.raises(InputError, match="has no file or folder week 2 at main"):
        await fetch(server, "/tree/main/week%202")


async def test_a_cut_off_tree_is_refused_but_a_small_folder_of_it_opens(server):
    server.push({f"a/{n}.py": "" for n in range(9)} | {f"z/{path}": data for path, data in FILES.items()})
    server.most_entries = 5
    for rest in "", "/tree/main/a", "/tree/main/missing":
        with pytest.raises(
            InputError, match=r"GitHub cut its list of files short. Paste the address of a small"
        ):
            await fetch(server, rest)
    assert server.fetched == []
    assert (await fetch(server, "/tree/main/z")).project.files == FILES


async def test_the_limits_hold_before_anything_is_fetched(server):
    server.push(FILES | {"zoo.bin": bytes(MAX_FILE_BYTES + 1)}, links={"link.py": "calc.py"})
    with pytest.raises(InputError, match=r"zoo.bin is too large .* a file. Paste the address of a smaller"):
        await fetch(server)
    assert server.fetched == []


async def test_an_empty_a_private_and_a_missing_branch_are_each_named(server):
    with pytest.raises(InputError, match="someone/calc is empty"):
        await fetch(server)
    server.push(FILES)
    with pytest.raises(
        InputError, match=r"no public repository someone/hidden\. .* if the repository is private"
    ):
        await fetch(server, repository="someone/hidden")
    server.calls.clear()
    with pytest.raises(InputError, match="with a branch, tag or commit a"):
        await fetch(server, "/tree/a/b/c/d/e/f/g")
    assert len(server.calls) == 4


@pytest.mark.parametrize(
    ("where", "fault", "message"),
    [
        ("HEAD", (429, b"", {"Retry-After": "60"}), "rate limit is used up.* in about 1 minute,"),
        ("HEAD", (403, b"", {"Retry-After": "90"}), "rate limit is used up.* in about 2 minutes,"),
        ("HEAD", (403, b"", {"X-RateLimit-Remaining": "59"}), "HTTP 403 for someone/calc"),
        ("HEAD", (301, b"", {"Location": "/repositories/1"}), "someone/calc has moved"),
        ("HEAD", (200, b"<html>Sign in to the Wi-Fi", {}), "not a list of files"),
        ("HEAD", (200, b'{"tree": [1]}', {}), "not a list of files"),
        ("HEAD", "cut", "connection to GitHub failed while fetching someone/calc"),
        ("/calc.py", (429, b"", {}), "rate limit is used up.* in a few minutes"),
        ("/calc.py", (503, b"", {}), "HTTP 503 for calc.py"),
        ("/calc.py", (404, b"", {}), "calc.py is not the file that GitHub listed"),
        (
            "/calc.py",
            (200, CALC.replace("-", "+").encode(), {}),
            "calc.py is not the file that GitHub listed",
        ),
        ("/calc.py", (200, CALC.encode() * 9999, {}), "calc.py is not the file that GitHub listed"),
        ("/calc.py", "cut", "connection to GitHub failed while fetching calc.py"),
    ],
    ids=lambda value: str(value)[:30],
)
async def test_a_failure_says_what_happened(server, where, fault, message):
    server.push(FILES)
    server.faults[where] = fault
    with pytest.raises(InputError, match=message):
        await fetch(server)


async def test_the_rate_limit_says_when_it_ends(server):
    server.faults["HEAD"] = rate_limit(minutes=23)
    with pytest.raises(InputError, match=r"Try again in about 2[23] minutes"):
        await fetch(server)


async def test_a_silent_server_is_given_up(server, monkeypatch):
    monkeypatch.setattr(github, "IDLE_SECONDS", 0.05)
    server.faults["HEAD"] = "stall"
    with pytest.raises(InputError, match="GitHub sent nothing of someone/calc"):
        await fetch(server)


async def test_few_files_are_fetched_at_once_and_a_second_try_fetches_only_the_rest(server):
    server.push({"a.py": "first"} | {f"{n}.txt".rjust(7, "z"): str(n) for n in range(20)})
    server.faults[".txt"], blobs = "stall", {}
    task = asyncio.create_task(fetch(server, blobs=blobs))
    while len(server.stalled) < MAX_CONNECTIONS and not task.done():
        await asyncio.sleep(0.01)
    task.cancel()
    await asyncio.wait([task])
    assert task.cancelled() and len(server.fetched) == MAX_CONNECTIONS + 1
    server.go_on.set()
    assert len((await fetch(server, blobs=blobs)).project.files) == 21
    assert server.fetched.count("a.py") == 1


def test_the_page_names_githubs_own_hosts():
    page = (Path(__file__).parents[2] / "index.html").read_text(encoding="utf-8")
    assert re.findall(r'data-(?:api|raw)="(.*?)"', page) == [
        "https://api.github.com",
        "https://raw.githubusercontent.com",
    ]
