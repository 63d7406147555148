"""Calls a plugin's functions, plain or async, and turns all that they raise into a failure."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Awaitable, Callable
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    import asyncio

Json = dict[str, Any]


class Reply(NamedTuple):
    """What the host is told. `misused` is a failure whose message quotes nothing of the event."""

    status: str
    message: str = ""
    value: Any = None
    changes: Json | None = None


Handler = Callable[[Json, Json], Reply | None]


class Misuse(Exception):
    """A fault in a plugin, in words of our own."""


_loop: asyncio.AbstractEventLoop | None = None
_loop_lock = threading.Lock()


def call(function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """The function's result, awaited if it needs to be."""
    result = function(*arguments, **keywords)
    return _wait(result) if isinstance(result, Awaitable) else result


def _wait(awaitable: Awaitable[Any]) -> Any:
    """All coroutines share one loop, so a client that `on_init` opens still works in a hook."""
    import asyncio

    global _loop
    with _loop_lock:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, daemon=True).start()

    async def settle() -> tuple[Any, BaseException | None]:
        try:
            return await awaitable, None
        except BaseException as error:  # noqa: BLE001 (SystemExit would stop the loop)
            return None, error

    result, error = asyncio.run_coroutine_threadsafe(settle(), _loop).result()
    if error is not None:
        raise error
    return result


def export(record: Json, handler: Handler) -> tuple[Json, Handler]:
    """A hook or tool for the host, which fails instead of raising."""
    worker = os.getpid()

    def handle(fields: Json, context: Json) -> Reply | None:
        try:
            return handler(fields, context)
        except BaseException as error:  # noqa: BLE001
            return Reply("misused" if isinstance(error, Misuse) else "failed", describe(error))
        finally:
            # A fork that answered too would leave a reply for the next call to read.
            if os.getpid() != worker:
                os._exit(0)

    return record, handle


def describe(error: BaseException) -> str:
    """The error in one line, with the first place in the plugin that it passed."""
    if isinstance(error, Misuse):
        return str(error)
    text = f"{type(error).__name__}: {error}".removesuffix(": ")
    frame, place = error.__traceback__, None
    while frame is not None:
        file = frame.tb_frame.f_code.co_filename
        is_ours = file.startswith((os.path.dirname(__file__), "<"))
        if not is_ours and (place is None or file == place[0]):
            place = (file, frame.tb_lineno)
        frame = frame.tb_next
    return f"{text} ({os.path.basename(place[0])}, line {place[1]})" if place else text


@cache
def warn_once(warning: str) -> None:
    print(f"warning: {warning}", file=sys.stderr)


def is_a(value: object, *classes: str) -> bool:
    """Whether it is an instance of one of PraisonAI's classes, which need not be imported."""
    return derives_from(type(value), *classes)


def derives_from(cls: type, *classes: str) -> bool:
    return any(is_praisonais(base) and base.__name__ in classes for base in cls.__mro__)


def is_praisonais(cls: type) -> bool:
    return str(cls.__module__).partition(".")[0] == "praisonaiagents"
