"""Tool calls out of a chat completions stream, where no two servers number or name the fragments alike."""

from collections.abc import Collection
from dataclasses import dataclass, field

from pocket_agent.json_text import JsonObject
from pocket_agent.models.http.decoder import check_count
from pocket_agent.models.http.failures import RequestFailure
from pocket_agent.models.http.wire_json import parse_or_none


@dataclass
class PartialCall:
    """A call, or one fragment of it. An empty string means absent."""

    index: int | None = None
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra_content: JsonObject = field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        return self.arguments.rstrip().endswith("}") and isinstance(parse_or_none(self.arguments), dict)


def add_fragment(calls: list[PartialCall], fragment: PartialCall, offered: Collection[str]) -> None:
    if not (fragment.id or fragment.name or fragment.arguments or fragment.extra_content):
        return
    call = _continued_by(fragment, calls, offered)
    if call is None:
        calls.append(fragment)
        check_count(len(calls))
        return
    call.id = call.id or fragment.id
    if fragment.name != call.name:
        call.name += fragment.name
    call.arguments += fragment.arguments
    call.extra_content |= fragment.extra_content


def _continued_by(
    fragment: PartialCall, calls: list[PartialCall], offered: Collection[str]
) -> PartialCall | None:
    # Gemini sends no index, and Ollama gives every call index 0.
    candidates = [call for call in calls if fragment.index in (None, call.index)]
    if not candidates:
        if fragment.name or fragment.id:
            return None
        # vLLM can put a call's last fragment at the next index.
        unfinished = [call for call in calls if not call.is_whole]
        if len(unfinished) != 1:
            raise RequestFailure(
                "protocol", detail="A fragment of a tool call belongs to no call.", retry=True
            )
        return unfinished[0]
    call = ([call for call in candidates if fragment.id and call.id == fragment.id] or candidates)[-1]
    if not fragment.name:  # LM Studio gives every fragment a new id, so only a name can open a call.
        return call
    other_id = fragment.id and call.id and fragment.id != call.id
    other_tool = fragment.name != call.name and fragment.name in offered and call.name in offered
    return None if other_id or other_tool or (fragment.arguments and call.is_whole) else call
