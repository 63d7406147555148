"""Gathers a plugin's hooks, and runs those of one event in order, each on the last one's result."""

from __future__ import annotations

import copy
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any

from . import guardrails, methods
from .calling import Handler, Json, Misuse, Reply, call, export, is_a
from .decisions import PROCEED, Decision, Step, deny, of_error, of_function
from .events import EVENTS, OTHER, make_input
from .loading import Loaded, unique

#: PraisonAI's default priority. The host's is 0.
_USUAL = 100
_LIFECYCLE = ("on_init", "on_config", "on_shutdown")
_KEYS = ("api_key", "key", "token")


class Hooks:
    def __init__(self, loaded: Loaded) -> None:
        self._loaded = loaded
        self._methods = [step for plugin in loaded.plugins for step in methods.steps(plugin)]
        self._guardrails: list[tuple[str, Step]] = []

    def run_own(self, event: str, fields: Json) -> bool:
        """Runs the hooks of a lifecycle event, and tells whether there are any."""
        steps, data = self._steps(event), make_input(event, fields, {})
        for _, step in steps:
            if (decision := step(data)).status == "deny":
                raise Misuse(f"{event}: {decision.reason}")
        return bool(steps)

    def exports(self, warnings: list[str]) -> list[tuple[Json, Handler]]:
        """One hook of the host's for each event. Guardrails are asked for now, after `on_config`."""
        for plugin in self._loaded.plugins:
            self._guardrails += guardrails.steps(plugin, warnings)
        events = [event for event, _ in self._methods + self._guardrails]
        events += [event for registry in self._registries() for event in registry.list_hooks()]
        exports = []
        for event in dict.fromkeys(events):
            if event not in _LIFECYCLE and (steps := self._steps(event)):
                role = "editor" if EVENTS.get(event, OTHER).write else "observer"
                priority = max(-(2**31), min(int(steps[0][0]) - _USUAL, 2**31 - 1))
                record = {"kind": "hook", "name": event, "role": role, "priority": priority}
                exports.append(export(record, partial(self._run, event)))
        return exports

    def _registries(self) -> list[Any]:
        module = sys.modules.get("praisonaiagents.hooks.registry")
        own = [value for value in self._loaded.values if is_a(value, "HookRegistry")]
        return unique([module.get_default_registry(), *own]) if module else []

    def _functions(self, event: str) -> Iterator[tuple[int, Step]]:
        """They are looked up at each call, since a plugin may add or remove one as it runs."""
        for registry in self._registries():
            # `HookEvent` is a `str`, so the registry finds an event by its name.
            for hook in registry.get_hooks(event):
                # Those that PraisonAI has wired for a `Plugin` are called as its methods.
                source = getattr(getattr(hook, "func", None), "__module__", "")
                if source != "praisonaiagents.plugins.manager":
                    yield hook.priority, partial(_run_registered, hook)

    def _steps(self, event: str) -> list[tuple[int, Step]]:
        steps = [(_USUAL, step) for name, step in self._methods if name == event]
        steps = sorted([*steps, *self._functions(event)], key=lambda step: step[0])
        return steps + [(_USUAL, step) for name, step in self._guardrails if name == event]

    def _run(self, event: str, fields: Json, context: Json) -> Reply | None:
        data, write = make_input(event, fields, context), EVENTS.get(event, OTHER).write
        if write is None:
            for _, step in self._steps(event):
                step(data)
            return None
        before, outcome, added = copy.deepcopy(write(data, fields)), PROCEED, []
        for _, step in self._steps(event):
            decision = _decide(step, data)
            if decision.status == "deny":
                return Reply("deny", decision.reason)
            if decision.status != "proceed" and outcome.status != "ask":
                outcome = decision
            added += [str(decision.added_context)] if decision.added_context else []

        changes = {name: new for name, new in write(data, fields).items() if new != before[name]}
        if added and "added_context" in fields:
            changes["added_context"] = fields["added_context"] + added
        if event == "on_auth" and data.credentials:
            key = next(filter(None, map(data.credentials.get, _KEYS)), None)
            if key is None:
                raise Misuse(f"its credentials have none of {', '.join(_KEYS)}")
            return Reply("answer", value=key)
        if outcome is PROCEED and not changes:
            return None
        return Reply(outcome.status, outcome.reason, changes=changes)


def _decide(step: Step, data: Any) -> Decision:
    try:
        return step(data)
    except Exception as error:
        if (denial := of_error(error)) is None:
            raise
        return denial


def _run_registered(hook: Any, data: Any) -> Decision:
    tool = getattr(data, "tool_name", "")
    if tool and not hook.matches(tool):
        return PROCEED
    if not is_a(hook, "CommandHook"):
        return of_function(call(hook.func, data), data)
    from praisonaiagents.hooks import HookRunner

    (result,) = call(HookRunner().execute, hook.event, data, _hooks=[hook])
    return of_function(result.output, data) if result.output else deny(result.error)
