"""The Pyodide distribution: packages that were compiled for the browser, listed in one lock file."""

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urljoin

from packaging.utils import canonicalize_name
from packaging.version import Version

from . import defaults
from .network import Unavailable, explain_network_error, get, host
from .release import Release

LOCK_FILE = "pyodide-lock.json"
ABI: str = defaults.LOCK["info"]["abi_version"]


class Distribution:
    def __init__(self, url: str) -> None:
        """`url` is an address, `default`, or `none`."""
        self.is_used = url != "none"
        self._url = defaults.PYODIDE_URL if url in ("default", "none") else url
        self.releases = _releases(defaults.LOCK, self._url)
        self.failure = ""
        """Why it could not be used, or a file of it."""

    async def open(self) -> None:
        """The official files are held to the hashes that came with the runtime. A copy may have its own."""
        if self._url == defaults.PYODIDE_URL:
            return
        url = f"{self._url}/{LOCK_FILE}"
        try:
            response = await get(url)
            if response.status == 200:
                self.releases = _releases(json.loads(response.body), self._url)
            elif response.status != 404:
                self.give_up(f"{host(url)} answered {response.status}")
        except OSError:
            self.give_up(await explain_network_error(url))
        except _OtherPython as error:
            self.give_up(f"it is built for Pyodide's ABI {error}, and the sandbox has {ABI}")
        except (Unavailable, ValueError, KeyError, TypeError, AttributeError):
            self.give_up(f"{url} is not a lock file of Pyodide")

    def give_up(self, cause: str, only: str = "") -> None:
        """On one package, or on all."""
        self.releases = {name: each for name, each in self.releases.items() if only and name != only}
        self.failure = f"The Pyodide distribution could not be used: {cause}"


class _OtherPython(Exception):
    pass


def _releases(lock: Mapping[str, Any], base: str) -> dict[str, Release]:
    if (abi := lock.get("info", {}).get("abi_version", ABI)) != ABI:
        raise _OtherPython(str(abi)[:20])
    releases = {}
    for key, entry in lock["packages"].items():
        name, is_library = canonicalize_name(key, validate=True), entry.get("install_dir") == "dynlib"
        # The other archives hold packages' own tests.
        if (is_library or entry["file_name"].endswith(".whl")) and entry["sha256"]:
            releases[str(name)] = Release(
                name,
                Version(entry["version"]),
                "library" if is_library else "wheel",
                urljoin(f"{base}/", entry["file_name"]),
                str(entry["sha256"]),
                depends=tuple(canonicalize_name(each, validate=True) for each in entry.get("depends", ())),
                from_distribution=True,
            )
    return releases
