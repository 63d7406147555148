"""The manager, and its decorators. Each imports what it needs, so that a worker starts quickly."""

import atexit
import contextlib
import functools
import weakref
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from ._errors import Error
from ._native import Functions, Guard, Manager

if TYPE_CHECKING:
    from typing_extensions import Self

F = TypeVar("F", bound=Callable[..., Any])


class PluginManager(Manager):
    """The plugins of the user's config. They load on first use, and shut down when Python ends."""

    if not TYPE_CHECKING:  # Type checkers read the options from `__new__`, which takes them.

        def __init__(self, **_options):
            _managers.add(self)

    def __enter__(self) -> "Self":
        self.load()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.shutdown()

    @overload
    def guarded(self, function: F, /, *, name: str | None = None) -> F: ...
    @overload
    def guarded(self, function: None = None, /, *, name: str | None = None) -> Callable[[F], F]: ...
    def guarded(self, function: Any = None, /, *, name: str | None = None) -> Any:
        """Passes each call of a plain or async function through the hooks, as a call of the tool `name`.

        A denial raises `Denied`. Edits to the arguments and the result apply.
        """
        import inspect

        if function is None:
            return functools.partial(self.guarded, name=name)
        if isinstance(function, (staticmethod, classmethod)):
            return type(function)(self.guarded(function.__func__, name=name))
        if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
            raise TypeError("a generator can't be guarded, since no hook would see what it yields")
        guard = self._guard(function, name or _name_of(function))

        if inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__):
            from ._awaiting import call_guarded

            @functools.wraps(function)
            async def guarded_coroutine(*args: Any, **kwargs: Any) -> Any:
                return await call_guarded(guard, function, args, kwargs)

            return guarded_coroutine

        call = guard.call

        # A real function binds as a method, pickles, and passes frameworks' checks of their tools.
        @functools.wraps(function)
        def guarded_function(*args: Any, **kwargs: Any) -> Any:
            return call(function, args, kwargs)

        return guarded_function

    def _guard(self, function: Callable[..., Any], name: str) -> Guard:
        import inspect

        parameters = inspect.signature(function).parameters.values()
        positional = [
            it.name for it in parameters if it.kind in (it.POSITIONAL_ONLY, it.POSITIONAL_OR_KEYWORD)
        ]
        is_method = positional[:1] in (["self"], ["cls"])
        rest = next((it.name for it in parameters if it.kind is it.VAR_POSITIONAL), None)
        defaults = {it.name: it.default for it in parameters if it.default is not it.empty}
        return Guard(self, name, is_method, positional[is_method:], rest, defaults)

    def hook(
        self,
        hook: str,
        *,
        role: Literal["guard", "editor", "observer"] = "guard",
        tool: str | None = None,
        priority: int | None = None,
        once: bool = False,
        name: str | None = None,
    ) -> Callable[[F], F]:
        """Registers a plain or async function as a hook, in a plugin that is named after it.

        It gets an `Event`, and returns `None` or an `Outcome`. If a guard or an editor raises, that denies.
        """
        from ._awaiting import blocking

        def register(function: F) -> F:
            plugin = Functions(name or _name_of(function), description=_summary_of(function))
            plugin.add_hook(hook, blocking(function), role=role, tool=tool, priority=priority, once=once)
            self._register(plugin)
            return function

        if not isinstance(hook, str):
            raise TypeError('name the hook, as in @plugins.hook("before_tool")')
        return register

    @overload
    def tool(
        self,
        function: F,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        needs_approval: bool = False,
    ) -> F: ...
    @overload
    def tool(
        self,
        function: None = None,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        needs_approval: bool = False,
    ) -> Callable[[F], F]: ...
    def tool(
        self,
        function: Any = None,
        /,
        *,
        name: str | None = None,
        description: str | None = None,
        parameters: Mapping[str, Any] | None = None,
        needs_approval: bool = False,
    ) -> Any:
        """Registers a plain or async function as a tool, in a plugin that is named after it.

        Its docstring describes it, and its annotations give the JSON Schema `parameters`.
        """
        from ._awaiting import blocking
        from ._schema import parameters_of

        def register(function: F) -> F:
            schema, call = parameters_of(function) if parameters is None else (parameters, function)
            title, about = name or _name_of(function), description or _summary_of(function)
            plugin = Functions(title, description=about)
            plugin.add_tool(
                title, blocking(call), description=about, parameters=schema, needs_approval=needs_approval
            )
            self._register(plugin)
            return function

        return register if function is None else register(function)


def _name_of(function: Callable[..., Any]) -> str:
    name: str = getattr(function, "__name__", "")
    if not name.isidentifier():
        raise TypeError(f"{function!r} has no name of its own; give it `name=`")
    return name


def _summary_of(function: Callable[..., Any]) -> str:
    import inspect

    return inspect.getdoc(function) or ""


_managers: "weakref.WeakSet[PluginManager]" = weakref.WeakSet()


@atexit.register
def _shut_down() -> None:
    for manager in list(_managers):
        with contextlib.suppress(Error):  # One that never loaded has nothing to shut down.
            manager.shutdown()
