"""The Responses API, which is also the shape that the OpenAI Agents SDK gives every model."""

from __future__ import annotations

import copy
import time
import uuid
from typing import Any

from openai._models import construct_type
from openai.types.responses import Response, ResponseOutputItem

from . import responses_items
from .content import dump, is_text, text_of, with_text
from .exchange import StreamedExchange
from .openai_request import definition, given, params_of, rewritten
from .responses_stream import Stream
from .run import Json, Run

_LOCAL_TOOLS = ("function", "custom", "shell", "local_shell", "apply_patch", "computer")
_OPENING = ("response.created", "response.queued", "response.in_progress")
_CLOSING = ("response.completed", "response.incomplete", "response.failed")


class ResponsesExchange(StreamedExchange):
    def __init__(self, run: Run, request: Json, *, judges_results: bool) -> None:
        super().__init__(run)
        self.judges_results = judges_results
        typed, instructions = given(request, "input") or [], given(request, "instructions")
        system = [{"role": "system", "content": instructions}] if instructions else []
        items = [{"role": "user", "content": typed}] if isinstance(typed, str) else list(typed)
        passed, self.changed, tools = self.admit(
            request.get("model", ""),
            system + items,
            params_of(request, "input", "instructions"),
            list(given(request, "tools") or ()),
        )
        self.request = rewritten(request, self.changed, tools)
        if system:
            first = dump(passed[0]) if passed else {}
            stays = first.get("role") == "system" and isinstance(first.get("content"), str)
            self.request["instructions"] = passed.pop(0)["content"] if stays else None
        self.request["input"] = typed if passed == items else passed
        self._stream = Stream()

    def show_message(self, message: Any) -> Json:
        return responses_items.show(dump(message))

    def write_message(self, original: Any, edited: Json) -> list[Any]:
        return responses_items.write(dump(original), edited)

    def show_tool(self, tool: Any) -> Json:
        if tool.get("type") not in _LOCAL_TOOLS:
            self.warn_of_hosted(definition(tool)["name"])
        return definition(tool)

    def write_tool(self, original: Any, edited: Json) -> list[Any]:
        tool = original or {"type": "function"}
        return [{**tool, **edited} if tool.get("type") == "function" else tool]

    def review(self, reply: Any) -> Any:
        """`reply` is any object with the `output` and `usage` of a response."""
        return self._review(self._blank() if reply is None else reply)[0]

    def _blank(self) -> Any:
        return Response.construct(
            id=None,
            object="response",
            created_at=time.time(),
            model=self.request.get("model"),
            status="completed",
            output=[],
        )

    def _review(self, response: Any) -> tuple[Any, list[int | None]]:
        """Also returns the place that each item had before."""
        old = [dump(item) for item in response.output or ()]
        calls = [call for item in old if (call := responses_items.call_of(item))]
        text = "".join(text_of(item.get("content")) for item in old if _is_message(item))
        items = [self._with_asides(item) for item in old]
        has_extras = any(map(_is_extra, old))
        reason = "length" if getattr(response, "status", None) == "incomplete" else None
        answer = self.finish(text, calls, reason, response.usage, has_extras)
        is_same = (answer.text, answer.tool_calls, items) == (text, calls, old)
        if not self.call.answered and (is_same or not self.is_guarded):
            return response, list(range(len(old)))
        placed: list[tuple[int | None, Json]] = list(enumerate(items))
        if answer.text != text:
            placed = _with_answer(placed, answer.text)
        if answer.tool_calls != calls:
            placed = _with_calls(placed, answer.tool_calls)
        reviewed = copy.copy(response)
        reviewed.output = [
            response.output[at]
            if at is not None and item == old[at]
            else construct_type(value=item, type_=ResponseOutputItem)
            for at, item in placed
        ]
        return reviewed, [at for at, _ in placed]

    def _with_asides(self, item: Json) -> Json:
        if responses_items.call_of(item):
            return item
        if not _is_message(item):
            return dict(self.aside(item))
        parts = [
            {**self.aside({**part, "text": ""}), "text": part["text"]} if is_text(part) else self.aside(part)
            for part in item.get("content") or ()
        ]
        return {**item, "content": parts}

    def feed(self, event: Any) -> list[Any]:
        stream, kind, shown = self._stream, event.type, list[Any]()
        if kind in _OPENING:
            stream.opening.append(event)
        elif kind in _CLOSING or kind in ("error", "response.error"):
            stream.closing = event
        elif kind == "response.output_item.done":
            stream.done[event.output_index] = event.item
        elif kind == "response.output_text.delta" and self.wants_pieces:
            place = (event.output_index, event.content_index, event.item_id)
            stream.live = stream.live or place
            # Only the first text is shown as it comes, since an edit joins all texts into it.
            if place == stream.live and (passed := self.piece(event.delta)) and self.is_guarded:
                shown += [] if stream.text else self._begin_text()
                shown.append(stream.delta(passed))
        if self.is_guarded:
            return shown
        # The SDK stops reading at a failure, so the bracket must end before that event is shown.
        return [] if event is stream.closing else [event]

    def _begin_text(self) -> list[Any]:
        stream = self._stream
        assert stream.live is not None
        events = stream.open()
        for at, item in sorted(stream.done.items()):
            if at < stream.live[0] and dump(item).get("type") == "reasoning":
                events += stream.whole(at, self._with_asides(dump(item)))
                stream.sent.add(at)
        return events + stream.begin_text()

    def end(self) -> list[Any]:
        stream = self._stream
        if self.call.answered:
            stream.opening = [stream.event("created", response=self._blank())]
            stream.closing = stream.event("completed", response=self._blank())
        response = getattr(stream.closing, "response", None)
        if response is None:
            self.call.fail()
            return [] if stream.closing is None else [stream.closing]
        if not response.output:
            response.output = [item for _, item in sorted(stream.done.items())]
        reviewed, places = self._review(response)
        if not self.is_guarded and not self.call.answered:
            return [stream.closing]
        events = stream.open()
        for at, (was_at, item) in enumerate(zip(places, map(dump, reviewed.output), strict=True)):
            if stream.text and stream.live and was_at == stream.live[0]:
                events += stream.end_text(item)
            elif was_at not in stream.sent:
                events += stream.whole(at, item)
        closing = copy.copy(stream.closing)
        closing.response, closing.sequence_number = reviewed, next(stream.numbers)
        return [*events, closing]


