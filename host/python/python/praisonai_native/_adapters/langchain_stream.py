"""The tokens that a model of LangChain streams, which its callbacks hear only once they have passed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from langchain_core.callbacks import BaseCallbackHandler, CallbackManager
from langchain_core.messages import AIMessageChunk
from langchain_core.outputs import ChatGenerationChunk
from langchain_core.runnables.config import ensure_config, var_child_runnable_config

from .content import is_text, text_of
from .langchain_calls import calls_of, is_call
from .run import warn

if TYPE_CHECKING:
    from .langchain_model import ModelExchange


@contextmanager
def tapped(exchange: ModelExchange) -> Iterator[Any]:
    """Gives the model to call. Within the block, its only callback is one of ours."""
    config, model = ensure_config(), exchange.request.model
    listeners = CallbackManager.configure(config.get("callbacks"), model.callbacks, model.verbose)
    # A model streams if one of its handlers has this method.
    streams = any(hasattr(it, "tap_output_aiter") for it in listeners.handlers)
    tap = (_StreamingTap if streams else _Tap)(exchange, listeners)
    token = var_child_runnable_config.set({**config, "callbacks": [tap]})
    try:
        quiet = model.model_copy(update={"callbacks": None, "verbose": False})
        yield quiet if model.callbacks or model.verbose else model
    finally:
        var_child_runnable_config.reset(token)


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
    others = [it for it in blocks if not is_text(it) and not is_call(it)]
    return AIMessageChunk(
        [*others, {"type": "text", "text": unsent}] if others else unsent,
        id=message.id,
        tool_call_chunks=[
            {"index": at, "id": it["id"], "name": it["function"]["name"], "args": it["function"]["arguments"]}
            for at, it in enumerate(calls_of(message))
        ],
        additional_kwargs=message.additional_kwargs,
        response_metadata=message.response_metadata,
        usage_metadata=message.usage_metadata,
        chunk_position="last",
    )
