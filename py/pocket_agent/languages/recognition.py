"""Which runner a project needs."""

import re
from collections.abc import Collection

from pocket_agent.workspace.project import LanguageName

# TypeScript and JSX count, so that the JavaScript runner is the one to say that it cannot run them.
_SCRIPT = r"\.([cm]?[jt]s|[jt]sx)$"
_JAVASCRIPT_TEST = re.compile(rf"(^|/)(test/.*|__tests__/.*|test(-[^/]*)?|[^/]*[._-](test|spec)){_SCRIPT}")
_PYTHON_TEST = re.compile(r"(^|/)(test[^/]*|[^/]*_test|conftest)\.py$")
_PYTHON_MANIFESTS = {"pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt"}


def recognise_language(paths: Collection[str]) -> LanguageName:
    """Having tests decides, then a manifest at the root, then the number of tests and of source files."""
    python = [path for path in paths if path.endswith(".py")]
    scripts = [path for path in paths if re.search(_SCRIPT, path)]
    python_tests = sum(bool(_PYTHON_TEST.search(path)) for path in python)
    script_tests = sum(bool(_JAVASCRIPT_TEST.search(path)) for path in scripts)
    has_python_manifest = any(name in paths for name in _PYTHON_MANIFESTS)
    for_python = (python_tests > 0, has_python_manifest, python_tests, len(python))
    for_javascript = (script_tests > 0, "package.json" in paths, script_tests, len(scripts))
    return "javascript" if for_javascript > for_python else "python"
