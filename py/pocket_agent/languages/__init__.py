"""Each language, described once."""

import re
from collections.abc import Collection, Mapping

from pocket_agent.languages.javascript import JAVASCRIPT
from pocket_agent.languages.language import Language
from pocket_agent.languages.python import PYTHON
from pocket_agent.workspace.project import LanguageName

LANGUAGES: Mapping[LanguageName, Language] = {"python": PYTHON, "javascript": JAVASCRIPT}


def recognise_language(paths: Collection[str]) -> LanguageName:
    """Having tests decides, then a manifest at the root, then the number of tests and of source files."""

    def evidence(name: LanguageName) -> tuple[bool, bool, int, int]:
        language = LANGUAGES[name]
        code = list(filter(re.compile(language.code_file).search, paths))
        tests = sum(map(language.is_test_file, code))
        return tests > 0, any(manifest in paths for manifest in language.manifests), tests, len(code)

    return max(LANGUAGES, key=evidence)
