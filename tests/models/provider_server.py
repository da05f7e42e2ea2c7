"""A provider on loopback: real HTTP and CORS, all three protocols, and any `Model` behind it.

    with ProviderServer(model, key="sk-test") as server:
        server.inject(Status(429, headers={"retry-after": "0"}), Stall(after=3))
        ...  # Use server.base_url, then look at server.requests and server.rejections.

The model runs on the server's own threads, so it must not be tied to the test's event loop.
"""

import asyncio
import json
import select
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from pocket_agent.errors import ModelError
from tests.models.dialects import Anthropic, Chat, Rejected, Responses, require

# A fixed list, as at Ollama and Mistral, so that any other header fails the preflight.
ALLOWED_HEADERS = (
    "content-type, authorization, x-api-key, anthropic-version, anthropic-dangerous-direct-browser-access"
)


@dataclass
class Status:
    """Answer with this status. The body is text, or else an error in the protocol's own shape."""

    status: int
    message: str = "An injected fault."
    headers: dict = field(default_factory=dict)
    body: str | None = None


@dataclass
class Redirect:
    location: str
    status: int = 307


@dataclass
class Stall:
    """Go silent until the client hangs up: after this many events, or before the status line."""

    after: int | None = None
    filler: str = ""
    """Sent again and again, in place of silence."""


@dataclass
class Cut:
    """Drop the connection after this many events."""

    after: int = 2


@dataclass
class Recorded:
    method: str
    path: str
    headers: dict
    body: dict | None = None
    prompt: object = None
    tokens: int = 0
    stalled: bool = False
    hung_up: bool = False
    """Whether the client closed the connection during a `Stall`."""


class ProviderServer:
    def __init__(self, model=None, *, key="", models=("demo-model",), cors=True, handler=None):
        self.model, self.key, self.models, self.cors = model, key, models, cors
        self.hide_auth_errors = False
        """Like OpenAI, send the 401 for a POST without CORS headers."""
        self.context_tokens = None
        """Like Ollama, report at most this many input tokens."""
        self.window = None
        """Refuse a prompt of more tokens than this."""
        self.listed = {}
        """More fields for a model's entry in the list, by its id."""
        self.page_size = 1000
        self.requests = []
        self.rejections = []
        self.faults = deque()
        self.dialects = {
            "/v1/messages": Anthropic(),
            "/v1/chat/completions": Chat(),
            "/v1/responses": Responses(),
        }
        self.closing = threading.Event()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), handler or Handler)
        self._http.provider = self
        self.origin = f"http://127.0.0.1:{self._http.server_port}"
        self.base_url = f"{self.origin}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def inject(self, *faults):
        """One fault for each of the next POSTs. None lets one through."""
        self.faults.extend(faults)

    @property
    def posts(self):
        return [request for request in self.requests if request.method == "POST"]

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not condition():
                await asyncio.sleep(0.01)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        self.provider = self.server.provider
        try:
            super().handle()
        except ConnectionError:
            self.close_connection = True

    def do_OPTIONS(self):
        self.record()
        allowed = {
            "access-control-allow-headers": ALLOWED_HEADERS,
            "access-control-allow-methods": "GET, POST",
        }
        self.answer(204, "", allowed)

    def do_HEAD(self):
        self.record()
        self.answer(404, "")

    def do_GET(self):
        request, url = self.record(), urlsplit(self.path)
        dialect = Anthropic() if "anthropic-version" in request.headers else Chat()
        try:
            require(url.path == "/v1/models", f"No route for GET {url.path}", 404, "not_found_error")
            self.authenticate(dialect, request)
        except Rejected as rejection:
            self.reject(dialect, rejection)
            return
        models, after = list(self.provider.models), parse_qs(url.query).get("after_id")
        rest = models[models.index(after[0]) + 1 :] if after else models
        page = rest[: self.provider.page_size]
        entries = [{"id": name} | self.provider.listed.get(name, {}) for name in page]
        listing = {"data": entries, "has_more": page != rest}
        self.answer(200, json.dumps(listing | {"last_id": page[-1] if page else None}))

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        request, path = self.record(), urlsplit(self.path).path
        dialect = self.provider.dialects.get(path, Chat())
        fault = self.provider.faults.popleft() if self.provider.faults else None
        try:
            require(path in self.provider.dialects, f"No route for POST {path}", 404, "not_found_error")
            self.read(dialect, request, raw)
        except Rejected as rejection:
            self.reject(dialect, rejection)
            return
        match fault:
            case Status(status, message, headers, body):
                self.answer(
                    status, json.dumps(dialect.error("error", message)) if body is None else body, headers
                )
            case Redirect(location, status):
                self.answer(status, "", {"location": location})
            case Stall(None):
                self.stall(request)
            case _:
                self.stream(dialect, request, fault)

    def read(self, dialect, request, raw):
        try:
            request.body = body = json.loads(raw.decode())
            self.authenticate(dialect, request)
            require(request.headers.get("content-type") == "application/json", "Expected JSON", 415)
            require(body["model"] in self.provider.models, f"model: {body['model']}", 404, "not_found_error")
            require(body["stream"] is True, "This server only streams")
            request.tokens, window = len(raw) // 4, self.provider.window
            too_long = f"prompt is too long: {request.tokens} tokens > {window} maximum"
            require(not window or request.tokens <= window, too_long)
            request.prompt = dialect.prompt(body)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise Rejected(f"Malformed request: {error!r}") from error

    def stream(self, dialect, request, fault):
        try:
            reply = asyncio.run(self.provider.model.reply(request.prompt, lambda _: None))
        except ModelError as error:
            self.reject(dialect, Rejected(error.message))
            return
        tokens = (
            min(request.tokens, self.provider.context_tokens or request.tokens),
            len(repr(reply.blocks)) // 4,
        )
        events = list(dialect.events(request.body, reply, tokens))
        self.begin(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in events[: fault.after] if fault else [*events, ""]:
            data = event.encode()
            self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))
        if isinstance(fault, Stall):
            self.stall(request, fault.filler.encode())

    def stall(self, request, filler=b""):
        request.stalled = True
        while not self.provider.closing.is_set():
            if filler:
                self.wfile.write(b"%x\r\n%b\r\n" % (len(filler), filler))
            if select.select([self.connection], [], [], 0.02)[0]:
                request.hung_up = True
                return

    def authenticate(self, dialect, request):
        # Like OpenAI, it repeats a wrong key in its answer.
        key = dialect.key(request.headers)
        require(self.provider.key in ("", key), f"Incorrect API key: {key}", 401, "authentication_error")

    def record(self):
        request = Recorded(self.command, self.path, {k.lower(): v for k, v in self.headers.items()})
        self.provider.requests.append(request)
        return request

    def reject(self, dialect, rejection):
        self.provider.rejections.append(str(rejection))
        hidden = self.provider.hide_auth_errors and rejection.status == 401 and self.command == "POST"
        self.answer(
            rejection.status, json.dumps(dialect.error(rejection.kind, str(rejection))), cors=not hidden
        )

    def answer(self, status, text, headers=None, cors=True):
        data = text.encode()
        self.begin(
            status, {"content-type": "application/json", "content-length": len(data)} | (headers or {}), cors
        )
        self.wfile.write(data)

    def begin(self, status, headers, cors=True):
        self.send_response(status)
        if cors and self.provider.cors:
            headers = headers | {"access-control-allow-origin": "*", "access-control-expose-headers": "*"}
        for name, value in (headers | {"connection": "close"}).items():
            self.send_header(name, str(value))
        self.end_headers()
