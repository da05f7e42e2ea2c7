"""A task folder: a project with a `task.toml`, `hidden_tests/` or both. Every way in reads it here."""

import json
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from pocket_agent.errors import InputError
from pocket_agent.modes import MODES
from pocket_agent.projects.importing import Imported
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import HIDDEN_FOLDER, TASK_FILE, Project, find_set_aside, find_tests
from pocket_agent.workspace.text import decode_text

_LISTS = ("requirements", "test_paths", "set_aside", "hidden_tests", "accept")
_SETTINGS: dict[str, tuple[tuple[type, ...], str]] = {
    **dict.fromkeys(("task", "mode"), ((str,), "a string in quotes")),
    **dict.fromkeys(_LISTS, ((list,), "a list of strings")),
    "all_tests": ((bool,), "true or false"),
    "timeout": ((int, float), "a number of seconds"),
    "env": ((dict,), 'a table, such as {NAME = "value"}'),
}


def as_task(imported: Imported) -> Imported:
    """With the settings applied, and with them and the hidden tests taken out of the files."""
    project = imported.project
    if imported.mode or not (TASK_FILE in project.files or _under(project.files, HIDDEN_FOLDER)):
        return imported
    settings = _read_settings(project.files.get(TASK_FILE, b""))
    task, mode = settings.pop("task", "").strip(), settings.pop("mode", "fix").strip().lower()
    if mode not in MODES:
        raise InputError(f"mode in {TASK_FILE} is {mode!r:.40}. Give fix, feature or refactor.")
    if not (task or MODES[mode].starts_red):
        raise InputError(f"The mode is {mode}, but {TASK_FILE} has no task. Say what is to be done.")
    try:
        shown = hiding(project, settings.pop("hidden_tests", []))
        for key, find in ("test_paths", find_tests), ("set_aside", find_set_aside):
            settings[key] = [find(project.files, entry) for entry in settings.get(key, [])]
        # Whether all tests are run is settled anew, from the files that are shown.
        files = shown.files.only(lambda path: path != TASK_FILE)
        shown = replace(shown, files=files, all_tests=settings.pop("all_tests", None), **settings)
        for entry in shown.test_paths:
            if entry != "." and not _under(files, entry.partition("::")[0]):
                raise InputError(f"test_paths has {entry!r}, which is hidden. Leave it out there.")
    except InputError as error:
        raise InputError(f"In {TASK_FILE}: {error}") from None
    return replace(imported, project=shown, task=task, mode=mode)


def hiding(project: Project, entries: Iterable[str]) -> Project:
    """These files and folders become hidden tests, as the folder `hidden_tests` always does."""
    paths = _under(project.files, HIDDEN_FOLDER)
    for entry in entries:
        if not (found := _under(project.files, entry) or _under(project.hidden_tests, entry)):
            raise InputError(
                f"hidden_tests has {entry!r:.200}, which is not in the project. If import skipped it, "
                f"move it into the folder {HIDDEN_FOLDER}."
            )
        paths |= found
    hidden = project.hidden_tests.overlaid(project.files.real.only(paths.__contains__))
    return replace(project, files=project.files.only(lambda path: path not in paths), hidden_tests=hidden)


def task_folder(imported: Imported) -> Workspace:
    """The files that `as_task` reads as this. The packages that are installed become requirements."""
    project = imported.project
    settings = {
        "task": imported.task,
        "mode": imported.mode,
        "requirements": project.dependencies or project.requirements,
        "test_paths": project.test_paths,
        "set_aside": project.set_aside,
        "hidden_tests": [path for path in project.hidden_tests if not path.startswith(f"{HIDDEN_FOLDER}/")],
        "accept": project.accept,
        "all_tests": project.all_tests,
        "timeout": project.timeout,
    }
    given = {key: value for key, value in settings.items() if value}
    given |= {f"env.{name}": value for name, value in project.env.items()}
    # These values are written in TOML as they are in JSON.
    lines = (f"{key} = {json.dumps(value, ensure_ascii=False)}\n" for key, value in given.items())
    return project.files.overlaid(project.hidden_tests).overlaid(Workspace({TASK_FILE: "".join(lines)}))


def _under(files: Workspace, entry: str) -> set[str]:
    """The real paths of a file, or of all that a folder holds."""
    place = PurePosixPath(entry.replace("\\", "/"))
    return {files.links.resolve(path) for path in files if f"{path}/".startswith(f"{place}/")}


def _read_settings(data: bytes) -> dict[str, Any]:
    try:
        settings = tomllib.loads(decode_text(data, TASK_FILE))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{TASK_FILE} is not valid TOML: {error}.") from None
    for key, value in settings.items():
        if key not in _SETTINGS:
            raise InputError(
                f"{TASK_FILE} has no setting {key!r:.40}. It can have: {', '.join(_SETTINGS)}. "
                "If the file is another program's, rename it."
            )
        if key in _LISTS and isinstance(value, str):
            settings[key] = value = [value]
        types, wanted = _SETTINGS[key]
        if type(value) not in types or (key in _LISTS and not all(isinstance(v, str) for v in value)):
            raise InputError(f"{key} in {TASK_FILE} is {value!r:.40}. Give {wanted}.")
    return settings
