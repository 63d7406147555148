"""Wraps a framework's functions, where it has no hook that every path goes through."""

from __future__ import annotations

import functools
import importlib.abc
import importlib.metadata
import inspect
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from .. import Error
from .run import warn


def warn_unless_tested(package: str, series: str) -> None:
    version = importlib.metadata.version(package)
    if not version.startswith(f"{series}."):
        warn(
            f"praisonai-native is tested with {package} {series}, and this is {version}. "
            "Whatever it has added since may not be guarded."
        )


def wrap(owner: Any, name: str, wrapper: Callable[..., Any]) -> None:
    """Sends each call of `owner.name` to `wrapper`, with the old function as its first argument."""
    original = getattr(owner, name, None)
    if not callable(original):
        raise Error(
            f"The plugins can't guard this version of the framework, which has no "
            f"{owner.__name__}.{name}. Install a version that praisonai-native supports."
        )

    @functools.wraps(original)
    def plain(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    @functools.wraps(original)
    async def awaiting(*args: Any, **kwargs: Any) -> Any:
        return await wrapper(original, *args, **kwargs)

    wrapped = awaiting if inspect.iscoroutinefunction(wrapper) else plain
    # The old function of a class method is bound already.
    is_bound = inspect.ismethod(original)
    setattr(owner, name, staticmethod(wrapped) if is_bound else wrapped)


def when_imported(name: str, then: Callable[[ModuleType], None]) -> None:
    """Calls `then` with a module once it is imported, without paying for its import here."""
    if name in sys.modules:
        then(sys.modules[name])
    else:
        sys.meta_path.insert(0, _Watcher(name, then))


class _Watcher(importlib.abc.MetaPathFinder):
    def __init__(self, name: str, then: Callable[[ModuleType], None]) -> None:
        self._name, self._then = name, then

    def find_spec(self, fullname: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if fullname != self._name:
            return None
        later = sys.meta_path[sys.meta_path.index(self) + 1 :]
        spec = next(filter(None, (it.find_spec(fullname, path, target) for it in later)), None)
        if spec is not None and spec.loader is not None:
            wrap(spec.loader, "exec_module", self._execute)
        return spec

    def _execute(self, execute: Callable[[ModuleType], None], module: ModuleType) -> None:
        execute(module)
        # One loader may serve many modules, as that of a zip file does.
        if module.__name__ == self._name:
            self._then(module)
