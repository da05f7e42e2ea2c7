"""The environment of a native pytest run that the sandbox is compared with."""

import os

# Only what starting a program takes. pytest reads much else: CI alone makes its assertion messages longer.
_INHERITED = ("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "SYSTEMROOT")


def native_environment(**variables):
    inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
    return inherited | {"LANG": "C.UTF-8"} | variables
