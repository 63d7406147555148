"""A model request of LangChain, and the tokens that its model streams meanwhile."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler, CallbackManager
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
)
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables.config import ensure_config, var_child_runnable_config
from langchain_core.utils.function_calling import convert_to_openai_function

from .content import is_text, parse_arguments, text_of, texts_in, tool_call, with_text
from .exchange import Exchange
from .openai_request import definition, params_of
from .run import Json, Run, warn

_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}
# Blocks that repeat a call in a provider's own shape, and the key of their arguments.
_CALL_BLOCKS = {
    "tool_use": "input",
    "tool_call": "args",
    "function_call": "arguments",
    "custom_tool_call": "input",
}


class ModelExchange(Exchange):
    def __init__(self, run: Run, request: Any) -> None:
        super().__init__(run)
        model, system = request.model, [request.system_message] if request.system_message else []
        params = {**model._identifying_params, **request.model_settings}
        name = params.pop("model_name", None) or params.get("model") or params.get("model_id")
        if schema := getattr(request.response_format, "schema", request.response_format):
            params["output_schema"] = schema
        params["tool_choice"] = request.tool_choice
        messages, changed, tools = self.admit(
            str(name or type(model).__name__),
            system + request.messages,
            params_of(params),
            request.tools,
        )
        self.messages = list(messages)
        has_system = system and messages and isinstance(messages[0], SystemMessage)
        choice = changed.pop("tool_choice", request.tool_choice)
        if self.wants_usage and not getattr(model, "stream_usage", True):
            model = model.model_copy(update={"stream_usage": True})
        self.request = request.override(
            model=model,
            system_message=messages.pop(0) if has_system else None,
            messages=messages,
            tools=tools,
            tool_choice=choice if tools else None,
            model_settings={**request.model_settings, **changed},
        )
        #: The model's message, and what became of it.
        self._reviewed: tuple[Any, Any] | None = None
        self.unsent = ""
        if self.call.answered:
            answer = self.review_message(AIMessage(""))
            answering = _Answering(answer=answer, profile=model.profile, model_name=name)
            self.request = self.request.override(model=answering)

    @property
    def needs_request(self) -> bool:
        """A plugin's answer goes through the handler too, which streams it and parses it."""
        return True

    def show_message(self, message: Any) -> Json:
        content = message.content
        if isinstance(content, list):
            blocks = (it for it in content if not _is_call(it))
            content = [{"type": "text", "text": it} if isinstance(it, str) else it for it in blocks] or ""
        role = getattr(message, "role", None) or _ROLES.get(message.type, message.type)
        shown = {"role": role, "content": content}
        if isinstance(message, ToolMessage):
            shown["tool_call_id"] = message.tool_call_id
        elif isinstance(message, AIMessage) and (calls := _calls(message)):
            shown["tool_calls"] = calls
        return shown

    def write_message(self, original: Any, edited: Json) -> list[Any]:
        if original is None:
            return list(convert_to_messages([{**edited, "content": edited.get("content") or ""}]))
        content = edited.get("content") or ""
        if isinstance(original.content, list) and (calls := list(filter(_is_call, original.content))):
            content = [*(with_text([], content) if content and isinstance(content, str) else content), *calls]
        message = original.model_copy(update={"content": content})
        if isinstance(message, AIMessage):
            message = _with_calls(message, edited.get("tool_calls") or [])
        return [message]

    def show_tool(self, tool: Any) -> Json:
        if not isinstance(tool, dict):
            return definition(convert_to_openai_function(tool))
        shown = definition(tool.get("function", tool))
        if not shown["parameters"] and tool.get("type") != "function":
            self.warn_of_hosted(shown["name"])
        return shown

    def write_tool(self, original: Any, edited: Json) -> list[Any]:
        # Only the model reads this. The agent still runs the original, which it finds by name.
        return [{"type": "function", "function": edited}]

    @contextmanager
    def sending(self) -> Iterator[Any]:
        """Gives the request for the handler. Meanwhile callbacks hear only what has passed."""
        if self._reviewed or not self.wants_pieces:
            yield self.request
            return
        config, model = ensure_config(), self.request.model
        listeners = CallbackManager.configure(config.get("callbacks"), model.callbacks, model.verbose)
        # A model streams if one of its handlers has this method.
        streams = any(hasattr(it, "tap_output_aiter") for it in listeners.handlers)
        tap = (_StreamingTap if streams else _Tap)(self, listeners)
        token = var_child_runnable_config.set({**config, "callbacks": [tap]})
        try:
            quiet = model.model_copy(update={"callbacks": None, "verbose": False})
            yield self.request.override(model=quiet if model.callbacks or model.verbose else model)
        finally:
            var_child_runnable_config.reset(token)

    def review(self, reply: Any) -> Any:
        message = reply.result[0]
        if self._reviewed is None:
            self.review_message(message)
        if self._reviewed and message is self._reviewed[0] and message is not self._reviewed[1]:
            # The agent has the model's own message, and whatever it parsed from that.
            reply.result, reply.structured_response = [self._reviewed[1]], None
        return reply

    def review_message(self, message: Any) -> Any:
        """Returns the same object if no plugin changes it."""
        self._reviewed = (message, self._passed(message))
        return self._reviewed[1]

    def _passed(self, message: Any) -> Any:
        content, text, calls = message.content, text_of(message.content), _calls(message)
        extras = {k: v for k, v in message.additional_kwargs.items() if k not in ("tool_calls", "parsed")}
        passed = self.aside(extras)
        blocks = content if isinstance(content, list) else []
        if blocks:
            content = [new for old in blocks for new in self._with_asides(old)]
        reason = _unusual_ending(message.response_metadata)
        has_extras = bool(texts_in(extras)) or not all(is_text(it) or _is_call(it) for it in blocks)
        answer = self.finish(text, calls, reason, message.usage_metadata or {}, has_extras)
        self.unsent = answer.unsent
        is_same = (answer.text, answer.tool_calls, passed, content) == (text, calls, extras, message.content)
        if not self.call.answered and (is_same or not self.is_guarded):
            return message
        # These would still hold the old text.
        passed.pop("audio", None)
        metadata = {k: v for k, v in message.response_metadata.items() if k != "logprobs"}
        update = {
            "content": content if answer.text == text else with_text(content, answer.text),
            "additional_kwargs": passed,
            "response_metadata": metadata,
        }
        return _with_calls(message.model_copy(update=update), answer.tool_calls)

    def _with_asides(self, block: Any) -> list[Any]:
        if isinstance(block, str) or _is_call(block):
            return [block]
        if is_text(block):
            rest = {key: value for key, value in block.items() if key != "parsed"}
            return [{**self.aside({**rest, "text": ""}), "text": block["text"]}]
        return list(self.aside([block]))


