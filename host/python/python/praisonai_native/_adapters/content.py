"""Reads and edits messages, whichever API they belong to."""

from __future__ import annotations

import json
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

from .run import Json

TEXT_TYPES = ("text", "input_text", "output_text")

# Keys whose values are ids, tags or encoded data. Any other string may be text for a person.
_OPAQUE = frozenset(
    [
        "base64",
        "caller",
        "data",
        "detail",
        "encrypted_content",
        "encrypted_index",
        "file_data",
        "format",
        "id",
        "image_url",
        "index",
        "logprobs",
        "mime_type",
        "name",
        "namespace",
        "phase",
        "provider_data",
        "result",
        "role",
        "signature",
        "status",
        "thought_signature",
        "type",
    ]
)
_OPAQUE_ENDINGS = ("_id", "signatures__", "_ids__")


def dump(value: Any) -> Any:
    """A pydantic model as the JSON that it was made from. Anything else is returned as it is."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json", exclude_none=True, warnings=False)
    return value


def is_text(part: Any) -> bool:
    return isinstance(part, str) or (isinstance(part, dict) and part.get("type") in TEXT_TYPES)


def text_of(content: Any, separator: str = "") -> str:
    """The text of a content, which is a string or a list of parts."""
    parts = filter(is_text, content if isinstance(content, list) else [content])
    return separator.join(part if isinstance(part, str) else part.get("text", "") for part in parts)


def with_text(content: Any, text: str) -> Any:
    """A content with `text` in place of all its own. Images and other parts stay."""
    if not isinstance(content, list):
        return text
    first = next((at for at, part in enumerate(content) if is_text(part)), len(content))
    old = content[first] if first < len(content) else ""
    new = {"type": "text", **(old if isinstance(old, dict) else {}), "text": text}
    # These describe the old text, and may spell it out.
    new.update({key: [] for key in ("annotations", "citations", "logprobs") if key in new})
    return [*content[:first], new, *(part for part in content[first:] if not is_text(part))]


def map_texts(value: Any, edit: Callable[[str, bool], str], is_signed: bool = False) -> Any:
    """Passes each text within `value` to `edit`, with whether its provider has signed it.

    A signed block that is edited is left out of its list, since the provider would refuse it.
    """
    if isinstance(value, str):
        return edit(value, is_signed) if value else value
    if isinstance(value, list):
        pairs = ((old, map_texts(old, edit, is_signed)) for old in value)
        return [new for old, new in pairs if not _is_signed(old) or new == old]
    if isinstance(value, dict):
        return {
            key: item if _is_opaque(key) else map_texts(item, edit, _is_signed(value))
            for key, item in value.items()
        }
    return value


def _is_signed(value: Any) -> bool:
    return isinstance(value, dict) and bool(value.get("signature"))


def _is_opaque(key: str) -> bool:
    return key in _OPAQUE or key.endswith(_OPAQUE_ENDINGS)


def texts_in(value: Any) -> list[str]:
    found: list[str] = []

    def note(text: str, _is_signed: bool) -> str:
        found.append(text)
        return text

    map_texts(value, note)
    return found


def tool_call(call_id: str, name: str, arguments: Any) -> Json:
    """A call as plugins see it."""
    if not isinstance(arguments, str):
        arguments = json.dumps(arguments, ensure_ascii=False)
    return {"id": call_id, "type": "function", "function": {"name": name, "arguments": arguments}}


def parse_arguments(text: str) -> Json | None:
    """A call's arguments, or `None` if they are not a JSON object."""
    try:
        arguments = json.loads(text or "{}")
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None


def restore(
    originals: Sequence[Any],
    shown: Sequence[Json],
    passed: Sequence[Json],
    key: Callable[[Json], Hashable],
    write: Callable[[Any, Json], list[Any]],
) -> Iterator[Any]:
    """Turns a list that has passed the hooks back into the framework's own objects.

    `shown` has one entry for each of `originals`. An entry that no plugin changed gives its
    original. A changed one is written into the next unclaimed original with the same `key`, so that
    all which plugins don't see is kept. `write` gets `None` for an entry that has no original.
    """
    positions = {id(entry): at for at, entry in enumerate(shown)}
    kept = {id(entry) for entry in passed}
    unclaimed: dict[Hashable, deque[int]] = defaultdict(deque)
    for at, entry in enumerate(shown):
        if id(entry) not in kept:
            unclaimed[key(entry)].append(at)
    last = -1
    for entry in passed:
        if id(entry) in positions:
            last = positions[id(entry)]
            yield from write(None, entry) if originals[last] is None else [originals[last]]
            continue
        candidates = unclaimed[key(entry)]
        while len(candidates) > 1 and candidates[0] < last:
            candidates.popleft()
        if candidates:
            last = candidates.popleft()
            yield from write(originals[last], entry)
        else:
            yield from write(None, entry)
