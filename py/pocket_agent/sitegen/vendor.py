"""Fills a checkout's static/vendor/ with the third-party code that the site serves."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from filelock import FileLock

from pocket_agent.errors import InputError
from pocket_agent.sandbox.pack import pack

ROOT = Path(__file__).resolve().parents[3]
VENDOR = ROOT / "static" / "vendor"
CACHE = ROOT / "node_modules" / ".cache" / "pocket-agent"

REQUIREMENTS = (
    "fastjsonschema==2.22.3",
    "iniconfig==2.3.1",
    "packaging==26.4",
    "pathspec==1.1.1",
    "pluggy==1.7.0",
    "pygments==2.21.1",
    "pytest==9.2.0",
    "resolvelib==1.2.1",
    "tzdata==2026.6",
)

_NODE_MODULES = ROOT / "node_modules"
_PYODIDE = _NODE_MODULES / "pyodide"
_PYSCRIPT = _NODE_MODULES / "@pyscript" / "core"
_RUFF = _NODE_MODULES / "@astral-sh" / "ruff-wasm-web"
_STANDARD_LICENSES = _NODE_MODULES / "spdx-license-list" / "licenses"
_GUEST = Path(__file__).parents[1] / "sandbox" / "guest"
_SNAPSHOT_SCRIPT = Path(__file__).with_name("snapshot.mjs")
_BUNDLE_SCRIPT = Path(__file__).with_name("bundle.mjs")
# PyScript imports its small plugins even when they are turned off.
_PYSCRIPT_FILES = (
    "core*.js",
    "error-*.js",
    "toml-V4*.js",
    "deprecations-*.js",
    "donkey-*.js",
    "py-[egt]*.js",
)

# All of Pygments' lexers would add 0.9 MB to a first visit.
_LEXERS = "__init__|_mapping|configs|css|_css_builtins|data|diff|javascript|make|python|shell|special"
_LEFT_OUT = rf"bin/|.*\.dist-info/licenses/|pygments/lexers/(?!(?:{_LEXERS})\.py)"
_ONLY_TO_INSTALL = ("resolvelib", "_pocket_guest/installer/")

_PYODIDE_NOTICE = """\
Pyodide {version} is under the Mozilla Public License 2.0, which follows.
Its source is at https://github.com/pyodide/pyodide/tree/{version}

"""
_CPYTHON_NOTICE = """\
Pyodide contains CPython, with the changes that its source lists in cpython/patches.
The terms of the software that CPython incorporates are at https://docs.python.org/3.14/license.html

