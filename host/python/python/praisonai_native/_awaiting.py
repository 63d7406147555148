"""Joins the host, which blocks, to `asyncio`, in both directions."""

import asyncio
import concurrent.futures
import contextvars
import functools
import inspect
import os
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from ._errors import ToolError
from ._native import Guard, Manager, ModelCall, Tool, ToolCall, ToolResult

T = TypeVar("T")

# A thread may wait for a person or a slow tool, and for tasks that need threads themselves. So the
# loop's own small pool would run dry. Threads start only as they are needed.
_MAX_THREADS = 1024
_POLL_SECONDS = 0.05


@dataclass
class _Caller:
    """The task that waits for this thread."""

    loop: asyncio.AbstractEventLoop
    has_left: bool = False


_caller: contextvars.ContextVar[_Caller | None] = contextvars.ContextVar(
    "praisonai_native.caller", default=None
)


@functools.cache
def _threads(_process: int) -> concurrent.futures.ThreadPoolExecutor:
    """Each process has its own, since a fork copies no thread."""
    return concurrent.futures.ThreadPoolExecutor(_MAX_THREADS, "praisonai-native")


def _submit(function: Callable[[], T], caller: _Caller | None = None) -> concurrent.futures.Future[T]:
    context = contextvars.copy_context()
    context.run(_caller.set, caller)
    return _threads(os.getpid()).submit(context.run, function)


async def offload(
    function: Callable[..., T], args: tuple[Any, ...] = (), kwargs: Mapping[str, Any] | None = None
) -> T:
    """Calls into the host on another thread."""
    caller = _Caller(asyncio.get_running_loop())
    work = _submit(functools.partial(function, *args, **(kwargs or {})), caller)
    try:
        return await asyncio.wrap_future(work)
    except asyncio.CancelledError:
        caller.has_left = True
        work.add_done_callback(_abandon)
        raise


def _abandon(work: concurrent.futures.Future[Any]) -> None:
    """Ends a call that was admitted for a task which is gone."""
    if (
        not work.cancelled()
        and not work.exception()
        and isinstance(call := work.result(), ToolCall | ModelCall)
    ):
        try:
            _submit(call.cancel)
        except RuntimeError:  # Python is ending, and starts no more threads.
            call.cancel()


async def enter(call: T) -> T:
    return call


async def leave(call: ToolCall | ModelCall, exception: tuple[Any, ...]) -> None:
    if not call.ended:
        # Observers are told even if the task is cancelled again.
        await asyncio.shield(asyncio.wrap_future(_submit(lambda: call.__exit__(*exception))))


async def run_tool(call: ToolCall) -> ToolResult:
    try:
        return await offload(call.run)
    except asyncio.CancelledError:
        _submit(call.cancel)
        raise


async def call_tool(manager: Manager, tool: Tool, arguments: Mapping[str, Any]) -> Any:
    return (await run_tool(await manager.aadmit_tool(tool, arguments))).value()


async def call_guarded(
    guard: Guard, function: Callable[..., Awaitable[Any]], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    """The whole bracket around an async function."""
    call = await offload(guard.admit, (args, kwargs))
    if call.answered:
        return (await run_tool(call)).value()

    async def run() -> Any:
        positional, named = guard.by_position(args, call.arguments) if call.edited else (args, kwargs)
        return await function(*positional, **named)

    return await finish_tool(guard, call, run())


async def finish_tool(guard: Guard, call: ToolCall, output: Awaitable[Any]) -> Any:
    """Passes what comes of `output` through `after_tool`."""
    async with call:
        try:
            result = await output
            guard.refuse_iterator(result)
        except Exception as error:
            failure = await call.afail(error)
            if failure.edited:
                raise ToolError(failure.output) from error
            raise
        return (await call.afinish(result)).value()


def wait_for(awaitable: Awaitable[T]) -> T:
    """Blocks until an async hook, tool or approver is done. It runs on its caller's loop, if that is free."""

    async def run() -> T:
        try:
            return await awaitable
        except SystemExit as error:  # In a task, it would stop the whole loop.
            raise RuntimeError(f"it called exit({error.code!r})") from error

    try:
        asyncio.get_running_loop()
    except RuntimeError:
        caller = _caller.get()
    else:
        # A plain call was made in a coroutine, so this thread's loop waits for us.
        return _submit(lambda: asyncio.run(run())).result()
    if caller is None or caller.loop.is_closed():
        return asyncio.run(run())
    task = asyncio.run_coroutine_threadsafe(run(), caller.loop)
    while not concurrent.futures.wait([task], _POLL_SECONDS).done:
        if caller.loop.is_closed():
            raise RuntimeError("its event loop was closed")
        if caller.has_left or task.cancelled():
            task.cancel()
            break
    return task.result()


def blocking(function: Callable[..., Any]) -> Callable[..., Any]:
    """A plain or async function, as one that returns when it is done."""
    if not callable(function):
        raise TypeError(f"expected a function, and got {type(function).__name__}")

    def call(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return wait_for(result) if result is not None and inspect.isawaitable(result) else result

    return call
