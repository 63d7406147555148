"""A model request of LangChain."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, SystemMessage, ToolMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.utils.function_calling import convert_to_openai_function

from .content import is_text, text_of, texts_in, with_text
from .exchange import Exchange
from .langchain_calls import calls_of, is_call, with_calls
from .langchain_stream import tapped
from .openai_request import definition, params_of
from .run import Json, Run

_ROLES = {"human": "user", "ai": "assistant", "AIMessageChunk": "assistant"}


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
            blocks = (it for it in content if not is_call(it))
            content = [{"type": "text", "text": it} if isinstance(it, str) else it for it in blocks] or ""
        role = getattr(message, "role", None) or _ROLES.get(message.type, message.type)
        shown = {"role": role, "content": content}
        if isinstance(message, ToolMessage):
            shown["tool_call_id"] = message.tool_call_id
        elif isinstance(message, AIMessage) and (calls := calls_of(message)):
            shown["tool_calls"] = calls
        return shown

    def write_message(self, original: Any, edited: Json) -> list[Any]:
        if original is None:
            return list(convert_to_messages([{**edited, "content": edited.get("content") or ""}]))
        content = edited.get("content") or ""
        if isinstance(original.content, list) and (calls := list(filter(is_call, original.content))):
            content = [*(with_text([], content) if content and isinstance(content, str) else content), *calls]
        message = original.model_copy(update={"content": content})
        if isinstance(message, AIMessage):
            message = with_calls(message, edited.get("tool_calls") or [])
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
        if self._reviewed or not (self.wants_pieces or self.guards_request):
            yield self.request
            return
        with tapped(self) as model:
            yield self.request.override(model=model)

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
        content, text, calls = message.content, text_of(message.content), calls_of(message)
        extras = {k: v for k, v in message.additional_kwargs.items() if k not in ("tool_calls", "parsed")}
        passed = self.aside(extras)
        blocks = content if isinstance(content, list) else []
        if blocks:
            content = [new for old in blocks for new in self._with_asides(old)]
        reason = _unusual_ending(message.response_metadata)
        has_extras = bool(texts_in(extras)) or not all(is_text(it) or is_call(it) for it in blocks)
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
        return with_calls(message.model_copy(update=update), answer.tool_calls)

    def _with_asides(self, block: Any) -> list[Any]:
        if isinstance(block, str) or is_call(block):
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
