import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import pytest
from fastapi.testclient import TestClient
from notes import app, connect


@pytest.fixture
def client(tmp_path):
    app.state.path = tmp_path / "notes.db"
    with TestClient(app) as client:
        yield client
    assert app.state.log[-1] == "stopped"


def add(client, text):
    return client.post("/notes", json={"text": text})


def test_a_note_is_stored_and_then_logged(client):
    assert client.get(f"/notes/{add(client, 'a').json()['id']}").json() == {"text": "a"}
    assert app.state.log == ["a"]


def test_bad_requests(client):
    assert (add(client, "").status_code, client.get("/notes/1").status_code) == (422, 404)


def test_requests_from_several_threads(client):
    with ThreadPoolExecutor(2) as pool:
        assert {each.status_code for each in pool.map(lambda _: client.get("/export"), range(6))} == {200}


def test_a_streamed_response(client):
    assert [add(client, text).status_code for text in "ab"] == [201, 201]
    assert client.get("/export").text == "a\nb\n"


def test_a_websocket(client):
    with client.websocket_connect("/shout") as socket:
        for text in "ab":
            socket.send_text(text)
            assert socket.receive_text() == text.upper()


def test_a_connection_of_the_tests_own_thread_is_refused(client, monkeypatch):
    with closing(sqlite3.connect(app.state.path)) as database:
        monkeypatch.setitem(app.dependency_overrides, connect, lambda: database)
        with pytest.raises(sqlite3.ProgrammingError):
            add(client, "a")


@pytest.mark.anyio
@pytest.mark.parametrize("anyio_backend", ["asyncio"])
async def test_an_async_client(client, anyio_backend):
    async with httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://notes") as other:
        assert (await add(other, "a")).json() == {"id": 1}


def test_a_child_process_links_the_same_compiled_package_for_itself(client):
    code = "from pydantic_core import to_json; print(to_json([1]))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "b'[1]'\n"
    assert add(client, "a").status_code == 201