def _is_message(item: Json) -> bool:
    return item.get("type") == "message"


def _is_extra(item: Json) -> bool:
    if _is_message(item):
        return any(not is_text(part) or part.get("annotations") for part in item["content"])
    return item.get("type") != "function_call" or "namespace" in item


def _with_answer(placed: list[tuple[int | None, Json]], text: str) -> list[tuple[int | None, Json]]:
    """Puts all the text in the first message that has any."""
    spoken = [at for at, item in placed if _is_message(item) and any(map(is_text, item["content"]))]
    if not spoken:
        part = {"type": "output_text", "text": text, "annotations": []}
        message = {"type": "message", "id": f"msg_{uuid.uuid4().hex}", "role": "assistant"}
        return [*placed, (None, {**message, "status": "completed", "content": [part]})]
    edited = []
    for at, item in placed:
        if at in spoken:
            item = {**item, "content": with_text(item["content"], text if at == spoken[0] else "")}
        edited.append((at, item))
    # An empty message after the first would be taken for the answer.
    return [(at, item) for at, item in edited if at not in spoken[1:]]


def _with_calls(placed: list[tuple[int | None, Json]], calls: list[Json]) -> list[tuple[int | None, Json]]:
    remaining = {call["id"]: call for call in calls}
    edited: list[tuple[int | None, Json]] = []
    for at, item in placed:
        if (old := responses_items.call_of(item)) is None:
            edited.append((at, item))
        elif new := remaining.pop(old["id"], None):
            edited.append((at, item if new == old else responses_items.with_call(item, new)))
    return edited + [(None, responses_items.with_call(None, it)) for it in remaining.values()]
