"""Guards each kind of tool of the OpenAI Agents SDK, at the place where the SDK runs it."""

from __future__ import annotations

import copy
import dataclasses
import inspect
import json
from collections.abc import Awaitable, Callable
from typing import Any

from agents import FunctionTool, ShellCommandOutput, ShellResult
from agents.run_internal import tool_actions, tool_execution, turn_resolution
from agents.tool import _FunctionToolInvocationResult as Invocation

from .. import Tool, ToolError
from .content import dump, parse_arguments, text_of, with_text
from .patches import wrap
from .responses_items import call_of
from .run import Json, Run, current_run
from .tool_calls import Call, Output, Replacement

Original = Callable[..., Awaitable[Any]]


def install() -> None:
    wrap(tool_execution, "_invoke_function_tool_with_metadata", _function)
    wrap(turn_resolution, "execute_handoffs", _handoffs)
    wrap(tool_actions.ShellAction, "execute", _shell)
    wrap(tool_actions.LocalShellAction, "execute", _local_shell)
    wrap(tool_actions.ApplyPatchAction, "execute", _patch)
    wrap(tool_actions.CustomToolAction, "execute", _custom)
    wrap(tool_actions.ComputerAction, "execute", _computer)


def function_tool(tool: Tool) -> Any:
    """A plugin's tool for an agent."""
    return FunctionTool(
        tool.name, tool.description, tool.parameters, _Provided(tool), strict_json_schema=False
    )


@dataclasses.dataclass
class _Provided:
    tool: Tool

    async def __call__(self, context: Any, arguments: str) -> Any:
        """Only for a call from outside a run. Within one, the host runs the tool."""
        return await self.tool.acall(**json.loads(arguments or "{}"))


def _changed(original: Any, **fields: Any) -> Any:
    """A copy that, unlike `dataclasses.replace`, keeps the SDK's private fields."""
    changed = copy.copy(original)
    for name, value in fields.items():
        setattr(changed, name, value)
    return changed


async def _awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result


class _FunctionResults:
    def read(self, result: Any) -> Output:
        output = result.output
        if parts := _parts(output):
            return Output(text_of(parts, "\n"))
        is_json = isinstance(output, dict | list | int | float | None)
        is_error = result.is_sdk_generated_error
        return Output(output if is_json and not is_error else str(output), is_error)

    def write(self, result: Any, replacement: Replacement) -> Any:
        parts = None if result is None or replacement.is_denial else _parts(result.output)
        output = with_text(parts, replacement.text) if parts else replacement.text
        # The flag exempts the text from the tool's output schema.
        return Invocation(output, is_sdk_generated_error=True)


def _parts(output: Any) -> list[Json] | None:
    """The text, images and files of an output that consists of those."""
    parts = [dump(it) for it in (output if isinstance(output, list | tuple) else [output])]
    kinds = (part.get("type") if isinstance(part, dict) else None for part in parts)
    return parts if all(kind in ("text", "image", "file") for kind in kinds) else None


async def _function(
    original: Original, *, function_tool: Any, context: Any, arguments: str, **more: Any
) -> Any:
    def invoke(arguments: str) -> Awaitable[Any]:
        return original(function_tool=function_tool, context=context, arguments=arguments, **more)

    if (run := current_run()) is None:
        return await invoke(arguments)
    if (parsed := parse_arguments(arguments)) is None:
        return Invocation("The arguments are not a JSON object.", is_sdk_generated_error=True)
    invoker = function_tool.on_invoke_tool
    provided = invoker.tool if isinstance(invoker, _Provided) else None
    call = Call(run, function_tool.name, parsed, context.tool_call_id, _FunctionResults(), provided)

    def execute() -> Awaitable[Any]:
        if call.edited is None:
            return invoke(arguments)
        context.tool_arguments = json.dumps(call.edited)
        return invoke(context.tool_arguments)

    return await call.aaround(execute)


class _TextResults:
    """For tools whose failure is an exception, of which the SDK tells the model."""

    def read(self, result: Any) -> Output:
        return Output("" if result is None else str(result))

    def write(self, result: Any, replacement: Replacement) -> Any:
        if replacement.is_error:
            raise ToolError(replacement.text)
        return replacement.text


class _ShellResults(_TextResults):
    def read(self, result: Any) -> Output:
        if not isinstance(result, ShellResult):
            return super().read(result)
        return Output("\n".join(filter(None, (s for it in result.output for s in (it.stdout, it.stderr)))))

    def write(self, result: Any, replacement: Replacement) -> Any:
        text = super().write(result, replacement)
        if not isinstance(result, ShellResult) or not result.output:
            return text
        outcomes = [it.outcome for it in result.output]
        failure = next((it for it in outcomes if it.exit_code or it.type != "exit"), outcomes[-1])
        return ShellResult([ShellCommandOutput(text, outcome=failure)], result.max_output_length)


async def _shell(original: Original, *, call: Any, **more: Any) -> Any:
    run, tool = current_run(), call.shell_tool
    if run is None or tool.executor is None:
        return await original(call=call, **more)

    async def executor(request: Any) -> Any:
        data = request.data
        action = {key: value for key, value in vars(data.action).items() if value is not None}
        guarded = Call(run, "shell", action, data.call_id, _ShellResults())

        def execute() -> Awaitable[Any]:
            if (edited := guarded.edited) is not None:
                raw = {**dump(data.raw or {}), "action": edited}
                request.data = _changed(data, action=type(data.action)(**edited), raw=raw)
            return _awaited(tool.executor(request))

        return await guarded.aaround(execute)

    return await original(call=_changed(call, shell_tool=_changed(tool, executor=executor)), **more)


