"""The bracket around a framework's tool call. A denial becomes the call's result."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from .. import Denied, Tool, ToolCall, ToolError, ToolResult
from .._awaiting import offload
from .run import Json, Run

T = TypeVar("T")


@dataclass(frozen=True)
class Output:
    """A tool's result as plugins see it. An error is text."""

    value: Any
    is_error: bool = False


@dataclass(frozen=True)
class Replacement:
    """What the model reads in place of a tool's own result."""

    text: str
    is_error: bool
    #: Whether nothing of the result may be kept, not even its images.
    is_denial: bool = False


class Results(Protocol[T]):
    """The form that a framework gives the results of one kind of tool."""

    def read(self, result: T) -> Output: ...

    def write(self, result: T | None, replacement: Replacement) -> T:
        """`result` is `None` if the tool did not run, or raised."""


@dataclass
class Call(Generic[T]):
    run: Run
    name: str
    arguments: Json
    call_id: str | None
    results: Results[T]
    #: The tool, if it is a plugin's, which the host runs.
    provided: Tool | None = None
    #: Exceptions with which the framework pauses a tool. They are no failures.
    signals: tuple[type[Exception], ...] = ()

    def __post_init__(self) -> None:
        #: The arguments for the tool to run with, if a plugin has changed them.
        self.edited: Json | None = None
        self._bracket: ToolCall | None = None
        self._passed: Output | None = None

    @property
    def final_arguments(self) -> Json:
        return self.arguments if self.edited is None else self.edited

    def around(self, execute: Callable[[], T]) -> T:
        if instead := self._admit():
            return self.results.write(None, instead)
        try:
            with self.run.entered():
                result = execute()
            return self.review(result)
        except Exception as error:
            if instead := self._fail(error):
                return self.results.write(None, instead)
            raise
        finally:
            self._cancel()

    async def aaround(self, execute: Callable[[], Awaitable[T]]) -> T:
        try:
            if instead := await offload(self._admit):
                return self.results.write(None, instead)
            with self.run.entered():
                result = await execute()
            return await offload(lambda: self.review(result))
        except Exception as error:
            failure = error
            if instead := await offload(lambda: self._fail(failure)):
                return self.results.write(None, instead)
            raise
        finally:
            if self._bracket is not None:
                await offload(self._cancel)

    def review(self, result: T) -> T:
        """Passes a result through `after_tool`, unless it is the one that has just passed."""
        output = self.results.read(result)
        if output == self._passed:
            return result
        # Without an open bracket, the framework has run the tool once more.
        instead = (None if self._bracket else self._admit()) or self._finish(output)
        result = self.results.write(result, instead) if instead else result
        self._passed = self.results.read(result)
        return result

    def _admit(self) -> Replacement | None:
        run, plugins = self.run, self.run.plugins
        # For a tool that this run has not seen listed, the host asks the hooks about that tool.
        scope = run.scope(offer=run.offer) if self.name in run.known_tools else run.scope()
        tool = self.provided or self.name
        try:
            bracket = plugins.admit_tool(tool, self.arguments, call_id=self.call_id, scope=scope)
            self._bracket = bracket
            if bracket.answered or self.provided:
                try:
                    return _replacement(bracket.run())
                finally:
                    self._bracket = None
        except (Denied, ToolError) as refusal:
            return self._refused(refusal)
        self.edited = bracket.arguments if bracket.edited else None
        return None

    def _finish(self, output: Output) -> Replacement | None:
        bracket, self._bracket = self._bracket, None
        assert bracket is not None
        try:
            result = (bracket.fail if output.is_error else bracket.finish)(output.value)
        except (Denied, ToolError) as refusal:
            return self._refused(refusal)
        return _replacement(result) if result.edited or result.added_context else None

    def _fail(self, error: Exception) -> Replacement | None:
        if self._bracket is None or isinstance(error, self.signals):
            return None
        return self._finish(Output(str(error) or type(error).__name__, is_error=True))

    def _cancel(self) -> None:
        bracket, self._bracket = self._bracket, None
        if bracket is not None:
            bracket.cancel()

    def _refused(self, refusal: Denied | ToolError) -> Replacement:
        if isinstance(refusal, Denied) and refusal.ends_run:
            # The call still gets its result, so that the history stays valid.
            self.run.ending = refusal
        return Replacement(str(refusal), is_error=True, is_denial=True)


def _replacement(result: ToolResult) -> Replacement:
    return Replacement(result.text, result.is_error)
