"""Guards PraisonAI's tool calls, at each place where it runs one."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable
from functools import partial
from typing import Any

from praisonaiagents.agent.agent import Agent
from praisonaiagents.tools import tool_proxy
from praisonaiagents.tools.base import BaseTool, ToolResult

from .. import Tool, ToolError
from .content import text_of, with_text
from .patches import wrap
from .run import Json, Run
from .tool_calls import Call, Output, Replacement

Original = Callable[..., Any]
#: Gives the run of an agent's call, or `None` while the plugins are switched off.
RunOf = Callable[..., Run | None]


def install(run_of: RunOf) -> None:
    wrap(Agent, "_execute_tool_with_circuit_breaker", partial(_execute_tool, run_of))
    wrap(Agent, "_execute_tool_async_with_retry", partial(_aexecute_tool, run_of))
    wrap(Agent, "_resolve_model_facing_result", _summary)
    wrap(tool_proxy, "_invoke_with_approval", partial(_execute_from_code, run_of))


class Provided(BaseTool):  # type: ignore[misc, unused-ignore]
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


class _Verbatim(str):
    """A text in place of a result. A tool's `to_model_output` would take it for its own data."""


def _summary(original: Original, agent: Any, name: str, result: Any) -> Any:
    return None if isinstance(result, _Verbatim) else original(agent, name, result)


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
            return _Verbatim(replacement.text)
        if isinstance(result, ToolResult) and result.content:
            content = with_text(result.content, replacement.text)
            return ToolResult(replacement.text, success=result.success, content=content)
        if isinstance(result, dict) and replacement.is_error:
            # The flags tell PraisonAI whether to try again.
            flags = {key: value for key, value in result.items() if isinstance(value, bool)}
            return {**flags, "error": replacement.text}
        return _Verbatim(replacement.text)


def _spelled(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _call(run: Run, agent: Any, name: str, arguments: Any, call_id: str | None = None) -> Call[Any]:
    tools = dict(agent._iter_active_named_tools())
    # PraisonAI would run `Send-Email` as `send_email`, so that is the name to judge.
    if name not in tools and (meant := agent._self_repair_tool_name(name)) is not None:
        name = next(known for known, tool in tools.items() if tool is meant)
    provided = found.tool if isinstance(found := tools.get(name), Provided) else None
    return Call(run, name, arguments or {}, call_id, _Results(), provided)


def _execute_tool(run_of: RunOf, original: Original, agent: Any, name: str, arguments: Any) -> Any:
    if (run := run_of(agent)) is None:
        return original(agent, name, arguments)
    call = _call(run, agent, name, arguments)
    return call.around(lambda: original(agent, call.name, call.final_arguments))


async def _aexecute_tool(
    run_of: RunOf,
    original: Original,
    agent: Any,
    name: str,
    arguments: Any,
    call_id: str | None = None,
    tools: Any = None,
) -> Any:
    if (run := run_of(agent)) is None:
        return await original(agent, name, arguments, call_id, tools)
    call = _call(run, agent, name, arguments, call_id)
    return await call.aaround(lambda: original(agent, call.name, call.final_arguments, call_id, tools))


class _CodeResults(_Results):
    def write(self, result: Any, replacement: Replacement) -> Any:
        if replacement.is_error:
            raise ToolError(replacement.text)
        return super().write(result, replacement)


def _execute_from_code(
    run_of: RunOf, original: Original, name: str, tool: Any, args: tuple[Any, ...], kwargs: Json, **more: Any
) -> Any:
    """A call that a script of the model makes, in code mode."""
    if (run := run_of()) is None or isinstance(tool, Provided):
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
