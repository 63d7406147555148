"""A plugin's guardrail and its policies, as hooks."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from .calling import Json, Misuse, call
from .decisions import PROCEED, Decision, Step, deny
from .methods import Method, overridden

#: Each method of a guardrail, with its event, the attribute that it judges and that one's type.
_CHECKS: dict[str, tuple[str, str, type]] = {
    "validate_input": ("before_agent", "prompt", str),
    "validate_output": ("after_agent", "response", str),
    "validate_tool_call": ("before_tool", "tool_input", dict),
    "validate_tool_result": ("after_tool", "tool_output", object),
}


class _Output(str):
    """A guardrail that is a function may expect a text, or a `TaskOutput`."""

    @property
    def raw(self) -> str:
        return str(self)


class _BrokenCondition(BaseException):
    """Gets past a policy's `except Exception`, which takes a rule that raises to not apply."""


def steps(plugin: object, warnings: list[str]) -> Iterator[tuple[str, Step]]:
    get_policies, as_guardrail, get_skills = (
        overridden(plugin, name) for name in ("get_policies", "as_guardrail", "get_skills")
    )
    if get_policies and (policies := call(get_policies)):
        yield "before_tool", partial(_enforce, _engine(policies, warnings))
    if as_guardrail and (guardrail := call(as_guardrail)) is not None:
        yield from _checks(guardrail)
    if get_skills and call(get_skills):
        warnings.append("its `get_skills` has no effect; put the skills in a bundle")


def _checks(guardrail: Any) -> Iterator[tuple[str, Step]]:
    methods = {name: getattr(guardrail, name) for name in _CHECKS if hasattr(guardrail, name)}
    if callable(guardrail):
        methods.setdefault("validate_output", lambda text: guardrail(_Output(text)))
    if not methods:
        raise Misuse(f"its guardrail has none of {', '.join(_CHECKS)}")
    for name, method in methods.items():
        event, attribute, kind = _CHECKS[name]
        yield event, partial(_validate, method, attribute, kind)


def _validate(method: Method, attribute: str, kind: type, data: Any) -> Decision:
    value = getattr(data, attribute)
    if attribute.startswith("tool_"):
        result = call(method, data.tool_name, value)
    else:
        keywords = {"agent_name": data.agent_name} if attribute == "prompt" else {}
        result = call(method, value, **keywords)
    if hasattr(result, "success"):
        result = (result.success, result.result if result.success else result.error)
    if not isinstance(result, tuple | list) or len(result) != 2:
        raise Misuse("its guardrail must return a pair, such as (True, value) or (False, reason)")
    is_valid, processed = result
    if not is_valid:
        # A guardrail may hand back what it rejects, which a reason must not show.
        is_reason = isinstance(processed, str) and processed != value and kind is not object
        return deny(processed if is_reason else "its guardrail rejected it")
    if processed is not None and isinstance(processed, kind):
        setattr(data, attribute, processed)
    return PROCEED


def _engine(policies: list[Any], warnings: list[str]) -> Any:
    from praisonaiagents.policy import PolicyEngine

    engine = PolicyEngine()
    for number, policy in enumerate(map(copy.copy, policies)):
        if any(str(rule.resource).startswith("net:") for rule in policy.rules):
            warnings.append(f"the `net:` rules of its policy '{policy.name}' have no effect")
        policy.rules = [copy.copy(rule) for rule in policy.rules]
        for rule in policy.rules:
            rule.condition = rule.condition and partial(_test, rule.condition)
        # The engine keeps one policy of each name.
        if engine.get_policy(policy.name):
            policy.name = f"{policy.name} {number}"
        engine.add_policy(policy)
    return engine


def _test(condition: Callable[[Json], bool], context: Json) -> bool:
    try:
        return bool(call(condition, context))
    except Exception as error:
        raise _BrokenCondition from error


def _enforce(engine: Any, data: Any) -> Decision:
    tool, arguments = data.tool_name, data.tool_input
    context = {"tool_name": tool, "tool_input": arguments, "operation": "", "file_path": ""}
    resources = [f"tool:{tool}"]
    if tool == "file_editor":
        context["operation"] = "read" if arguments.get("command") == "view" else "write"
        context["file_path"] = arguments.get("path", "")
        resources.append(f"file:{context['operation']}")
    try:
        results = [engine.check(resource, context) for resource in resources]
    except _BrokenCondition as broken:
        raise broken.__cause__ or broken from None
    decision = PROCEED
    for result in (result for result in results if not result.allowed):
        reason = result.reason or f"the policy '{result.policy_name}' applies"
        if result.action != "ask":
            return deny(reason)
        decision = Decision("ask", reason)
    return decision
