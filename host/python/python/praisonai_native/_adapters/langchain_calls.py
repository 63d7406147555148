"""The tool calls in a message of LangChain, which some providers repeat among its blocks."""

from __future__ import annotations

import json
from typing import Any

from .content import parse_arguments, tool_call
from .run import Json

# Blocks that repeat a call in a provider's own shape, and the key of their arguments.
_CALL_BLOCKS = {
    "tool_use": "input",
    "tool_call": "args",
    "function_call": "arguments",
    "custom_tool_call": "input",
}


def is_call(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") in _CALL_BLOCKS


def calls_of(message: Any) -> list[Json]:
    calls = [*message.tool_calls, *message.invalid_tool_calls]
    return [
        tool_call(it["id"], it["name"] or "", it["args"] if it["args"] is not None else "") for it in calls
    ]


def with_calls(message: Any, calls: list[Json]) -> Any:
    if calls == calls_of(message):
        return message
    valid: dict[str, Json] = {}
    invalid = []
    for call in calls:
        named, text = {"id": call["id"], "name": call["function"]["name"]}, call["function"]["arguments"]
        if (arguments := parse_arguments(text)) is None:
            invalid.append({**named, "args": text, "error": None, "type": "invalid_tool_call"})
        else:
            valid[call["id"]] = {**named, "args": arguments, "type": "tool_call"}
    content = message.content
    if isinstance(content, list):
        content = [new for old in content for new in _with_call(old, valid)]
    extras = {key: value for key, value in message.additional_kwargs.items() if key != "tool_calls"}
    return message.model_copy(
        update={
            "content": content,
            "tool_calls": list(valid.values()),
            "invalid_tool_calls": invalid,
            "additional_kwargs": extras,
        }
    )


def _with_call(block: Any, calls: dict[str, Json]) -> list[Any]:
    if not is_call(block):
        return [block]
    if (call := calls.get(block.get("call_id") or block["id"])) is None:
        return []
    arguments = call["args"]
    if block["type"] == "function_call":
        arguments = json.dumps(arguments, ensure_ascii=False)
    elif block["type"] == "custom_tool_call":
        arguments = next(iter(arguments.values()), "")
    rest = {key: value for key, value in block.items() if key != "partial_json"}
    return [{**rest, "name": call["name"], _CALL_BLOCKS[block["type"]]: arguments}]
