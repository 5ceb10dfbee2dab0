"""The one type of row that every table of patterns is made of."""

from __future__ import annotations

from typing import Generic, TypeVar

from unspin.engine.text import LazyPattern

Meaning = TypeVar("Meaning")


class Pattern(LazyPattern, Generic[Meaning]):
    """A way in which tools word something, with what it `means` to its table and a `sample` that it finds.

    The `forms` are regular expressions, tried only on text that holds one of the `hints`: plain text in any
    case, parted by `|`, with `¦` for a vertical bar. Without forms, a hint is enough. Without hints, the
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