def _unusual_ending(metadata: Json) -> str | None:
    """Why the model stopped, unless it simply answered or called tools."""
    keys = ("normalized_finish_reason", "finish_reason", "stop_reason")
    reason = str(next(filter(None, map(metadata.get, keys)), "stop")).lower()
    if reason in ("stop", "completed", "end_turn", "tool_call", "tool_calls", "tool_use"):
        return None
    return "length" if reason == "max_tokens" else reason


def _is_call(block: Any) -> bool:
    return isinstance(block, dict) and block.get("type") in _CALL_BLOCKS


def _calls(message: Any) -> list[Json]:
    calls = [*message.tool_calls, *message.invalid_tool_calls]
    return [
        tool_call(it["id"], it["name"] or "", it["args"] if it["args"] is not None else "") for it in calls
    ]


def _with_calls(message: Any, calls: list[Json]) -> Any:
    if calls == _calls(message):
        return message
    valid: dict[str, Json] = {}
    invalid = []
    for call in calls:
        named, text = {"id": call["id"], "name": call["function"]["name"]}, call["function"]["arguments"]
        if (arguments := parse_arguments(text)) is None:
            invalid.append({**named, "args": text, "error": None, "type": "invalid_tool_call"})
        else:
            valid[call["id"]] = {**named, "args": arguments, "type": "tool_call"}
    content = message.content
    if isinstance(content, list):
        content = [new for old in content for new in _with_call(old, valid)]
    extras = {key: value for key, value in message.additional_kwargs.items() if key != "tool_calls"}
    return message.model_copy(
        update={
            "content": content,
            "tool_calls": list(valid.values()),
            "invalid_tool_calls": invalid,
            "additional_kwargs": extras,
        }
    )


