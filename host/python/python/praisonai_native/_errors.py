"""The exceptions that the host raises."""

from typing import Literal


class Error(Exception):
    """Anything that the plugin host raises, a panic of its own included."""


class LoadError(Error):
    """The set of plugins could not be loaded or changed."""


class ToolError(Error):
    """A tool is unknown or has failed, or its arguments miss its schema. The text is for the model."""


class LimitError(ToolError, ValueError):
    """A value is too large or too deep for plugins to judge."""


class Denied(Error):
    """An action may not go on. The text is for the model."""

    plugin: str = ""
    """The plugin that objected, failed or asked; empty if none did."""
    reason: str = ""
    hook: str = ""
    kind: Literal["denied", "failed", "unapproved", "not_running"] = "denied"
    retry_after: float | None = None
    """After how many seconds to try again, if the denial is temporary."""
    ends_run: bool = False
    """Whether the plugin wants the whole run to end, and not only this action."""
    withheld: bool = False
    """Whether the tool ran, and it is its result that was denied."""
    record: str | None = None
    """The id of its record in the journal."""
