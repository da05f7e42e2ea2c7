"""The static site, as files by path: built from a checkout, or as a wheel carries it."""

import base64
import hashlib
import html
import json
from collections.abc import Iterator
from pathlib import Path

from pocket_agent.models.prices import price_table
from pocket_agent.sandbox.pack import pack
from pocket_agent.sitegen.cache import cached
from pocket_agent.sitegen.documents import licenses, manual
from pocket_agent.sitegen.vendor import ROOT, ensure_vendor, run_tool

PACKAGE = Path(__file__).resolve().parents[1]
PREBUILT = PACKAGE / "_site"
SERVICE_WORKER = "service-worker.js"
# In a folder that a build wrote: marks it as such, and lists the files.
RECORD = "pocket-agent-site.json"

# Not `mimetypes`: on Windows it reads the registry, where JavaScript is often text/plain.
CONTENT_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".json": "application/json",
    ".mjs": "text/javascript; charset=utf-8",
    ".png": "image/png",
    ".py": "text/plain; charset=utf-8",
    ".svg": "image/svg+xml",
    ".toml": "text/plain; charset=utf-8",
    ".wasm": "application/wasm",
}

_COPIED = ("index.html", "pyscript.toml", "py/main.py")
# These are served as bundles, from vendor/.
_BUNDLED = ("static/sandbox/javascript/", "static/editor.js")
# The guest reaches the workers inside the runtime.
_NOT_FOR_THE_PAGE = tuple(
    f"pocket_agent/{name}/" for name in ("cli", "integrations", "native", "sitegen", "sandbox/guest")
)
_SHARED_WITH_THE_GUEST = tuple(
    f"pocket_agent/sandbox/guest/{name}.py"
    for name in ("__init__", "project/__init__", "project/local_packages", "project/setup_arguments")
)
_DEMO = PACKAGE / "demos" / "python" / "project"

# The sandbox's frame inherits this policy, so it allows that frame's script and workers too.
# PyScript needs eval. A model's endpoint is whatever the user names, and a local one is plain http.
_POLICY = (
    "default-src 'none'; script-src 'self' blob: 'unsafe-eval' 'wasm-unsafe-eval' {frame}; "
    "worker-src 'self' blob:; style-src 'self'; img-src 'self' data:; connect-src 'self' https: http:; "
    "base-uri 'none'; form-action 'none'"
)


def site_files() -> dict[str, bytes]:
    """Every URL in the site is relative, and no file needs a special header."""
    if PREBUILT.is_dir():
        return {name: content for name, content in _read_folder(PREBUILT).items() if name != RECORD}
    vendor = ensure_vendor()
    files = {name: (ROOT / name).read_bytes() for name in _COPIED} | _read_folder(ROOT / "static", "static/")
    worker = files.pop(f"static/{SERVICE_WORKER}")
    del files["static/vendor/stamp"]
    files = {name: content for name, content in files.items() if not name.startswith(_BUNDLED)}
    files["py/pocket_agent.bin"] = _page_python(vendor)
    files["index.html"] = _fill_index(files["index.html"], frame_script=files["static/sandbox/frame.js"])
    files |= manual(ROOT / "docs")
    notices = {name: files.pop(name) for name in list(files) if name.startswith("static/vendor/licenses/")}
    notices["genai-prices"] = price_table()["license"].encode()
    files["licenses.html"] = licenses(ROOT, notices)

    digests = {name: _digest(content) for name, content in files.items()}
    build = _digest(json.dumps(digests).encode() + worker)[:10]
    for name in files:
        if name.endswith(".html"):
            files[name] = files[name].replace(b"{{build}}", build.encode())
    contents = json.dumps({"build": build, "live": False, "files": digests}, indent=2)
    files[SERVICE_WORKER] = f"const SITE = {contents};\n\n".encode() + worker
    # Without it, GitHub Pages would pass the site through Jekyll.
    return files | {".nojekyll": b""}


def source_stamp() -> object:
    """A value that changes whenever `site_files` would."""
    if PREBUILT.is_dir():
        return PREBUILT
    paths = [ROOT / name for name in _COPIED]
    paths += [path for folder in (PACKAGE, ROOT / "static", ROOT / "docs") for path in _walk(folder)]
    return [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in paths]


def hash_source(inline: bytes) -> str:
    """What a content security policy says to allow this inline script or style."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(inline).digest()).decode()}'"


def _walk(folder: Path) -> Iterator[Path]:
    """The files in a fixed order, without what Python, editors and other tools leave behind."""
    for path in sorted(folder.glob("*")):
        if path.name.startswith((".", "__pycache__")) and path.name != ".nojekyll":
            continue
        yield from _walk(path) if path.is_dir() else [path]


def _read_folder(folder: Path, prefix: str = "") -> dict[str, bytes]:
    return {prefix + path.relative_to(folder).as_posix(): path.read_bytes() for path in _walk(folder)}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _page_python(vendor: Path) -> bytes:
    """The package as one file, since hosts drop names such as `__init__.py`, with its layer of memory."""
    files = _read_folder(PACKAGE, "pocket_agent/")
    files = {
        name: content
        for name, content in files.items()
        if name in _SHARED_WITH_THE_GUEST or not name.startswith(_NOT_FOR_THE_PAGE)
    }
    script, sources = Path(__file__).with_name("page_python.mjs"), pack(files)
    command = "node", script, ROOT / "node_modules" / "pyodide", vendor / "runtime"
    # The stamp is not enough: two builds of the runtime can differ, and a layer fits only one snapshot.
    used = script, vendor / "stamp", vendor / "runtime" / "snapshot.bin"
    inputs = b"".join(path.read_bytes() for path in used) + sources
    made = cached("page.json", inputs, lambda: run_tool("prepare the page's Python", *command, stdin=sources))
    bytecode, layer = (
        {name: base64.b64decode(data) for name, data in part.items()} for part in json.loads(made)
    )
    # Bytecode takes its source's place, which takes 0.1 MB off a first visit.
    uncompiled = {name: content for name, content in files.items() if f"{name}c" not in bytecode}
    return pack({"files": pack(uncompiled | bytecode), **layer})


def _fill_index(template: bytes, frame_script: bytes) -> bytes:
    policy = _POLICY.format(frame=hash_source(frame_script))
    demo_files = "".join(
        f'<details class="demo-file"><summary>{html.escape(name)}</summary>'
        f'<pre tabindex="0">{html.escape(content.decode())}</pre></details>\n'
        for name, content in _read_folder(_DEMO).items()
        if name.endswith(".py") and content
    )
    return template.replace(b"{{policy}}", policy.encode()).replace(b"{{demo_files}}", demo_files.encode())
