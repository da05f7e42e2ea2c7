"""What native pytest on Python 3.14 gives for each project. `make record-native` finds it out again.

A test is known by its file and a hash of its name, which can hold another project's test data.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from pocket_agent.workspace.edits import digest
from tests.conformance.sdists import DEMANDING, SDISTS, native_python

RECORD = Path(__file__).with_name("native.json")


def hashed(name):
    path, colons, test = name.partition("::")
    return path + colons + (test and digest(test.encode())[:8])


def native_outcomes(sdist):
    """By each test's `hashed` name."""
    files = json.loads(RECORD.read_bytes())[sdist.pin]
    return {
        f"{path}::{test}".removesuffix("::"): outcome
        for path, outcomes in files.items()
        for outcome, tests in outcomes.items()
        for test in tests.split(" ")
    }


def _run_natively(sdist):
    with tempfile.TemporaryDirectory() as folder:
        outcomes = sdist.run_natively(sdist.unpack(Path(folder, "source")), Path(folder, "report.json"))
    files = {}
    for name, outcome in outcomes.items():
        path, _, test = hashed(name).partition("::")
        files.setdefault(path, {}).setdefault(outcome, []).append(test)
    return {
        path: {key: " ".join(sorted(tests)) for key, tests in each.items()} for path, each in files.items()
    }


if __name__ == "__main__":
    if not subprocess.check_output([native_python(), "-V"]).startswith(b"Python 3.14."):
        raise SystemExit("The sandbox has Python 3.14, so put python3.14 on PATH.")
    record = {sdist.pin: _run_natively(sdist) for sdist in SDISTS + DEMANDING}
    RECORD.write_text(json.dumps(record, indent=1, sort_keys=True) + "\n")
