"""How plugins see objects that are not JSON, and how an edit becomes such an object again."""

import collections
import copy
import dataclasses
import datetime
import enum
import numbers
import os
import types
from collections.abc import Iterator, Mapping, ValuesView
from collections.abc import Set as AbstractSet
from typing import Any

_BINARY = (bytes, bytearray, memoryview)
_TIMES = (datetime.date, datetime.time)


def view(value: Any) -> Any:
    """A `dict`, a `list` or a JSON scalar that stands for `value`."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, numbers.Integral):
        return int(value)
    if isinstance(value, numbers.Real):
        return float(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, _BINARY):
        return bytes(value).decode(_encoding(value))
    if isinstance(value, _TIMES):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value.items())
    if isinstance(value, (list, tuple, AbstractSet, ValuesView, collections.deque, collections.UserList)):
        return list(value)
    if (fields := _fields(value)) is not None:
        return fields
    return str.__str__(str(value)) if _has_text(value) else f"<{type(value).__name__}>"


def _has_text(value: Any) -> bool:
    """Whether `str` tells what it holds, as for a URL or a data frame. A model is sent that text."""
    if isinstance(value, (Iterator, type, types.FunctionType, types.MethodType)):
        return False
    return any("__str__" in vars(base) or "__repr__" in vars(base) for base in type(value).__mro__[:-1])


def rebuild(original: Any, edited: Any) -> Any:
    """An object like `original` whose view is `edited`, or else `edited` itself."""
    try:
        return _rebuild(original, edited)
    except (TypeError, ValueError, ArithmeticError, AttributeError):
        return edited


def _rebuild(original: Any, edited: Any) -> Any:
    kind: Any = type(original)
    if isinstance(original, enum.Enum):
        return kind(edited)
    if isinstance(original, _BINARY):
        return kind(edited.encode(_encoding(original)))
    if isinstance(original, _TIMES):
        return kind.fromisoformat(edited)
    if isinstance(original, tuple) and hasattr(original, "_make"):
        return original._make(edited)
    if isinstance(original, dict):
        rebuilt = copy.copy(original)
        rebuilt.clear()
        rebuilt.update(edited)
        return rebuilt
    if (fields := _fields(original)) is not None:
        return _with_fields(original, fields, edited) if fields.keys() == edited.keys() else edited
    if isinstance(edited, (dict, list)):
        return kind(edited)
    # An unknown class may do anything with its argument, so only those that hold a value are called.
    is_value = isinstance(original, (str, numbers.Number, os.PathLike, collections.UserString))
    return kind(edited) if is_value or kind.__module__ in ("uuid", "ipaddress") else edited


def _encoding(data: bytes | bytearray | memoryview) -> str:
    """Latin-1 has a character for every byte, so an edit leaves the other bytes as they were."""
    try:
        str(bytes(data), "utf-8")
    except UnicodeDecodeError:
        return "latin-1"
    return "utf-8"


def _is_model(value: Any) -> bool:
    return any(base.__name__ == "BaseModel" and "pydantic" in base.__module__ for base in type(value).__mro__)


def _fields(value: Any) -> dict[str, Any] | None:
    """The fields of a dataclass, a pydantic model, an attrs class or a namespace."""
    if _is_model(value):
        return dict(value)
    if isinstance(value, types.SimpleNamespace):
        return dict(vars(value))
    kind = type(value)
    fields = (
        dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else getattr(kind, "__attrs_attrs__", None)
    )
    return None if fields is None else {field.name: getattr(value, field.name, None) for field in fields}


def _with_fields(original: Any, fields: dict[str, Any], edited: dict[str, Any]) -> Any:
    changed = {name: value for name, value in edited.items() if value is not fields[name]}
    if _is_model(original):
        return (getattr(original, "model_copy", None) or original.copy)(update=changed)
    rebuilt = copy.copy(original)
    for name, value in changed.items():
        object.__setattr__(rebuilt, name, value)  # It may be frozen.
    return rebuilt
