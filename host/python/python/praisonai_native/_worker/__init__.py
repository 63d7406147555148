"""The Python half of the worker in which a host runs one PraisonAI plugin.

PraisonAI is imported only if the plugin imports it or needs it.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import io
import logging
import os
import sys
from typing import Any, NoReturn

from .. import _native
from .calling import Handler, Json, Misuse, Reply, call, describe, export
from .hooks import Hooks
from .loading import Loaded, load
from .requirements import check_core, install_advice
from .tools import find_tools

Started = tuple[list[tuple[Json, Handler]], list[str]]


def main() -> NoReturn:
    """Serves the host that started this process, until it goes."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # PraisonAI takes its empty registry for a missing one, and says so for each `@tool`.
    logging.root.addFilter(lambda record: not str(record.msg).startswith("Registry is None"))
    flag = sys.argv[1]
    del sys.argv[1:]
    libraries = [os.path.join(prefix, "lib") for prefix in (sys.prefix, sys.base_prefix)]
    _native.serve_worker(flag, [*sys.path, *libraries], start)


def start(setup: Json, options: Json) -> Started | Reply:
    """The plugin's exports and warnings, or why it did not start.

    `deny` says that the plugin may be sound, and lacks a package or declines its options.
    """
    status = "failed"
    try:
        os.chdir(setup["working_dir"])
        check_core(setup.get("dependencies", []))
        loaded = load(setup)
        status = "deny"
        return _start_loaded(loaded, setup["name"], options)
    except ModuleNotFoundError as error:
        return Reply("deny", install_advice(error, setup.get("dependencies", [])))
    except BaseException as error:  # noqa: BLE001
        return Reply(status, describe(error))


def _start_loaded(loaded: Loaded, name: str, options: Json) -> Started:
    warnings: list[str] = []
    for plugin in loaded.plugins:
        check_core(getattr(getattr(plugin, "info", None), "dependencies", []))
        if not any(plugin is other for other in loaded.initialised):
            _call_if_present(plugin, "on_init", {})
    hooks = Hooks(loaded)
    hooks.run_own("on_init", {"plugin_name": name})
    if options and not hooks.run_own("on_config", {"options": options}):
        warnings.append(f"it has no `on_config`, so nothing reads `{'`, `'.join(options)}`")

    # A plugin's guardrail, policies and tools may depend on its options.
    exports = hooks.exports(warnings) + find_tools(loaded, warnings)
    if not exports and not loaded.plugins:
        raise Misuse("it has no tool, no hook and no `Plugin` class")

    def shut_down(_fields: Json, _context: Json) -> None:
        try:
            for plugin in loaded.plugins:
                _call_if_present(plugin, "on_shutdown")
            hooks.run_own("on_shutdown", {"plugin_name": name})
        finally:
            _finish()

    record = {"kind": "hook", "name": "on_shutdown", "role": "observer"}
    return [*exports, export(record, shut_down)], warnings


def _call_if_present(plugin: object, method: str, *arguments: Any) -> None:
    if callable(function := getattr(plugin, method, None)):
        call(function, *arguments)


def _finish() -> None:
    """Does what Python would do on exit, since the host ends a worker by killing it."""
    atexit._run_exitfuncs()
    for item in gc.get_objects():
        if type(item) in (io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom):
            with contextlib.suppress(OSError, ValueError):
                item.flush()
