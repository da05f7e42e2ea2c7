"""The address bar, which shows the open demo."""

import js
from js import history, location, performance

from pocket_agent.web.state.links import Link


def query() -> str:
    return str(location.search.removeprefix("?"))


def query_before_shuffling() -> str:
    return str(history.state or "")


def was_reloaded() -> bool:
    return bool(performance.getEntriesByType("navigation")[0].type != "navigate")


def url_of(link: Link | None) -> str:
    return f"{location.origin}{location.pathname}{f'?{link.query}' if link else ''}"


def show(link: Link | None, before_shuffling: Link | None) -> None:
    # The state of a history entry outlasts a reload, and does not travel with a copied link.
    history.replaceState(before_shuffling and before_shuffling.query, "", url_of(link))


def restore(query: str, before_shuffling: str) -> None:
    history.replaceState(before_shuffling, "", f"{url_of(None)}{query and '?'}{query}")


def go_to(url: str) -> None:
    location.assign(url)


def take_sign_in_code() -> str:
    """boot.js has taken it out of the address."""
    code, js.signInCode = str(js.signInCode), ""
    return code
