"""The host's events, as the input objects of PraisonAI's hooks, and back."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from datetime import datetime, timezone
from functools import cache
from types import SimpleNamespace
from typing import Any, NamedTuple

from .calling import Json


class Event(NamedTuple):
    #: PraisonAI's class for the input.
    input: str
    #: The input's attributes, from the host's fields.
    read: Callable[[Json], Json]
    #: The fields that a hook may change, from the input and the fields. `None` if hooks only observe.
    write: Callable[[Any, Json], Json] | None = None
    #: The attribute that PraisonAI's manual calls `result`.
    result: str | None = None


def wrap_tool(definition: Json) -> Json:
    return {"type": "function", "function": definition}


def unwrap_tool(definition: Json) -> Json:
    unwrapped: Json = definition.get("function", definition)
    return unwrapped


def _renamed(*same: str, **theirs: str) -> Callable[[Json], Json]:
    """Reads the fields that have the `same` name in both, and those with a name of `theirs`."""
    names = {name: name for name in same} | theirs
    return lambda fields: {name: fields[ours] for name, ours in names.items()}


def _with_usage(total: str, read: Callable[[Json], Json]) -> Callable[[Json], Json]:
    def with_usage(fields: Json) -> Json:
        usage = dict(fields["usage"])
        usage["prompt_tokens"] = usage.get("input_tokens", 0)
        usage["completion_tokens"] = usage.get("output_tokens", 0)
        usage["tokens_used"] = usage.setdefault("total_tokens", 0)
        return read(fields) | {"usage": usage, total: usage["total_tokens"]}

    return with_usage


def _same(name: str) -> Callable[[Any, Json], Json]:
    return lambda data, _: {name: getattr(data, name)}


def _read_request(fields: Json) -> Json:
    params = fields["params"]
    limits = {name: params.get(name) for name in ("temperature", "max_tokens")}
    return limits | {"messages": fields["messages"], "model": fields["model"], "params": {**params}}


def _write_request(data: Any, fields: Json) -> Json:
    params = dict(data.params)
    for name in ("temperature", "max_tokens"):
        if getattr(data, name) != fields["params"].get(name):
            params[name] = getattr(data, name)
    return {"messages": data.messages, "params": params}


def _read_result(fields: Json) -> Json:
    read = _renamed("tool_name", "tool_input", "tool_output", execution_time_ms="duration_ms")
    return read(fields) | {"tool_error": fields["tool_output"] if fields["is_error"] else None}


def _write_result(data: Any, fields: Json) -> Json:
    has_new_error = fields["is_error"] and data.tool_error != fields["tool_output"]
    return {"tool_output": data.tool_error if has_new_error else data.tool_output}


def _read_subagent(fields: Json) -> Json:
    failed, result = fields["is_error"], fields["result"]
    outcome = {"success": not failed, "output": result, "error": result if failed else None}
    return _renamed("task", "duration_ms", agent_name="subagent")(fields) | outcome


_read_message = _renamed("platform", "content", sender_id="sender")

EVENTS = {
    "on_init": Event("PluginLifecycleInput", _renamed("plugin_name")),
    "on_config": Event("HookInput", _renamed(config="options")),
    "on_shutdown": Event("PluginLifecycleInput", _renamed("plugin_name")),
    "before_agent": Event("BeforeAgentInput", _renamed("prompt", tools_available="tools"), _same("prompt")),
    "after_agent": Event(
        "AfterAgentInput",
        _with_usage(
            "total_tokens",
            _renamed("prompt", "response", "tools_used", execution_time_ms="duration_ms"),
        ),
        _same("response"),
        "response",
    ),
    "before_tool_definitions": Event(
        "BeforeToolDefinitionsInput",
        lambda it: {"model": it["model"], "tool_definitions": list(map(wrap_tool, it["tools"]))},
        lambda data, _: {"tools": list(map(unwrap_tool, data.tool_definitions))},
    ),
    "before_llm": Event("BeforeLLMInput", _read_request, _write_request),
    "after_llm": Event(
        "AfterLLMInput",
        _with_usage("tokens_used", _renamed("messages", "response", "model", latency_ms="duration_ms")),
        _same("response"),
        "response",
    ),
    "before_tool": Event("BeforeToolInput", _renamed("tool_name", "tool_input"), _same("tool_input")),
    "after_tool": Event("AfterToolInput", _read_result, _write_result, "tool_output"),
    "on_permission_ask": Event(
        "HookInput",
        _renamed("tool_name", "tool_input", "reason", target="tool_name"),
        lambda *_: {},
    ),
    "on_auth": Event("HookInput", lambda it: {"auth_type": it["provider"], "credentials": {}}, lambda *_: {}),
    "message_received": Event("MessageReceivedInput", _read_message, _same("content")),
    "message_sending": Event("MessageSendingInput", _read_message, _same("content")),
    "message_sent": Event("MessageSentInput", _read_message),
    "session_start": Event("SessionStartInput", _renamed("source")),
    "session_end": Event(
        "SessionEndInput", _with_usage("total_tokens", _renamed("reason", total_turns="turns"))
    ),
    "on_error": Event(
        "OnErrorInput", _renamed("operation", error_type="error_kind", error_message="message")
    ),
    "on_retry": Event(
        "OnRetryInput",
        _renamed("operation", "attempt", "max_attempts", "delay_ms", error_type="error_kind"),
    ),
    "before_compaction": Event("HookInput", _renamed()),
    "after_compaction": Event("HookInput", _renamed("summary", "replaced")),
    "subagent_stop": Event("SubagentStopInput", _read_subagent),
    "gateway_start": Event("GatewayStartInput", _renamed()),
    "gateway_stop": Event("GatewayStopInput", _renamed("reason")),
}

#: An event of PraisonAI's that the host lacks. It fires only if an application defines it.
OTHER = Event("HookInput", dict)


def make_input(name: str, fields: Json, context: Json) -> Any:
    """What a hook is called with. `extra` has the host's context, such as `front` and `replay`."""
    event = EVENTS.get(name, OTHER)
    data = _input_class(event.input, event.result)(
        session_id=context.get("session_id", ""),
        cwd=context.get("working_dir") or os.getcwd(),
        event_name=name,
        timestamp=datetime.now(timezone.utc).isoformat(),
        agent_name=context.get("agent"),
        extra=context,
    )
    vars(data).update(event.read(fields))
    return data


@cache
def _input_class(name: str, result: str | None) -> Any:
    base: type = SimpleNamespace
    if "praisonaiagents" in sys.modules:
        from praisonaiagents.hooks import events

        base = getattr(events, name, events.HookInput)
    if result is None:
        return base
    alias = property(lambda it: getattr(it, result), lambda it, new: setattr(it, result, new))
    return type(name, (base,), {"result": alias})
