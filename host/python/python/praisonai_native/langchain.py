"""The plugins in LangChain and LangGraph: `create_agent(..., middleware=[PluginMiddleware()])`."""

from __future__ import annotations

import functools
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langchain.agents.middleware import AgentMiddleware
from langchain_core.runnables.config import ensure_config
from langgraph.prebuilt import ToolNode

from . import PluginManager
from ._adapters.exchange import ANSWER_HOOKS, REQUEST_HOOKS, arespond, respond
from ._adapters.langchain_model import ModelExchange
from ._adapters.langchain_tools import Provided, call_for, prepared
from ._adapters.run import Run, default_plugins, warn

__all__ = ["PluginMiddleware"]

# How many runs may be under way at once and still keep what they know between their steps.
_MAX_RUNS = 1024


class PluginMiddleware(AgentMiddleware):  # type: ignore[misc, unused-ignore]
    """Guards an agent's tool calls and model requests, and offers the plugins' tools.

    Put it last in the list, so that it sees what the other middleware has done.
    """

    def __init__(self, plugins: PluginManager | None = None) -> None:
        self.plugins = plugins or default_plugins()
        self.plugins.load()
        self.tools = [Provided.of(tool) for tool in self.plugins.tools()]
        self._remembered_run = functools.lru_cache(_MAX_RUNS)(self._new_run)

    def tool_node(self, tools: Sequence[Any], **options: Any) -> Any:
        """A guarded `ToolNode` for a graph of your own, with `tools` and the plugins' tools."""
        if guarded := [hook for hook in REQUEST_HOOKS + ANSWER_HOOKS if self.plugins.is_guarded(hook)]:
            warn(
                f"Plugins guard {', '.join(guarded)}, which a ToolNode never fires. To guard the "
                "model too, make its node with create_agent and this middleware."
            )

        def call_tool(request: Any, handler: Callable[[Any], Any]) -> Any:
            result = self.wrap_tool_call(request, handler)
            self._run(request.state).raise_if_ended()
            return result

        async def acall_tool(request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
            result = await self.awrap_tool_call(request, handler)
            self._run(request.state).raise_if_ended()
            return result

        return ToolNode(
            [*self.tools, *tools], wrap_tool_call=call_tool, awrap_tool_call=acall_tool, **options
        )

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        call = call_for(self._run(request.state), request)
        return call.around(lambda: handler(prepared(call, request, is_async=False)))

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        call = call_for(self._run(request.state), request)
        return await call.aaround(lambda: handler(prepared(call, request, is_async=True)))

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        def send(exchange: ModelExchange) -> Any:
            with exchange.sending() as passed:
                return handler(passed)

        return respond(functools.partial(ModelExchange, self._run(request.state), request), send)

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        async def send(exchange: ModelExchange) -> Any:
            with exchange.sending() as passed:
                return await handler(passed)

        start = functools.partial(ModelExchange, self._run(request.state), request)
        return await arespond(start, send)

    def _run(self, state: Any) -> Run:
        """The run that a step belongs to. A graph's steps share only their state."""
        messages = state.get("messages") if isinstance(state, dict) else getattr(state, "messages", state)
        history = messages if isinstance(messages, list) else []
        prompt = next((it for it in reversed(history) if getattr(it, "type", "") == "human"), None)
        config = ensure_config()
        thread = config["configurable"].get("thread_id")
        key = (config["metadata"].get("lc_agent_name"), thread and str(thread), prompt and prompt.id)
        return (self._remembered_run if key[-1] else self._new_run)(*key)

    def _new_run(self, agent: str | None, thread: str | None, prompt_id: str | None) -> Run:
        return Run(self.plugins, agent=agent, session_id=thread, run_id=prompt_id)
