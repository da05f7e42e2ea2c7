"""Saved runs in IndexedDB: a description of each, and its trace as numbered pieces."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, TypeVar

import js
from pyodide.ffi import JsException, create_proxy, to_js

from pocket_agent.web.state.ports import SavedRunInfo, StorageError

_Result = TypeVar("_Result")
_connection: Any = None


async def _settled(source: Any, success: str, failure: str) -> None:
    outcome: asyncio.Future[bool] = asyncio.Future()
    handler = create_proxy(
        lambda event: None if outcome.done() else outcome.set_result(event.type == success)
    )
    for kind in success, failure:
        source.addEventListener(kind, handler)
    try:
        if not await outcome:
            raise StorageError(source.error.name if source.error else "AbortError")
    finally:
        for kind in success, failure:
            source.removeEventListener(kind, handler)
        handler.destroy()


async def _connect() -> Any:
    request = js.indexedDB.open("pocket-agent", 1)
    upgrade = create_proxy(
        lambda _: [request.result.createObjectStore(name) for name in ("headings", "pieces")] and None
    )
    request.onupgradeneeded = upgrade
    await _settled(request, "success", "error")
    upgrade.destroy()
    return request.result


async def _transact(mode: str, work: Callable[[Any, Any], _Result]) -> _Result:
    """`work` is given both stores. What it returns is handed back once the transaction is complete."""
    global _connection
    try:
        _connection = _connection or await _connect()
        transaction = _connection.transaction(to_js(["headings", "pieces"]), mode)
        try:
            result = work(transaction.objectStore("headings"), transaction.objectStore("pieces"))
        except JsException:
            transaction.abort()
            raise
        if transaction.commit:
            transaction.commit()
        await _settled(transaction, "complete", "abort")
    except (JsException, AttributeError) as error:
        _connection = None
        raise StorageError(str(error)[:80] if isinstance(error, JsException) else "no IndexedDB") from error
    return result


def _all_of(run: str) -> Any:
    return js.IDBKeyRange.bound(to_js([run]), to_js([run, []]))


async def append(info: SavedRunInfo, pieces: Sequence[Sequence[str]], replaces: str = "") -> bool:
    first = info.pieces - len(pieces)

    def write(headings: Any, stored: Any) -> Any:
        earlier = headings.get(info.id)
        for index, piece in enumerate(pieces, first):
            stored.add(to_js(piece), to_js([info.id, index]))  # Unlike put, add never overwrites.
        headings.put(json.dumps(asdict(info)), info.id)
        if replaces:
            headings.delete(replaces)
            stored.delete(_all_of(replaces))
        return earlier

    try:
        earlier = await _transact("readwrite", write)
    except StorageError as error:
        if str(error) == "ConstraintError":
            return False
        raise
    if first and not earlier.result:
        await delete(info.id)
        return False
    return True


async def read(run: str) -> tuple[SavedRunInfo, list[list[str]]] | None:
    info, pieces = await _transact("readonly", lambda h, stored: (h.get(run), stored.getAll(_all_of(run))))
    return (SavedRunInfo(**json.loads(info.result)), pieces.result.to_py()) if info.result else None


async def recent() -> list[SavedRunInfo]:
    found = await _transact("readonly", lambda headings, _: headings.getAll())
    return sorted(
        (SavedRunInfo(**json.loads(text)) for text in found.result), key=lambda each: -each.saved_at
    )


async def delete(run: str) -> None:
    await _transact("readwrite", lambda headings, stored: (headings.delete(run), stored.delete(_all_of(run))))
