"""One file for each dialog. It is loaded when first opened, to keep start-up short."""

from functools import cache
from importlib import import_module
from typing import Any

from pocket_agent.web.state.page import PageState


@cache
def dialog_for(name: str, page: PageState) -> Any:
    """`history` gives the one `HistoryDialog` of history.py."""
    return getattr(import_module(f"{__name__}.{name}"), f"{name.title().replace('_', '')}Dialog")(page)
