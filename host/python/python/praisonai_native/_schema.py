"""The JSON Schema of a function's parameters, and its arguments as their annotations want them."""

import collections.abc
import dataclasses
import enum
import functools
import inspect
import pathlib
import types
import typing
from collections.abc import Callable
from typing import Any

Schema = dict[str, Any]
Reader = Callable[[Any], Any]

_SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def parameters_of(function: Callable[..., Any]) -> tuple[Schema, Callable[..., Any]]:
    """Returns the schema, and the function as one that takes JSON."""
    definitions: Schema = {}
    schema, read = _parameters(function, definitions)
    if definitions:
        schema["$defs"] = definitions
    return schema, lambda **arguments: function(**read(arguments))


def _parameters(function: Callable[..., Any], definitions: Schema) -> tuple[Schema, Reader]:
    schema: Schema = {"type": "object", "properties": {}, "required": [], "additionalProperties": False}
    readers: dict[str, Reader] = {}
    for name, parameter in inspect.signature(function, eval_str=True).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            del schema["additionalProperties"]
            continue
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.VAR_POSITIONAL):
            raise TypeError(f"a model gives arguments by name, and '{name}' takes none that way")
        schema["properties"][name], readers[name] = _describe(parameter.annotation, definitions)
        if parameter.default is parameter.empty:
            schema["required"].append(name)
    return schema, lambda given: {name: readers.get(name, _as_is)(value) for name, value in given.items()}


def _as_is(value: Any) -> Any:
    return value


def _describe(annotation: Any, definitions: Schema) -> tuple[Schema, Reader]:
    describe = functools.partial(_describe, definitions=definitions)
    kind, inner = typing.get_origin(annotation) or annotation, typing.get_args(annotation)
    if kind in (Any, object, inspect.Parameter.empty):
        return {}, _as_is
    if kind in _SCALARS:
        # JSON Schema counts 1.0 as an integer.
        return {"type": _SCALARS[kind]}, int if kind is int else _as_is
    if kind is typing.Annotated:
        schema, read = describe(inner[0])
        notes = " ".join(note for note in inner[1:] if isinstance(note, str))
        return (schema | {"description": notes} if notes else schema), read
    if kind is typing.Literal:
        return {"enum": list(inner)}, _as_is
    if kind in (typing.Union, types.UnionType):
        options = [describe(option) for option in inner]
        readers = [read for (_, read), option in zip(options, inner) if option is not type(None)]
        if len(readers) == 1 or all(read in (int, _as_is) for read in readers):
            only = readers[0] if len(readers) == 1 else _as_is
            return {"anyOf": [schema for schema, _ in options]}, lambda it: None if it is None else only(it)
    elif kind in (list, collections.abc.Sequence):
        schema, read = describe(inner[0] if inner else Any)
        return {"type": "array", "items": schema}, lambda items: [read(item) for item in items]
    elif kind in (dict, collections.abc.Mapping):
        schema, read = describe(inner[1] if inner else Any)
        return {"type": "object", "additionalProperties": schema}, lambda it: {
            key: read(it[key]) for key in it
        }
    elif isinstance(kind, type):
        if issubclass(kind, enum.Enum):
            return {"enum": [member.value for member in kind]}, kind
        if issubclass(kind, pathlib.PurePath):
            return {"type": "string"}, kind
        if dataclasses.is_dataclass(kind):
            schema, read = _parameters(kind, definitions)
            return schema, lambda fields: kind(**read(fields))
        if hasattr(kind, "model_json_schema") and hasattr(kind, "model_validate"):
            schema = kind.model_json_schema()
            definitions.update(schema.pop("$defs", {}))
            return schema, kind.model_validate
    raise TypeError(f"no JSON Schema is known for {annotation!r}; give the tool `parameters=`")
