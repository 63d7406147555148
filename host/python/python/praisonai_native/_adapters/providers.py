"""Guards the requests that PraisonAI makes through OpenAI's client and LiteLLM.

PraisonAI calls them from dozens of places, and fires its own model hooks around few of those. So
the clients' functions are wrapped, and a call that comes from any other package is left alone.
"""

from __future__ import annotations

import sys
from collections.abc import AsyncGenerator, Callable, Generator, Iterator
from contextlib import aclosing, contextmanager
from functools import partial
from typing import Any

from .. import Denied
from .chat import ChatExchange
from .exchange import StreamedExchange, arespond, astream, respond, stream
from .patches import when_imported, wrap
from .run import Json, Run, current_run

Start = Callable[[Run, Json], StreamedExchange]


class Stopped(BaseException):
    """Carries a denial out of an agent, which would retry or swallow any `Exception`."""

    def __init__(self, denial: Denied) -> None:
        self.denial = denial


def install(run_for_request: Callable[[], Run | None]) -> None:
    """`run_for_request` gives `None` while the plugins are switched off."""

    def guard(owner: Any, name: str, start: Start, *, is_async: bool) -> None:
        def call(original: Callable[..., Any], *args: Any, **request: Any) -> Any:
            # Frame 1 is the wrapper's.
            caller = sys._getframe(2).f_globals.get("__name__", "")
            run = run_for_request() if caller.partition(".")[0] == "praisonaiagents" else None
            if run is None:
                return original(*args, **request)
            ask = _aask if is_async else _ask
            return ask(
                partial(start, run, request),
                lambda exchange: original(*args, **exchange.request),
                is_streamed=request.get("stream") is True,
            )

        wrap(owner, name, call)

    def guard_openai(_module: Any) -> None:
        from openai.resources.chat import AsyncCompletions, Completions
        from openai.resources.responses import AsyncResponses, Responses
        from openai.types.chat import ChatCompletion, ChatCompletionChunk

        chat = partial(ChatExchange, completion=ChatCompletion.construct, chunk=ChatCompletionChunk.construct)
        for name in ("create", "parse"):
            guard(Completions, name, chat, is_async=False)
            guard(AsyncCompletions, name, chat, is_async=True)
        guard(Responses, "create", _responses, is_async=False)
        guard(AsyncResponses, "create", _responses, is_async=True)

    def guard_litellm(litellm: Any) -> None:
        chat = partial(ChatExchange, completion=litellm.ModelResponse, chunk=litellm.ModelResponseStream)
        guard(litellm, "completion", chat, is_async=False)
        guard(litellm, "acompletion", chat, is_async=True)
        guard(litellm, "responses", _responses, is_async=False)
        guard(litellm, "aresponses", _responses, is_async=True)

    when_imported("openai", guard_openai)
    when_imported("litellm", guard_litellm)


def _responses(run: Run, request: Json) -> StreamedExchange:
    # This imports OpenAI's client, which an agent may never need.
    from .responses import ResponsesExchange

    return ResponsesExchange(run, request, judges_results=False)


@contextmanager
def _stopping() -> Iterator[None]:
    try:
        yield
    except Denied as denial:
        if current_run() is None:
            raise
        raise Stopped(denial) from None


def _ask(start: Callable[[], StreamedExchange], send: Callable[[Any], Any], is_streamed: bool) -> Any:
    def shown(events: Generator[Any, None, None]) -> Iterator[Any]:
        with _stopping():
            yield from events

    with _stopping():
        return shown(stream(start, send)) if is_streamed else respond(start, send)


async def _aask(start: Callable[[], StreamedExchange], send: Callable[[Any], Any], is_streamed: bool) -> Any:
    async def shown(events: AsyncGenerator[Any, None]) -> AsyncGenerator[Any, None]:
        with _stopping():
            async with aclosing(events):
                async for event in events:
                    yield event

    with _stopping():
        return shown(await astream(start, send)) if is_streamed else await arespond(start, send)
