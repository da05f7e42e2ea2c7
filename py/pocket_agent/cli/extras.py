"""The optional extras that some commands need."""

import logging
import shlex
import sys
from importlib.util import find_spec

from pocket_agent.errors import InputError

_MODULES = {"eval": "inspect_ai", "cluster": "distributed", "mcp": "mcp"}


def require(*extras: str) -> None:
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # A lost cluster is told in our words.
    if missing := ",".join(extra for extra in extras if not find_spec(_MODULES[extra])):
        # This Python has the package, so its pip reads the extra there and fetches only what that needs.
        command = shlex.join([sys.executable, "-m", "pip", "install", f"pocket-agent[{missing}]"])
        raise InputError(f"This needs an extra that is not installed: {missing}. Install it with: {command}")
