"""Makes the table of prices, and puts the site into a wheel, which then needs neither Node nor a network."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class SiteHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._scratch = tempfile.TemporaryDirectory()
        root = Path(self.root)
        sys.path.insert(0, str(root / "py"))
        from pocket_agent.models.prices import TABLE
        from pocket_agent.sitegen.prices import price_table

        TABLE.write_text(price_table(), "utf-8")
        build_data["artifacts"].append(TABLE.name)
        # An editable install builds the site from the checkout when it is asked for.
        if version == "editable":
            return
        npm = shutil.which("npm")
        if npm is None:
            sys.exit("Building pocket-agent needs Node 20 or later. Install it, or use a release's wheel.")
        if not (root / "node_modules").is_dir():
            subprocess.run([npm, "ci", "--omit=dev"], cwd=root, check=True)

        from pocket_agent.sitegen.publish import write_site

        # Every command that runs tests reads the runtime, and would have to inflate it.
        write_site(Path(self._scratch.name), compressed=False)
        build_data["force_include"][self._scratch.name] = "pocket_agent/_site"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self._scratch.cleanup()
