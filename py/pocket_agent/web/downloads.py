"""What a person can take away."""

import re

from pocket_agent.core.log import Log
from pocket_agent.errors import InputError
from pocket_agent.web.dom import download
from pocket_agent.workspace.files import Workspace


def export_trace(log: Log) -> None:
    from pocket_agent.traces.file import dump_trace

    download(f"{_stem(log)}.trace.json", dump_trace(log).encode())


def export_atif(log: Log) -> None:
    from pocket_agent.traces.atif import dump_atif

    download(f"{_stem(log)}.atif.json", dump_atif(log).encode())


def download_patch(log: Log, original: Workspace) -> None:
    from pocket_agent.projects.patch import make_patch

    if not (patch := make_patch(original, log.files)):
        raise InputError("No file has changed yet, so there is no patch to download.")
    download(f"{_stem(log)}.patch", patch)


def download_zip(log: Log) -> None:
    from pocket_agent.projects.export import make_zip

    download(f"{_stem(log)}.zip", make_zip(log.project))


def _stem(log: Log) -> str:
    return re.sub(r"[^\w.-]+", "-", log.start.project.name)[:80].strip(".-") or "project"
