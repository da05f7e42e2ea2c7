"""OpenRouter's sign-in: OAuth with PKCE, which needs no backend and no registration, and gives a key."""

import base64
import hashlib
from urllib.parse import urlencode

from pocket_agent.errors import InputError
from pocket_agent.models.http import error_messages
from pocket_agent.models.http.endpoint import Endpoint, clean_key
from pocket_agent.models.http.failures import RequestFailure
from pocket_agent.models.http.transport import Request, Transport
from pocket_agent.models.http.urls import join, origin
from pocket_agent.models.http.wire_json import as_object, as_text, encode


def sign_in_url(base_url: str, callback_url: str, verifier: str) -> str:
    """Only the verifier's hash goes into an address."""
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    query = {"callback_url": callback_url, "code_challenge": challenge, "code_challenge_method": "S256"}
    return f"{origin(base_url)}/auth?{urlencode(query)}"


async def exchange_code(base_url: str, code: str, verifier: str, transport: Transport) -> str:
    """The key. Raises `InputError`."""
    endpoint = Endpoint(base_url, "", transport)
    url = join(endpoint.base_url, "/auth/keys")
    body = encode({"code": code, "code_verifier": verifier, "code_challenge_method": "S256"})
    try:
        answer = await endpoint.fetch_json(Request("POST", url, {"content-type": "application/json"}, body))
    except RequestFailure as failure:
        if failure.status in (400, 401, 403):
            raise InputError("The code was refused. It is good only once, and for ten minutes.") from None
        raise InputError(f"{error_messages.cause(failure)} ({url}).") from None
    if not (key := clean_key(as_text(as_object(answer).get("key")))):
        raise InputError(f"The answer from {url} holds no key.")
    return key
