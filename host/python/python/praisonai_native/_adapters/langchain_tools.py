"""A tool call of LangGraph's `ToolNode`."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, BaseCallbackManager
from langchain_core.messages import ToolMessage
from langchain_core.tools import StructuredTool
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from .. import Tool
from .._awaiting import offload
from .content import is_text, text_of, with_text
from .run import Json, Run, warn
from .tool_calls import Call, Output, Replacement


class Provided(StructuredTool):  # type: ignore[misc, unused-ignore]
    """A plugin's tool. Its functions are for calls from outside a guarded node."""

    provider: Any

    @classmethod
    def of(cls, tool: Tool) -> Provided:
        async def acall(**arguments: Any) -> Any:
            return await tool.acall(**arguments)

        return cls(
            name=tool.name,
            description=tool.description,
            args_schema=tool.parameters,
            func=lambda **arguments: tool(**arguments),
            coroutine=acall,
            provider=tool,
        )


def call_for(run: Run, request: Any) -> Call[Any]:
    asked = request.tool_call
    results = _Results(asked["name"], asked["id"])
    provided = request.tool.provider if isinstance(request.tool, Provided) else None
    return Call(run, asked["name"], asked["args"], asked["id"], results, provided, (GraphBubbleUp,))


def prepared(call: Call[Any], request: Any, *, is_async: bool) -> Any:
    """The request for the handler, once the call has been admitted."""
    # Each call has a config of its own, and the node runs the tool with this very object.
    config = request.runtime.config
    if isinstance(callbacks := config.get("callbacks"), BaseCallbackManager):
        config["callbacks"] = callbacks = callbacks.copy()
        callbacks.handlers.insert(0, _Reviewer(call, is_async))
    if call.edited is None:
        return request
    return request.override(tool_call={**request.tool_call, "args": call.edited})


def _messages(result: Any, call_id: str | None) -> Iterator[Any]:
    """The messages that answer a call, wherever a result has them."""
    if isinstance(result, ToolMessage):
        yield from [result] if result.tool_call_id == call_id else []
    elif isinstance(result, Command):
        yield from _messages(result.update, call_id)
    elif isinstance(result, dict | list | tuple):
        for item in result.values() if isinstance(result, dict) else result:
            yield from _messages(item, call_id)


def _spelled_out(content: Any) -> Any:
    """A content whose parts are all text or media. A model reads a search result as text too."""
    if not isinstance(content, list):
        return content
    return [
        part if is_text(part) or _is_media(part) else json.dumps(part, ensure_ascii=False, default=str)
        for part in content
    ]


def _is_media(part: Json) -> bool:
    if part.get("type") == "document":
        return part.get("source", {}).get("type") not in ("text", "content")
    return part.get("type") in ("image", "image_url", "audio", "video", "file")


@dataclass
class _Results:
    name: str
    call_id: str

    def read(self, result: Any) -> Output:
        messages = list(_messages(result, self.call_id))
        text = "\n".join(text_of(_spelled_out(it.content), "\n") for it in messages)
        return Output(text, any(it.status == "error" for it in messages))

    def write(self, result: Any, replacement: Replacement) -> Any:
        """Edits in place, since the callbacks that stream a result hold the same message."""
        messages = list(_messages(result, self.call_id))
        if not messages and (result is None or replacement.is_denial):
            messages = [result := ToolMessage("", name=self.name, tool_call_id=self.call_id)]
        for message in messages:
            kept = "" if replacement.is_denial else _spelled_out(message.content)
            message.content = with_text(kept, replacement.text)
            message.status = "error" if replacement.is_error else "success"
            message.artifact = None if replacement.is_denial else message.artifact
        return result


class _Reviewer(BaseCallbackHandler):  # type: ignore[misc, unused-ignore]
    """Reviews a result before the other callbacks stream it."""

    raise_error = run_inline = True

    def __init__(self, call: Call[Any], is_async: bool) -> None:
        self._call, self._is_async = call, is_async

    def on_tool_start(
        self, serialized: Json, input_str: str, *, inputs: Json | None = None, **_: Any
    ) -> None:
        # `inputs` may lack or add the arguments that LangGraph injects.
        passed, given = self._call.final_arguments, inputs or {}
        is_same = all(given[name] == passed[name] for name in given.keys() & passed.keys())
        if not is_same or serialized["name"] != self._call.name:
            warn("A middleware changed a tool call after the plugins saw it. Put theirs last.")

    @property
    def on_tool_end(self) -> Any:
        # An async run calls a plain tool on a thread, where a coroutine would be awaited last.
        on_loop = self._is_async and asyncio._get_running_loop() is not None
        return self._areview if on_loop else self._review

    def _review(self, output: Any, **_: Any) -> None:
        if any(_messages(output, self._call.call_id)):
            self._call.review(output)

    async def _areview(self, output: Any, **_: Any) -> None:
        await offload(lambda: self._review(output))