def _with_call(block: Any, calls: dict[str, Json]) -> list[Any]:
    if not _is_call(block):
        return [block]
    if (call := calls.get(block.get("call_id") or block["id"])) is None:
        return []
    arguments = call["args"]
    if block["type"] == "function_call":
        arguments = json.dumps(arguments, ensure_ascii=False)
    elif block["type"] == "custom_tool_call":
        arguments = next(iter(arguments.values()), "")
    rest = {key: value for key, value in block.items() if key != "partial_json"}
    return [{**rest, "name": call["name"], _CALL_BLOCKS[block["type"]]: arguments}]


class _Answering(BaseChatModel):  # type: ignore[misc, unused-ignore]
    answer: Any
    model_name: Any = None
    cache: Any = False

    @property
    def _llm_type(self) -> str:
        return "plugin"

    def bind_tools(self, tools: Any, **options: Any) -> Any:
        return self

    def _generate(self, *args: Any, **kwargs: Any) -> Any:
        return ChatResult(generations=[ChatGeneration(message=self.answer)])


class _Tap(BaseCallbackHandler):  # type: ignore[misc, unused-ignore]
    """Stands between a model and its callbacks, which are how LangChain streams.

    In an async run LangChain calls it on another thread, so it may block.
    """

    raise_error = True

    def __init__(self, exchange: ModelExchange, listeners: Any) -> None:
        self._exchange, self._listeners = exchange, listeners
        self._heard: Any = None
        self._has_streamed = False

    def on_chat_model_start(
        self,
        serialized: Any,
        messages: Any,
        *,
        run_id: Any,
        tags: Any = None,
        metadata: Any = None,
        **more: Any,
    ) -> None:
        exchange = self._exchange
        if self._heard is not None:
            exchange.admit_again()
        if [text_of(it.content) for it in messages[0]] != [text_of(it.content) for it in exchange.messages]:
            warn("A middleware changed a request after the plugins saw it. Put theirs last.")
        more.pop("parent_run_id", None)
        listeners = self._listeners.copy()
        listeners.add_tags(tags or [], inherit=False)
        listeners.add_metadata(metadata or {}, inherit=False)
        (self._heard,) = listeners.on_chat_model_start(serialized, messages, run_id=run_id, **more)
        self._has_streamed = False

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **_: Any) -> None:
        self._has_streamed = True
        message = getattr(chunk, "message", None)
        passed = self._exchange.piece(text_of(message.content if message else token))
        if not self._exchange.is_guarded:
            self._heard.on_llm_new_token(token, chunk=chunk)
        elif passed:
            self._show(passed, AIMessageChunk(passed, id=getattr(message, "id", None)))

    def on_llm_end(self, response: Any, **_: Any) -> None:
        exchange, generation = self._exchange, response.generations[0][0]
        try:
            message = exchange.review_message(generation.message)
        except Exception as error:
            self._heard.on_llm_error(error)
            raise
        if exchange.is_guarded:
            if message is not generation.message:
                # The model returns this very object, so the agent parses and stores what has passed.
                generation.message, generation.text, generation.generation_info = message, message.text, None
            del response.generations[0][1:]
            if self._has_streamed:
                self._show(exchange.unsent, _last_chunk(message, exchange.unsent))
        self._heard.on_llm_end(response)

    def on_llm_error(self, error: BaseException, **_: Any) -> None:
        # The other arguments have the text so far, which has not passed.
        self._heard.on_llm_error(error)

    def _show(self, text: str, chunk: Any) -> None:
        self._heard.on_llm_new_token(text, chunk=ChatGenerationChunk(message=chunk))


class _StreamingTap(_Tap):
    def tap_output_aiter(self, run_id: Any, output: Any) -> Any:
        return output

    def tap_output_iter(self, run_id: Any, output: Any) -> Any:
        return output


def _last_chunk(message: Any, unsent: str) -> Any:
    """All of `message` that has not been streamed."""
    blocks = message.content if isinstance(message.content, list) else []
    others = [it for it in blocks if not is_text(it) and not _is_call(it)]
    return AIMessageChunk(
        [*others, {"type": "text", "text": unsent}] if others else unsent,
        id=message.id,
        tool_call_chunks=[
            {"index": at, "id": it["id"], "name": it["function"]["name"], "args": it["function"]["arguments"]}
            for at, it in enumerate(_calls(message))
        ],
        additional_kwargs=message.additional_kwargs,
        response_metadata=message.response_metadata,
        usage_metadata=message.usage_metadata,
        chunk_position="last",
    )
