"""Calls the hook methods of a `Plugin`, each with its own arguments, and applies what they return.

PraisonAI's own bridge is not used: it erases the arguments that a `before_tool` returns unchanged,
and drops several rewrites.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from .calling import Json, Misuse, call, is_a, is_praisonais, warn_once
from .decisions import PROCEED, Decision, Step, deny, of_function, of_object
from .events import EVENTS

Method = Callable[..., Any]

#: The events whose methods have another name.
_METHODS = {"message_received": "before_message", "message_sending": "after_message"}
#: These are called once, as the plugin starts and stops.
_LIFECYCLE = ("on_init", "on_shutdown")


def steps(plugin: object) -> Iterator[tuple[str, Step]]:
    """Each event that the plugin has a method or a function for."""
    declared = getattr(getattr(plugin, "info", None), "hooks", None) or []
    for event in dict.fromkeys([*EVENTS, *map(_event_name, declared), *_inherited(plugin)]):
        method = _method(plugin, event)
        if method is not None and event not in _LIFECYCLE:
            yield event, partial(_ADAPTERS.get(event, _observe), method)


def _event_name(hook: object) -> str:
    name = str(getattr(hook, "value", hook))
    return next((event for event, method in _METHODS.items() if method == name), name)


def _inherited(plugin: object) -> list[str]:
    """PraisonAI's events that its `Plugin` has a method for, some of which the host lacks."""
    if not is_a(plugin, "Plugin"):
        return []
    from praisonaiagents.plugins.plugin import Plugin, PluginHook

    return [hook.value for hook in PluginHook if hasattr(Plugin, hook.value)]


def _method(plugin: Any, event: str) -> Method | None:
    for name in (_METHODS.get(event, event), event):
        if (method := overridden(plugin, name)) is not None:
            return method
    functions = plugin._hooks if is_a(plugin, "FunctionPlugin") else {}
    return next((it for hook, it in functions.items() if _event_name(hook) == event), None)


def overridden(plugin: object, name: str) -> Method | None:
    """The method, unless it is just the default that the plugin inherits."""
    owner = next((cls for cls in type(plugin).__mro__ if name in vars(cls)), None)
    is_default = owner and is_praisonais(owner) and owner.__name__ in ("Plugin", "FunctionPlugin")
    method = getattr(plugin, name, None)
    is_own = not is_default or name in getattr(plugin, "__dict__", ())
    return method if is_own and callable(method) else None


def _rewrite(data: Any, attribute: str, kind: type, result: object) -> Decision:
    # A tool may have an argument of that name.
    is_argument = kind is dict and "decision" in getattr(data, attribute)
    if isinstance(result, dict) and "decision" in result and not is_argument:
        return of_function(result, data)
    if (decision := of_object(result, data)) is not None:
        return decision
    if isinstance(result, kind):
        setattr(data, attribute, result)
    elif result is False or isinstance(result, str):
        return deny(result)
    elif result is not None and result is not True:
        raise Misuse(f"it returned a {type(result).__name__}; return a {kind.__name__} or None")
    return PROCEED


def _context(data: Any) -> Json:
    context = dict(vars(data))
    return {**context.pop("extra"), **context}


def _before_agent(method: Method, data: Any) -> Decision:
    return _rewrite(data, "prompt", str, call(method, data.prompt, _context(data)))


def _after_agent(method: Method, data: Any) -> Decision:
    return _rewrite(data, "response", str, call(method, data.response, _context(data)))


def _before_llm(method: Method, data: Any) -> Decision:
    params = {**data.params, "model": data.model}
    result = call(method, data.messages, params)
    if isinstance(result, tuple) and len(result) == 2:
        result, params = result[0], params if result[1] is None else result[1]
    data.params = dict(params)
    if data.params.pop("model", data.model) != data.model:
        warn_once("A Python plugin's before_llm chose another model, which has no effect.")
    return _rewrite(data, "messages", list, result)


def _after_llm(method: Method, data: Any) -> Decision:
    return _rewrite(data, "response", str, call(method, data.response, data.usage))


def _before_tool_definitions(method: Method, data: Any) -> Decision:
    return _rewrite(data, "tool_definitions", list, call(method, data.tool_definitions))


def _before_tool(method: Method, data: Any) -> Decision:
    return _rewrite(data, "tool_input", dict, call(method, data.tool_name, data.tool_input))


def _after_tool(method: Method, data: Any) -> Decision:
    result = call(method, data.tool_name, data.tool_output)
    decision = of_object(result, data)
    if decision is None and result is not None:
        data.tool_output = result
    return decision or PROCEED


def _message(method: Method, data: Any) -> Decision:
    message = _context(data)
    result = call(method, message)
    data.content = message.get("content", data.content)
    if isinstance(result, dict) and "decision" not in result:
        result = result.get("content")
    return _rewrite(data, "content", str, result)


def _on_permission_ask(method: Method, data: Any) -> Decision:
    """The target is the tool's name, and then its command, where a rule like `rm -rf` must look.

    The model writes the command, so only the name can win an approval.
    """

    def ask(target: str) -> Decision:
        result = call(method, target, data.reason)
        if result is False:
            return deny("it refused permission")
        return Decision("approve") if result is True else of_function(result, data)

    decision, command = ask(data.tool_name), data.tool_input.get("command")
    if decision.status != "deny" and data.tool_name == "terminal" and command:
        of_command = ask(" ".join(map(str, command)) if isinstance(command, list) else str(command))
        # A method that refuses even an empty target has a list of tools, and judges no commands.
        if of_command.status == "deny" and ask("").status != "deny":
            return of_command
    return decision


def _on_auth(method: Method, data: Any) -> Decision:
    return _rewrite(data, "credentials", dict, call(method, data.auth_type, data.credentials))


def _on_config(method: Method, data: Any) -> Decision:
    call(method, data.config)
    return PROCEED


def _on_error(method: Method, data: Any) -> Decision:
    call(method, data.error_type, data.error_message, _context(data))
    return PROCEED


def _observe(method: Method, data: Any) -> Decision:
    call(method, _context(data))
    return PROCEED


_ADAPTERS = {
    "before_agent": _before_agent,
    "after_agent": _after_agent,
    "before_llm": _before_llm,
    "after_llm": _after_llm,
    "before_tool_definitions": _before_tool_definitions,
    "before_tool": _before_tool,
    "after_tool": _after_tool,
    "message_received": _message,
    "message_sending": _message,
    "on_permission_ask": _on_permission_ask,
    "on_auth": _on_auth,
    "on_config": _on_config,
    "on_error": _on_error,
}
