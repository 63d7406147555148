"""Finds a plugin's tools, and runs them."""

from __future__ import annotations

import base64
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from .calling import Handler, Json, Reply, call, export, is_a
from .events import unwrap_tool
from .loading import Loaded, unique
from .methods import overridden


def find_tools(loaded: Loaded, warnings: list[str]) -> list[tuple[Json, Handler]]:
    found: list[Any] = [value for value in loaded.values if is_a(value, "BaseTool")]
    for plugin in loaded.plugins:
        if get_tools := overridden(plugin, "get_tools"):
            found += call(get_tools) or []
    names = {}
    if registry := sys.modules.get("praisonaiagents.tools.registry"):
        names = {id(tool): name for name, tool in registry.get_registry().get_all().items()}
        found += registry.get_registry().get_all().values()

    exports: dict[str, tuple[Json, Handler]] = {}
    for tool in unique(found):
        definition, function = _define(tool)
        name = names.get(id(tool)) or definition.get("name") or repr(tool)
        is_available, why_not = getattr(tool, "check_availability", lambda: (True, ""))()
        if function is None or not is_available:
            warnings.append(f"its tool '{name}' is not offered: {why_not or 'it has no function'}")
            continue
        record = {
            "kind": "tool",
            "name": name,
            "description": (definition.get("description") or "").strip(),
            "parameters": definition.get("parameters") or {"type": "object", "properties": {}},
            "needs_approval": bool(getattr(tool, "requires_approval", None)) or _is_gated(name),
        }
        exports.setdefault(name, export(record, partial(_run, name, tool, function)))
    return [exports[name] for name in sorted(exports)]


def _define(tool: Any) -> tuple[Json, Callable[..., Any] | None]:
    if not isinstance(tool, dict):
        return (_schema(tool), tool) if callable(tool) else ({}, None)
    function = tool.get("function")
    if not callable(function):
        return unwrap_tool(tool) if isinstance(function, dict) else tool, None
    return tool if {"name", "parameters"} <= tool.keys() else _schema(function) | tool, function


def _schema(function: Callable[..., Any]) -> Json:
    from praisonaiagents.tools.decorator import get_tool_schema

    return unwrap_tool(get_tool_schema(function))


def _is_gated(name: str) -> bool:
    approval = sys.modules.get("praisonaiagents.approval")
    return approval is not None and bool(approval.is_approval_required(name))


def _run(name: str, tool: Any, function: Callable[..., Any], arguments: Json, _: Json) -> Reply:
    if (guardrails := getattr(tool, "input_guardrails", None)) is not None:
        is_valid, arguments = guardrails.validate_tool_call(name, arguments)
        if not is_valid:
            return Reply("failed", f"its guardrail rejected the call: {arguments}")
    if _is_gated(name):
        # The host has got the approval, for which `@require_approval` would ask again.
        sys.modules["praisonaiagents.approval"].mark_approved(name, arguments)
    result = call(function, **arguments)
    if (guardrails := getattr(tool, "output_guardrails", None)) is not None:
        is_valid, processed = guardrails.validate_tool_result(name, result)
        if not is_valid:
            # A guardrail may hand back what it rejects, which the error must not show.
            reason = "" if str(processed) == str(result) else f": {processed}"
            return Reply("failed", f"its guardrail rejected the result{reason}")
        result = processed

    parts = []
    if is_a(result, "ToolResult"):
        if not result.success:
            return Reply("failed", str(result.error))
        parts = [_part(part) for part in result.content or []]
        result = result.output if result.model_output is None else result.model_output
    if is_a(tool, "BaseTool") and (summary := tool.to_model_output(result)) is not None:
        result = summary
    if parts:
        result = parts if result is None else [result, *parts]
    return Reply("answer", value=result)


def _part(part: Json) -> Any:
    """A text or an image in the host's form."""
    data = part.get("data")
    if part.get("type") != "image" or data is None:
        return part.get("text", part)
    encoded = data if isinstance(data, str) else base64.b64encode(data).decode()
    return {"type": "image", "mimeType": part.get("mime", "image/png"), "data": encoded}
