"""The plugins in PraisonAI: enable `native_plugins` in its config, or call `install()`.

PraisonAI skips its own hooks on several paths, drops some of their edits, and leaves those that see
the conversation unwired without a grant. So this uses none of them, and wraps the functions that
run a turn, run a tool and call a provider.
"""

from __future__ import annotations

import functools
import importlib.metadata
import inspect
import json
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from praisonaiagents import plugins as praisonai_plugins
from praisonaiagents.agent.agent import Agent
from praisonaiagents.plugins import Plugin, PluginInfo, get_plugin_manager
from praisonaiagents.tools import tool_proxy
from praisonaiagents.tools.base import BaseTool, ToolResult

from . import Error, PluginManager, Tool, ToolError
from ._adapters import providers
from ._adapters.content import text_of, with_text
from ._adapters.patches import warn_unless_tested, when_imported, wrap
from ._adapters.run import Json, Run, current_run, warn
from ._adapters.tool_calls import Call, Output, Replacement
from ._native import Functions

__all__ = ["NativePlugins", "install", "uninstall"]

NAME = "native_plugins"

Original = Callable[..., Any]

_installed: PluginManager | None = None
_failure: Error | None = None


class NativePlugins(Plugin):  # type: ignore[misc, unused-ignore]
    """The entry point. PraisonAI starts it even if it is not enabled, and then it does nothing."""

    @property
    def info(self) -> Any:
        return PluginInfo(
            name=NAME,
            version=importlib.metadata.version("praisonai-native"),
            description="Runs the native plugins of your config",
        )

    def on_init(self, context: Json) -> None:
        _wrap_framework()

    def get_tools(self) -> list[Any]:
        plugins = _plugins()
        return [_Provided(tool) for tool in plugins.tools()] if plugins else []


def install(plugins: PluginManager | None = None) -> None:
    """Guards every agent in this process, whatever PraisonAI's config enables."""
    global _installed
    _wrap_framework()
    _installed = plugins or _default_plugins()
    _plugins()
    # Otherwise the first agent would apply the config, and disable what it does not list.
    praisonai_plugins.maybe_enable_from_config()
    manager = get_plugin_manager()
    if manager.get_plugin(NAME) is None:
        manager.register(NativePlugins())
    manager.enable(NAME)


def uninstall() -> None:
    """Leaves later runs alone."""
    global _installed
    _installed = None
    get_plugin_manager().disable(NAME)


@functools.cache
def _default_plugins() -> PluginManager:
    # Both read one `enabled` list, and PraisonAI runs the Python plugins in it.
    plugins = PluginManager(python_plugins=False)
    theirs, known = get_plugin_manager(), {info.name for info in plugins.plugins()}
    for name in {info.name for info in theirs.list_plugins()} - known - {NAME}:
        if theirs.is_enabled(name):
            # The program registered it. Without a stand-in, the host would miss it and not start.
            plugins._register(Functions(name, description="PraisonAI runs this plugin"))
    return plugins


def _plugins() -> PluginManager | None:
    """The loaded plugins, or `None` while they are switched off. Raises if they can't guard."""
    if _installed is None and not get_plugin_manager().is_enabled(NAME):
        return None
    if _failure is not None:
        raise _failure
    _check_version()
    plugins = _installed or _default_plugins()
    plugins.load()
    return plugins


@functools.cache
def _check_version() -> None:
    warn_unless_tested("praisonaiagents", "1.7")


@functools.cache
def _wrap_framework() -> None:
    global _failure
    try:
        wrap(Agent, "chat", _chat)
        wrap(Agent, "achat", _achat)
        wrap(Agent, "_start_stream", _start_stream)
        wrap(Agent, "_execute_tool_with_circuit_breaker", _execute_tool)
        wrap(Agent, "_execute_tool_async_with_retry", _aexecute_tool)
        wrap(tool_proxy, "_invoke_with_approval", _execute_from_code)
        for name in ("_delegate_to_backend", "_adelegate_to_backend", "_chat_via_cli_backend"):
            wrap(Agent, name, _delegate)
        when_imported("praisonaiagents.lite", lambda it: wrap(it.LiteAgent, "execute_tool", _lite))
        providers.install(_run_of)
    except Error as error:
        # PraisonAI would log this and go on unguarded, so each turn raises it.
        _failure = error


def _new_run(agent: Any) -> Run | None:
    plugins = _plugins()
    if plugins is None:
        return None
    if agent is None:
        return Run(plugins)
    session_id = getattr(agent, "_session_id", None) or agent.agent_id
    return Run(plugins, agent=agent.name, session_id=session_id)


def _run_of(agent: Any = None) -> Run | None:
    return current_run() or _new_run(agent)


@contextmanager
def _within(run: Run | None) -> Iterator[None]:
    if run is None:
        yield
        return
    try:
        with run.entered():
            yield
    except providers.Stopped as stopped:
        raise stopped.denial from None


def _chat(original: Original, agent: Any, *args: Any, **kwargs: Any) -> Any:
    with _within(_new_run(agent)):
        return original(agent, *args, **kwargs)


