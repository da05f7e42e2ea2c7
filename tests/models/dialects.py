"""The server's side of each protocol: a request checked and turned into a Prompt, a Reply into events.

It shares no code with the adapters, so that a mistake in one is not hidden by the same one in the other.
"""

import hashlib
import json
import re

from pocket_agent.core.messages import Message, Prompt, Text, ToolResult, ToolSpec, ToolUse


class Rejected(Exception):
    def __init__(self, message, status=400, kind="invalid_request_error"):
        super().__init__(message)
        self.status, self.kind = status, kind


def require(condition, message, *rest):
    if not condition:
        raise Rejected(message, *rest)


def seal(*parts):
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def pieces(text):
    return [text[start : start + 24] for start in range(0, len(text), 24)]


def arguments_text(call):
    return '{"path": "cut off' if call.malformed else json.dumps(call.arguments, ensure_ascii=False)


def event(data, named=True):
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data, ensure_ascii=False)}\n\n"


def check_fields(body, required, optional):
    for name in required.split():
        require(name in body, f"{name}: Field required")
    for name in body:
        require(name in f"{required} {optional}".split(), f"Unsupported parameter: '{name}'")


def tool_spec(name, description, schema):
    require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), f"tools: {name!r} is not a valid name")
    require(schema["type"] == "object", "tools: a schema's type must be object")
    return ToolSpec(name, description, schema)


def parsed_call(call_id, name, arguments):
    require(isinstance(arguments, str), "arguments must be a string")
    return ToolUse(call_id, name, json.loads(arguments))


def flagged_result(call_id, content):
    return ToolResult(call_id, content.removeprefix("Error: "), content.startswith("Error: "))


def conversation(turns, id_pattern):
    """Messages from (role, block) pairs, with calls and results paired as every provider demands."""
    messages, seen, unanswered = [], set(), []
    for role, block in turns:
        new_turn = not messages or messages[-1][0] != role
        if isinstance(block, ToolResult):
            require(block.call_id in unanswered, f"unexpected `tool_result` for {block.call_id}")
            unanswered.remove(block.call_id)
        elif role == "user" or new_turn:
            require(not unanswered, f"no `tool_result` follows `tool_use` {unanswered}")
        if isinstance(block, ToolUse):
            require(re.fullmatch(id_pattern, block.id, re.ASCII), f"{block.id!r} is not a valid id")
            require(re.fullmatch(r"[\w-]{1,64}", block.name, re.ASCII), f"{block.name!r} is not a valid name")
            require(block.id not in seen, "`tool_use` ids must be unique")
            require(isinstance(block.arguments, dict), "a call's input must be an object")
            seen.add(block.id)
            unanswered.append(block.id)
        if new_turn:
            messages.append((role, []))
        messages[-1][1].append(block)
    require(not unanswered, f"no `tool_result` follows `tool_use` {unanswered}")
    require(messages and messages[-1][0] == "user", "the conversation must end with a user message")
    return tuple(Message(role, tuple(blocks)) for role, blocks in messages)


class Dialect:
    def __init__(self):
        self.signed = set()
        """The ids of the calls that followed this server's own reasoning."""
        self.more_usage = {}

    def key(self, headers):
        return headers.get("authorization", "").removeprefix("Bearer ")

    def error(self, kind, message):
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}

    def sign(self, reply):
        self.signed.update(call.id for call in reply.calls)


