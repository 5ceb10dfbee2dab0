"""Memory of fixed size. It has two generations; when the young one is full, the old one is forgotten."""

from __future__ import annotations

from collections.abc import Collection

from unspin.engine.fields import Fields


class FadingSet(Fields):
    """A set of 32-bit checksums that forgets its oldest members."""

    _young: set[int]
    _old: frozenset[int] = frozenset()

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._young = set()

    def learn(self, members: set[int]) -> set[int]:
        """Remember the members, and return those that were unknown."""
        unknown = members - self._young
        if unknown:
            self._young |= unknown
            unknown = unknown.difference(self._old)
            if len(self._young) >= self._capacity:
                self.age()
        return unknown

    def knows_any(self, members: Collection[int]) -> bool:
        return not (self._young.isdisjoint(members) and self._old.isdisjoint(members))

    def age(self) -> None:
        self._young, self._old = set(), frozenset(self._young)

    def clear(self) -> None:
        self._young, self._old = set(), frozenset()


class FadingMap(Fields):
    """A map from numbers to numbers that forgets its oldest entries."""

    _young: dict[int, int]
    _old: dict[int, int]

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self._young, self._old = {}, {}

    def get(self, key: int) -> int:
        """The key's value, or 0 if it is unknown."""
        return self._young.get(key) or self._old.get(key, 0)

    def put(self, key: int, value: int) -> None:
        self._young[key] = value
        if len(self._young) >= self._capacity:
            self._young, self._old = {}, self._young

    def swap(self, key: int, value: int) -> int:
        """Puts the value, and returns the one before it, or 0."""
        young = self._young
        earlier = young.get(key) or self._old.get(key, 0)
        young[key] = value
        if len(young) >= self._capacity:
            self._young, self._old = {}, young
        return earlier
