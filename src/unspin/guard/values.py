"""Any Python value as the JSON or the text that the engine compares.

Values that differ must never look alike, since that could stop a healthy run. So whatever cannot be read in
full gets a mark that nothing else has.
"""

from __future__ import annotations

import copyreg
import json
import os
import re
import weakref
from collections.abc import Iterable, Iterator, Mapping
from datetime import date, time, timedelta
from enum import Enum
from hashlib import blake2b
from itertools import islice
from numbers import Number
from subprocess import CompletedProcess
from types import FunctionType, ModuleType
from typing import Any
from uuid import UUID

from unspin.engine.text import one_line

MAX_DEPTH = 60
MAX_ITEMS = 100_000
_CHARACTERS_AN_ITEM = 1000  # one long text may stand in a list any number of times
_MAX_CAUSES = 3
_MAX_DECIMAL_BITS = 2000  # Python refuses to print very long numbers in decimal

_PLAIN = frozenset({bool, float, type(None)})
_SHOWN_WHOLE_BY_STR = (Enum, Number, UUID, date, time, timedelta)
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]+")
# Marks are spelt in letters: the engine takes hexadecimal in a result for noise.
_LETTERS = str.maketrans("0123456789abcdef", "ghjkmnpqrstuvwxz")
_marks_of_living_objects: dict[int, str] = {}


def as_json(value: object) -> object:
    """A copy made of JSON values only. It never raises, and never changes or consumes the value."""
    if type(value) is str:
        return value
    try:
        return _Reader().read(value)
    except Exception:
        return f"<{type(value).__name__} that cannot be compared {_new_mark()}>"


def as_text(value: object) -> str:
    """A tool's result as a model might be shown it."""
    if type(value) is str:
        return value
    plain = "" if value is None else as_json(value)
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)


def mark_of(value: object) -> str:
    """A short stand-in for content that is not worth reading, such as an image."""
    return _digest(as_text(value).encode("utf-8", "surrogatepass"))


