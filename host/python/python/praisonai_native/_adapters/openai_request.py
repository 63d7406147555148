"""What requests to OpenAI's two APIs have in common. Each is a client's keyword arguments."""

from __future__ import annotations

import re
from typing import Any

from .run import Json

# These say how to reach the provider, and may hold credentials. Plugins don't see them.
_TRANSPORT = re.compile(
    r"api_.*|base_url|.*client|.*headers|extra_query|.*timeout|stream.*|.*retries|litellm_.*"
    r"|(aws|azure|vertex|watsonx)_.*|.*(secret|password|credentials|_token)|token"
)


def given(request: Json, key: str) -> Any:
    """A parameter, or `None` if it is absent or is the client's marker for an absent one."""
    value = request.get(key)
    return None if type(value).__name__ in ("Omit", "NotGiven") else value


def params_of(request: Json, *conversation: str) -> Json:
    """The parameters, but for the model, the tools and the keys that hold the `conversation`."""
    keys = (key for key in request if key not in ("model", "tools", *conversation))
    params = {key: given(request, key) for key in keys if not _TRANSPORT.fullmatch(key)}
    # A class stands for the schema of a structured answer.
    return {
        key: value.model_json_schema()
        if isinstance(value, type) and hasattr(value, "model_json_schema")
        else value
        for key, value in params.items()
    }


def rewritten(request: Json, changed: Json, tools: list[Any]) -> Json:
    """`request` with changed parameters, where `None` removes one, and with these tools."""
    if tools:
        changed = {**changed, "tools": tools}
    elif given(request, "tools"):
        changed = {**changed, "tools": None, "tool_choice": None, "parallel_tool_calls": None}
    merged = {**request, **changed}
    return {key: value for key, value in merged.items() if value is not None or key not in changed}


def definition(tool: Json) -> Json:
    """A tool as plugins see it."""
    return {
        "name": tool.get("name") or tool.get("type") or next(iter(tool), ""),
        "description": tool.get("description") or "",
        "parameters": tool.get("parameters") or tool.get("input_schema") or {},
    }
