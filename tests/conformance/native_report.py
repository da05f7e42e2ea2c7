"""A pytest plugin that writes the native run's outcomes as JSON. It shares no code with the sandbox."""

import json
import os
from pathlib import Path

outcomes = {}


def pytest_collectreport(report):
    if not report.passed:
        outcomes[report.nodeid] = "skipped" if report.skipped else "error"


def pytest_runtest_logreport(report):
    if report.failed:
        outcomes[report.nodeid] = "failed" if report.when == "call" else "error"
    # A subtest has a context, and only its failure counts.
    elif not hasattr(report, "context") and (report.when == "call" or report.skipped):
        outcomes.setdefault(report.nodeid, report.outcome)


def pytest_unconfigure():
    Path(os.environ["NATIVE_REPORT"]).write_text(json.dumps(outcomes))
