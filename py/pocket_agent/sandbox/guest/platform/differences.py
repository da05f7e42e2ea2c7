"""Differences from native Python that raise no error of their own, and show only in a failure's text."""

import re
import sys

import pytest

from .refusals import refusals

_SIGNS = {
    r"(?s)\A(assert |AssertionError).*\b[Ee]rrno\b": (
        "Error numbers are not Linux's here: ENOENT is 44, and not 2. The errno module has them."
    ),
    r"\AOverflowError: .* C |\bsys\.maxsize\b|\b214748364[78]\b": (
        "Python is a 32-bit build here: sys.maxsize is 2**31 - 1, and a C long has 4 bytes."
    ),
    r"\A.*(?i:emscripten|wasm32|pyodide)": "The platform is 'emscripten' here, and not Linux.",
    r"\A(Attribute|Import|ModuleNotFound)Error: .*'_?pytest[.']|\APytest(RemovedIn|Deprecation)": (
        f"Tests run on pytest {pytest.__version__} here, whichever version the project uses."
    ),
    r"unsupported hash type (md4|ripemd160|sha512_2|sm3)": "OpenSSL's extra hashes are missing here.",
    r"dotenv|[\"'/]\.env\b": ".env files are left out as secrets, unless the person includes them.",
    r"No module named '(asynchat|asyncore|audioop|cgi|crypt|distutils|imghdr|imp|lib2to3|pipes|telnetlib)'"
    r"|There is no current event loop|module 'ast' has no attribute": (
        f"Tests run on Python 3.{sys.version_info.minor} here, which has dropped this."
    ),
}


def hint_at_differences(message: str) -> None:
    for sign, hint in _SIGNS.items():
        if re.search(sign, message):
            refusals.hint(hint, hint)
