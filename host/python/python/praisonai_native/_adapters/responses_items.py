"""Translates between the items of the Responses API and the messages that plugins see."""

from __future__ import annotations

from typing import Any

from .. import Error
from .content import (
    TEXT_TYPES,
    map_texts,
    parse_arguments,
    text_of,
    texts_in,
    tool_call,
)
from .run import Json

# Each kind of call that the client runs: its tool's name, if it has a fixed one, and the key of
# its arguments.
_CALLS = {
    "function_call": (None, "arguments"),
    "custom_tool_call": (None, "input"),
    "local_shell_call": ("local_shell", "action"),
    "shell_call": ("shell", "action"),
    "apply_patch_call": ("apply_patch", "operation"),
    "computer_call": ("computer", "action"),
}


def call_of(item: Json) -> Json | None:
    """The call that `item` is, if it is one."""
    if item.get("type") not in _CALLS:
        return None
    name, key = _CALLS[item["type"]]
    if item["type"] == "computer_call":
        arguments: Any = {key: item[key] for key in ("action", "actions") if key in item}
    else:
        arguments = {"input": item[key]} if key == "input" else item.get(key, "")
    return tool_call(item.get("call_id", ""), name or item["name"], arguments)


def with_call(item: Json | None, call: Json) -> Json:
    """`item` with the name and arguments of `call`, or a new item for it."""
    item, function = item or {"type": "function_call", "call_id": call["id"]}, call["function"]
    if item["type"] == "function_call":
        return {**item, "name": function["name"], "arguments": function["arguments"]}
    arguments = parse_arguments(function["arguments"])
    if arguments is None:
        raise Error(f"A plugin left a {item['type']} with arguments that are not a JSON object.")
    key = _CALLS[item["type"]][1]
    is_spread = item["type"] == "computer_call" or key == "input"
    return {**item, **(arguments if is_spread else {key: arguments})}


def show(item: Json) -> Json:
    kind = item.get("type", "message")
    if call := call_of(item):
        return {"role": "assistant", "content": None, "tool_calls": [call]}
    if kind == "message" and "role" in item:
        role = "system" if item["role"] == "developer" else item["role"]
        return {"role": role, "content": _retyped(item.get("content"), "text")}
    is_result = "call_id" in item and kind.endswith("_output")
    message = {"role": "tool", "tool_call_id": item["call_id"]} if is_result else {"role": "assistant"}
    if is_result and _is_content(item):
        return {**message, "content": _retyped(item["output"], "text")}
    parts = [{"type": "text", "text": text, "lifted_from": kind} for text in texts_in(item)]
    return {**message, "content": parts, "lifted_from": kind}


def write(item: Json | None, message: Json) -> list[Json]:
    """The items for an edited `message`. `item` is what it was made from, if anything."""
    role, content = message["role"], message.get("content")
    calls = message.get("tool_calls") or []
    if item is not None and "lifted_from" in show(item):
        return [_with_lifted(item, content)]
    if role == "tool":
        item = item or {"type": "function_call_output", "call_id": message["tool_call_id"]}
        return [{**item, "output": _retyped(content, "input_text")}]
    is_call = item is not None and call_of(item) is not None
    items = [with_call(item if is_call else None, call) for call in calls]
    if content or not calls:
        base = item if item is not None and not is_call else {"role": role}
        kind = "output_text" if role == "assistant" else "input_text"
        if isinstance(content, str) and isinstance(base.get("content"), list):
            content = [{"type": "text", "text": content}]
        items.insert(0, {**base, "content": _retyped(content or "", kind)})
    return items


def _is_content(result: Json) -> bool:
    output = result.get("output")
    return isinstance(output, str) or (isinstance(output, list) and all("type" in part for part in output))


def _retyped(content: Any, kind: str) -> Any:
    if not isinstance(content, list):
        return content
    return [{**part, "type": kind} if part.get("type") in TEXT_TYPES else part for part in content]


def _with_lifted(item: Json, content: Any) -> Json:
    count = len(texts_in(item))
    texts = [part.get("text", "") for part in content] if isinstance(content, list) else []
    # If the parts no longer match the places, the first place gets all of the text.
    remaining = iter(texts if len(texts) == count else [text_of(content, "\n")])
    return dict(map_texts(item, lambda _text, _is_signed: next(remaining, "")))
