"""A run in ATIF, the trajectory format of Harbor and other evaluation tools."""

import json
from datetime import UTC, datetime
from importlib import metadata

from pocket_agent.core import events as ev
from pocket_agent.core.log import Log
from pocket_agent.core.messages import ToolUse
from pocket_agent.json_text import JsonObject
from pocket_agent.traces.codec import encode
from pocket_agent.traces.contents import SMALL, store_content
from pocket_agent.traces.hiding import exported
from pocket_agent.traces.timeline import models_of
from pocket_agent.verdict.summary import summarise
from pocket_agent.workspace.edits import digest


def dump_atif(log: Log) -> str:
    """ATIF refuses unknown keys, so what it has no place for goes under `extra`."""
    log = Log(exported(log))
    start, project = log.start, log.start.project
    tools = [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": t.schema},
        }
        for t in log.tools
    ]
    summary = summarise(log)
    keep = _InPlace()
    starting = {"project": encode(project, keep), "policy": encode(start.policy, keep)}
    steps = _steps(log, keep)
    trajectory = {
        "schema_version": "ATIF-v1.8",
        "session_id": digest(f"{start.at} {project.name!a}".encode())[:16],
        "agent": {
            "name": "pocket-agent",
            "version": _version(),
            "model_name": next(iter(models_of(log)), log.agent and log.agent.model),
            "tool_definitions": tools,
        },
        "steps": [{"step_id": number} | step for number, step in enumerate(steps, 1)],
        "final_metrics": {
            "total_prompt_tokens": summary.input_tokens,
            "total_completion_tokens": summary.output_tokens,
            "total_cached_tokens": summary.cached_tokens,
            **_cost("total_cost_usd", summary.cost_usd),
            "total_steps": len(steps),
        },
        "extra": {
            "summary": summary.to_json(),
            **starting,
        },
    }
    return json.dumps(trajectory, ensure_ascii=False, indent=2) + "\n"


class _InPlace:
    """Gives each content where it is used. A large one that is used again goes by its hash."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def __call__(self, data: bytes, base: bytes | None) -> JsonObject:
        if data in self._seen:
            return {"sha256": digest(data)}
        if len(data) > SMALL:
            self._seen.add(data)
        return store_content(data, base)


def _steps(log: Log, keep: _InPlace) -> list[JsonObject]:
    steps = [_step(log.start, "system", log.start.system), _step(log.start, "user", log.start.task)]
    turn, model = steps[-1], ""
    for event in log.events[1:]:
        match event:
            case ev.ModelReplied():
                steps.append(turn := _agent_step(event, model))
            case ev.ToolReturned(result, seconds):
                extra = {"is_error": result.is_error, "status": result.status, "seconds": seconds}
                answer = {"source_call_id": result.call_id, "content": result.content, "extra": extra}
                turn.setdefault("observation", {"results": []})["results"].append(answer)
            case ev.MessageSent(kind, text):
                source = "user" if kind in ("person", "undo", "hand_edit") else "system"
                steps.append(_step(event, source, text) | {"extra": {"kind": kind}})
            case ev.ReviewAsked():
                pass  # The `Decided` event that follows has the same information.
            case _:
                model = event.model if isinstance(event, ev.AgentStarted) else model
                key = "approvals" if isinstance(event, ev.Decided) else "events"
                turn.setdefault("extra", {}).setdefault(key, []).append(encode(event, keep))
    return steps


def _step(event: ev.Event, source: str, message: str) -> JsonObject:
    timestamp = datetime.fromtimestamp(event.at, UTC).isoformat(timespec="milliseconds")
    return {"timestamp": timestamp, "source": source, "message": message}


def _agent_step(event: ev.ModelReplied, model: str) -> JsonObject:
    reply = event.reply
    step = _step(event, "agent", reply.text) | {"model_name": model, "llm_call_count": 1}
    if reply.thinking:
        step["reasoning_content"] = reply.thinking
    if reply.calls:
        step["tool_calls"] = [_call(call) for call in reply.calls]
    if usage := reply.usage:
        step["metrics"] = {
            "prompt_tokens": usage.input,
            "completion_tokens": usage.output,
            "cached_tokens": usage.cached,
            **_cost("cost_usd", usage.cost),
            "extra": {
                "estimated": usage.estimated,
                "seconds": event.seconds,
                "cache_creation_input_tokens": usage.cache_written,
            },
        }
    return step


def _cost(key: str, dollars: float | None) -> JsonObject:
    return {} if dollars is None else {key: dollars}


def _call(call: ToolUse) -> JsonObject:
    extra = {"extra": {"malformed": call.malformed}} if call.malformed else {}
    return {"tool_call_id": call.id, "function_name": call.name, "arguments": call.arguments, **extra}


def _version() -> str:
    try:
        return metadata.version("pocket-agent")
    except metadata.PackageNotFoundError:  # The page has the package's files, but did not install it.
        return "web"
