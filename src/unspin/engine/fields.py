"""The one way to save state: a class declares its stored fields and their types, and gets JSON values.

A field is an annotation in the class's body. Its key is its name without a leading underscore, so a rename
needs a migration. One with a default is saved only once it has been set, and its default must be immutable.
One without is required, and must have exactly its type. Keys that are no field are passed over.
"""

from __future__ import annotations

import binascii
import struct
import sys
from collections import deque
from collections.abc import Callable, Mapping, Set
from functools import cache
from typing import Any, Literal, Self, get_args, get_origin

_NO_FIELD = ("", None, None)
_PLAIN: dict[str, type] = {"bool": bool, "float": float, "int": int, "str": str}


class Fields:
    def to_state(self) -> dict[str, Any]:
        saving = _table(type(self)).saving
        state = {}
        for name, value in vars(self).items():
            if name in saving:
                key, save = saving[name]
                state[key] = save(value) if save else value
        return state

    def restore(self, state: Mapping[str, Any]) -> None:
        """Fills a new object. Damage raises here, and not at some later step."""
        table, values = _table(type(self)), vars(self)
        if not state.keys() >= table.required:
            raise ValueError(f"it lacks {min(table.required - state.keys())}")
        # The parts that `__init__` made know their sizes and the policy, which are not stored.
        parts = {name: values.pop(name) for name in values.keys() & table.saving}
        loading = table.loading
        for key, stored in state.items():
            name, plain, load = loading.get(key, _NO_FIELD)
            if type(stored) is plain:
                values[name] = stored
            elif load:
                values[name] = _filled(parts[name], stored, load) if name in parts else load(stored)

    @classmethod
    def from_state(cls, state: Mapping[str, Any]) -> Self:
        restored = cls()
        restored.restore(state)
        return restored


def typed(kind: type, stored: Mapping[str, Any]) -> dict[str, Any]:
    """The stored values that are fields of this named tuple, each in its field's type."""
    loading = _table(kind).loading
    return {key: loading[key][2](value) for key, value in stored.items() if key in loading}


def packed(members: Set[int]) -> str:
    """A set of 32-bit numbers as a short text."""
    if isinstance(members, _Restored):
        return members.text
    return binascii.b2a_base64(struct.pack(f"<{len(members)}I", *sorted(members)), newline=False).decode()


def unpacked(text: str) -> set[int]:
    return set(_numbers_in(text))


def _numbers_in(text: str) -> tuple[int, ...]:
    data = binascii.a2b_base64(text)
    if len(data) % 4:
        raise ValueError("a packed set is cut short")
    return struct.unpack(f"<{len(data) // 4}I", data)


class _Restored(frozenset[int]):
    """A set that keeps the text that it was read from, since packing it again would be slow."""

    text: str


def _restored_set(text: str) -> _Restored:
    members = _Restored(_numbers_in(text))
    members.text = text
    return members


_Load = Callable[[Any], Any]
_Save = Callable[[Any], Any] | None
"""None for a value that is JSON as it is."""


class _Table:
    """The fields of one class and its bases."""

    def __init__(self, kind: type) -> None:
        self.saving: dict[str, tuple[str, _Save]] = {}
        """By name: the key, and how to save the value."""
        self.loading: dict[str, tuple[str, type | None, _Load]] = {}
        """By key: the name, the type that needs no loading, and how to load any other."""
        self.required: set[str] = set()
        for owner in kind.__mro__:
            for name, hint in _hints(owner).items():
                key, is_required = name.removeprefix("_"), not hasattr(owner, name)
                save, load = _converters(hint, owner.__module__, is_required)
                self.saving[name], self.loading[key] = (key, save), (name, _PLAIN.get(hint), load)
                if is_required:
                    self.required.add(key)


_table: Callable[[type], _Table] = cache(_Table)


