"""Tasks as Inspect's samples: the projects in a folder, or a demo's seeds."""

import hashlib
import re
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from inspect_ai.dataset import Sample

import pocket_agent as pa

SETTINGS = "task.toml"
HIDDEN = "hidden_tests"

_TEXTS = ("task", "mode")
_LISTS = ("requirements", "test_paths", "set_aside", "hidden_tests", "accept")
_ARCHIVES = (".zip", ".tar.gz", ".tgz")


@dataclass(frozen=True)
class TaskSpec:
    project: pa.Project
    task: str = pa.DEFAULT_TASK
    mode: pa.TaskMode | None = None
    requirements: list[str] = field(default_factory=list)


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


def load_task(source: str, seed: int | None = None) -> TaskSpec:
    """Raises `InputError`."""
    whole = pa.load_project(source, seed=seed)
    if source.startswith("demo:"):
        return TaskSpec(whole)
    for name in (SETTINGS, HIDDEN):
        if Path(source, name).exists() and not _under(whole.files, name):
            raise pa.InputError(f"{name} is empty, or was left out on import. Is it in a .gitignore?")
    settings = _read_settings(whole.files.get(SETTINGS, b""))
    hidden = {path: whole.files[path] for path in _under(whole.files, HIDDEN)}
    for entry in settings.get("hidden_tests", []):
        if not (paths := _under(whole.files, entry)):
            raise pa.InputError(f"hidden_tests in {SETTINGS} has {entry!r}, which is not in the project.")
        hidden |= {path: whole.files[path] for path in paths}
    withheld = {SETTINGS, *hidden}
    shown = {path: data for path, data in whole.files.real.items() if path not in withheld}
    scope = {key: settings[key] for key in ("test_paths", "set_aside") if key in settings}
    project = replace(
        pa.load_project(source, **scope) if scope else whole,
        files=pa.Workspace(shown, links=whole.files.links),
        hidden_tests=pa.Workspace(hidden),
        all_tests=None,  # It is settled anew, from the files that are shown.
        timeout=settings.get("timeout", whole.timeout),
        accept=settings.get("accept", ()),
    )
    for entry in project.test_paths:
        if not _under(project.files, entry.partition("::")[0]) and entry != ".":
            raise pa.InputError(
                f"test_paths in {SETTINGS} has {entry!r}, which is hidden. Leave it out there."
            )
    mode, task = settings.get("mode", "fix"), settings.get("task", "").strip()
    if not pa.MODES[mode].starts_red and not task:
        raise pa.InputError(f"The mode is {mode}, but {SETTINGS} has no task. Say what is to be done.")
    return TaskSpec(project, task or pa.DEFAULT_TASK, mode, settings.get("requirements", []))


def _projects_in(folder: Path) -> list[Path]:
    try:
        entries = sorted(folder.resolve().iterdir())
    except OSError as error:
        raise pa.InputError(
            f"{folder} could not be read: {error.strerror}. Give a folder of projects, or demo:python."
        ) from None
    if (folder / SETTINGS).is_file():
        return [folder.resolve()]
    if any(re.fullmatch(r"tests?|test_.*\.py|.*\.test\.m?js", path.name) for path in entries):
        raise pa.InputError(
            f"{folder} looks like one project. Give a folder of projects, or put a {SETTINGS} into this one."
        )
    visible = (path for path in entries if not path.name.startswith((".", "__")) and not _holds_logs(path))
    if not (found := [path for path in visible if path.is_dir() or path.name.lower().endswith(_ARCHIVES)]):
        raise pa.InputError(f"{folder} holds no project. Give each task a folder of its own in it.")
    return found


def _holds_logs(path: Path) -> bool:
    return any(path.glob("*.eval"))


def _sample(name: str, source: str, seed: int | None = None) -> Sample:
    """Its id changes with its content, so that an old log's result never stands for a changed task."""
    try:
        found = load_task(source, seed)
        project, task = found.project, found.task
        scope = project.test_paths, project.set_aside, project.timeout, project.accept
        content: object = [*project.files.items()], [*project.hidden_tests.items()], scope, task, found.mode
        content = content, found.requirements
    except pa.InputError as error:
        content, task = str(error), pa.DEFAULT_TASK
    digest = hashlib.sha256(ascii((name, content)).encode()).hexdigest()[:8]
    shown = name.encode(errors="replace").decode()
    metadata = {"project": source, "seed": seed, "name": shown}
    return Sample(task, id=f"{slug(name)}-{digest}", metadata=metadata)


def slug(name: object) -> str:
    """Fit to be a file's name."""
    return re.sub(r"[^\w.-]+", "_", str(name))[:60]


def _under(files: Mapping[str, bytes], entry: str) -> list[str]:
    folder = Path(entry.replace("\\", "/")).as_posix()
    return [path for path in files if f"{path}/".startswith(f"{folder}/")]


def _read_settings(data: bytes) -> dict[str, Any]:
    try:
        settings = tomllib.loads(pa.decode_text(data, SETTINGS))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise pa.InputError(f"{SETTINGS} is not valid TOML: {error}.") from None
    for key, value in settings.items():
        if key in _LISTS:
            settings[key] = value = [value] if isinstance(value, str) else value
            fits, wanted = (
                isinstance(value, list) and all(isinstance(v, str) for v in value),
                "a list of strings",
            )
        elif key in _TEXTS:
            fits, wanted = isinstance(value, str), "a string in quotes"
        elif key == "timeout":
            fits, wanted = type(value) in (int, float), "a number of seconds"
        else:
            known = ", ".join((*_TEXTS, *_LISTS, "timeout"))
            raise pa.InputError(f"{SETTINGS} has no setting {key!r:.40}. It can have: {known}.")
        if not fits:
            raise pa.InputError(f"{key} in {SETTINGS} is {value!r:.40}. Give {wanted}.")
    settings["mode"] = settings.get("mode", "fix").strip().lower()
    if settings["mode"] not in pa.MODES:
        raise pa.InputError(f"mode in {SETTINGS} is {settings['mode']!r:.40}. Give fix, feature or refactor.")
    return settings
