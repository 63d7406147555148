"""The bracket around a framework's model request. Subclasses know the shape of one API."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import (
    AsyncGenerator,
    AsyncIterable,
    Awaitable,
    Callable,
    Generator,
    Hashable,
    Iterable,
    Sequence,
)
from functools import partial
from typing import Any, TypeVar

from .. import Answer, Error
from .._awaiting import offload
from .content import dump, map_texts, restore
from .run import Json, Run, warn

MAX_FOLLOW_UPS = 8
REQUEST_HOOKS = ("user_prompt_submit", "before_agent", "before_message", "before_llm")
ANSWER_HOOKS = ("llm_chunk", "after_llm", "after_message", "after_agent")


class Exchange(ABC):
    """One request and its reply. A subclass's constructor calls `admit`, so it blocks."""

    #: What to send, once it has passed the hooks.
    request: Any
    #: Whether results that passed no tool bracket can be told from the others by their ids.
    judges_results = True

    def __init__(self, run: Run) -> None:
        self.run = run
        self.guards_request = any(map(run.plugins.is_guarded, REQUEST_HOOKS))
        #: Whether a plugin may change or withhold the reply.
        self.is_guarded = any(map(run.plugins.is_guarded, ANSWER_HOOKS))
        self.wants_pieces = self.is_guarded or run.plugins.has_hooks("llm_chunk")
        #: Whether a plugin may count tokens, which a stream reports only when it is asked to.
        self.wants_usage = any(map(run.plugins.has_hooks, ("after_llm", "after_agent")))
        #: Whether a plugin wants the model to be asked again, with a follow-up.
        self.goes_on = False
        self._fed: list[str] = []
        self._asides: dict[tuple[str, bool], str] = {}

    @abstractmethod
    def show_message(self, message: Any) -> Json:
        """A message in the shape that plugins see."""

    @abstractmethod
    def write_message(self, original: Any, edited: Json) -> list[Any]:
        """The reverse. `original` is `None` for a message that a plugin has added."""

    @abstractmethod
    def show_tool(self, tool: Any) -> Json:
        """A tool's `name`, `description` and `parameters`."""

    @abstractmethod
    def write_tool(self, original: Any, edited: Json) -> list[Any]:
        """The reverse. `original` is `None` for a tool that a plugin has added."""

    @abstractmethod
    def review(self, reply: Any) -> Any:
        """A whole reply as it has passed the hooks. It is `None` if a plugin has answered."""

    @property
    def needs_request(self) -> bool:
        return not self.call.answered

    def admit(
        self, model: str, messages: Sequence[Any], params: Json, tools: Sequence[Any]
    ) -> tuple[list[Any], Json, list[Any]]:
        """Returns the messages, the changed parameters (`None` if removed) and the tools to send."""
        run = self.run
        run.raise_if_ended()
        originals, shown = list(messages), [self.show_message(it) for it in messages]
        self._end = (len(shown), shown[-1:])
        for (at, last), added in reversed(run.follow_ups):
            # A history that was cut, or that the provider keeps, no longer has that place.
            if shown[at - 1 : at] == last:
                originals[at:at], shown[at:at] = [None] * len(added), added
        offered = [self.show_tool(it) for it in tools]
        params = {key: value for key, value in params.items() if value is not None}
        self._model = model
        self._admit = partial(
            run.plugins.admit_model,
            shown,
            model=model,
            params=params,
            tools=offered,
            judge_results=self.judges_results,
            scope=run.scope(),
        )
        self.call = call = self._admit()
        if offered:
            run.offer, run.known_tools = call.tools, {it["name"] for it in offered}
        changed = {key: None for key in params if key not in call.params}
        changed.update((key, new) for key, new in call.params.items() if params.get(key) != new)
        return (
            list(restore(originals, shown, call.messages, _kind, self.write_message)),
            changed,
            list(restore(tools, offered, call.tools, lambda it: it["name"], self.write_tool)),
        )

    def admit_again(self) -> None:
        """Ends the bracket as failed, and opens one for another attempt at the same request."""
        self.call.fail()
        self.call, self._fed = self._admit(), []

    def warn_of_hosted(self, kind: str) -> None:
        if self.run.plugins.is_guarded("before_tool") or self.run.plugins.is_guarded("after_tool"):
            warn(f"The provider runs the tool '{kind}' itself, so no plugin can guard its calls.")

    def piece(self, text: str) -> str:
        """Feeds a piece of the answer's text, and returns what may be shown now."""
        if not text:
            return ""
        self._fed.append(text)
        return self.call.piece(text)

    def aside(self, value: Any) -> Any:
        """Passes the text that lies beside the answer, such as reasoning, through the hooks."""
        return map_texts(value, self._aside_text) if self.is_guarded else value

    def _aside_text(self, text: str, is_signed: bool) -> str:
        if (text, is_signed) not in self._asides:
            passed = self.call.text_stream(signed=is_signed).piece(text, last=True)
            if self.run.plugins.is_guarded("after_llm"):
                fields = {"model": self._model, "response": passed, "finish_reason": "aside"}
                judged = self.run.plugins.emit("after_llm", fields, scope=self.run.scope(replay=True))
                passed = judged.fields["response"]
            self._asides[text, is_signed] = passed
        return self._asides[text, is_signed]

    def finish(
        self, text: str, calls: list[Json], reason: str | None, usage: Any, has_extras: bool
    ) -> Answer:
        """Ends the bracket. `text` is all of the answer's, with the pieces that were fed."""
        fed, follow_ups = "".join(self._fed), len(self.run.follow_ups)
        if self.is_guarded and not text.startswith(fed):
            raise Error("The model's answer differs from the text that it streamed.")
        if self.call.answered:
            answer = self.call.finish(follow_ups=follow_ups)
        else:
            answer = self.call.finish(
                text[len(fed) :],
                tool_calls=calls,
                finish_reason=reason,
                usage=_usage(usage),
                has_extras=has_extras,
                follow_ups=follow_ups,
            )
        if answer.follow_up and follow_ups == MAX_FOLLOW_UPS:
            warn(f"Stopped after {MAX_FOLLOW_UPS} follow-ups from plugins.")
        elif answer.follow_up:
            self.goes_on = True
            said = {"role": "assistant", "content": answer.text}
            asked = {"role": "user", "content": answer.follow_up}
            self.run.follow_ups.append((self._end, [said, asked]))
        return answer