def _filled(part: object, stored: Any, load: _Load) -> object:
    if isinstance(part, Fields):
        part.restore(stored)
        return part
    return deque(load(stored), part.maxlen) if isinstance(part, deque) else load(stored)


def _hints(kind: type) -> dict[str, str]:
    # A named tuple wraps the text of its annotations. Evaluating them would slow the hook's start.
    hints = getattr(kind, "__annotations__", {})
    return {name: str(getattr(hint, "__forward_arg__", hint)) for name, hint in hints.items()}


@cache
def _converters(hint: str, module: str, is_exact: bool) -> tuple[_Save, _Load]:
    """How a value of this type is saved and loaded. One of a type that is not known here stays as it is."""
    if plain := _PLAIN.get(hint):
        return None, _exactly(plain) if is_exact else plain
    if hint.endswith(" | None"):
        save, load = _converters(hint.removesuffix(" | None"), module, is_exact)
        return save and _or_none(save), _or_none(load)
    if hint in ("set[int]", "frozenset[int]"):
        return packed, unpacked if hint == "set[int]" else _restored_set
    if hint.startswith("dict[int, "):
        return _of_dict(_converters(hint.removeprefix("dict[int, ")[:-1], module, False)[1])
    container, _, item = hint.removesuffix("]").removesuffix(", ...").partition("[")
    if container in ("list", "deque") or hint.endswith(", ...]"):
        return _of_sequence(tuple if container == "tuple" else list, *_converters(item, module, is_exact))
    kind: Any = getattr(sys.modules[module], hint, None)
    if get_origin(kind) is Literal:
        return None, _one_of(get_args(kind))
    if hasattr(kind, "from_state"):
        return kind.to_state, kind.from_state
    if hasattr(kind, "from_dict"):
        return kind.to_dict, kind.from_dict
    return None, _row_loader(kind) if hasattr(kind, "_fields") else lambda value: value


def _exactly(kind: type) -> _Load:
    def load(value: object) -> object:
        if type(value) is not kind:
            raise TypeError(f"{type(value).__name__} stands in place of {kind.__name__}")
        return value

    return load


def _one_of(words: tuple[str, ...]) -> _Load:
    def load(word: str) -> str:
        if word not in words:
            raise ValueError("it holds an unknown word")
        return word

    return load


def _or_none(convert: _Load) -> _Load:
    return lambda value: None if value is None else convert(value)


def _of_sequence(kind: type, save: _Save, load: _Load) -> tuple[_Save, _Load]:
    def load_all(items: Any) -> Any:
        if not isinstance(items, list | tuple):
            raise TypeError(f"{type(items).__name__} stands in place of a list")
        return kind(map(load, items))

    return save and (lambda items: list(map(save, items))), load_all


def _of_dict(load_value: _Load) -> tuple[_Save, _Load]:
    """JSON has no numbers as keys, so all keys and then all values stand in one list."""

    def load(row: list[Any]) -> dict[int, Any]:
        half = len(row) // 2
        if set(map(type, row)) == {int} and load_value is int:
            return dict(zip(row[:half], row[half:], strict=True))
        return dict(zip(map(int, row[:half]), map(load_value, row[half:]), strict=True))

    return lambda mapping: [*mapping, *mapping.values()], load


def _row_loader(kind: type) -> _Load:
    """A named tuple of JSON values or of more such tuples is a list. It may say that it `is_damaged`."""
    hints = _hints(kind).values()
    types = list(map(_PLAIN.get, hints))
    loaders = [_converters(hint, kind.__module__, True)[1] for hint in hints]

    is_plain = None not in types

    def load(row: Any) -> Any:
        if not (is_plain and list(map(type, row)) == types):
            row = [load_item(item) for load_item, item in zip(loaders, row, strict=True)]
        value: Any = tuple.__new__(kind, row)
        if getattr(value, "is_damaged", False):
            raise ValueError(f"its {kind.__name__} is damaged")
        return value

    return load
