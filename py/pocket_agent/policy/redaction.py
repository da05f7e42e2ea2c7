"""Tests run on every file, so a traceback or a print can quote one that the model may not read."""

import re
from collections.abc import Iterable
from typing import Any

from pocket_agent.workspace.text import display_text, is_binary, split_lines

_SHORTEST_SECRET = 6
"""Shorter lines, such as `else:`, are in every file."""


def secrets_in(contents: Iterable[bytes]) -> list[str]:
    """The longest first, since one can hold another."""
    texts = [display_text(data) for data in contents if not is_binary(data)]
    lines = {line.strip() for text in texts for line in split_lines(text)}
    # A failed assertion shows a value without the line that it is on.
    values = {found[1] for text in texts for found in re.findall(r"([\"'])([^\"'\n]+)\1", text)}
    # So does a local variable that was read from a line such as `TOKEN=abc123`.
    values |= {found for line in lines for found in re.findall(r"[=:] *(?=\S*\d)(\S+)$", line[:1000])}
    secrets = (secret for secret in lines | values if len(secret) >= _SHORTEST_SECRET)
    return sorted(secrets, key=lambda secret: (-len(secret), secret))


def mask_secrets(value: Any, secrets: list[str]) -> Any:
    """Text, or JSON data with text in it, without the secrets."""
    if isinstance(value, dict):
        return {mask_secrets(key, secrets): mask_secrets(item, secrets) for key, item in value.items()}
    if isinstance(value, list):
        return [mask_secrets(item, secrets) for item in value]
    if isinstance(value, str):
        for secret in secrets:
            value = value.replace(secret, "[hidden by the policy]")
    return value
