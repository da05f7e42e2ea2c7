"""localStorage and sessionStorage, either of which a browser may refuse."""

import contextlib

import js
from pyodide.ffi import JsException


class WebStorage:
    """Where the browser refuses, values last as long as the page."""

    def __init__(self, area: str) -> None:
        self._area = area
        self._unsaved: dict[str, str] = {}

    def get(self, name: str) -> str:
        if name not in self._unsaved:
            with contextlib.suppress(JsException, AttributeError):
                return getattr(js, self._area).getItem(f"pocket-agent:{name}") or ""
        return self._unsaved.get(name, "")

    def set(self, name: str, value: str) -> bool:
        try:
            area = getattr(js, self._area)
            if value:
                area.setItem(f"pocket-agent:{name}", value)
            else:
                area.removeItem(f"pocket-agent:{name}")
        except (JsException, AttributeError):
            self._unsaved[name] = value
        else:
            self._unsaved.pop(name, None)
        return name not in self._unsaved

    def names(self, prefix: str) -> list[str]:
        with contextlib.suppress(JsException, AttributeError):
            keys = js.Object.keys(getattr(js, self._area))
            return [key.partition(":")[2] for key in keys if key.startswith(f"pocket-agent:{prefix}")]
        return []


this_browser = WebStorage("localStorage")
this_tab = WebStorage("sessionStorage")
