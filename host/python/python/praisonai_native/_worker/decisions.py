"""Reads the many ways in which a PraisonAI plugin says allow, deny or ask."""

from __future__ import annotations

from collections.abc import Callable
from types import AsyncGeneratorType, GeneratorType
from typing import Any, NamedTuple

from .calling import Misuse, is_a, warn_once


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


def of_function(result: Any, data: Any) -> Decision:
    """What a function that was given to `add_hook` means by `result`."""
    if isinstance(result, str):
        return deny(result)
    # A guardrail's pair of a verdict and a reason.
    if isinstance(result, tuple | list) and len(result) == 2 and _is_bool(result[0]):
        return PROCEED if result[0] else deny(result[1])
    if _is_bool(result):
        return PROCEED if result else deny(None)
    if isinstance(result, dict) and "decision" in result:
        return _apply(result.get, data)
    if (decision := of_object(result, data)) is not None:
        return decision
    if isinstance(result, Exception):
        raise result
    if isinstance(result, GeneratorType | AsyncGeneratorType):
        raise Misuse("it is a generator, so none of its code has run; use `return` for `yield`")
    if is_a(result, "HookInput"):
        vars(data).update(vars(result))
    elif result is not None and result is not getattr(data, "tool_input", None):
        warn_once(
            f"A Python plugin's {data.event_name} hook returned a value of type "
            f"{type(result).__name__}, which changes nothing. To deny, return False or a reason."
        )
    return PROCEED


def _is_bool(value: object) -> bool:
    """Comparing a classifier's score gives NumPy's own type."""
    return type(value).__name__ in ("bool", "bool_")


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
