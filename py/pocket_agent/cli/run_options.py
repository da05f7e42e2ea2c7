"""From the options of `run` to a model and a policy."""

import json
import os
from pathlib import Path

from pocket_agent.cli.files import read_input
from pocket_agent.core.policy import Policy
from pocket_agent.core.ports import Model
from pocket_agent.errors import ApiKeyError, InputError
from pocket_agent.runs import parse_policy

KEY = "POCKET_AGENT_API_KEY"
WHERE_THE_KEY_GOES = f"The command takes the key from the environment variable {KEY}."


def choose_model(protocol: str, name: str, base_url: str, max_output: int | None) -> Model:
    from pocket_agent.demos.mock.model import MockModel
    from pocket_agent.models.providers import build_model
    from pocket_agent.native.transport import HttpxTransport

    key = os.environ.pop(KEY, "")  # Taken out, so that no process that we start inherits it.
    if protocol == "mock":
        if name or base_url or max_output:
            raise InputError(
                "--model, --base-url and --max-output need --protocol openai, responses or anthropic."
            )
        return MockModel()
    if not name.strip():
        raise InputError(f"--protocol {protocol} needs --model, with the id of one of the provider's models.")
    try:
        return build_model(
            protocol,
            model=name,
            base_url=base_url,
            api_key=key,
            transport=HttpxTransport(),
            max_output_tokens=max_output,
        )
    except ApiKeyError as error:
        raise InputError(f"{error} {WHERE_THE_KEY_GOES}") from None


def load_policy(path: Path) -> Policy:
    data = read_input(path, 1_000_000)
    try:
        return parse_policy(_decode(data))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _decode(data: bytes) -> str:
    try:
        # This tells UTF-8, UTF-16 and UTF-32 apart, with a byte order mark or without.
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError:
        pass
    # Some code page. It does no harm in a comment, but a pattern that is misread would deny nothing.
    text = data.decode("ascii", "replace")
    if "\ufffd" in repr(parse_policy(text)):
        raise InputError("A pattern is not in UTF-8, so its letters cannot be known. Save the file as UTF-8.")
    return text
