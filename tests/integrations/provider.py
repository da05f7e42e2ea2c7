"""OpenAI's chat API on loopback, with whole replies, as Inspect asks for them."""

import contextlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

KEY = "sk-only-for-the-provider"
USAGE = {
    "prompt_tokens": 1000,
    "completion_tokens": 100,
    "total_tokens": 1100,
    "prompt_tokens_details": {"cached_tokens": 400},
}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.requests.append(body)
        server.before_reply()
        step = sum(message["role"] == "assistant" for message in body["messages"])
        call = server.calls[step]
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        calls = [{"id": f"call_{step}", "type": "function", "function": function}]
        message = {"role": "assistant", "content": "Next.", "tool_calls": calls}
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls"}
        status, answer = (
            200,
            {"id": "1", "created": 1, "model": body["model"], "choices": [choice], "usage": USAGE},
        )
        if self.headers["authorization"] != f"Bearer {KEY}":
            status, answer = 400, {"error": {"message": "Incorrect API key.\x1b[2J"}}
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def chat_provider(calls):
    """Every run gets these calls, one a step."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.calls, server.requests, server.before_reply = calls, [], lambda: None
        server.variables = {
            "OPENAI_API_KEY": KEY,
            "OPENAI_BASE_URL": f"http://127.0.0.1:{server.server_port}/v1",
        }
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
