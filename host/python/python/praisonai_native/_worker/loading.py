"""Imports a plugin, and finds the objects that it is made of."""

from __future__ import annotations

import importlib
import linecache
import os
import sys
from collections.abc import Iterable
from types import ModuleType
from typing import Any, NamedTuple, TypeVar

from .calling import Json, Misuse, call, derives_from, is_a

T = TypeVar("T")


class Loaded(NamedTuple):
    #: The values of the file's global names. An entry point has none, unless it names a module.
    values: list[Any]
    #: Instances of `Plugin`, or of a class that follows its protocol.
    plugins: list[Any]
    #: Those of them whose `on_init` a `PluginManager` has run already.
    initialised: list[Any]


def load(setup: Json) -> Loaded:
    if "path" in setup:
        return _search(_run_file(setup["path"], setup["text"]))
    module, _, attributes = setup["entry_point"].partition(":")
    target: Any = importlib.import_module(module.strip())
    for attribute in filter(None, attributes.strip().split(".")):
        target = getattr(target, attribute)
    if isinstance(target, ModuleType):
        return _search(target)
    return Loaded([], [_checked(call(target) if callable(target) else target)], [])


def unique(items: Iterable[T]) -> list[T]:
    return list({id(item): item for item in items}.values())


def _run_file(path: str, text: str) -> ModuleType:
    """Runs the text that the host read. As in PraisonAI, its folder is not on `sys.path`."""
    module = ModuleType("praison_plugin_" + os.path.basename(path).partition(".")[0])
    module.__file__ = path
    sys.modules[module.__name__] = module
    linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)
    exec(compile(text, path, "exec", dont_inherit=True), vars(module))  # noqa: S102
    return module


def _search(module: ModuleType) -> Loaded:
    values = unique(vars(module).values())
    registered = _registered(module, values)
    if callable(create := vars(module).get("create_plugin")):
        return Loaded(values, [_checked(call(create))], registered)

    instances = [value for value in values if is_a(value, "Plugin")]
    classes = [it for it in values if isinstance(it, type) and it.__module__ == module.__name__]
    classes = [it for it in classes if derives_from(it, "Plugin") or _follows_protocol(it)]
    instances = unique([*registered, *instances, *(it for it in values if type(it) in classes)])
    for cls in classes:
        is_base = any(other is not cls and cls in other.__mro__ for other in classes)
        if not is_base and not any(type(instance) is cls for instance in instances):
            instances.append(cls())
    if not classes and not instances:
        # A file may just import a package's plugin.
        imported = [it for it in values if isinstance(it, type) and derives_from(it, "Plugin")]
        imported = [it for it in imported if it.__module__ != "praisonaiagents.plugins.plugin"]
        instances = [it() for it in imported if not getattr(it, "__abstractmethods__", None)]
    return Loaded(values, instances, registered)


def _registered(module: ModuleType, values: list[Any]) -> list[Any]:
    """The plugins that the file has given to a `PluginManager`."""
    managers = sys.modules.get("praisonaiagents.plugins.manager")
    if managers is None:
        return []
    shared = managers.get_plugin_manager()
    found = []
    for manager in unique([shared, *(it for it in values if is_a(it, "PluginManager"))]):
        for info in manager.list_plugins():
            plugin = manager.get_plugin(info.name)
            # An `Agent` that the file builds fills the shared manager with every entry point.
            is_own = type(plugin).__module__ == module.__name__ or is_a(plugin, "FunctionPlugin")
            if manager is not shared or is_own:
                found.append(plugin)
    return found


def _follows_protocol(candidate: object) -> bool:
    return all(hasattr(candidate, name) for name in ("on_init", "on_shutdown"))


def _checked(plugin: object) -> object:
    if not _follows_protocol(plugin) and not hasattr(plugin, "info"):
        raise Misuse(f"it gave a {type(plugin).__name__}, which is not a `Plugin`")
    return plugin
