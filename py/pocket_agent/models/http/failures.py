"""Why one attempt failed, and whether the same request is worth sending again."""

import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass

from pocket_agent.json_text import JsonObject
from pocket_agent.models.http.wire_json import as_object, as_objects, as_text

_QUOTA_CODES = re.compile(
    "insufficient_quota|credit_balance_exhausted|spend_limit_(?:exceeded|reached)|usage_limit_exceeded"
)
_OVERFLOW = re.compile(
    "context[ _](?:length|window|size|limit)|prompt (?:is )?too long|input token count|reduce the length"
    "|maximum allowed input length"
)
_UNKNOWN_MODEL = re.compile("model_not_found|invalid_model")
_DELAY_IN_TEXT = re.compile(r"(?:try again in|retry in|retrydelay\W+) ?(\d{1,6}(?:\.\d+)?) ?(ms|s)")

# An error inside a stream has status 200, so its type or code has to stand for one.
_STATUS_BY_NAME = {
    "authentication_error": 401,
    "invalid_api_key": 401,
    "billing_error": 402,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit": 429,
    "slow_down": 429,
    "invalid": 400,
    "policy": 400,
    "mismatch": 400,
}


@dataclass(eq=False)
class RequestFailure(Exception):
    kind: str
    """Becomes `ModelError.kind`."""
    case: str = ""
    """Picks the message, where a kind has several causes."""
    detail: str = ""
    """The server's or the transport's own words. They may repeat the key."""
    retry: bool = False
    status: int = 0
    wait: float | None = None
    """Seconds, if the server named a delay."""
    raw_error: str = ""
    """The whole error in lower case, in which to look for the name of a refused field."""


def error_in(data: object) -> JsonObject | None:
    """The error in a body or an event, in any of the shapes that providers use."""
    body = as_object(next(iter(as_objects(data)), data))
    if error := body.get("error"):
        return error if isinstance(error, dict) else {**body, "message": body.get("message") or error}
    return body if "error" in (body.get("object"), body.get("type")) else None


def classify(
    error: JsonObject, status: int = 200, headers: Mapping[str, str] | None = None
) -> RequestFailure:
    headers = headers or {}
    code = as_object(error.get("details")).get("error_code")
    names = " ".join(map(as_text, [error.get("type"), error.get("code"), code])).lower()
    message = error.get("message") or error.get("detail") or error or ""
    detail = message if isinstance(message, str) else json.dumps(message, ensure_ascii=False)
    if upstream := as_text(as_object(error.get("metadata")).get("raw")):  # OpenRouter's is the useful part.
        detail = f"{detail}: {upstream}"
    failure = _by_rule(status if status >= 400 else _implied_status(error, names), names, detail.lower())
    failure.detail, failure.status = detail, status if status >= 400 else 0
    failure.raw_error = json.dumps(error, ensure_ascii=False).lower()
    failure.wait = _wait(headers, failure.raw_error)
    if status == 402 and "retry-after" in headers:  # OpenRouter: credit is held by requests in flight.
        failure.retry = True
    if headers.get("x-should-retry") in ("true", "false"):
        failure.retry = headers["x-should-retry"] == "true"
    return failure


def _by_rule(status: int, names: str, words: str) -> RequestFailure:
    """Order matters: a 429 can mean no credit, and a 400 a wrong key."""
    out_of_credit = status == 400 and ("credit balance" in words or "api usage limits" in words)
    if status == 402 or out_of_credit or _QUOTA_CODES.search(names):
        return RequestFailure("quota")
    if status == 401 and "cors requests are not allowed" in words:
        return RequestFailure("auth", "no_browsers")
    if status == 403:
        return RequestFailure("auth", "forbidden")
    if status == 401 or (status == 400 and ("valid api key" in words or "api key not valid" in words)):
        return RequestFailure("auth")
    if status == 429:
        return RequestFailure("rate_limit", retry=True)
    if status == 413 and "rate_limit_exceeded" in names:
        return RequestFailure("rate_limit", "request_over_limit")
    if status == 413 or _OVERFLOW.search(f"{names} {words}"):
        return RequestFailure("context_length")
    if "tool_use_failed" in names:
        return RequestFailure("protocol", "bad_sample", retry=True)
    if status == 404 and re.search("cache_control|caching", words):  # OpenRouter has no route with it.
        return RequestFailure("bad_request")
    if status == 404 or "unexpected endpoint" in words or _UNKNOWN_MODEL.search(names):
        return RequestFailure("not_found")
    if status in (408, 409) or status >= 500:
        return RequestFailure("overloaded", retry=True)
    if "/responses" in words or "reasoning_effort" in words:
        return RequestFailure("bad_request", "needs_responses")
    return RequestFailure("bad_request", "workspace" if "anthropic-workspace-id" in words else "")


def _implied_status(error: JsonObject, names: str) -> int:
    for value in (error.get("code"), error.get("status_code")):
        if re.fullmatch("[45][0-9][0-9]", str(value)):
            return int(str(value))
    return next((status for name, status in _STATUS_BY_NAME.items() if name in names), 500)


def _wait(headers: Mapping[str, str], raw_error: str) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]{1,12}(?:\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    if date := headers.get("retry-after"):
        from email.utils import mktime_tz, parsedate_tz

        try:
            if parsed := parsedate_tz(date):
                return max(0, mktime_tz(parsed) - time.time())
        except (ValueError, OverflowError):
            pass
    # A page sees only the headers that the server exposes, but the message often names the delay too.
    found = _DELAY_IN_TEXT.search(raw_error)
    return float(found[1]) * (0.001 if found[2] == "ms" else 1) if found else None
