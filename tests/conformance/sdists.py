"""Other people's projects: fetched with pip, and run with native pytest."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from pocket_agent.native.loading import load_project
from pocket_agent.packages.installer import PYTEST_VERSION
from pocket_agent.workspace.edits import digest
from pocket_agent.workspace.files import Workspace
from tests.native_pytest import native_environment
from tests.package_index import DOWNLOADS, PackageIndex, pip_download, published_wheels

TEXT = b"hello\n"


@cache
def native_python():
    """The sandbox's version where there is one, so that each difference is the sandbox's own."""
    for python in str(DOWNLOADS / "python/bin/python3.14"), shutil.which("python3.14"):
        # A version manager's shim is on the path even where it has no such version to run.
        if python and Path(python).exists() and subprocess.run([python, "-V"], capture_output=True).stdout:
            return python
    return sys.executable


@dataclass(frozen=True)
class Sdist:
    pin: str
    tests: int
    """How many the native run has, so that two empty runs cannot agree."""
    source: str
    """A module that its tests import."""
    unsupported: int = 0
    explained: int = 0
    """How many fail only in the sandbox, with a message that names it as the likely cause."""
    skipped: int = 0
    """How many skip themselves only in the sandbox."""
    extra: int = 0
    """How many only the sandbox runs: those that `load_tests` adds, which pytest passes over."""
    needs: tuple[str, ...] = ()
    """Pins of the test dependencies, and of all that those need."""
    native_needs: tuple[str, ...] = ()
    """What only the native run is given."""
    native_pytest: str = PYTEST_VERSION
    include: tuple[str, ...] = ()
    """Fixtures that import would skip."""
    lacks: tuple[str, ...] = ()
    """Files that its tests need and its sdist leaves out. Each is given a line of text."""

    def __str__(self):
        return self.pin.partition("==")[0]

    def download(self):
        [archive] = pip_download(
            f"sdists/{self.pin}", f"--no-binary={self}", "--no-build-isolation", self.pin
        )
        return archive

    def unpack(self, folder):
        folder.mkdir(parents=True)
        subprocess.run(["tar", "--extract", "--file", self.download()], cwd=folder, check=True)
        [root] = folder.iterdir()
        for path in self.lacks:
            (root / path).parent.mkdir(exist_ok=True)
            (root / path).write_bytes(TEXT)
        return root

    def run_natively(self, root, report):
        self.pytest(root, "-q", "-p", "native_report", NATIVE_REPORT=str(report), PYTHONDONTWRITEBYTECODE="1")
        return json.loads(report.read_text())

    def pytest(self, root, *arguments, **variables):
        """`python -m pytest` in `root`, with nothing of this environment's."""
        path = [root / "src", Path(__file__).parent]
        environment = native_environment(PYTHONPATH=os.pathsep.join(map(str, path)), **variables)
        command = [self._python(), "-m", "pytest", *arguments]
        run = subprocess.run(command, cwd=root, env=environment, capture_output=True, text=True)
        assert run.returncode in (0, 1), run.stdout + run.stderr

    async def project(self, runner):
        """As the sandbox runs it, with its packages installed."""
        with PackageIndex(*published_wheels(*self.needs)) as index:
            installed = await runner.packages.install(self.needs, index_url=index.url)
        assert installed.complete, installed.warnings
        project = load_project(self.download(), include=self.include)
        files = project.files.overlaid(Workspace(dict.fromkeys(self.lacks, TEXT)))
        return replace(project, files=files, dependencies=installed.pins, timeout=60)

    def _to_install(self):
        return [self.download()]

    def _python(self):
        """That of a virtual environment, so that a test's child processes have the packages too."""
        needs = [f"pytest=={self.native_pytest}", *self.needs, *self.native_needs]
        key = digest(" ".join([native_python(), self.pin, *needs]).encode())[:12]
        if not (folder := DOWNLOADS / "environments" / f"{self}-{key}").is_dir():
            draft = folder.with_name(f"{self}.partial")
            subprocess.run([native_python(), "-m", "venv", "--clear", "--without-pip", draft], check=True)
            pip = [sys.executable, "-m", "pip", f"--python={draft}/bin/python", "install", "--quiet"]
            subprocess.run([*pip, *self._to_install(), *needs], check=True)
            draft.rename(folder)
        return folder / "bin/python"


class OwnProject(Sdist):
    """A folder beside this file."""

    def download(self):
        return Path(__file__).with_name(str(self).replace("-", "_"))

    def unpack(self, folder):
        return shutil.copytree(self.download(), folder)

    def _to_install(self):
        return []


