"""The plugins in the OpenAI Agents SDK: call `install()` once, and every run is guarded.

The SDK's own hooks can't change a request, a stream or a call's arguments, and its guardrails
miss handoffs and built-in tools. So this wraps the few functions that all runs go through.
"""

from __future__ import annotations

import copy
import dataclasses
import functools
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing
from typing import Any

from agents import (
    Agent,
    AgentBase,
    FunctionTool,
    Handoff,
    ModelResponse,
    ModelSettings,
    OpenAIConversationsSession,
    OpenAIResponsesCompactionSession,
    Usage,
)
from agents.run import AgentRunner
from agents.run_internal import run_loop

from . import Error, PluginManager
from ._adapters import openai_tools
from ._adapters.exchange import REQUEST_HOOKS, arespond, astream
from ._adapters.patches import warn_unless_tested, wrap
from ._adapters.responses import ResponsesExchange
from ._adapters.run import Json, Run, current_run, default_plugins, warn

__all__ = ["install", "uninstall"]

_plugins: PluginManager | None = None


def install(plugins: PluginManager | None = None) -> None:
    """Guards every later run in this process, and offers the plugins' tools to each agent."""
    global _plugins
    plugins = plugins or default_plugins()
    plugins.load()
    _wrap_sdk()
    _plugins = plugins


def uninstall() -> None:
    """Leaves later runs alone."""
    global _plugins
    _plugins = None


@functools.cache
def _wrap_sdk() -> None:
    warn_unless_tested("openai-agents", "0.30")
    openai_tools.install()
    wrap(run_loop, "get_model", _get_model)
    wrap(AgentBase, "get_all_tools", _get_all_tools)
    wrap(AgentRunner, "run", _run)
    wrap(AgentRunner, "run_streamed", _run_streamed)


def _new_run(plugins: PluginManager, options: Json) -> Run:
    session = options.get("session")
    is_remote = isinstance(session, OpenAIConversationsSession | OpenAIResponsesCompactionSession)
    if is_remote and any(map(plugins.is_guarded, REQUEST_HOOKS)):
        warn(f"{type(session).__name__} sends your history to OpenAI without passing it through the plugins.")
    return Run(plugins, session_id=_id_of(session) or options.get("conversation_id"))


def _id_of(session: Any) -> str | None:
    try:
        return getattr(session, "session_id", None)
    except ValueError:  # A conversation that OpenAI keeps has none before its first item.
        return None