class _Reader:
    """One walk over one value."""

    __slots__ = ("_items", "_path")

    def __init__(self) -> None:
        self._items = 0
        self._path: list[int] = []

    def read(self, value: Any) -> object:
        kind = type(value)
        if kind is str:
            if len(value) >= _CHARACTERS_AN_ITEM:
                self._count(len(value) // _CHARACTERS_AN_ITEM)
            return value
        if kind in _PLAIN:
            return value
        if kind is int:
            return value if value.bit_length() < _MAX_DECIMAL_BITS else hex(value)
        path = self._path
        if id(value) in path:
            return f"<cycle to level {path.index(id(value))}>"
        if len(path) >= MAX_DEPTH:
            raise OverflowError("nested too deeply")
        path.append(id(value))
        plain = self._fields(value) if kind is dict else self._compound(value)
        path.pop()
        return plain

    def _compound(self, value: Any) -> object:
        if isinstance(value, list | tuple):
            return self._list(value)
        if isinstance(value, Mapping):
            return self._fields(dict(_bounded(value.items())))
        if isinstance(value, set | frozenset):
            return sorted(self._list(value), key=json.dumps)
        if isinstance(value, BaseException):
            return self.read(_exception_text(value))
        if isinstance(value, bytes | bytearray | memoryview):
            self._count(len(value) // _CHARACTERS_AN_ITEM)
            return _bytes_text(bytes(value))
        text = _own_text(value)
        return self._object(value) if text is None else self.read(text)

    def _count(self, items: int) -> None:
        self._items += items + 1
        if self._items > MAX_ITEMS:
            raise OverflowError("too many items")

    def _list(self, items: list[Any] | tuple[Any, ...] | set[Any] | frozenset[Any]) -> list[object]:
        self._count(len(items))
        return [self.read(item) for item in items]

    def _fields(self, fields: dict[Any, Any]) -> dict[object, object]:
        self._count(len(fields))
        return {
            self.read(name) if type(name) is str else f"<{json.dumps(self.read(name))}>": self.read(item)
            for name, item in fields.items()
        }

    def _object(self, value: Any) -> object:
        """Public attributes are shown. Other state, which may be secret, only goes into a mark."""
        name = type(value).__name__
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:
            return f"<{name} {_mark_of_identity(value)}>"
        if not _is_attributes_only(recipe):
            parts = [_bounded(part) if isinstance(part, Iterator) else part for part in recipe]
            return f"{_label(value)} {mark_of(self.read(parts))}"
        attributes = _attributes(value)
        if not attributes:
            return f"<{name} {_mark_of_identity(value)}>"
        hidden = {key: attributes.pop(key) for key in list(attributes) if key.startswith("_")}
        kind = f"{name} {mark_of(self._fields(hidden))}" if hidden else name
        return {"<type>": kind, **self._fields(attributes)}


def _bounded(items: Iterable[Any]) -> list[Any]:
    """The items as a list, with a limit, since a class of the user's may yield them without end."""
    taken = list(islice(items, MAX_ITEMS + 1))
    if len(taken) > MAX_ITEMS:
        raise OverflowError("too many items")
    return taken


def _own_text(value: Any) -> str | None:
    """The text of a value that is told apart by its text alone."""
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, _SHOWN_WHOLE_BY_STR):
        return str(value)
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if isinstance(value, CompletedProcess):
        return "\n".join(_printed(stream) for stream in (value.stdout, value.stderr) if stream)
    if isinstance(value, type | FunctionType | ModuleType):
        name = getattr(value, "__qualname__", value.__name__)
        is_local = isinstance(value, FunctionType) and "<" in name
        return f"<{name} {_mark_of_identity(value) if is_local else getattr(value, '__module__', 'module')}>"
    return None


def _bytes_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return f"<{len(data):,} bytes {_digest(data)}>"


def _printed(stream: str | bytes) -> str:
    return stream if isinstance(stream, str) else stream.decode(errors="backslashreplace")


def _exception_text(error: BaseException) -> str:
    """Causes first, as in a traceback, and with what the message leaves out, such as a command's output."""
    lines: list[str] = []
    link: BaseException | None = error
    for _ in range(1 + _MAX_CAUSES):
        if link is None:
            break
        message = _ADDRESS.sub("", str(link))
        details = [detail for detail in _public_texts(link) if detail not in message]
        lines = [*details, f"{type(link).__name__}: {message}".removesuffix(": "), *lines]
        link = link.__cause__
    return "\n".join(lines)


def _public_texts(error: BaseException) -> list[str]:
    public = (value for name, value in vars(error).items() if not name.startswith("_"))
    return [_printed(value) for value in public if isinstance(value, str | bytes)]


def _is_attributes_only(recipe: Any) -> bool:
    """Whether pickle's recipe for an object says that it is nothing but a class and attributes."""
    return recipe[0] is vars(copyreg)["__newobj__"] and len(recipe[1]) == 1 and not any(recipe[3:])


def _attributes(value: object) -> dict[str, Any]:
    state: Any = object.__getstate__(value)
    in_dict, in_slots = state if isinstance(state, tuple) else (state, None)
    return {**(in_dict or {}), **(in_slots or {})}


def _label(value: object) -> str:
    try:
        return one_line(_ADDRESS.sub("", repr(value)), 300)
    except Exception:
        return f"<{type(value).__name__}>"


def _mark_of_identity(value: object) -> str:
    """A mark that lasts as long as the object. Its address would not do, since Python reuses those."""
    key = id(value)
    if key in _marks_of_living_objects:
        return _marks_of_living_objects[key]
    if isinstance(value, Iterator):  # it is another value each time it has been read
        return _new_mark()
    try:
        weakref.finalize(value, _marks_of_living_objects.pop, key, None)
    except TypeError:
        return _new_mark()
    return _marks_of_living_objects.setdefault(key, _new_mark())


def _new_mark() -> str:
    return os.urandom(8).hex().translate(_LETTERS)


def _digest(data: bytes) -> str:
    return blake2b(data, digest_size=8).hexdigest().translate(_LETTERS)