class Anthropic(Dialect):
    def __init__(self):
        super().__init__()
        self.made_after = {}
        """For each call, the conversation that its thinking is bound to."""

    def key(self, headers):
        require(
            headers.get("anthropic-version") in ("2023-06-01", "2026-10-21"), "anthropic-version: required"
        )
        if "origin" in headers:
            opted_in = headers.get("anthropic-dangerous-direct-browser-access") == "true"
            require(opted_in, "CORS requests must opt in", 401, "authentication_error")
        return headers.get("x-api-key") or super().key(headers)

    def error(self, kind, message):
        return {"type": "error", "error": {"type": kind, "message": message}}

    def prompt(self, body):
        check_fields(
            body, "model max_tokens messages", "stream system tools cache_control thinking output_config"
        )
        turns = []
        for index, message in enumerate(body["messages"]):
            require(message["content"], f"messages.{index}: must not be empty")
            for place, block in enumerate(message["content"]):
                if block["type"] == "tool_use" and message["content"][0]["type"] != "thinking":
                    is_void = self.made_after.get(block["id"]) != self.signature(body, index, "")
                    require(is_void, "the signed block before a `tool_use` was dropped")
                if block["type"] == "thinking":
                    genuine = block["signature"] == self.signature(body, index, block["thinking"])
                    problem = "this `thinking` block is bound to a different conversation"
                    require(genuine, f"messages.{index}.content.{place}: {problem}")
                else:
                    turns.append((message["role"], self.block(block)))
        tools = [tool_spec(t["name"], t["description"], t["input_schema"]) for t in body.get("tools", [])]
        return Prompt(body.get("system", ""), conversation(turns, r"[\w-]+"), tuple(tools))

    def block(self, block):
        if block["type"] == "text":
            require(block["text"].strip(), "text blocks must not be blank")
            return Text(block["text"])
        if block["type"] == "tool_use":
            return ToolUse(block["id"], block["name"], block["input"])
        require(block["type"] == "tool_result", f"unknown block type {block['type']}")
        require(block["content"] or not block.get("is_error"), "an error result must not be empty")
        return ToolResult(block["tool_use_id"], block["content"], block.get("is_error", False))

    def signature(self, body, turn, thinking):
        return seal(body["model"], body.get("system"), body.get("tools"), body["messages"][:turn], thinking)

    def events(self, body, reply, tokens):
        self.made_after |= {call.id: self.signature(body, len(body["messages"]), "") for call in reply.calls}
        usage = {"input_tokens": tokens[0], "output_tokens": 1}
        yield event(
            {"type": "message_start", "message": {"role": "assistant", "content": [], "usage": usage}}
        )
        yield event({"type": "ping"})
        signature = self.signature(body, len(body["messages"]), reply.thinking)
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in pieces(reply.thinking)]
        deltas.append({"type": "signature_delta", "signature": signature})
        blocks = [({"type": "thinking", "thinking": "", "signature": ""}, deltas)]
        for block in reply.blocks:
            if isinstance(block, Text):
                deltas = [{"type": "text_delta", "text": piece} for piece in pieces(block.text)]
                blocks.append(({"type": "text", "text": ""}, deltas))
            else:
                deltas = [
                    {"type": "input_json_delta", "partial_json": p} for p in pieces(arguments_text(block))
                ]
                blocks.append(({"type": "tool_use", "id": block.id, "name": block.name, "input": {}}, deltas))
        for index, (start, deltas) in enumerate(blocks):
            yield event({"type": "content_block_start", "index": index, "content_block": start})
            yield from (event({"type": "content_block_delta", "index": index, "delta": d}) for d in deltas)
            yield event({"type": "content_block_stop", "index": index})
        stop = {"stop_reason": "tool_use" if reply.calls else "end_turn"}
        yield event({"type": "message_delta", "delta": stop, "usage": {"output_tokens": tokens[1]}})
        yield event({"type": "message_stop"})


