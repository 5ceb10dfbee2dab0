"""The one type of row that every table of patterns is made of."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

from unspin.engine.text import LazyPattern

Meaning = TypeVar("Meaning")
# A search for one character takes a tenth of the time, so a rare one is a stem of any hint that holds it.
_RARE = "\xe2|~!%+{<*\\]=\"'zqx"


class Pattern(LazyPattern, Generic[Meaning]):
    """A row of a table: how tools word something, what that `means`, and a `sample` that the row matches.

    The `forms` are regular expressions, tried only on text that holds one of the `hints`: plain text in any
    case, separated by `|`, with `¦` for a vertical bar. Without forms, a hint is enough. Without hints, the
    forms are always tried.
    """

    def __init__(self, name: str, means: Meaning, hints: str, sample: str, *forms: str) -> None:
        self.name, self.means, self.sample, self.source = name, means, sample, "|".join(forms)
        self.hints = tuple(hint.replace("¦", "|") for hint in hints.lower().split("|"))

    def hinted(self, lowered: str) -> bool:
        for hint in self.hints:  # noqa: SIM110 - twice as fast as `any`
            if hint in lowered:
                return True
        return False

    def found(self, lowered: str) -> bool:
        """Whether lower-cased text shows it. Without a hint there, nothing is even compiled."""
        return self.hinted(lowered) and (not self.source or self.regex.search(lowered) is not None)


class Table(Generic[Meaning]):
    """Rows whose hints are looked for together.

    One pass over the text rules out all hints that hold the same stem. The `stems`, separated by `|`, change
    only the speed. `spelt` gives a hint as it stands in the text.
    """

    def __init__(
        self, rows: Iterable[Pattern[Meaning]], stems: str, spelt: Callable[[str], str] = str
    ) -> None:
        self._rows = tuple(rows)
        self._places: dict[str, list[int]] = {}
        for place, row in enumerate(self._rows):
            for hint in map(spelt, row.hints):
                self._places.setdefault(hint, []).append(place)
        self._groups: dict[str, list[str]] = {}
        candidates = [*stems.split("|"), *_RARE]
        for hint in self._places:
            stem = next(filter(hint.__contains__, candidates), hint)
            self._groups.setdefault(stem, []).append(hint)

    def hints_in(self, lowered: str) -> list[str]:
        groups = self._groups
        return [hint for stem in groups if stem in lowered for hint in groups[stem] if hint in lowered]

    def rows_with(self, hints: Iterable[str]) -> list[Pattern[Meaning]]:
        """The rows that have one of these hints, in the table's order."""
        return [self._rows[place] for place in sorted({at for hint in hints for at in self._places[hint]})]
