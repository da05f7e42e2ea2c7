"""Between events and their stored form.

trace.schema.json fixes every stored name, and the tests hold this file to it. A name that changes in
core must stay the same here.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from functools import cache
from types import NoneType, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from pocket_agent.core import events as ev
from pocket_agent.core.messages import Text, ToolUse
from pocket_agent.core.policy import Policy
from pocket_agent.errors import InputError
from pocket_agent.traces.contents import Contents
from pocket_agent.workspace.edits import Edit
from pocket_agent.workspace.files import Workspace
from pocket_agent.workspace.project import Project
from pocket_agent.workspace.results import TestResult, TestRun

TYPES: Mapping[str, type] = {
    "run_started": ev.RunStarted,
    "agent_started": ev.AgentStarted,
    "limits_changed": ev.LimitsChanged,
    "tests_ran": ev.TestsRan,
    "model_replied": ev.ModelReplied,
    "noticed": ev.Noticed,
    "message_sent": ev.MessageSent,
    "context_trimmed": ev.ContextTrimmed,
    "review_asked": ev.ReviewAsked,
    "decided": ev.Decided,
    "file_changed": ev.FilesChanged,
    "policy_changed": ev.PolicyChanged,
    "checked": ev.FinalCheck,
    "gap_accepted": ev.GapAccepted,
    "tool_returned": ev.ToolReturned,
    "run_ended": ev.RunEnded,
    "text": Text,
    "tool_use": ToolUse,
}
_TAGS = {cls: tag for tag, cls in TYPES.items()}
_PLAIN = {str, int, float, bool, NoneType}

_STORED_AS: Mapping[tuple[type, str], str] = {
    (TestResult, "skipped_by_source"): "dodged",
    (ev.FinalCheck, "without_added_tests"): "unaided",
}
"""The stored name of each field that has another name in core by now."""

_NOT_STORED = {
    (Text, "data"),
    (Project, "lineage"),
    (Project, "time_limit"),
    (Project, "records_lines"),
    (Project, "set_order"),
    (TestRun, "missed"),
    (TestRun, "read"),
    (Policy, "links"),
}


def encode(value: Any, keep: Callable[[bytes, bytes | None], object]) -> Any:
    """`value` as JSON data. `keep` gives what stands for a file's bytes, from them and those before."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, Edit):
        before = None if value.before is None else keep(value.before, None)
        after = None if value.after is None else keep(value.after, value.before)
        return {"path": value.path, "before": before, "after": after}
    if isinstance(value, Workspace):
        links = {link: {"link": target} for link, target in value.links.items()}
        return {path: keep(data, None) for path, data in value.real.items()} | links
    if isinstance(value, tuple | list):
        return [encode(item, keep) for item in value]
    if is_dataclass(value):
        cls: type = type(value)
        tag = {"type": _TAGS[cls]} if cls in _TAGS else {}
        return tag | {stored: encode(getattr(value, name), keep) for name, stored, _ in _fields(cls)}
    return value


def decode(hint: Any, stored: Any, contents: Contents) -> Any:
    """The value of type `hint` that `stored` stands for. The schema has checked its shape."""
    if stored is None:
        return None
    if get_origin(hint) in (Union, UnionType):
        options = [option for option in get_args(hint) if option is not NoneType]
        hint = options[0] if len(options) == 1 else TYPES[stored["type"]]
    if hint is Edit:
        names = stored["before"], stored["after"]
        return Edit(stored["path"], *(name and contents.read(name, stored["path"]) for name in names))
    if hint is Workspace:
        links = {path: entry["link"] for path, entry in stored.items() if isinstance(entry, dict)}
        real = {path: contents.read(name, path) for path, name in stored.items() if path not in links}
        files = Workspace(real, links=links)
        for path in real.keys() - files.real.keys():
            raise InputError(f"The path {path[:200]!a} is not in its normal form.")
        return files
    if get_origin(hint) is tuple:
        return tuple(decode(get_args(hint)[0], item, contents) for item in stored)
    if isinstance(hint, type) and is_dataclass(hint):
        present = ((name, each, stored[key]) for name, key, each in _fields(hint) if key in stored)
        return hint(**{name: decode(each, item, contents) for name, each, item in present})
    # Other programs write 10 for 10.0, and the other way round.
    return hint(stored) if hint in (int, float) else stored


@cache
def _fields(cls: type) -> list[tuple[str, str, Any]]:
    """The name, the stored name and the type of each field."""
    hints = get_type_hints(cls)
    return [
        (f.name, _STORED_AS.get((cls, f.name), f.name), hints[f.name])
        for f in fields(cls)
        if (cls, f.name) not in _NOT_STORED
    ]