"""


def ensure_vendor() -> Path:
    """Build static/vendor/ unless it is up to date, and return it."""
    if not all(folder.is_dir() for folder in (_PYODIDE, _PYSCRIPT, _RUFF, _STANDARD_LICENSES)):
        raise InputError(f"The npm packages are not installed. Run `npm ci` in {ROOT}.")
    if not _is_current():
        CACHE.mkdir(parents=True, exist_ok=True)
        with FileLock(CACHE / "build.lock"):
            if not _is_current():
                _build()
    return VENDOR


def _stamp() -> str:
    inputs = [
        Path(__file__),
        _SNAPSHOT_SCRIPT,
        Path(__file__).with_name("memory.mjs"),
        ROOT / "static" / "sandbox" / "interpreter.js",
        _PYODIDE / "package.json",
        _PYSCRIPT / "package.json",
        *sorted(_GUEST.rglob("*.py")),
        _BUNDLE_SCRIPT,
        ROOT / "package-lock.json",
        ROOT / "static" / "editor.js",
        *sorted((ROOT / "static" / "sandbox" / "javascript").glob("*.js")),
    ]
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in inputs)).hexdigest()


def _is_current() -> bool:
    try:
        return (VENDOR / "stamp").read_text() == _stamp()
    except FileNotFoundError:
        return False


def _build() -> None:
    stamp = _stamp()
    wheels = _install_wheels()
    files = {f"runtime/{name}": data for name, data in build_runtime().items()}
    for pattern in _PYSCRIPT_FILES:
        files |= {f"pyscript/{path.name}": path.read_bytes() for path in (_PYSCRIPT / "dist").glob(pattern)}
    files |= {f"licenses/{name}.txt": text for name, text in _licenses(wheels).items()}
    files["ruff/ruff.js"] = (_RUFF / "ruff_wasm.js").read_bytes()
    files["ruff/ruff.bin"] = (_RUFF / "ruff_wasm_bg.wasm").read_bytes()
    files |= _bundles()
    files["stamp"] = stamp.encode()

    # File by file and the stamp last, so that a running server never finds the folder empty.
    for path in VENDOR.rglob("*"):
        if path.is_file() and path.relative_to(VENDOR).as_posix() not in files:
            path.unlink()
    for name, data in files.items():
        (VENDOR / name).parent.mkdir(parents=True, exist_ok=True)
        (CACHE / "partial").write_bytes(data)
        shutil.move(CACHE / "partial", VENDOR / name)


def _install_wheels() -> Path:
    folder = CACHE / hashlib.sha256(" ".join(REQUIREMENTS).encode()).hexdigest()[:16]
    if not folder.is_dir():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            target = Path(scratch, "packages")
            pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", f"--target={target}"]
            run_tool(
                "download the browser's packages",
                *pip,
                "--python-version=3.14",
                "--ignore-requires-python",
                "--only-binary=:all:",
                *REQUIREMENTS,
            )
            target.rename(folder)
    return folder


def _packages(wheels: Path) -> dict[str, bytes]:
    paths = {
        path.relative_to(wheels).as_posix(): path for path in sorted(wheels.rglob("*")) if path.is_file()
    }
    files = {name: path.read_bytes() for name, path in paths.items() if not re.match(_LEFT_OUT, name)}
    # Pygments must not offer a lexer that was left out.
    mapping = "pygments/lexers/_mapping.py"
    files[mapping] = re.sub(
        rf"(?m)^.*'pygments\.lexers\.(?!(?:{_LEXERS})').*\n".encode(), b"", files[mapping]
    )
    # Only the names in a RECORD are ever read here, and its hashes do not compress.
    for name in files:
        if name.endswith(".dist-info/RECORD"):
            files[name] = re.sub(rb",sha256=[\w-]+,", b",,", files[name])
    # Under a name of its own, the guest shadows neither the page's `pocket_agent` nor a project's.
    guest = {path.relative_to(_GUEST).as_posix(): path for path in sorted(_GUEST.rglob("*.py"))}
    return files | {f"_pocket_guest/{name}": path.read_bytes() for name, path in guest.items()}


def build_runtime(*without: str) -> dict[str, bytes]:
    """`without` names speedups to leave out, for the benchmark that measures them."""
    wheels = _install_wheels()
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        stdlib, packed, snapshot = (Path(scratch, name) for name in ("stdlib", "packages", "snapshot"))
        _store_uncompressed(_PYODIDE / "python_stdlib.zip", stdlib)
        files = _packages(wheels)
        installer = {name: files.pop(name) for name in list(files) if name.startswith(_ONLY_TO_INSTALL)}
        installer["_pocket_guest/installer/defaults.json"] = json.dumps(installer_defaults()).encode()
        packed.write_bytes(pack(files))
        run_tool(
            "make the interpreter's snapshot",
            "node",
            _SNAPSHOT_SCRIPT,
            _PYODIDE,
            stdlib,
            packed,
            snapshot,
            *without,
        )
        paths = {
            "pyodide.mjs": _PYODIDE / "pyodide.mjs",
            "pyodide.asm.mjs": _PYODIDE / "pyodide.asm.mjs",
            "wasm.bin": _PYODIDE / "pyodide.asm.wasm",
            "stdlib.bin": stdlib,
            "packages.bin": packed,
            "snapshot.bin": snapshot,
        }
        return {name: path.read_bytes() for name, path in paths.items()} | {"installer.bin": pack(installer)}


def _pyodide_version() -> str:
    return str(json.loads((_PYODIDE / "package.json").read_bytes())["version"])


def installer_defaults() -> dict[str, object]:
    """Where pip and Pyodide look for packages when nothing is set, and what Pyodide has there."""
    # Not pip's settings: this machine's mirror is of no use to a visitor.
    ask_pip = "from pip._internal.models.index import PyPI; print(PyPI.simple_url, end='')"
    loader = _PYODIDE / "pyodide.mjs"
    prefixes = re.findall(r"`(https://[^`$]+)\$\{\w+\}/full/`", loader.read_text("utf-8"))
    if len(prefixes) != 1:
        raise InputError(
            f"Could not find the URL of Pyodide's packages in {loader}. Run `npm ci`. "
            "After an upgrade of Pyodide, update the pattern in `installer_defaults`."
        )
    return {
        "index_url": run_tool("ask pip for its default index", sys.executable, "-c", ask_pip).decode(),
        "pyodide_url": f"{prefixes[0]}{_pyodide_version()}/full",
        "lock": json.loads((_PYODIDE / "pyodide-lock.json").read_bytes()),
    }


def _store_uncompressed(source: Path, target: Path) -> None:
    """The archive is published compressed as a whole, which is smaller than file by file."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for entry in old.infolist():
            new.writestr(zipfile.ZipInfo(entry.filename, entry.date_time), old.read(entry))


def _bundles() -> dict[str, bytes]:
    made = json.loads(run_tool("bundle the scripts", "node", _BUNDLE_SCRIPT, ROOT))
    licenses = {f"licenses/{name}.txt": text for name, text in made["licenses"].items()}
    return {name: text.encode() for name, text in (made["scripts"] | licenses).items()}


def _licenses(wheels: Path) -> dict[str, bytes]:
    texts = {
        "pyodide": _PYODIDE_NOTICE.format(version=_pyodide_version()).encode() + _standard_license("MPL-2.0"),
        "cpython": _CPYTHON_NOTICE.encode() + _standard_license("Python-2.0.1"),
        "pyscript": (_PYSCRIPT / "LICENSE").read_bytes(),
        "ruff": (_RUFF / "LICENSE").read_bytes(),
    }
    for info in wheels.glob("*.dist-info"):
        found = sorted(
            path for path in info.rglob("*") if path.is_file() and path.name.startswith(("LICEN", "COPYING"))
        )
        texts[info.name.split("-")[0].lower()] = b"\n\n".join(path.read_bytes() for path in found)
    return texts


def _standard_license(spdx_id: str) -> bytes:
    """Pyodide's package carries no licence text."""
    return str(json.loads((_STANDARD_LICENSES / f"{spdx_id}.json").read_bytes())["licenseText"]).encode()


def run_tool(purpose: str, *command: str | Path, stdin: bytes = b"") -> bytes:
    env = os.environ | {"TZ": "UTC"}
    try:
        return subprocess.run(command, input=stdin, check=True, capture_output=True, env=env).stdout
    except FileNotFoundError:
        raise InputError(
            f"Could not {purpose}: {command[0]} is not on PATH. Install Node 20 or later."
        ) from None
    except subprocess.CalledProcessError as error:
        raise InputError(f"Could not {purpose}:\n{error.stderr[-3000:].decode(errors='replace')}") from None
