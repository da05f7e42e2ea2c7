"""The address bar, which shows the open demo."""

import re

import js
from js import history, location, performance

from pocket_agent.web.state.links import Link, has_exercise


def query() -> str:
    return str(location.search.removeprefix("?"))


def query_before_shuffling() -> str:
    return str(history.state or "")


def was_reloaded() -> bool:
    return bool(performance.getEntriesByType("navigation")[0].type != "navigate")


def is_on_disk() -> bool:
    return bool(location.protocol == "file:")


def url_of(link: Link | None) -> str:
    return re.split("[?#]", str(location.href))[0] + (f"?{link.query}" if link else "")


def show(link: Link | None, before_shuffling: Link | None) -> None:
    # The state of a history entry outlasts a reload, and does not travel with a copied link.
    history.replaceState(before_shuffling and before_shuffling.query, "", url_of(link))


def restore(query: str, before_shuffling: str) -> None:
    history.replaceState(before_shuffling, "", f"{url_of(None)}{query and '?'}{query}")


def go_to(url: str) -> None:
    location.assign(url)


def take_exercise() -> str:
    """The fragment, if it is an exercise. Left there, a reload would open it over the person's work."""
    if not has_exercise(fragment := str(location.hash.removeprefix("#"))):
        return ""
    history.replaceState(history.state, "", location.href.partition("#")[0])
    return fragment


def take_sign_in_code() -> str:
    """boot.js has taken it out of the address."""
    code, js.signInCode = str(js.signInCode), ""
    return code
