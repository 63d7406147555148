"""A run: one prompt, and the model requests and tool calls that it leads to."""

from __future__ import annotations

import functools
import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from .. import Denied, PluginManager, Scope

Json = dict[str, Any]

_current: ContextVar[Run | None] = ContextVar("praisonai_native.run", default=None)


@functools.cache
def warn(message: str) -> None:
    """Tells the user once of something that the plugins can't guard."""
    logging.getLogger("praisonai_native").warning(message)


@functools.cache
def default_plugins() -> PluginManager:
    """The manager that adapters share when they are given none."""
    return PluginManager()


def current_run() -> Run | None:
    return _current.get()


class Run:
    def __init__(
        self,
        plugins: PluginManager,
        *,
        agent: str | None = None,
        session_id: str | None = None,
        run_id: str | None = None,
    ) -> None:
        self.plugins = plugins
        self.agent = agent
        self._parent = current_run()
        self._id: str = run_id or uuid.uuid4().hex
        inherited = self._parent._session_id if self._parent else None
        self._session_id: str = Scope().context.get("session_id") or inherited or session_id or self._id
        #: The tools that the model was last shown, and the names of those that it could have been.
        self.offer: list[Json] = []
        self.known_tools: set[str] = set()
        #: Each answer that a plugin sent back with a prompt, after the length and the last
        #: message that the history had then.
        self.follow_ups: list[tuple[tuple[int, list[Json]], list[Json]]] = []
        #: A tool call's denial that ends the run.
        self.ending: Denied | None = None

    def scope(self, **more: Any) -> Scope:
        return Scope(
            session_id=self._session_id,
            run_id=self._id,
            parent_run_id=self._parent._id if self._parent else None,
            agent=self.agent,
            **more,
        )

    @contextmanager
    def entered(self) -> Iterator[None]:
        """Makes this the current run, and the parent of those that start within it."""
        token = _current.set(self)
        try:
            yield
        finally:
            _current.reset(token)

    def raise_if_ended(self) -> None:
        ending, self.ending = self.ending, None
        if ending is not None:
            raise ending
