"""Sets of bugs with known fixes. Other people's are read from a checkout, and none is kept here."""

import io
import json
import keyword
import random
import tokenize
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from pocket_agent.demos import all_bugs, demo_with
from pocket_agent.native.runner import NativeRunner
from pocket_agent.workspace.project import Project
from tests.conformance.sdists import SDISTS

# It shares nothing with the Solver's templates, and knows tokens but no syntax.
_ALIKE = ("< <= > >= == !=", "+ - * / // %", "+= -= *= =", "and or", "True False None", "break continue")


@dataclass(frozen=True)
class Bug:
    name: str
    project: Project
    path: str
    fixed: bytes
    """The file with its known fix. It is no part of the project."""


async def demo() -> AsyncIterator[Bug]:
    for bug in all_bugs("python"):
        yield Bug(bug.id, demo_with("python", [bug]), bug.path, demo_with("python", []).files[bug.path])


async def quixbugs(checkout: Path) -> AsyncIterator[Bug]:
    """Each program with its own tests, their data and their helpers."""
    for test in sorted((checkout / "python_testcases").glob("test_*.py")):
        name = test.stem.removeprefix("test_")
        source = f"python_programs/{name}.py"
        paths = ["conftest.py", source, f"json_testcases/{name}.json"]
        paths += [f"python_testcases/{file}" for file in (test.name, "load_testdata.py", "node.py")]
        files = {path: (checkout / path).read_bytes() for path in paths if (checkout / path).exists()}
        yield Bug(name, Project(files, name=name), source, (checkout / f"correct_{source}").read_bytes())


async def humanevalfix(file: Path) -> AsyncIterator[Bug]:
    """HumanEvalPack's Python file. Each function has one test, which holds all its assertions."""
    for task in map(json.loads, file.read_text(encoding="utf-8").splitlines()):
        name, start = task["entry_point"], task["declaration"]
        check = task["test"].replace(f"\ncheck({name})", "")
        test = f"from solution import *\n{check}\n\ndef test_it():\n    check({name})\n"
        project = Project({"solution.py": start + task["buggy_solution"], "test_it.py": test}, timeout=3)
        yield Bug(task["task_id"], project, "solution.py", (start + task["canonical_solution"]).encode())


async def planted(runner: NativeRunner, name: str) -> AsyncIterator[Bug]:
    """For each seed, the first token changed at random that compiles and fails a test."""
    sdist = next(each for each in SDISTS if str(each) == name)
    project = await sdist.project(runner)
    package = sdist.source.rpartition("/")[0]
    texts = {
        p: data.decode() for p, data in project.files.items() if p.startswith(package) and p.endswith(".py")
    }
    tokens = [(path, *each) for path, text in texts.items() for each in _changeable(text)]
    for seed in range(10):
        rng = random.Random(seed)
        while True:
            path, token, others = rng.choice(tokens)
            lines, (line, start), new = texts[path].split("\n"), token.start, rng.choice(others)
            lines[line - 1] = lines[line - 1][:start] + new + lines[line - 1][token.end[1] :]
            broken = project.with_files(project.files.write(path, "\n".join(lines).encode()))
            if not (await runner.check_syntax(broken, path) or (await runner.run_tests(broken)).green):
                break
        yield Bug(f"{path}:{line} {token.string} to {new}", broken, path, project.files[path])


def _changeable(text: str) -> list[tuple[tokenize.TokenInfo, list[str]]]:
    """Operators and whole numbers, and a tenth of the names: each could be one from the lines just above."""
    found, names = [], list[str]()
    for token in tokenize.generate_tokens(io.StringIO(text).readline):
        word = token.string
        others = [each for family in map(str.split, _ALIKE) if word in family for each in family]
        if word.isdigit():
            others = [str(int(word) + 1), str(int(word) - 1)]
        elif token.type == tokenize.NAME and not keyword.iskeyword(word):
            others = names[-10:] if len(names) % 10 == 0 and word in names[-30:] else []
            names.append(word)
        if word != "=" and (others := [each for each in others if each != word]):
            found.append((token, others))
    return found
