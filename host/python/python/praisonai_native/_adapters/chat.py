"""Chat Completions, through OpenAI's client or LiteLLM. Plugins see messages in this shape."""

from __future__ import annotations

import time
import uuid
from collections.abc import Callable
from typing import Any

from .. import Error
from .content import dump, text_of, texts_in, with_text
from .exchange import StreamedExchange
from .openai_request import definition, given, params_of, rewritten
from .run import Json, Run

_ANSWER = ("role", "content", "tool_calls", "parsed")
# A stream repeats these, where it sends other strings in pieces.
_WHOLE = ("role", "id", "type", "name")


class ChatExchange(StreamedExchange):
    # PraisonAI, which alone uses this API, does not pass every call's id to its tool.
    judges_results = False

    def __init__(
        self, run: Run, request: Json, completion: Callable[..., Any], chunk: Callable[..., Any]
    ) -> None:
        """`completion` and `chunk` make the client's objects from keyword arguments."""
        super().__init__(run)
        self._completion, self._chunk = completion, chunk
        self._schema = request.get("response_format")
        model, tools = request.get("model", ""), list(given(request, "tools") or ())
        messages, changed, tools = self.admit(
            model, list(request["messages"]), params_of(request, "messages"), tools
        )
        self.request = {**rewritten(request, changed, tools), "messages": messages}
        is_streamed = request.get("stream") is True
        self._asks_usage = is_streamed and self.wants_usage and not given(request, "stream_options")
        if self._asks_usage:
            self.request["stream_options"] = {"include_usage": True}
        # What has been streamed so far.
        self._head: Json = {"id": uuid.uuid4().hex, "created": int(time.time()), "model": model}
        self._choice: Json = {"index": 0, "message": {"role": "assistant"}}
        self._usage: Json | None = None
        self._unsent = ""

    def show_message(self, message: Any) -> Json:
        return dict(dump(message))

    def write_message(self, original: Any, edited: Json) -> list[Any]:
        return [edited]

    def show_tool(self, tool: Any) -> Json:
        if "function" not in tool:
            self.warn_of_hosted(definition(tool)["name"])
        return definition(tool.get("function", tool))

    def write_tool(self, original: Any, edited: Json) -> list[Any]:
        tool = original or {"type": "function", "function": {}}
        return [{**tool, "function": {**tool["function"], **edited}} if "function" in tool else tool]

    def review(self, reply: Any) -> Any:
        whole = {**self._head, "choices": [self._choice]} if reply is None else dump(reply)
        choices = whole.get("choices") or [self._choice]
        self._refuse_other_choices(len(choices) > 1)
        choice = self._review(choices[0], whole.get("usage"))
        if reply is not None and choice is choices[0]:
            return reply
        reviewed = self._completion(**{**whole, "object": "chat.completion", "choices": [choice]})
        message = reviewed.choices[0].message
        if isinstance(self._schema, type) and hasattr(self._schema, "model_validate_json"):
            message.parsed = message.content and self._schema.model_validate_json(message.content)
        return reviewed

    def _review(self, choice: Json, usage: Json | None) -> Json:
        """Returns the same object if no plugin changes it."""
        message = choice.get("message") or {}
        content, calls = message.get("content"), message.get("tool_calls") or []
        extras = {key: value for key, value in message.items() if key not in _ANSWER}
        passed = self.aside(extras)
        text, reason = text_of(content), choice.get("finish_reason")
        answer = self.finish(text, calls, reason, usage, bool(texts_in(extras)))
        self._unsent = answer.unsent
        is_same = (answer.text, answer.tool_calls, passed) == (text, calls, extras)
        if not self.call.answered and (is_same or not self.is_guarded):
            return choice
        # Audio would still speak the old text.
        passed.pop("audio", None)
        if answer.tool_calls:
            passed["tool_calls"] = answer.tool_calls
        if bool(answer.tool_calls) != bool(calls) or reason is None:
            reason = "tool_calls" if answer.tool_calls else "stop"
        content = content if answer.text == text else with_text(content, answer.text)
        message = {**passed, "role": "assistant", "content": content}
        return {"index": 0, "message": message, "finish_reason": reason}

    def _refuse_other_choices(self, has_others: bool) -> None:
        if has_others and self.is_guarded:
            raise Error("Plugins guard the model's answers, so a request can't ask for several.")

    def feed(self, event: Any) -> list[Any]:
        chunk, passed = dump(event), ""
        self._head.update({key: chunk[key] for key in self._head if chunk.get(key)})
        self._usage = chunk.get("usage") or self._usage
        for choice in chunk.get("choices") or ():
            self._refuse_other_choices(bool(choice.get("index")))
            delta = choice.get("delta") or {}
            _merge(self._choice["message"], delta)
            if choice.get("finish_reason"):
                self._choice["finish_reason"] = choice["finish_reason"]
            if self.wants_pieces:
                passed += self.piece(text_of(delta.get("content")))
        if not self.is_guarded:
            return [] if self._asks_usage and not chunk.get("choices") else [event]
        return [self._delta({"role": "assistant", "content": passed})] if passed else []

    def end(self) -> list[Any]:
        message = self._choice["message"] = _joined(self._choice["message"])
        for call in message.get("tool_calls", ()):
            call.pop("index", None)
        choice = self._review(self._choice, self._usage)
        if not self.is_guarded and not self.call.answered:
            return []
        rest = {**choice["message"], "content": self._unsent or None}
        calls, deltas = rest.pop("tool_calls", ()), [rest]
        for at, call in enumerate(calls):
            # PraisonAI ignores the arguments in the chunk that opens a call.
            function = call["function"]
            deltas.append({"tool_calls": [{**call, "index": at, "function": {**function, "arguments": ""}}]})
            deltas.append({"tool_calls": [{"index": at, "function": {"arguments": function["arguments"]}}]})
        usage = {"usage": self._usage} if self._usage else {}
        return [*map(self._delta, deltas), self._delta({}, choice.get("finish_reason"), **usage)]

    def _delta(self, delta: Json, reason: str | None = None, **more: Any) -> Any:
        choices = [{"index": 0, "delta": delta, "finish_reason": reason}]
        return self._chunk(**self._head, object="chat.completion.chunk", choices=choices, **more)