class Chat(Dialect):
    """As strict as OpenAI about order, and as Gemini about signatures."""

    def prompt(self, body):
        limits = "max_tokens max_completion_tokens reasoning_effort"
        check_fields(body, "model messages", f"stream stream_options tools cache_control {limits}")
        system, turns = "", []
        for message in body["messages"]:
            role, content = message["role"], message["content"]
            require(content or message.get("tool_calls"), f"an empty {role} message")
            if role == "system":
                system = content
            elif role == "tool":
                turns.append(("user", flagged_result(message["tool_call_id"], content)))
            elif content:
                turns.append((role, Text(content)))
            for call in message.get("tool_calls", []):
                intact = call["id"] not in self.signed or call.get("extra_content") == self.extra(call["id"])
                require(intact, "the signed part of a call was dropped")
                turns.append((role, parsed_call(call["id"], **call["function"])))
        functions = [tool["function"] for tool in body.get("tools", [])]
        tools = [tool_spec(f["name"], f["description"], f["parameters"]) for f in functions]
        return Prompt(system, conversation(turns, r"\S{1,40}"), tuple(tools))

    def extra(self, call_id):
        return {"google": {"thought_signature": seal(call_id)}}

    def events(self, body, reply, tokens):
        self.sign(reply)
        deltas = [{"role": "assistant", "content": ""}]
        deltas += [{"reasoning_content": piece} for piece in pieces(reply.thinking)]
        deltas += [{"content": piece} for piece in pieces(reply.text)]
        for index, call in enumerate(reply.calls):
            start = {"index": index, "id": call.id, "type": "function", "extra_content": self.extra(call.id)}
            deltas.append({"tool_calls": [start | {"function": {"name": call.name, "arguments": ""}}]})
            for piece in pieces(arguments_text(call)):
                deltas.append({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
        chunks = [{"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
        stop = "tool_calls" if reply.calls else "stop"
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": stop}]})
        if body.get("stream_options", {}).get("include_usage"):
            usage = {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]} | self.more_usage
            chunks.append({"choices": [], "usage": usage})
        yield from (event(chunk, named=False) for chunk in chunks)
        yield "data: [DONE]\n\n"


class Responses(Dialect):
    def prompt(self, body):
        check_fields(
            body, "model input", "stream store instructions tools max_output_tokens reasoning include"
        )
        turns, reasoned = [], False
        for item in body["input"]:
            if item["type"] == "reasoning":
                require("encrypted_content" in item, f"Item with id '{item['id']}' not found.", 404)
                require(item["encrypted_content"] == seal(item["id"]), "invalid_encrypted_content")
                require(isinstance(item["summary"], list), "summary must be a list")
                reasoned = True
            elif item["type"] == "function_call":
                bound = item["call_id"] in self.signed or "id" in item
                require(reasoned or not bound, "the signed part before a call was dropped")
                turns.append(("assistant", parsed_call(item["call_id"], item["name"], item["arguments"])))
            elif item["type"] == "function_call_output":
                turns.append(("user", flagged_result(item["call_id"], item["output"])))
            else:
                require(isinstance(item["content"], list) == ("id" in item), "a message in a mixed form")
                text = item["content"][0]["text"] if "id" in item else item["content"]
                turns.append((item["role"], Text(text)))
            if item["type"] != "reasoning" and turns[-1][0] == "user":
                reasoned = False
        require(all(tool["strict"] is False for tool in body.get("tools", [])), "schema is not strict")
        tools = [tool_spec(t["name"], t["description"], t["parameters"]) for t in body.get("tools", [])]
        return Prompt(body.get("instructions", ""), conversation(turns, r"[\w-]{1,64}"), tuple(tools))

    def events(self, body, reply, tokens):
        self.sign(reply)
        tag = seal(body["input"])[:12]
        summary = [{"type": "summary_text", "text": reply.thinking}] if reply.thinking else []
        item = {
            "type": "reasoning",
            "id": f"rs_{tag}",
            "summary": summary,
            "encrypted_content": seal(f"rs_{tag}"),
        }
        items = [
            (
                item,
                {"summary": [], "encrypted_content": "unfinished"},
                "reasoning_summary_text",
                reply.thinking,
            )
        ]
        for n, block in enumerate(reply.blocks):
            if isinstance(block, Text):
                part = {"type": "output_text", "text": block.text, "annotations": []}
                item = {"type": "message", "id": f"msg_{tag}{n}", "role": "assistant", "content": [part]}
                items.append((item, {"content": []}, "output_text", block.text))
            else:
                item = {
                    "type": "function_call",
                    "id": f"fc_{tag}{n}",
                    "call_id": block.id,
                    "name": block.name,
                }
                item["arguments"] = arguments_text(block)
                items.append((item, {"arguments": ""}, "function_call_arguments", item["arguments"]))
        yield event({"type": "response.created", "response": {"status": "in_progress", "output": []}})
        for index, (item, opening, stream, text) in enumerate(items):
            at = {"output_index": index}
            yield event({"type": "response.output_item.added", **at, "item": item | opening})
            for piece in pieces(text):
                yield event({"type": f"response.{stream}.delta", **at, "item_id": item["id"], "delta": piece})
            yield event({"type": "response.output_item.done", **at, "item": item})
        usage = {"input_tokens": tokens[0], "output_tokens": tokens[1]}
        response = {
            "status": "completed",
            "error": None,
            "output": [entry[0] for entry in items],
            "usage": usage,
        }
        yield event({"type": "response.completed", "response": response})
