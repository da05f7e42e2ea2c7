"""The baseline site: PyScript and Pyodide as they come from npm."""

import importlib.util
import json
import shutil
import zipfile
from pathlib import Path

from pocket_agent import load_project

_MODULES = Path(__file__).parents[1] / "node_modules"
_PAGE = """<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
<script type="module" src="pyscript/core.js"></script>
<body><script type="py" config='{config}'>
import js
print("hello")
{then}
</script>"""
_START_WORKER = """
worker = js.Worker.new("worker.js", type="module")
worker.onmessage = lambda event: js.document.body.setAttribute("data-ready", event.data)
"""
_WORKER = """
import { loadPyodide } from "./pyodide/pyodide.mjs";
const archive = fetch("pytest.zip").then((response) => response.arrayBuffer());
const pyodide = await loadPyodide();
pyodide.unpackArchive(await archive, "zip");
postMessage(pyodide.runPython("import pytest; int(pytest.main(['-q', 'demo']))"));
"""


def stock_site(folder: Path) -> Path:
    """hello.html prints hello. tests.html then runs the demo's tests in a new worker."""
    if folder.exists():
        return folder
    shutil.copytree(_MODULES / "@pyscript/core/dist", folder / "pyscript")
    shutil.copytree(_MODULES / "pyodide", folder / "pyodide")
    config = json.dumps({"interpreter": "./pyodide/pyodide.mjs"})
    for name, then in ("hello", 'js.document.body.dataset.ready = ""'), ("tests", _START_WORKER):
        (folder / f"{name}.html").write_text(_PAGE.format(config=config, then=then))
    (folder / "worker.js").write_text(_WORKER)
    with zipfile.ZipFile(folder / "pytest.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for package in "pytest", "_pytest", "py", "pluggy", "iniconfig", "packaging", "pygments":
            spec = importlib.util.find_spec(package)
            assert spec and spec.origin
            origin = Path(spec.origin)
            is_package = origin.name == "__init__.py"
            for path in origin.parent.rglob("*.py") if is_package else [origin]:
                archive.write(path, path.relative_to(origin.parents[is_package]))
        for name, data in load_project("demo:python").files.items():
            archive.writestr(f"demo/{name}", data)
    return folder