INFLECTION = Sdist("inflection==0.6.1", 529, "inflection/__init__.py")
PLUGGY = Sdist("pluggy==1.7.0", 219, "src/pluggy/_manager.py")
INICONFIG = Sdist("iniconfig==2.3.1", 54, "src/iniconfig/_parse.py")
PYTEST_MOCK = Sdist("pytest-mock==3.17.0", 168, "src/pytest_mock/plugin.py", needs=("pytest-asyncio==1.5.0",))
SDISTS = [
    INFLECTION,
    Sdist("parse==1.22.4", 112, "parse/__init__.py", native_needs=("pytest-cov",)),
    Sdist("cachetools==8.0.5", 500, "src/cachetools/__init__.py"),
    Sdist("sqlparse==0.6.1", 540, "sqlparse/sql.py"),
    INICONFIG,
    PLUGGY,
    Sdist(
        "itsdangerous==2.2.0",
        297,
        "src/itsdangerous/signer.py",
        needs=("freezegun==1.5.5", "python-dateutil==4.0.0", "six==1.17.0"),
    ),
    Sdist("tabulate==0.10.0", 319, "tabulate/__init__.py"),
    Sdist(
        "async-timeout==5.0.1",
        34,
        "async_timeout/__init__.py",
        needs=("pytest-asyncio==1.5.0",),
        native_needs=("pytest-cov",),
    ),
    PYTEST_MOCK,
]

JINJA2 = ("jinja2==3.1.6", "markupsafe==3.0.4")
TRIO = ("trio==0.35.0", "attrs==26.1.0", "idna==3.22", "outcome==1.3.0.post0", "sniffio==1.3.1")
FLASK = ("werkzeug==3.1.9", "click==8.5.1", "itsdangerous==2.2.0", "blinker==1.9.0", *JINJA2)
FASTAPI = """
    annotated-doc==0.0.7 annotated-types==0.9.0 anyio==4.17.0 certifi==2026.10.19.post1 fastapi==0.170.12
    h11==0.16.0 httpcore==1.0.9 httpx==0.29.0 idna==3.22 opentelemetry-api==1.46.2
    prometheus-client==0.27.0 pydantic==2.14.4 pydantic-core==2.50.5 starlette==1.11.2
    typing-extensions==4.16.0 typing-inspection==0.4.5
"""
COOKIECUTTER = """
    arrow==1.4.0 binaryornot==0.6.0 certifi==2026.10.19.post1 charset-normalizer==3.5.3 click==8.5.1
    freezegun==1.5.5 idna==3.22 jinja2==3.1.6 markdown-it-py==4.4.0 markupsafe==3.0.4 mdurl==0.1.2
    pygments==2.21.1 pytest-mock==3.17.0 python-dateutil==4.0.0 python-slugify==10.0.1 pyyaml==6.0.5
    requests==2.34.2 rich==15.0.0 text-unidecode==1.3 tzdata==2026.6 urllib3==2.8.1
"""
DEMANDING = [
    Sdist(
        "jinja2==3.1.6",
        909,
        "src/jinja2/lexer.py",
        needs=("markupsafe==3.0.4", *TRIO, "sortedcontainers==2.4.0"),
    ),
    Sdist(
        "flask==3.1.3",
        490,
        "src/flask/app.py",
        explained=5,
        needs=(*FLASK, "asgiref==3.14.0", "python-dotenv==1.2.5"),
        native_pytest="9.0.2",  # As in its lock file. Its conftest.py fails with a later one.
    ),
    Sdist("click==8.5.1", 2459, "src/click/core.py", unsupported=65, skipped=6),
    Sdist("hpack==4.2.0", 88, "src/hpack/hpack.py", needs=("hypothesis==6.179.0", "sortedcontainers==2.4.0")),
    Sdist(
        "confuse==2.3.1",
        306,
        "confuse/core.py",
        skipped=3,
        needs=("pyyaml==6.0.5", "typing-extensions==4.16.0"),
    ),
    Sdist(
        "starlette-exporter==0.24.0",
        62,
        "starlette_exporter/middleware.py",
        lacks=("tests/static/test.txt",),
        needs=tuple(FASTAPI.split()),
    ),
    OwnProject("notes-app==1", 8, "notes.py", needs=tuple(FASTAPI.split())),
    Sdist("more-itertools==11.2.1", 765, "more_itertools/more.py", extra=165),
    Sdist(
        "cookiecutter==2.7.1",
        383,
        "cookiecutter/main.py",
        unsupported=12,
        include=tuple(
            f"tests/test-generate-binaries/input{'{{cookiecutter.binary_test}}/' * n}.DS_Store"
            for n in (1, 2)
        ),
        needs=tuple(COOKIECUTTER.split()),
        native_needs=("pytest-cov",),
    ),
]
"""These need compiled packages, threads or programs. Only their outcomes are compared."""