async def _run(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
    if _plugins is None:
        return await original(*args, **options)
    run = _new_run(_plugins, options)
    with run.entered():
        result = await original(*args, **options)
    run.raise_if_ended()
    return result


def _run_streamed(original: Callable[..., Any], *args: Any, **options: Any) -> Any:
    if _plugins is None:
        return original(*args, **options)
    # The task that this starts keeps the current run.
    with _new_run(_plugins, options).entered():
        return original(*args, **options)


async def _get_all_tools(original: Callable[..., Any], agent: Any, *args: Any, **more: Any) -> Any:
    tools = await original(agent, *args, **more)
    if _plugins is None:
        return tools
    if not isinstance(agent, Agent):
        warn(f"The plugins don't guard the realtime agent '{agent.name}'.")
        return tools
    taken = {tool.name for tool in tools}
    provided = (tool for tool in _plugins.tools() if tool.name not in taken)
    return [*tools, *map(openai_tools.function_tool, provided)]


def _get_model(original: Callable[..., Any], agent: Any, run_config: Any) -> Any:
    model, run = original(agent, run_config), current_run()
    if run is None:
        return model
    run.agent = agent.name
    # The SDK asks what class a model has. All state stays in the original.
    guarded = copy.copy(model)
    vars(guarded).update(
        get_response=functools.partial(_get_response, run, model),
        stream_response=functools.partial(_stream_response, run, model),
        _cleanup_on_run_end=model._cleanup_on_run_end,
        _reports_dispatch=lambda stream: False,
    )
    return guarded


async def _get_response(run: Run, model: Any, *args: Any, **kwargs: Any) -> Any:
    reply = await arespond(
        lambda: _Exchange(run, model, *args, **kwargs),
        lambda exchange: model.get_response(*exchange.args, **exchange.options),
    )
    return reply if isinstance(reply, ModelResponse) else ModelResponse(reply.output, Usage(), None)


async def _stream_response(run: Run, model: Any, *args: Any, **kwargs: Any) -> AsyncIterator[Any]:
    async def send(exchange: _Exchange) -> Any:
        return model.stream_response(*exchange.args, **exchange.options)

    async with aclosing(await astream(lambda: _Exchange(run, model, *args, **kwargs), send)) as it:
        async for event in it:
            yield event


class _Exchange(ResponsesExchange):
    """Takes the arguments of `Model.get_response`, and has them as edited in `args`."""

    def __init__(
        self,
        run: Run,
        model: Any,
        system_instructions: str | None,
        input: Any,
        model_settings: Any,
        tools: list[Any],
        output_schema: Any,
        handoffs: list[Any],
        tracing: Any,
        **options: Any,
    ) -> None:
        settings = model_settings.to_json_dict()
        settings.update(settings.pop("extra_args") or {})
        # These decide the answer too, so a cache must see them.
        fixed = {**options, "output_schema": output_schema and output_schema.name()}
        if output_schema is not None and not output_schema.is_plain_text():
            fixed["output_schema"] = output_schema.json_schema()
        request = {
            **settings,
            **fixed,
            "model": str(getattr(model, "model", type(model).__name__)),
            "instructions": system_instructions,
            "input": input,
            "tools": [_definition(tool) for tool in [*tools, *handoffs]],
        }
        super().__init__(run, request, judges_results=True)
        if refused := sorted(self.changed.keys() & fixed):
            raise Error(f"A plugin changed {', '.join(refused)}, which the SDK does not allow.")
        kept = [_with_definition(it) for it in self.request.get("tools", ())]
        if request["tools"] and not kept:
            self.changed.update(tool_choice=None, parallel_tool_calls=None)
        if self.wants_usage and model_settings.include_usage is None:
            self.changed["include_usage"] = True
        self.options = options
        self.args = (
            self.request["instructions"],
            self.request["input"],
            _with_settings(model_settings, self.changed),
            [tool for tool in kept if not isinstance(tool, Handoff)],
            output_schema,
            [tool for tool in kept if isinstance(tool, Handoff)],
            tracing,
        )


def _definition(tool: Any) -> Json:
    """A tool as the Responses API lists it, with the SDK's object under `tool`."""
    if isinstance(tool, Handoff):
        fields = (tool.tool_name, tool.tool_description, tool.input_json_schema)
    elif isinstance(tool, FunctionTool):
        fields = (tool.name, tool.description, tool.params_json_schema)
    else:
        kind = getattr(tool, "trace_name", None) or getattr(tool, "type", tool.name)
        if kind == "shell" and tool.executor is None:
            kind = "hosted_shell"
        name = tool.name if kind == "custom" else kind
        return {"type": kind, "name": name, "description": getattr(tool, "description", ""), "tool": tool}
    named = dict(zip(("name", "description", "parameters"), fields, strict=True))
    return {"type": "function", **named, "tool": tool}


def _with_definition(definition: Json) -> Any:
    tool = definition.get("tool")
    if tool is None:
        raise Error(f"A plugin offered the tool '{definition['name']}', which the agent lacks.")
    if definition == _definition(tool):
        return tool
    edited, description, parameters = copy.copy(tool), definition["description"], definition["parameters"]
    if isinstance(tool, Handoff):
        edited.tool_description, edited.input_json_schema = description, parameters
    else:
        edited.description, edited.params_json_schema = description, parameters
    return edited


def _with_settings(settings: Any, changed: Json) -> Any:
    if not changed:
        return settings
    names = {field.name for field in dataclasses.fields(ModelSettings)}
    extra = {**(settings.extra_args or {}), **{k: v for k, v in changed.items() if k not in names}}
    return dataclasses.replace(
        settings,
        **{key: value for key, value in changed.items() if key in names},
        extra_args={key: value for key, value in extra.items() if value is not None} or None,
    )
