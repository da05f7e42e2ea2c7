"""Where packages come from when nothing is set. sitegen/vendor.py takes these from pip and Pyodide."""

import json
from pathlib import Path
from typing import Any

_DEFAULTS = json.loads(Path(__file__).with_suffix(".json").read_bytes())

INDEX_URL: str = _DEFAULTS["index_url"]
PYODIDE_URL: str = _DEFAULTS["pyodide_url"]
LOCK: dict[str, Any] = _DEFAULTS["lock"]
