"""The names that the person and the latest new results gave. A call that takes the next of them is work."""

from __future__ import annotations

from typing import Any
from zlib import crc32

from unspin.engine.fields import Fields
from unspin.engine.observe.shapes import names_in
from unspin.engine.patterns import cues

_MOST_RESULTS = 8
_MOST_MESSAGES = 2
_LONGEST_RANGE = 400
_READ = 12_000

_Spellings = tuple[bytes, bytes, bytes]


class _Source(Fields):
    """A text that may hold a list. Splitting it is slow, so that waits until it is searched or stored."""

    shape: int
    _marks: frozenset[int] = frozenset()

    def __init__(self, text: str = "", shape: int = 0) -> None:
        self.shape, self._text = shape, text[:_READ]
        self._lowered = b""

    def to_state(self) -> dict[str, Any]:
        self.split()
        return super().to_state()

    def may_hold(self, names: list[_Spellings]) -> bool:
        """Whether half of the names stand anywhere in the text, without which it need not be split."""
        if not self._text:
            return True
        text = self._lowered = self._lowered or self._text.encode("utf-8", "replace").lower()
        missing = 0
        for name, stem, number in names:
            missing += stem not in text and (number is name or number not in text)
            if 2 * missing > len(names):
                return False
        return True

    def split(self) -> frozenset[int]:
        if self._text:
            names = names_in(self._text.encode("utf-8", "replace"))
            stems = [name.partition(b".")[0] for name in names if b"." in name]
            self._marks = frozenset(map(crc32, names + stems))
            self._text = ""
        return self._marks


class Lists(Fields):
    is_survey: bool = False
    """The person asked for a check of each item, to which any failure may be the answer."""
    _messages: list[_Source]
    _results: list[_Source]

    def __init__(self) -> None:
        self._messages, self._results = [], []

    def hear(self, message: str) -> None:
        text = message[:_READ]
        self.is_survey = cues.SURVEY.found(text.lower())
        for first, last in cues.RANGE.regex.findall(text)[:3]:
            if int(last) - int(first) < _LONGEST_RANGE:
                text = " ".join([*map(str, range(int(first), int(last) + 1)), text])
        self._messages = [*self._messages, _Source(text)][-_MOST_MESSAGES:]

    def add(self, result: str, shape: int) -> None:
        if result:
            self._results.append(_Source(result, shape))
            del self._results[:-_MOST_RESULTS]

    def items_among(self, names: list[bytes], shape: int) -> list[bytes]:
        """Those of a call's untried names that one list holds, if they are at least half of them.

        A result of the very `shape` that the call got again is no list to work through.
        """
        spelt = list(map(_spellings, names))
        for sources in (self._results, self._messages) if names else ():
            for source in reversed(sources):
                if source.shape == shape or not source.may_hold(spelt):
                    continue
                known = source.split()
                items = [each[0] for each in spelt if not known.isdisjoint(map(crc32, each))]
                if 2 * len(items) >= len(names):
                    # A list that is in use is kept the longest.
                    sources.remove(source)
                    sources.append(source)
                    return items
        return []


def _spellings(name: bytes) -> _Spellings:
    """The name, the name without its file ending, and its number without a prefix."""
    stem, _, number = name.rpartition(b"-")
    return name, name.partition(b".")[0] or name, number if stem and number.isdigit() else name
