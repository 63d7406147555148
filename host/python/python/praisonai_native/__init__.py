"""Native plugins that guard, edit and observe what AI agents do."""

from ._errors import Denied, Error, LimitError, LoadError, ToolError
from ._manager import PluginManager
from ._native import (
    Answer,
    Event,
    ModelCall,
    Outcome,
    Passed,
    PluginInfo,
    Question,
    Scope,
    TextStream,
    Tool,
    ToolCall,
    ToolResult,
    __version__,
)

__all__ = [
    "Answer",
    "Denied",
    "Error",
    "Event",
    "LimitError",
    "LoadError",
    "ModelCall",
    "Outcome",
    "Passed",
    "PluginInfo",
    "PluginManager",
    "Question",
    "Scope",
    "TextStream",
    "Tool",
    "ToolCall",
    "ToolError",
    "ToolResult",
    "__version__",
]
