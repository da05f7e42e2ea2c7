"""Whether a project's tests need a package, judged from the text of its files.

Source is searched and not parsed: it may have the very syntax error that is to be fixed.
"""

import re

from pocket_agent.packages.manifests import Purpose
from pocket_agent.workspace.environment import PYTEST_SECTION
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.text import display_text

_CANNOT_WORK = re.compile(r"pytest-(cov|forked|parallel|testmon)|coverage|covdefaults|coveralls|codecov")
_TOOLS = re.compile(
    r"black|ruff|isort|yapf|autopep8|autoflake|pyupgrade|bandit|codespell|pyflakes|py(code|doc)style|mccabe"
    r"|pyright|basedpyright|ty|pyrefly|pre-commit|prek|nox|invoke|build|twine|wheel|pip(-tools|-audit|env)?|uv"
    r"|hatch(ling)?|flit|pdm|poetry|setuptools(-scm)?|bump2?version|towncrier|check-manifest|furo|myst-parser"
    r"|ipython|ipdb|ipykernel|debugpy|notebook|types-.*|.*-stubs|(flake8|pylint|mypy|tox|sphinx|mkdocs|jupyter).*"
)
# What shows that a plugin is in use: its fixtures, marks, options and settings.
_PLUGIN_SIGNS = {
    "pytest-asyncio": r"mark\.asyncio|asyncio[_-]mode|async def test",
    "pytest-benchmark": r"\bbenchmark\b",
    "pytest-datadir": r"\b(shared_|lazy_)?datadir\b",
    "pytest-django": r"DJANGO_SETTINGS_MODULE|django_db|--ds\b|\bdjango\b",
    "pytest-env": r"(?m)^env *=|pytest_env",
    "pytest-freezer": r"\bfreezer\b|mark\.freeze_time",
    "pytest-httpx": r"\bhttpx_mock\b",
    "pytest-mock": r"\b(\w+_)?mocker\b",
    "pytest-randomly": r"--randomly",
    "pytest-rerunfailures": r"mark\.flaky|\breruns\b",
    "pytest-timeout": r"(?m)mark\.timeout|--timeout|^timeout *=",
    "pytest-xdist": r"\b(worker_id|testrun_uid|xdist|pytest_(xdist_\w+|configure_node|testnode\w+))\b",
    "pytest-html": r"--html",
    "anyio": r"mark\.anyio|anyio_backend",
    "faker": r"\bfaker\b",
    "pyfakefs": r"[(,]\s*fs\b",
    "requests-mock": r"\brequests_mock\b",
    "respx": r"\brespx_mock\b",
    "syrupy": r"\bsnapshot\b",
}
_NOT_NEEDED_BY_TESTS = re.compile(
    r"pytest-(sugar|clarity|icdiff|pretty|instafail|watch(er)?|runner|cache|github-actions.*"
    r"|black|ruff|flake8|isort|mypy|pylint|pep8|checkdocs|enabler)"
)
_IMPORTED_AS = {
    "attrs": "attr",
    "beautifulsoup4": "bs4",
    "djangorestframework": "rest_framework",
    "factory-boy": "factory",
    "gitpython": "git",
    "opencv-python": "cv2",
    "pillow": "pil",
    "protobuf": "google",
    "pycryptodome": "crypto",
    "scikit-image": "skimage",
    "scikit-learn": "sklearn",
    "setuptools": "pkg_resources",
}
_SETTINGS = ("pyproject.toml", "pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", "setup.cfg")
_TEST_FILE = re.compile(r"(^|/)(tests?/|testing/|(test[^/]*|[^/]*_test|conftest)\.py$)")
_NOT_RUN_BY_TESTS = re.compile(r"(docs?|examples?|scripts|tools|benchmarks?)/|(setup|noxfile|tasks)\.py$")
_IMPORT = re.compile(
    r"""(?m)^[ \t]*(?:>>> )?(?:from[ \t]+(\w+)[\w.]*[ \t]+import\b|import[ \t]+([\w., \t]+))"""
    r"""|(?:importorskip|import_module)\(\s*["'](\w+)"""
)


class Needs:
    def __init__(self, files: Workspace) -> None:
        self._test_imports: set[str] = set()
        self._code_imports: set[str] = set()
        texts = [
            section
            for path in _SETTINGS
            for section in PYTEST_SECTION.findall(display_text(path, files.get(path, b"")))
        ]
        for path in files:
            if path.endswith(".py") and _TEST_FILE.search(path):
                texts.append(display_text(path, files[path]))
                self._test_imports |= _imports(texts[-1])
            elif path.endswith(".py") and not _NOT_RUN_BY_TESTS.match(path):
                self._code_imports |= _imports(display_text(path, files[path]))
        self._tests = "\n".join(texts)
        # FastAPI's and Starlette's test client imports httpx, which neither of them requires.
        if ".testclient" in self._tests:
            self._test_imports.add("httpx")

    def judge(self, name: str, purpose: Purpose) -> tuple[bool, str]:
        """Whether to install the package unless the person says otherwise, and why."""
        modules = module_names(name)
        # Subtests have been part of pytest since version 9.
        if name in ("pytest", "pytest-subtests"):
            return False, "the sandbox has its own pytest"
        if _CANNOT_WORK.fullmatch(name) and not modules & (self._test_imports | self._code_imports):
            return False, "coverage and parallel runs do not work in the sandbox"
        if modules & self._test_imports:
            return True, "the tests import it"
        if name in _PLUGIN_SIGNS and re.search(_PLUGIN_SIGNS[name], self._tests):
            return True, "the tests use it as a pytest plugin"
        if name.startswith("pytest-"):
            if name in _PLUGIN_SIGNS or _NOT_NEEDED_BY_TESTS.fullmatch(name) or purpose is Purpose.OPTIONAL:
                return False, "a pytest plugin that the tests do not use"
            return True, "a pytest plugin that the tests may use"
        if modules & self._code_imports and purpose is not Purpose.OPTIONAL:
            return True, "the project imports it"
        if _TOOLS.fullmatch(name) or purpose is Purpose.DEVELOPMENT:
            return False, "a development tool that the tests never import"
        if purpose is Purpose.OPTIONAL:
            return False, "optional, and the tests never import it"
        return True, "the project depends on it" if purpose is Purpose.RUNTIME else "listed for the tests"


def _imports(source: str) -> set[str]:
    listed = ",".join("".join(groups) for groups in _IMPORT.findall(source))
    return {module.lower() for module in re.findall(r"(?:^|,)[ \t]*(\w+)", listed)}


def module_names(name: str) -> set[str]:
    bare = re.sub(r"^(python-|py-?)|-(python|binary|py)$", "", name)
    return {module.replace("-", "_") for module in (name, bare, _IMPORTED_AS.get(name, name))}