class _Pieces(list[str]):
    """A string that is still arriving."""


def _merge(whole: Json, delta: Json) -> None:
    for key, value in delta.items():
        if isinstance(value, dict):
            _merge(whole.setdefault(key, {}), value)
        elif isinstance(value, list):
            for item in value:
                _merge_item(whole.setdefault(key, []), item)
        elif isinstance(value, str) and key not in _WHOLE:
            whole.setdefault(key, _Pieces()).append(value)
        elif value or key not in whole:
            whole[key] = value


def _merge_item(items: list[Any], item: Any) -> None:
    if not isinstance(item, dict):
        items.append(item)
        return
    if "index" in item:
        begun = next((it for it in reversed(items) if it.get("index") == item["index"]), None)
        # Some providers give all calls one index.
        if begun and item.get("id") and begun.get("id") not in (None, "", item["id"]):
            begun = None
    else:
        # LiteLLM sends a block of thinking in pieces, of which the last has the signature.
        goes_on = items and items[-1].get("type") == item.get("type") == "thinking"
        begun = items[-1] if goes_on and not any(items[-1].get("signature", ())) else None
    if begun is None:
        items.append(begun := {})
    _merge(begun, item)


def _joined(value: Any) -> Any:
    if isinstance(value, _Pieces):
        return "".join(value)
    if isinstance(value, dict):
        return {key: _joined(item) for key, item in value.items()}
    return [_joined(item) for item in value] if isinstance(value, list) else value
