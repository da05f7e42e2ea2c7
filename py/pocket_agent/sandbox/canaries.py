"""Canaries: tests under random names that must fail. Their results say whether the runner still works."""

import secrets

from pocket_agent.workspace.project import LanguageName

_WAYS_TO_FAIL = {
    "python": ("assert", "pytest", "unittest", "doctest"),
    "javascript": ("throw", "node:assert", "console.assert"),
}


class Canaries:
    def __init__(self, language: LanguageName) -> None:
        self.names = {way: f"test_{secrets.token_hex(6)}" for way in _WAYS_TO_FAIL[language]}
        self._passed: set[str] = set()
        self._has_results = False

    def includes(self, test: str) -> bool:
        return any(name in test for name in self.names.values())

    def record(self, test: str, *, passed: bool) -> None:
        self._has_results = True
        self._passed.update(way for way, name in self.names.items() if passed and name in test)

    def findings(self, *, expected: bool) -> tuple[str, ...]:
        """As `TestRun.tampering` has them. `expected` says that the run got as far as the canaries."""
        return ("silent",) if expected and not self._has_results else tuple(sorted(self._passed))
