"""A package index on loopback, and wheels to put in it."""

import contextlib
import hashlib
import html
import io
import json
import subprocess
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from filelock import FileLock
from packaging.utils import canonicalize_name

from pocket_agent.workspace.edits import digest

DOWNLOADS = Path(__file__).parents[1] / ".downloads"
LINUX = "cp314-cp314-manylinux_2_17_x86_64"
BROWSER = "cp314-cp314-pyemscripten_2026_0_wasm32"


def wheel(name, version="1.0", *needs, files=None, tag="py3-none-any", headers=(), plugin=None):
    """A file name and its bytes. By default the wheel has one module, which knows its version."""
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *headers]
    members = {
        **({f"{module}.py": f"VERSION = {version!r}\n"} if files is None else files),
        f"{info}/METADATA": "\n".join([*lines, *(f"Requires-Dist: {need}" for need in needs)]) + "\n",
        f"{info}/WHEEL": f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n",
        **({f"{info}/entry_points.txt": f"[pytest11]\n{name} = {plugin}\n"} if plugin else {}),
    }
    members[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in members)
    return f"{module}-{version}-{tag}.whl", zipped(members)


def zipped(members):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, text in members.items():
            archive.writestr(path, text)
    return data.getvalue()


def with_speedups(name, version="1.0", *needs):
    """A wheel for Linux, whose compiled module is optional."""
    source = "try: from ._fast import SPEED\nexcept ImportError: SPEED = 'slow'"
    files = {f"{name}/__init__.py": source, f"{name}/_fast.cpython-314-x86_64-linux-gnu.so": "ELF"}
    return wheel(name, version, *needs, files=files, tag=LINUX)


def pip_download(folder, *arguments):
    """The files that pip gives. They are fetched once, into a folder that git ignores."""
    target = DOWNLOADS / folder
    with FileLock(target.with_name(f"{target.name}.lock")):
        if not target.is_dir():
            draft = target.with_name(f"{target.name}.partial")
            command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", f"--dest={draft}"]
            subprocess.run([*command, "--disable-pip-version-check", *arguments], check=True)
            draft.rename(target)
    return sorted(target.iterdir())


def published_wheels(*pins):
    """Other people's wheels: for the browser's Python, or where there is none, for Linux."""
    if not pins:
        return []
    platforms = "pyemscripten_2026_0_wasm32", "manylinux_2_28_x86_64", "manylinux2014_x86_64"
    options = ["--python-version=3.14", "--ignore-requires-python", "--only-binary=:all:"]
    options += [f"--platform={each}" for each in platforms]
    paths = pip_download(f"wheels/{digest(' '.join(pins).encode())[:12]}", *options, *pins)
    return [(path.name, path.read_bytes()) for path in paths]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        index = self.server
        index.requests.append((self.path, self.headers))
        index.gate.wait()
        folder, _, name = self.path.strip("/").partition("/")
        files = [each for each in index.files if canonicalize_name(each.partition("-")[0]) == name]
        if folder == "moved":
            self._answer(301, location=f"/simple/{name}/")
        elif folder == "files" and name in index.files:
            self._answer(200, index.damaged.get(name, index.files[name]), "application/octet-stream")
        elif folder == "pyodide" and name in index.distribution:
            self._answer(200, index.distribution[name], "application/octet-stream")
        elif folder == "simple" and files:
            self._answer(200, *self._page(name, files))
        else:
            self._answer(404)

    def _page(self, name, files):
        digests = {each: hashlib.sha256(self.server.files[each]).hexdigest() for each in files}
        if self.server.as_json:
            entries = [
                {"filename": each, "url": f"../../files/{each}", "hashes": {"sha256": sha256}}
                | self.server.facts.get(each, {})
                for each, sha256 in digests.items()
            ]
            page = {"meta": {"api-version": "1.0"}, "name": name, "files": entries}
            return json.dumps(page).encode(), "application/vnd.pypi.simple.v1+json"
        return "\n".join(self._link(*each) for each in digests.items()).encode(), "text/html"

    def _link(self, name, sha256):
        facts = self.server.facts.get(name, {})
        data = "".join(f" data-{k}" + ("" if v is True else f'="{html.escape(v)}"') for k, v in facts.items())
        return f'<a href="../../files/{name}#sha256={sha256}"{data}>{html.escape(name)}</a>'

    def _answer(self, status, body=b"", kind="text/plain", **headers):
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            for name, value in {"Content-Type": kind, "Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            if status in self.server.cors_statuses:
                self.send_header("Access-Control-Allow-Origin", "*")
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class PackageIndex(ThreadingHTTPServer):
    """Lists in `requests` what it was asked for. While `gate` is cleared, it does not answer."""

    def __init__(self, *wheels, as_json=False, cors_statuses=(200, 301, 404)):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.files, self.damaged, self.requests = dict(wheels), {}, []
        self.facts = {}
        """What the pages say about a file, such as `yanked`."""
        self.distribution = {}
        self.pyodide_url = f"http://127.0.0.1:{self.server_port}/pyodide"
        self.as_json, self.cors_statuses = as_json, cors_statuses
        self.url = f"http://127.0.0.1:{self.server_port}/simple"
        self.gate = threading.Event()
        self.gate.set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def distribute(self, *archives, depends=None, abi="2026_0"):
        """Serves these as the Pyodide distribution is laid out. A .zip is a shared library."""
        packages = {}
        for file_name, data in archives:
            name, version = file_name.removesuffix(".zip").split("-")[:2]
            is_library = file_name.endswith(".zip")
            packages[canonicalize_name(name)] = {
                "name": name,
                "version": version,
                "file_name": file_name,
                "install_dir": "dynlib" if is_library else "site",
                "package_type": "shared_library" if is_library else "package",
                "sha256": hashlib.sha256(data).hexdigest(),
                "depends": (depends or {}).get(name, []),
            }
        lock = {"info": {"abi_version": abi}, "packages": packages}
        self.distribution = {**dict(archives), "pyodide-lock.json": json.dumps(lock).encode()}

    def downloads(self):
        return [path.rpartition("/")[2] for path, _ in self.requests if path.endswith((".whl", ".zip"))]

    def stop(self):
        self.gate.set()
        self.shutdown()
        self.server_close()

    def __exit__(self, *_):
        self.stop()
