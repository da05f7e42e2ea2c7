"""Runs at build time, with no page. What it leaves in memory is the layer that the page starts with."""

import gc
from importlib import import_module

from pygments.lexers import get_lexer_by_name

from pocket_agent.demos import DEMOS, load_demo
from pocket_agent.languages import LANGUAGES
from pocket_agent.workspace.patterns import compiled

# What the first screen needs and can be imported without a page. Making their dataclasses is slow.
_MODULES = (
    "web.state.project.startup web.state.project.versions web.state.project.downloads web.state.project.unrun"
)


def preload() -> None:
    for name in _MODULES.split():
        import_module(f"pocket_agent.{name}")
    for language in DEMOS:
        load_demo(language)
    # These compile regular expressions, which would otherwise hold up a first visit or a first run.
    get_lexer_by_name("python")
    for each in LANGUAGES.values():
        each.is_test_file("")
        compiled(each.test_data)
        compiled(each.test_settings)
    gc.collect()
    gc.freeze()
