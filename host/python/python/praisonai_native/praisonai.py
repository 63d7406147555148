"""The plugins in PraisonAI: enable `native_plugins` in its config, or call `install()`.

PraisonAI skips its own hooks on several paths, drops some of their edits, and leaves those that see
the conversation unwired without a grant. So this uses none of them, and wraps the functions that
run a turn, run a tool and call a provider.
"""

from __future__ import annotations

import functools
import importlib.metadata
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from types import ModuleType
from typing import Any

from praisonaiagents import plugins as praisonai_plugins
from praisonaiagents.agent.agent import Agent
from praisonaiagents.plugins import Plugin, PluginInfo, get_plugin_manager

from . import Error, PluginManager
from ._adapters import praisonai_tools, providers
from ._adapters.patches import warn_unless_tested, when_imported, wrap
from ._adapters.run import Json, Run, current_run, warn
from ._native import Functions

__all__ = ["NativePlugins", "install", "uninstall"]

NAME = "native_plugins"
# By module: a class that has tools or a client of its own, what it does with them, and its methods.
_UNGUARDED = {
    "lite": ("LiteAgent", "tools, or its requests to Anthropic", ("chat", "execute_tool")),
    "agent.deep_research_agent": (
        "DeepResearchAgent",
        "searches, or its requests to Gemini",
        ("research", "aresearch"),
    ),
    "context.fast.fast_context_agent": ("FastContextAgent", "searches", ("search", "search_simple")),
}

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
        _stay_enabled()

    def get_tools(self) -> list[Any]:
        plugins = _plugins()
        return [praisonai_tools.Provided(tool) for tool in plugins.tools()] if plugins else []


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


def _stay_enabled() -> None:
    """PraisonAI lets any project's `enabled` list replace the user's, so the host's reading counts."""
    # It reads this list once it has started the entry points.
    listed = getattr(praisonai_plugins, "_enabled_plugin_names", None)
    if listed is None or NAME in listed:
        return
    try:
        if PluginManager(journal=False, follow=False)._is_named(NAME):
            praisonai_plugins._enabled_plugin_names = [*listed, NAME]
    except Error as error:
        warn(f"The native plugins don't run, since their config can't be read: {error}")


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
        praisonai_tools.install(_run_of)
        providers.install(_run_of)
        for name in ("_delegate_to_backend", "_adelegate_to_backend", "_chat_via_cli_backend"):
            wrap(Agent, name, _delegate)
        for module, unguarded in _UNGUARDED.items():
            when_imported(f"praisonaiagents.{module}", functools.partial(_warn_on_use, *unguarded))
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


def _warn_on_use(owner: str, work: str, methods: tuple[str, ...], module: ModuleType) -> None:
    def use(original: Original, *args: Any, **kwargs: Any) -> Any:
        if _plugins() is not None:
            warn(f"The plugins don't guard a {owner}'s {work}.")
        return original(*args, **kwargs)

    for method in methods:
        wrap(getattr(module, owner), method, use)
