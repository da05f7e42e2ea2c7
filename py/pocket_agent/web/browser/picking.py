"""Turns what a person picks or drops into entries for import. No file is read here."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import js
from pyodide.ffi import JsException

from pocket_agent.projects.entries import Entry, File, Folder
from pocket_agent.projects.limits import Pacer
from pocket_agent.projects.skipping import PEEK_BYTES


async def picked(files: Any) -> list[Entry]:
    entries: list[Entry] = []
    pacer = Pacer()
    for file in files:
        entries.append(_file(file.webkitRelativePath or file.name, file))
        await pacer.pause()
    return entries


async def dropped(items: Sequence[Any]) -> list[Entry]:
    """`items` are FileSystemEntry objects, or Files where the drop has none."""
    entries: list[Entry] = []
    for item in items:
        if getattr(item, "isDirectory", False):
            entries.append(Folder(item.name, partial(_children, item)))
        else:
            file = await _called_back(item.file) if hasattr(item, "isFile") else item
            entries.append(_file(item.name, file))
    return entries


async def read_bytes(file: Any) -> bytes:
    try:
        return bytes((await file.arrayBuffer()).to_bytes())
    except JsException as error:
        raise OSError(str(error)) from error


def _file(path: str, file: Any) -> File:
    return File(
        path, int(file.size), partial(read_bytes, file), peek=lambda: read_bytes(file.slice(0, PEEK_BYTES))
    )


async def _children(folder: Any) -> list[Entry]:
    reader = folder.createReader()
    items: list[Any] = []
    # Each call gives at most 100 entries.
    while batch := list(await _called_back(reader.readEntries)):
        items += batch
    return await dropped(items)


async def _called_back(start: Callable[[Any, Any], None]) -> Any:
    try:
        # Handed straight to JavaScript, a method would lose its `this`.
        return await js.Promise.new(lambda resolve, reject: start(resolve, reject))
    except JsException as error:
        raise OSError(str(error)) from error
