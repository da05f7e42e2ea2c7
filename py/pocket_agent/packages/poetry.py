"""Poetry's own way of writing a dependency, turned into the standard one."""

import re
from collections.abc import Mapping
from typing import Any

_CLAUSE = re.compile(r"(\^|~=|~|[<>=!]=?)?\s*([\w.*+!-]+)")


def standard_requirement(name: str, declared: str | Mapping[str, Any]) -> str:
    """Raises ValueError for what the standard form cannot say."""
    table = {"version": declared} if isinstance(declared, str) else declared
    if table.keys() & {"git", "url"}:
        raise ValueError("it does not come from a package index")
    versions = _alternatives(table.get("version", "*"))
    markers = [table["markers"]] if "markers" in table else []
    if "platform" in table:
        markers.append(f"sys_platform == '{table['platform']}'")
    if all(pythons := _alternatives(table.get("python", "*"))):
        markers.append(" or ".join(" and ".join(map(_python_marker, clauses)) for clauses in pythons))
    extras = f"[{','.join(table['extras'])}]" if table.get("extras") else ""
    marker = "; " + " and ".join(f"({part})" for part in markers) if markers else ""
    # The standard has no "or" for versions. The last alternative is by custom the newest.
    return name + extras + ",".join(sign + version for sign, version in versions[-1]) + marker


def _python_marker(clause: tuple[str, str]) -> str:
    sign, version = clause
    return f"{'python_full_version' if version.count('.') > 1 else 'python_version'} {sign} '{version}'"


def _alternatives(constraint: str) -> list[list[tuple[str, str]]]:
    return [
        [clause for sign, version in _CLAUSE.findall(alternative) for clause in _clauses(sign, version)]
        for alternative in re.split(r"\|\|?", constraint)
    ]


def _clauses(sign: str, version: str) -> list[tuple[str, str]]:
    if version == "*":
        return []
    if sign not in ("^", "~"):
        return [("==" if sign in ("", "=") else sign, version)]
    release = re.match(r"\d+(\.\d+)*", version)
    if not release:
        raise ValueError(f"{sign}{version} is not a version")
    numbers = [int(number) for number in release[0].split(".")]
    if sign == "^":
        fixed = next((index for index, number in enumerate(numbers) if number), len(numbers) - 1)
    else:
        fixed = min(1, len(numbers) - 1)
    return [(">=", version), ("<", ".".join(map(str, [*numbers[:fixed], numbers[fixed] + 1])))]
