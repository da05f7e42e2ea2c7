import socket

import httpx
import pytest
from click.testing import CliRunner

from pocket_agent.cli.main import main
from pocket_agent.sitegen import serve
from tests.cli.serving import serving

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def client():
    with serving() as url, httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
        yield client


@pytest.fixture
def taken_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]


@pytest.mark.parametrize(
    ("path", "kind"),
    [
        ("/?demo=python&seed=42", "text/html"),
        ("/static/boot.js", "text/javascript"),
        ("/py/main.py", "text/plain"),
        ("/pocket-agent.html", "text/html"),
    ],
)
def test_serve_answers_at_the_address_that_it_prints(client, path, kind):
    response = client.get(path)
    assert response.status_code == 200
    assert response.headers["Content-Type"].startswith(kind)


def test_a_file_that_has_not_changed_is_not_sent_again(client):
    tag = client.get("/static/boot.js").headers["ETag"]
    assert client.get("/static/boot.js", headers={"If-None-Match": tag}).status_code == 304
    assert client.get("/static/start.js", headers={"If-None-Match": tag}).status_code == 200


@pytest.mark.parametrize("path", ["/pyproject.toml", "/static/", "/static/%2e%2e/Makefile", "/.git/HEAD"])
def test_the_rest_of_the_checkout_is_not_served(client, path):
    assert client.get(path).status_code == 404


def test_a_port_that_is_taken_is_unusable_input(taken_port):
    result = CliRunner().invoke(main, ["serve", "--no-browser", f"--port={taken_port}"])
    assert result.exit_code == 2
    assert f"Cannot listen on port {taken_port}" in result.stderr


def test_another_port_is_chosen_when_the_usual_one_is_taken(taken_port, monkeypatch):
    monkeypatch.setattr(serve, "USUAL_PORT", taken_port)
    with serve.open_server(None) as server:
        assert server.server_port not in (0, taken_port)
