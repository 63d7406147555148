"""Reads the many ways in which a PraisonAI plugin says allow, deny or ask."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from .calling import Misuse, is_a


class Decision(NamedTuple):
    status: str = "proceed"
    reason: str = ""
    added_context: str | None = None


#: One of a plugin's hooks. It changes the input in place.
Step = Callable[[Any], Decision]

PROCEED = Decision()
_STATUSES = {None: "proceed", "allow": "proceed", "deny": "deny", "block": "deny", "ask": "ask"}


def deny(reason: object) -> Decision:
    return Decision("deny", reason if isinstance(reason, str) and reason else "it gave no reason")


def of_error(error: Exception) -> Decision | None:
    """The denial, if the error is one of those that stand for one."""
    if is_a(error, "GuardrailBlocked", "GuardrailRetry"):
        return deny(getattr(error, "reason", None) or getattr(error, "feedback", None))
    return None


def of_object(result: object, data: Any) -> Decision | None:
    """Applies a `HookResult` or its like to `data`. `None` if `result` is something else."""
    if is_a(result, "HookResult", "HookOutput", "PluginDecision"):
        return _apply(lambda name: getattr(result, name, None), data)
    return None


def of_function(result: object, data: Any) -> Decision:
    """What a function that was given to `add_hook` means by `result`."""
    if result is False or isinstance(result, str):
        return deny(result)
    if isinstance(result, dict) and "decision" in result:
        return _apply(result.get, data)
    if is_a(result, "HookInput"):
        vars(data).update(vars(result))
    return of_object(result, data) or PROCEED


def _apply(get: Callable[[str], Any], data: Any) -> Decision:
    status = "deny" if get("proceed") is False else _STATUSES.get(get("decision"))
    if status is None:
        raise Misuse("its decision is none of allow, deny, block and ask")
    reason = get("reason") or get("stop_reason")
    if status == "deny":
        return deny(reason)
    for name, value in (get("modified_input") or get("modified_data") or {}).items():
        if data.event_name == "before_tool" and name != "tool_input":
            data.tool_input[name] = value
        elif hasattr(data, name):
            setattr(data, name, value)
        else:
            raise Misuse(f"its `modified_input` has a key that {data.event_name} does not have")
    return Decision(status, str(reason or "Go on?"), get("additional_context"))
