"""A stand-in for OpenRouter's sign-in on loopback, written from its guide to OAuth PKCE."""

import base64
import hashlib
import html
import json
import secrets
from urllib.parse import parse_qsl, urlsplit

from tests.models.provider_server import Handler, ProviderServer

KEY = "sk-or-v1-0123456789"


class OpenRouter(ProviderServer):
    def __init__(self, model=None):
        super().__init__(
            model, key=KEY, models=("openrouter/free", "maker/agent", "maker/poet"), handler=_Handler
        )
        self.base_url = f"{self.origin}/api/v1"
        self.listed = {
            name: {"supported_parameters": [] if "poet" in name else ["tools"]} for name in self.models
        }
        self.dialects["/v1/chat/completions"].more_usage = {"cost": 0.002}
        self.challenges = {}
        """Of the codes that are still good."""
        self.exchanges = []

    def authorise(self, url):
        """The code for a person who agrees to this request."""
        query = dict(parse_qsl(urlsplit(url).query))
        assert query["code_challenge_method"] == "S256"
        self.challenges[code := secrets.token_hex(16)] = query["code_challenge"]
        return code


class _Handler(Handler):
    def parse_request(self):
        parsed = super().parse_request()
        self.path = self.path.removeprefix("/api")
        return parsed

    def do_GET(self):
        url = urlsplit(self.path)
        if url.path == "/favicon.ico":
            return self.answer(204, "")
        if url.path != "/auth":
            return super().do_GET()
        self.record()
        back = html.escape(dict(parse_qsl(url.query))["callback_url"])
        page = f'<a href="{back}?code={self.provider.authorise(self.path)}">Authorize</a>'
        return self.answer(200, page, {"content-type": "text/html"})

    def do_POST(self):
        if self.path != "/v1/auth/keys":
            return super().do_POST()
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.provider.exchanges.append(body)
        digest = hashlib.sha256(body["code_verifier"].encode()).digest()
        if body["code_challenge_method"] != "S256":
            return self.answer(400, '{"error": {"code": 400, "message": "Invalid code_challenge_method"}}')
        if self.provider.challenges.pop(body["code"], "") != base64.urlsafe_b64encode(digest).decode().strip(
            "="
        ):
            return self.answer(403, '{"error": {"code": 403, "message": "Invalid code or code_verifier"}}')
        return self.answer(200, json.dumps({"key": KEY, "user_id": "user_1"}))
