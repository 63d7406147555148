"""The events that stand in for a guarded stream of the Responses API."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

from openai._models import construct_type
from openai.types.responses import ResponseStreamEvent

from .content import is_text
from .run import Json


class Stream:
    """What has come of a guarded stream, and the events that are shown in its place."""

    def __init__(self) -> None:
        self.opening: list[Any] = []
        self.closing: Any = None
        self.done: dict[int, Any] = {}
        #: The item, part and id of the text that is shown as it comes, and what has been shown.
        self.live: tuple[int, int, str] | None = None
        self.text: list[str] = []
        #: The other items that were shown before the end.
        self.sent: set[int] = set()
        self.numbers = itertools.count()

    def event(self, kind: str, **fields: Any) -> Any:
        value = {"type": f"response.{kind}", "sequence_number": next(self.numbers), **fields}
        return construct_type(value=value, type_=ResponseStreamEvent)

    def open(self) -> list[Any]:
        events, self.opening = self.opening, []
        for event in events:
            event.sequence_number = next(self.numbers)
        return events

    def _place(self) -> Json:
        assert self.live is not None
        return dict(zip(("output_index", "content_index", "item_id"), self.live, strict=True))

    def begin_text(self) -> list[Any]:
        place = self._place()
        item = {"type": "message", "id": place["item_id"], "role": "assistant", "content": []}
        part = {"type": "output_text", "text": "", "annotations": []}
        at = place["output_index"]
        return [
            self.event("output_item.added", output_index=at, item={**item, "status": "in_progress"}),
            self.event("content_part.added", part=part, **place),
        ]

    def delta(self, text: str) -> Any:
        self.text.append(text)
        return self.event("output_text.delta", delta=text, logprobs=[], **self._place())

    def end_text(self, item: Json) -> list[Any]:
        place = self._place()
        first = next((at for at, it in enumerate(item["content"]) if is_text(it)), None)
        events: list[Any] = []
        for index, part in enumerate(item["content"]):
            if index == first:
                events += self._part(part, place, sum(map(len, self.text)))
            else:
                events += self._part(part, {**place, "content_index": index}, None)
        done = self.event("output_item.done", output_index=place["output_index"], item=item)
        return [*events, done]

    def whole(self, at: int, item: Json) -> list[Any]:
        """The events of an item of which nothing has been shown."""
        place = {"output_index": at, "item_id": item.get("id")}
        empty: Json = {"arguments": "", "content": [], "summary": []}
        begun = {**item, **{key: value for key, value in empty.items() if key in item}}
        events = [self.event("output_item.added", output_index=at, item=begun)]
        for index, part in enumerate(item.get("summary") or ()):
            where = {**place, "summary_index": index}
            events += [
                self.event("reasoning_summary_part.added", part={**part, "text": ""}, **where),
                self.event("reasoning_summary_text.delta", delta=part["text"], **where),
                self.event("reasoning_summary_text.done", text=part["text"], **where),
                self.event("reasoning_summary_part.done", part=part, **where),
            ]
        for index, part in enumerate(item.get("content") or ()):
            events += self._part(part, {**place, "content_index": index}, None)
        if item["type"] == "function_call":
            name, arguments = item["name"], item["arguments"]
            events += [
                self.event("function_call_arguments.delta", delta=arguments, **place),
                self.event("function_call_arguments.done", name=name, arguments=arguments, **place),
            ]
        return [*events, self.event("output_item.done", output_index=at, item=item)]

    def _part(self, part: Json, place: Json, shown: int | None) -> Iterator[Any]:
        """`shown` is how much of its text has been shown, if the part has begun."""
        kind, key = part["type"], "refusal" if part["type"] == "refusal" else "text"
        text = part.get(key, "")
        if shown is None:
            yield self.event("content_part.added", part={**part, key: ""}, **place)
        if rest := text[shown:]:
            yield self.event(f"{kind}.delta", delta=rest, logprobs=[], **place)
        yield self.event(f"{kind}.done", logprobs=[], **{key: text}, **place)
        yield self.event("content_part.done", part=part, **place)
