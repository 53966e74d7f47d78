"""Turns an agent's arbitrary Python values into attribute values of bounded size."""

import json
import math
from collections.abc import Mapping
from typing import TypeAlias

from pydantic import BaseModel

from agentcol.conventions import TEMP_PREFIX

Scalar: TypeAlias = str | bool | int | float
Value: TypeAlias = Scalar | list[str] | list[int] | list[Scalar]

MAX_CONTENT_CHARS = 65_536
MAX_DEPTH = 16
MAX_TRACKED_CHARS = 256
MAX_TRACKED_ITEMS = 64
# What an item costs besides its text, so that many tiny items also exhaust the budget.
_ITEM_CHARS = 8
_INT64 = range(-(2**63), 2**63)
_CUT = "[cut]"


def is_temporary(key: object) -> bool:
    return isinstance(key, str) and key.startswith(TEMP_PREFIX)


def to_json(value: object) -> str:
    """Valid JSON without `temp:` keys, cut where the value is too large, too deep or circular."""
    budget = MAX_CONTENT_CHARS

    def plain(item: object, parents: tuple[int, ...]) -> object:
        nonlocal budget
        budget -= _ITEM_CHARS
        if isinstance(item, str):
            room = max(budget, MAX_TRACKED_CHARS)
            budget -= min(len(item), room)
            return item if len(item) <= room else item[:room] + _CUT
        if not isinstance(item, Mapping | BaseModel | list | tuple | set | frozenset):
            return item if item is None else _scalar(item)
        if id(item) in parents or len(parents) >= MAX_DEPTH:
            return _CUT
        parents = (*parents, id(item))
        if isinstance(item, Mapping | BaseModel):
            members: dict[object, object] = {}
            for key, member in item.items() if isinstance(item, Mapping) else item:
                if budget <= 0:
                    return {**members, _CUT: True}
                if not is_temporary(key):
                    members[str(plain(key, parents))] = plain(member, parents)
            return members
        elements: list[object] = []
        for element in item:
            if budget <= 0:
                return [*elements, _CUT]
            elements.append(plain(element, parents))
        return elements

    return _encodable(json.dumps(plain(value, ()), ensure_ascii=False, separators=(",", ":")))


def to_text(value: object) -> str:
    """Text stays text, and all else becomes JSON."""
    if not isinstance(value, str):
        return to_json(value)
    return _encodable(
        value if len(value) <= MAX_CONTENT_CHARS else value[:MAX_CONTENT_CHARS] + _CUT
    )


def to_tracked(value: object) -> Value | None:
    """A scalar or a list of scalars. Anything with more structure is content, and gives None."""
    if isinstance(value, Scalar):
        return _scalar(value)
    if isinstance(value, list | tuple):
        items = value[:MAX_TRACKED_ITEMS]
        if all(isinstance(item, Scalar) for item in items):
            return [_scalar(item) for item in items]
    return None


def to_name(key: object) -> str:
    return _encodable(str(key)[:MAX_TRACKED_CHARS])


def json_type(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return "boolean"
        case int() | float():
            return "number"
        case str():
            return "string"
        case list() | tuple():
            return "array"
        case _:
            return "object"


def _scalar(value: object) -> Scalar:
    match value:
        case str():
            return _encodable(value[:MAX_TRACKED_CHARS])
        case bool():
            return value
        case int() if int(value) in _INT64:
            return int(value)
        case float():
            return value if math.isfinite(value) else str(value)
        case _:
            # An object's own text could be slow to make, raise, or hide a `temp:` value.
            return f"<{type(value).__name__}>"


def _encodable(text: str) -> str:
    """Protobuf refuses a lone surrogate."""
    return text.encode(errors="replace").decode()
