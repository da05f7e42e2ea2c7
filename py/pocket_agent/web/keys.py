"""API keys. Each is kept for this tab alone, under the origin that it was entered for."""

import json

from pocket_agent.web.web_storage import this_tab


def key_for(owner: str, origin: str) -> str:
    """`owner` tells apart the two sides of a race, which may use one origin with two keys."""
    return _keys().get(f"{owner} {origin}", "")


def remember(owner: str, origin: str, key: str) -> None:
    keys = {name: value for name, value in (_keys() | {f"{owner} {origin}": key}).items() if value}
    this_tab.set("keys", json.dumps(keys) if keys else "")


def forget_all() -> None:
    this_tab.set("keys", "")


def _keys() -> dict[str, str]:
    return dict(json.loads(this_tab.get("keys") or "{}"))
