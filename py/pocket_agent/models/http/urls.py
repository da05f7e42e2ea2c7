"""Base URLs as people paste them. No error here quotes its input, which may be a misplaced key."""

import ipaddress
import re
from urllib.parse import SplitResult, quote, urlsplit

from pocket_agent.errors import ApiKeyError, InputError

_EXAMPLE = "Enter one like https://api.example.com/v1 or http://localhost:11434/v1."
_ENDPOINT = re.compile(r"/(?:chat/completions|messages|responses|models)$")
_HOST = re.compile(r"[a-z0-9_-]+(?:\.[a-z0-9_-]+)*\.?")
_LOCAL_SUFFIXES = (".local", ".lan", ".internal", ".home.arpa")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_URL_SAFE = "/%:@!$&'()*+,;=?"


def normalise_base_url(url: str) -> str:
    """Without spaces, spare slashes or a pasted endpoint, and with `/v1` if no path is left."""
    parts = _split(url)
    path = _ENDPOINT.sub("", re.sub("/+", "/", parts.path).rstrip("/"))
    path = re.sub(r"(?:/v1)+$", "/v1", path) or "/v1"
    return parts._replace(path=path).geturl()


def origin(url: str) -> str:
    """Scheme, host and port, as a browser writes them. A key is bound to this."""
    parts = _split(url)
    return f"{parts.scheme}://{parts.netloc}"


def join(base_url: str, path: str, query: str = "") -> str:
    parts = urlsplit(base_url)
    return parts._replace(path=parts.path + path, query="&".join(filter(None, [parts.query, query]))).geturl()


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")


def is_local(url: str) -> bool:
    """Whether the server is on this machine or its private network."""
    host = urlsplit(url).hostname or ""
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return is_loopback(url) or "." not in host or host.endswith(_LOCAL_SUFFIXES)


def _split(url: str) -> SplitResult:
    url = url.strip().strip("\"'`<>")
    if not url:
        raise InputError(f"The Base URL is empty. {_EXAMPLE}")
    # Browsers and Python disagree about the host in such a URL, and the key must go where `origin` says.
    if not url.isprintable() or " " in url or "\\" in url:
        raise InputError(f"The Base URL holds a space, a backslash or an invisible character. {_EXAMPLE}")
    try:
        parts = urlsplit(url if "://" in url else f"//{url}")
        host, port = _host(parts.hostname or ""), parts.port
    except ValueError:
        raise InputError(f"The Base URL has no usable host and port. {_EXAMPLE}") from None
    if "@" in parts.netloc:
        raise ApiKeyError("The Base URL holds a user name or password. Remove it, and use the API key.")
    if not (parts.scheme or port or "." in host or is_loopback(f"//{host}")):
        raise InputError(f"The Base URL is not a web address. {_EXAMPLE}")
    scheme = parts.scheme or ("http" if is_local(f"//{host}") else "https")
    if scheme not in _DEFAULT_PORTS:
        raise InputError(f"The Base URL must begin with https:// or http://. {_EXAMPLE}")
    netloc = host if port in (None, _DEFAULT_PORTS[scheme]) else f"{host}:{port}"
    return SplitResult(scheme, netloc, quote(parts.path, _URL_SAFE), quote(parts.query, _URL_SAFE), "")


def _host(name: str) -> str:
    if ":" in name and "%" not in name:
        return f"[{ipaddress.IPv6Address(name).compressed}]"
    if not _HOST.fullmatch(name) or any(len(label) > 63 for label in name.split(".")):
        raise ValueError("not a host name")
    return name
