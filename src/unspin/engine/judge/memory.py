"""Memory of fixed size. It has two generations; when the young one is full, the old one is forgotten."""

from __future__ import annotations

import binascii
import struct
from collections.abc import Iterable
from typing import Any


class FadingSet:
    """Of 32-bit numbers."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._young: set[int] = set()
        self._old: set[int] = set()
        self._stored_old = ""
        """The old generation as it was restored. Packing it again would be slow, and give the same."""

    def learn(self, members: set[int]) -> set[int]:
        """Remember the members, and return those that were unknown."""
        unknown = members - self._young
        if unknown:
            self._young |= unknown
            unknown = unknown.difference(self._old)
            if len(self._young) >= self._capacity:
                self.age()
        return unknown

    def knows_any(self, members: Iterable[int]) -> bool:
        return any(member in self._young or member in self._old for member in members)

    def age(self) -> None:
        self._young, self._old, self._stored_old = set(), self._young, ""

    def clear(self) -> None:
        self._young, self._old, self._stored_old = set(), set(), ""

    def to_state(self) -> list[str]:
        return [packed(self._young), self._stored_old or packed(self._old)]

    def restore(self, state: Any) -> None:
        self._young, self._old = map(unpacked, state)
        self._stored_old = state[1]


class FadingMap:
    """From numbers to numbers."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._young: dict[int, int] = {}
        self._old: dict[int, int] = {}

    def get(self, key: int) -> int:
        """0 for a key that is unknown."""
        return self._young.get(key) or self._old.get(key, 0)

    def put(self, key: int, value: int) -> None:
        self._young[key] = value
        if len(self._young) >= self._capacity:
            self._young, self._old = {}, self._young

    def to_state(self) -> list[list[int]]:
        return [[*generation, *generation.values()] for generation in (self._young, self._old)]

    def restore(self, state: Any) -> None:
        self._young, self._old = (
            dict(zip(map(int, row[: len(row) // 2]), map(int, row[len(row) // 2 :]), strict=True))
            for row in state
        )


def packed(members: set[int]) -> str:
    return binascii.b2a_base64(struct.pack(f"<{len(members)}I", *sorted(members)), newline=False).decode()


def unpacked(text: str) -> set[int]:
    data = binascii.a2b_base64(text)
    if len(data) % 4:
        raise ValueError("a packed set is cut short")
    return set(struct.unpack(f"<{len(data) // 4}I", data))
