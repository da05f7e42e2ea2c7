"""Tasks as Inspect's samples: the projects in a folder, or a demo's seeds."""

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

from inspect_ai.dataset import Sample

import pocket_agent as pa

_FILES = (".zip", ".tar.gz", ".tgz", ".exercise.json")


def read_tasks(source: str | Path, seeds: Iterable[int] = ()) -> list[Sample]:
    """A sample for each project in the folder, also for one that cannot be loaded: its runs will say why."""
    seeds = list(dict.fromkeys(seeds))
    if str(source).startswith("demo:"):
        pa.load_project(source, seed=max(seeds, default=None))  # A wrong name or range is no task to skip.
        name = str(source).removeprefix("demo:")
        return [_sample(f"{name}-{n}", str(source), n) for n in seeds] or [_sample(name, str(source))]
    if seeds:
        raise pa.InputError("Seeds pick the bugs of a demo. Leave them out for a folder of tasks.")
    return [_sample(path.name, str(path)) for path in _projects_in(Path(source).expanduser())]


def _projects_in(folder: Path) -> list[Path]:
    if folder.is_file() or (folder / "task.toml").is_file() or (folder / "hidden_tests").is_dir():
        return [folder.resolve()]
    try:
        entries = sorted(folder.resolve().iterdir())
    except OSError as error:
        raise pa.InputError(
            f"{folder} could not be read: {error.strerror}. Give a folder of projects, or demo:python."
        ) from None
    if any(re.fullmatch(r"tests?|test_.*\.py|.*\.test\.m?js", path.name) for path in entries):
        raise pa.InputError(
            f"{folder} looks like one project. Give a folder of projects, or put a task.toml into this one."
        )
    visible = (path for path in entries if not path.name.startswith((".", "__")) and not _holds_logs(path))
    if not (found := [path for path in visible if path.is_dir() or path.name.lower().endswith(_FILES)]):
        raise pa.InputError(f"{folder} holds no project. Give each task a folder of its own in it.")
    return found


def _holds_logs(path: Path) -> bool:
    return any(path.glob("*.eval"))


def _sample(name: str, source: str, seed: int | None = None) -> Sample:
    """Its id changes with its content, so that an old log's result never stands for a changed task."""
    try:
        found = pa.load_task(source, seed=seed)
        project, task = found.project, found.task or pa.DEFAULT_TASK
        mode = found.mode or (None if project.demo else "fix")
        scope = project.test_paths, project.set_aside, project.timeout, project.accept
        content: object = [*project.files.items()], [*project.hidden_tests.items()], scope, task, mode
        content = content, [*project.requirements, *project.env.items()]
    except pa.InputError as error:
        content, task = str(error), pa.DEFAULT_TASK
    digest = hashlib.sha256(ascii((name, content)).encode()).hexdigest()[:8]
    shown = name.encode(errors="replace").decode()
    metadata = {"project": source, "seed": seed, "name": shown}
    return Sample(task, id=f"{slug(name)}-{digest}", metadata=metadata)


def slug(name: object) -> str:
    """Fit to be a file's name."""
    return re.sub(r"[^\w.-]+", "_", str(name))[:60]
