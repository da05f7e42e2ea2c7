"""A stand-in for GitHub's tree API and its raw host, written from GitHub's docs, over a real git repository.

As at GitHub, the two are different origins, any page may read them, and the raw host refuses a preflight.
"""

import contextlib
import json
import threading
import time
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

from tests.e2e.hosting import Host
from tests.projects.packing import git, linked

REPOSITORY = "someone/calc"
_EXPOSED = "ETag, Link, Location, Retry-After, X-RateLimit-Limit, X-RateLimit-Remaining, X-RateLimit-Reset"


def rate_limit(minutes):
    reset = int(time.time()) + minutes * 60 - 1
    return 403, b"{}", {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(reset)}


class GitHubServer:
    """`faults` maps the end of a path to a status, a body and headers, or to "cut", "stall" or "no cors"."""

    def __init__(self, folder):
        self.folder, self.faults, self.most_entries = folder, {}, 100_000
        self.calls, self.fetched, self.headers = [], [], []
        self.stalled, self.go_on = [], threading.Event()
        git(linked(folder, {}, {}), "init", "-q", "-b", "main")
        self._hosts = [Host(self, handler) for handler in (_Api, _Raw)]
        self.api_url, self.raw_url = (f"http://127.0.0.1:{host.server_port}" for host in self._hosts)

    def push(self, files, *, branch="main", links=(), submodules=()):
        """Gives the commit's hash."""
        git(self.folder, "checkout", "-q", "-B", branch)
        git(linked(self.folder, files, dict(links)), "add", "--force", ".")
        for path in submodules:
            git(self.folder, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},{path}")
        git(
            self.folder, "-c", "user.name=A", "-c", "user.email=a@example.com", "commit", "-q", "-m", "Change"
        )
        return git(self.folder, "rev-parse", "HEAD").decode().strip()

    def tree(self, path):
        repository, _, ref = path.removeprefix("/repos/").partition("/git/trees/")
        if repository.lower() == REPOSITORY and not git(self.folder, "branch"):
            return 409, b'{"message": "Git Repository is empty."}', {}
        if (listing := self._git(repository, "ls-tree", "-rtlz", ref)) is None:
            return 404, b'{"message": "Not Found"}', {}
        items = []
        for line in listing.decode().split("\0")[:-1]:
            facts, _, name = line.partition("\t")
            mode, kind, sha, size = facts.split()
            items.append({"path": name, "mode": mode, "type": kind, "sha": sha})
            if kind == "blob":
                items[-1]["size"] = int(size)
        tree = {"tree": items[: self.most_entries], "truncated": len(items) > self.most_entries}
        return 200, json.dumps(tree).encode(), {}

    def raw(self, path):
        _, owner, name, *parts = path.split("/")
        for end in range(1, len(parts)):
            blob = f"{'/'.join(parts[:end])}:{'/'.join(parts[end:])}"
            if (data := self._git(f"{owner}/{name}", "cat-file", "blob", blob)) is not None:
                return 200, data, {}
        return 404, b"404: Not Found", {}

    def _git(self, repository, *arguments):
        with contextlib.suppress(AssertionError):
            return git(self.folder, *arguments) if repository.lower() == REPOSITORY else None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.go_on.set()
        for host in self._hosts:
            host.stop()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        github, path = self.server.folder, unquote(urlsplit(self.path).path)
        github.headers.append({name.lower() for name in self.headers})
        status, body, headers = self.answer(github, path)
        fault = next((fault for end, fault in github.faults.items() if path.endswith(end)), None)
        if isinstance(fault, tuple):
            status, body, headers = fault
        elif fault == "stall":
            github.stalled.append(path)
            github.go_on.wait()
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {**({} if fault == "no cors" else self.cors), **headers}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body) + (fault == "cut")))
            self.end_headers()
            self.wfile.write(body)

    def do_HEAD(self):
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


class _Api(_Handler):
    cors = {"Access-Control-Allow-Origin": "*", "Access-Control-Expose-Headers": _EXPOSED}  # noqa: RUF012

    def answer(self, github, path):
        assert self.path.endswith("?recursive=1")
        github.calls.append(path.partition("/git/trees/")[2])
        return github.tree(path)


class _Raw(_Handler):
    cors = {"Access-Control-Allow-Origin": "*"}  # noqa: RUF012

    def answer(self, github, path):
        github.fetched.append(path.rpartition("/")[2])
        return github.raw(path)
