"""Turns a trace of format 2 into one of format 3."""

from pocket_agent.json_text import JsonObject


def migrate(document: JsonObject) -> JsonObject:
    """Format 2 listed the tools that a rule about their kind covered. Now it covers them all.

    A person who approved an edit had been shown its warnings, which now counts as accepting them.
    """
    match document.get("events"):
        case [{"migrated_from": older} as start, *_] if isinstance(start, dict):
            start.pop("inherit_rules", None)
            start["migrated_from"] = older or 2
            for event in document["events"]:
                match event:
                    case {"type": "decided", "by": "person", "allowed": True, "warnings": shown}:
                        event["accepted"] = shown
    return document
