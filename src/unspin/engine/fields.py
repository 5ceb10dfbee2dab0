"""State whose fields have names and types, and that saves and loads itself as JSON."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Self

_PLAIN: dict[str, Callable[[Any], Any]] = {"bool": bool, "float": float, "int": int, "str": str}


class Fields:
    """Give each field a default that cannot be changed in place. Only those that were set are saved."""

    def to_state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        restored = cls()
        vars(restored).update(typed(cls, state))
        return restored


def typed(kind: type, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The stored values that are fields of this class, each in its field's type. Damage raises here."""
    readers = _readers(kind)
    return {name: readers[name](value) for name, value in stored.items() if name in readers}


@cache
def _readers(kind: type) -> dict[str, Callable[[Any], Any]]:
    # A named tuple wraps the text of its annotations. Evaluating them would slow the hook's start.
    return {
        name: _reader(str(getattr(hint, "__forward_arg__", hint)))
        for name, hint in kind.__annotations__.items()
    }


def _reader(hint: str) -> Callable[[Any], Any]:
    if hint.endswith(" | None"):
        read = _reader(hint.removesuffix(" | None"))
        return lambda value: None if value is None else read(value)
    if hint.endswith(", ...]"):
        read_item = _reader(hint.removeprefix("tuple[").removesuffix(", ...]"))
        return lambda values: tuple(map(read_item, values))
    return _PLAIN.get(hint, lambda value: value)
