"""Reading JSON that others wrote, in which any field may be missing or of another type."""

from __future__ import annotations

import json
from typing import Any


def json_object(text: str | bytes) -> dict[str, Any]:
    """The object in this JSON text, or an empty one."""
    try:
        return object_at(json.loads(text))
    except (ValueError, TypeError, RecursionError):
        return {}


def field(value: Any, *path: str) -> Any:
    """A nested field that may be missing at any depth."""
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def text_field(record: object, name: str) -> str:
    value = field(record, name)
    return value if isinstance(value, str) else ""


def object_at(record: object, *path: str) -> dict[str, Any]:
    value = field(record, *path)
    return value if isinstance(value, dict) else {}


def is_nested_deeper(value: object, limit: int) -> bool:
    """Whether a value is nested deeper than `limit`, so that recursing over it could overflow the stack."""
    if not isinstance(value, (dict, list)):
        return False
    level: list[Any] = [value]
    for _ in range(limit):
        level = [
            inner
            for outer in level
            for inner in (outer.values() if isinstance(outer, dict) else outer)
            if isinstance(inner, (dict, list))
        ]
        if not level:
            return False
    return True


def integer_at(record: object, *path: str) -> int | None:
    value = field(record, *path)
    return value if type(value) is int else None


def number_at(record: object, *path: str) -> float | None:
    """The number at this path, if it is above 0 and small enough to be a count or a time."""
    value = field(record, *path)
    return float(value) if isinstance(value, int | float) and 0 < value < 1e11 else None


def status_at(record: object, *path: str) -> int | None:
    """The number at this path, if it is an HTTP error status."""
    value = field(record, *path)
    return value if isinstance(value, int) and 400 <= value < 600 else None