class _LocalShellResults(_TextResults):
    def write(self, result: Any, replacement: Replacement) -> Any:
        # An exception would end the run.
        return replacement.text


async def _local_shell(original: Original, *, call: Any, **more: Any) -> Any:
    run, tool = current_run(), call.local_shell_tool
    if run is None:
        return await original(call=call, **more)

    async def executor(request: Any) -> Any:
        data = request.data
        guarded = Call(run, "local_shell", dump(data.action), data.call_id, _LocalShellResults())

        def execute() -> Awaitable[Any]:
            if guarded.edited is not None:
                request.data = _changed(data, action=type(data.action)(**guarded.edited))
            return _awaited(tool.executor(request))

        return await guarded.aaround(execute)

    guarded_tool = _changed(tool, executor=executor)
    return await original(call=_changed(call, local_shell_tool=guarded_tool), **more)


class _PatchResults(_TextResults):
    def read(self, result: Any) -> Output:
        result = tool_execution.normalize_apply_patch_result(result)
        return Output(result.output or "", result.status == "failed") if result else Output("")


@dataclasses.dataclass
class _Editor:
    run: Run
    editor: Any

    async def _apply(self, operation: Any) -> Any:
        fields = {key: getattr(operation, key) for key in ("type", "path", "diff", "move_to")}
        arguments = {key: value for key, value in fields.items() if value is not None}
        call = Call(self.run, "apply_patch", arguments, operation.call_id, _PatchResults())

        def execute() -> Awaitable[Any]:
            edited = _changed(operation, **{key: call.final_arguments.get(key) for key in fields})
            if edited.type not in ("create_file", "update_file", "delete_file"):
                raise ToolError(f"A plugin made the patch an unknown operation, {edited.type!r}.")
            return _awaited(getattr(self.editor, edited.type)(edited))

        return await call.aaround(execute)

    create_file = update_file = delete_file = _apply


async def _patch(original: Original, *, call: Any, **more: Any) -> Any:
    if run := current_run():
        tool = call.apply_patch_tool
        call = _changed(call, apply_patch_tool=_changed(tool, editor=_Editor(run, tool.editor)))
    return await original(call=call, **more)


async def _custom(original: Original, *, call: Any, **more: Any) -> Any:
    run, tool = current_run(), call.custom_tool
    if run is None:
        return await original(call=call, **more)

    async def invoke(context: Any, text: str) -> Any:
        guarded = Call(run, tool.name, {"input": text}, context.tool_call_id, _TextResults())

        def execute() -> Awaitable[Any]:
            context.tool_arguments = guarded.final_arguments["input"]
            return _awaited(tool.on_invoke_tool(context, context.tool_arguments))

        return await guarded.aaround(execute)

    guarded_tool = _changed(tool, on_invoke_tool=invoke)
    return await original(call=_changed(call, custom_tool=guarded_tool), **more)


class _WordlessResults:
    """For calls whose result is a screenshot or another agent, which no text can replace."""

    def read(self, result: Any) -> Output:
        return Output("")

    def write(self, result: Any, replacement: Replacement) -> Any:
        if result is None or replacement.is_error:
            raise _Refused(replacement.text)
        return result


class _Refused(ToolError):
    pass


async def _computer(original: Original, *, action: Any, **more: Any) -> Any:
    run, item = current_run(), dump(action.tool_call)
    if run is None:
        return await original(action=action, **more)
    shown = call_of(item) or {}
    arguments = json.loads(shown["function"]["arguments"])
    call = Call(run, "computer", arguments, item["call_id"], _WordlessResults())

    def execute() -> Awaitable[Any]:
        if call.edited is None:
            return original(action=action, **more)
        edited = type(action.tool_call).model_validate({**item, **call.edited})
        return original(action=_changed(action, tool_call=edited), **more)

    return await call.aaround(execute)


async def _handoffs(original: Original, *, run_handoffs: list[Any], **more: Any) -> Any:
    if run := current_run():
        # The SDK takes the first handoff of a reply, and ignores the others.
        first = run_handoffs[0]
        guarded = _handoff(run, first.handoff, first.tool_call.call_id)
        run_handoffs = [_changed(first, handoff=guarded), *run_handoffs[1:]]
    return await original(run_handoffs=run_handoffs, **more)


def _handoff(run: Run, handoff: Any, call_id: str) -> Any:
    async def invoke(context: Any, arguments: str) -> Any:
        if (parsed := parse_arguments(arguments)) is None:
            raise _Refused("The arguments are not a JSON object.")
        call = Call(run, handoff.tool_name, parsed, call_id, _WordlessResults())
        return await call.aaround(
            lambda: handoff.on_invoke_handoff(
                context, arguments if call.edited is None else json.dumps(call.edited)
            )
        )

    def on_failure(context: Any, error: Exception) -> Any:
        if isinstance(error, _Refused):
            return str(error)
        if handoff.failure_error_function is None:
            raise error
        return handoff.failure_error_function(context, error)

    return _changed(handoff, on_invoke_handoff=invoke, failure_error_function=on_failure)