async def _achat(original: Original, agent: Any, *args: Any, **kwargs: Any) -> Any:
    with _within(_new_run(agent)):
        return await original(agent, *args, **kwargs)


def _start_stream(original: Original, agent: Any, *args: Any, **kwargs: Any) -> Iterator[str]:
    run = _new_run(agent)
    with closing(original(agent, *args, **kwargs)) as pieces:
        while True:
            # The reader's own code runs between the pieces, and is no part of the run.
            with _within(run):
                piece = next(pieces, pieces)
            if piece is pieces:
                return
            yield piece


def _delegate(original: Original, agent: Any, *args: Any, **kwargs: Any) -> Any:
    if _plugins() is not None:
        warn(f"The agent '{agent.name}' runs in another program, where the plugins can't guard it.")
    return original(agent, *args, **kwargs)


def _lite(original: Original, agent: Any, *args: Any, **kwargs: Any) -> Any:
    if _plugins() is not None:
        warn("The plugins don't guard a LiteAgent's tools. Wrap each in `plugins.guarded`.")
    return original(agent, *args, **kwargs)


class _Provided(BaseTool):  # type: ignore[misc, unused-ignore]
    """A plugin's tool for an agent."""

    def __init__(self, tool: Tool) -> None:
        self.name = self.__name__ = tool.name
        self.description, self.parameters, self.tool = tool.description, tool.parameters, tool
        super().__init__()

    def run(self, /, **arguments: Any) -> Any:
        """Only for a call from outside an agent. Within one, the host runs the tool."""
        return self.tool(**arguments)

    def to_openai_tool(self) -> Any:
        return self.get_schema()


class _Results:
    def read(self, result: Any) -> Output:
        if isinstance(result, ToolResult):
            own = [result.error, result.output, result.model_output, text_of(result.content, "\n")]
            return Output("\n".join(_spelled(it) for it in own if it), not result.success)
        if isinstance(result, dict) and result.get("error"):
            told = {key: value for key, value in result.items() if not key.startswith("_")}
            return Output(_spelled(told["error"] if len(told) == 1 else told), is_error=True)
        return Output(result)

    def write(self, result: Any, replacement: Replacement) -> Any:
        if result is None or replacement.is_denial:
            return replacement.text
        if isinstance(result, ToolResult) and result.content:
            content = with_text(result.content, replacement.text)
            return ToolResult(replacement.text, success=result.success, content=content)
        if isinstance(result, dict) and replacement.is_error:
            # The flags tell PraisonAI whether to try again.
            flags = {key: value for key, value in result.items() if isinstance(value, bool)}
            return {**flags, "error": replacement.text}
        return replacement.text


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _call(run: Run, agent: Any, name: str, arguments: Any, call_id: str | None = None) -> Call[Any]:
    tools = dict(agent._iter_active_named_tools())
    # PraisonAI would run `Send-Email` as `send_email`, so that is the name to judge.
    if name not in tools and (meant := agent._self_repair_tool_name(name)) is not None:
        name = next(known for known, tool in tools.items() if tool is meant)
    provided = found.tool if isinstance(found := tools.get(name), _Provided) else None
    return Call(run, name, arguments or {}, call_id, _Results(), provided)


def _final(call: Call[Any]) -> Json:
    return call.arguments if call.edited is None else call.edited


def _execute_tool(original: Original, agent: Any, name: str, arguments: Any) -> Any:
    if (run := _run_of(agent)) is None:
        return original(agent, name, arguments)
    call = _call(run, agent, name, arguments)
    return call.around(lambda: original(agent, call.name, _final(call)))


async def _aexecute_tool(
    original: Original,
    agent: Any,
    name: str,
    arguments: Any,
    call_id: str | None = None,
    tools: Any = None,
) -> Any:
    if (run := _run_of(agent)) is None:
        return await original(agent, name, arguments, call_id, tools)
    call = _call(run, agent, name, arguments, call_id)
    return await call.aaround(lambda: original(agent, call.name, _final(call), call_id, tools))


class _CodeResults(_Results):
    def write(self, result: Any, replacement: Replacement) -> Any:
        if replacement.is_error:
            raise ToolError(replacement.text)
        return super().write(result, replacement)


def _execute_from_code(
    original: Original, name: str, tool: Any, args: tuple[Any, ...], kwargs: Json, **more: Any
) -> Any:
    """A call that a script of the model makes, in code mode."""
    if (run := _run_of()) is None or isinstance(tool, _Provided):
        return original(name, tool, args, kwargs, **more)
    function = tool_proxy._resolve_callable(tool)
    names = inspect.signature(function).parameters
    arguments = {**dict(zip(names, args, strict=False)), **kwargs}
    if len(arguments) < len(args) + len(kwargs):
        raise ToolError(f"Pass the arguments of '{name}' by name, so that plugins can judge them.")
    call = Call(run, name, arguments, None, _CodeResults())

    def execute() -> Any:
        final = (args, kwargs) if call.edited is None else ((), call.edited)
        return original(name, tool, *final, **more)

    return call.around(execute)