class StreamedExchange(Exchange):
    """An exchange whose reply may come as a stream of events."""

    @abstractmethod
    def feed(self, event: Any) -> list[Any]:
        """Takes an event, and returns those that may be shown now."""

    @abstractmethod
    def end(self) -> list[Any]:
        """Returns the remaining events, once the stream has ended or a plugin has answered."""


def _kind(message: Json) -> Hashable:
    calls = tuple(dump(call).get("id") for call in message.get("tool_calls") or ())
    return message.get("role"), message.get("tool_call_id"), calls, message.get("lifted_from")


def _usage(usage: Any) -> Json:
    def count(*names: str) -> int:
        read = usage.get if isinstance(usage, dict) else lambda name: getattr(usage, name, None)
        return next(filter(None, map(read, names)), 0)

    return {
        "input_tokens": count("input_tokens", "prompt_tokens"),
        "output_tokens": count("output_tokens", "completion_tokens"),
        "total_tokens": count("total_tokens"),
    }


E = TypeVar("E", bound=Exchange)
S = TypeVar("S", bound=StreamedExchange)


def respond(start: Callable[[], E], send: Callable[[E], Any]) -> Any:
    while True:
        exchange = start()
        with exchange.call:
            reply = exchange.review(send(exchange) if exchange.needs_request else None)
        if not exchange.goes_on:
            return reply


async def arespond(start: Callable[[], E], send: Callable[[E], Awaitable[Any]]) -> Any:
    while True:
        exchange = await offload(start)
        async with exchange.call:
            reply = await send(exchange) if exchange.needs_request else None
            reply = await offload(partial(exchange.review, reply))
        if not exchange.goes_on:
            return reply


def stream(start: Callable[[], S], send: Callable[[S], Iterable[Any]]) -> Generator[Any, None, None]:
    """Makes the request at once, as a provider's client does, so that its errors come from here."""

    def events() -> Generator[Any, None, None]:
        is_first = True
        while True:
            exchange = start()
            with exchange.call:
                source = send(exchange) if exchange.needs_request else ()
                try:
                    if is_first:
                        is_first = False
                        yield None
                    for event in source:
                        yield from exchange.feed(event)
                finally:
                    getattr(source, "close", lambda: None)()
                rest = exchange.end()
            if not exchange.goes_on:
                yield from rest
                return

    started = events()
    next(started)
    return started


async def astream(
    start: Callable[[], S], send: Callable[[S], Awaitable[AsyncIterable[Any]]]
) -> AsyncGenerator[Any, None]:
    async def events() -> AsyncGenerator[Any, None]:
        is_first = True
        while True:
            exchange = await offload(start)
            async with exchange.call:
                source = await send(exchange) if exchange.needs_request else _no_events()
                try:
                    if is_first:
                        is_first = False
                        yield None
                    async for event in source:
                        feed = partial(exchange.feed, event)
                        for shown in await offload(feed) if exchange.wants_pieces else feed():
                            yield shown
                finally:
                    if close := getattr(source, "aclose", None) or getattr(source, "close", None):
                        await close()
                rest = await offload(exchange.end)
            if not exchange.goes_on:
                for shown in rest:
                    yield shown
                return

    started = events()
    await anext(started)
    return started


async def _no_events() -> AsyncGenerator[Any, None]:
    events: list[Any] = []
    for event in events:
        yield event
