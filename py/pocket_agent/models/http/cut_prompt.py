"""Noticing that a server dropped part of the prompt, as Ollama does in silence when its context is full."""

import json

from pocket_agent.core.messages import Prompt, Text, ToolResult, Usage

# Code and English come to 3 or 4 characters a token, once runs of white space count as one.
_IMPLAUSIBLE_CHARS_PER_TOKEN = 6
_SUSPECT_CHARS_PER_TOKEN = 4.2
_CONTEXT_SIZES = tuple(2**n for n in range(11, 18))


def cut_prompt_warning(prompt: Prompt, usage: Usage | None) -> str:
    """Empty unless the count is far too low, or rather low and right at a common context size."""
    if usage is None:
        return ""
    chars = prompt_length(prompt)
    at_a_limit = any(0.98 * size <= usage.input <= size + 8 for size in _CONTEXT_SIZES)
    limit = _SUSPECT_CHARS_PER_TOKEN if at_a_limit else _IMPLAUSIBLE_CHARS_PER_TOKEN
    if chars < 2 * _CONTEXT_SIZES[0] or chars <= limit * usage.input:
        return ""
    return (
        f"The server read {usage.input:,} tokens of a prompt of about {chars // 4:,}. It seems to have cut "
        "the prompt to fit its context, so the model may have lost the task or the files."
    )


def prompt_length(prompt: Prompt) -> int:
    texts = [prompt.system, *(tool.description + json.dumps(tool.schema) for tool in prompt.tools)]
    for message in prompt.messages:
        for block in message.blocks:
            if isinstance(block, Text):
                texts.append(block.text)
            elif isinstance(block, ToolResult):
                texts.append(block.content)
            else:
                texts += [value for value in block.arguments.values() if isinstance(value, str)]
    return sum(len(" ".join(text.split())) for text in texts)
