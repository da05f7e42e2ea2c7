"""Records in IndexedDB: the heading of each, and its pieces."""

import asyncio
import contextlib
import json
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import js
from pyodide.ffi import JsException, create_once_callable, create_proxy, to_js

from pocket_agent.json_text import JsonObject
from pocket_agent.web.state.ports import Pieces, StorageError

_Result = TypeVar("_Result")
_connection: Any = None


def _error(cause: str) -> StorageError:
    return StorageError("is full" if "Quota" in cause else f"is not available ({cause[:80]})")


async def _settled(source: Any, success: str, failure: str) -> None:
    outcome: asyncio.Future[bool] = asyncio.Future()
    handler = create_proxy(
        lambda event: None if outcome.done() else outcome.set_result(event.type == success)
    )
    for kind in success, failure:
        source.addEventListener(kind, handler)
    try:
        if not await outcome:
            raise _error(source.error.name if source.error else "AbortError")
    finally:
        for kind in success, failure:
            source.removeEventListener(kind, handler)
        handler.destroy()


async def _connect() -> Any:
    # A higher version would wait for every tab of an earlier release to close.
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
        result = work(transaction.objectStore("headings"), transaction.objectStore("pieces"))
        await _settled(transaction, "complete", "abort")
    except (JsException, AttributeError) as error:
        _connection = None
        raise _error(str(error) if isinstance(error, JsException) else "no IndexedDB") from error
    return result


async def _change(id: str, after: str | None, work: Callable[[Any, Any], object]) -> bool:
    """In the transaction that has found the revision `after` stored. If `work` raises, that aborts it."""

    def is_expected(found: Any) -> bool:
        return after in (None, json.loads(found.result or "{}").get("revision", ""))

    def check(headings: Any, pieces: Any) -> Any:
        found = headings.get(id)
        found.onsuccess = create_once_callable(lambda _: is_expected(found) and work(headings, pieces))
        return found

    return is_expected(await _transact("readwrite", check))


def _all_of(id: str) -> Any:
    return js.IDBKeyRange.bound(to_js([id]), to_js([id, []]))


async def write(heading: JsonObject, pieces: Pieces, after: str, *, replaces: bool = False) -> bool:
    id = heading["id"]

    def put(headings: Any, stored: Any) -> None:
        if replaces:
            stored.delete(_all_of(id))
        for key, piece in pieces.items():
            stored.put(to_js(piece), to_js([id, key]))
        headings.put(json.dumps(heading), id)

    return await _change(id, after, put)


async def read(id: str) -> tuple[JsonObject, Pieces] | None:
    heading, keys, pieces = await _transact(
        "readonly", lambda h, stored: (h.get(id), stored.getAllKeys(_all_of(id)), stored.getAll(_all_of(id)))
    )
    found = {key: piece for (_, key), piece in zip(keys.result.to_py(), pieces.result.to_py(), strict=True)}
    return (json.loads(heading.result), found) if heading.result else None


async def headings() -> list[JsonObject]:
    found = await _transact("readonly", lambda headings, _: headings.getAll())
    return [json.loads(text) for text in found.result]


async def delete(id: str, after: str | None) -> None:
    await _change(id, after, lambda headings, stored: headings.delete(id) and stored.delete(_all_of(id)))


async def used() -> float:
    with contextlib.suppress(JsException, AttributeError):  # Plain HTTP has no `navigator.storage`.
        estimate = await js.navigator.storage.estimate()
        return float(estimate.usage / max(estimate.quota, 1))
    return 0


@cache
def persist() -> None:
    with contextlib.suppress(JsException, AttributeError):
        js.navigator.storage.persist().catch(lambda _: None)  # Not awaited: Firefox asks the person.
