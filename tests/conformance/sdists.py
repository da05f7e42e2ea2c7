"""Other people's projects: fetched with pip, and run as they would be at home."""

import json
import os
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

from pocket_agent.packages.installer import PYTEST_VERSION
from tests.native_pytest import native_environment
from tests.package_index import DOWNLOADS, pip_download


@dataclass(frozen=True)
class Sdist:
    pin: str
    tests: int
    """How many the native run has, so that two empty runs cannot agree."""
    unsupported: int = 0
    needs: tuple[str, ...] = ()
    """Pins of the test dependencies, and of all that those need."""
    native_needs: tuple[str, ...] = ()
    """What only the native run is given."""

    def __str__(self):
        return self.pin.partition("==")[0]

    def download(self):
        [archive] = pip_download(f"sdists/{self.pin}", f"--no-binary={self}", self.pin)
        return archive

    def unpack(self, folder):
        with tarfile.open(self.download()) as archive:
            archive.extractall(folder, filter="data")
        [root] = folder.iterdir()
        return root

    def run_natively(self, root, report):
        """`python -m pytest` in `root`, with nothing of this environment's but the standard library."""
        path = [root / "src", self._installed(), Path(__file__).parent]
        environment = native_environment(
            PYTHONPATH=os.pathsep.join(map(str, path)), NATIVE_REPORT=str(report)
        )
        command = [sys.executable, "-S", "-B", "-m", "pytest", "-q", "-p", "native_report"]
        run = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
        assert run.returncode in (0, 1), run.stdout + run.stderr
        return json.loads(report.read_text())

    def _installed(self):
        needs = [f"pytest=={PYTEST_VERSION}", *self.needs, *self.native_needs]
        target = DOWNLOADS / "native" / sys.implementation.cache_tag / ",".join([self.pin, *needs])
        if not target.is_dir():
            draft = target.with_name(f"{self}.partial")
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--upgrade", f"--target={draft}"]
            subprocess.run([*pip, self.download(), *needs], check=True)
            draft.rename(target)
        return target
