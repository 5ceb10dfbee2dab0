"""Writing that goes nowhere: one draft or plan rewritten, or one report after another in the same words."""

from __future__ import annotations

from unspin.engine.fields import Fields
from unspin.engine.judge.memory import FadingSet
from unspin.engine.observe import shapes
from unspin.engine.observe.calls import Call
from unspin.engine.text import LazyPattern, digest

_WORDS_A_GENERATION = 300
_GROWTH = 0.05
_NEW_WORDS = 0.2
_PROSE = (".md", ".txt", ".rst")
_NUMBER = LazyPattern(r"[1-9]\d*")


class Drafts(Fields):
    """Remembers what was last written, until something else makes progress."""

    mark: int = 0
    is_alike: bool = False
    _least: int = 0
    _most: int = 0
    _words: FadingSet

    def __init__(self) -> None:
        self._words = FadingSet(_WORDS_A_GENERATION)

    def write(self, name: str, call: Call) -> None:
        """Sets `is_alike`. A text that gets longer or shorter than it has ever been is being worked on."""
        size, mark = len(str(call.arguments)), digest(name)
        if mark == self.mark:
            self.is_alike = self._least * (1 - _GROWTH) <= size <= self._most * (1 + _GROWTH)
            self._least, self._most = min(self._least, size), max(self._most, size)
            return
        self.is_alike = name.endswith(_PROSE) and self._says_nothing_more(call) and not _is_item(name, call)
        self.mark, self._least, self._most = mark, size, size

    def is_read_by(self, call: Call) -> bool:
        names = [call.path, *call.text[:300].split()] if call.kind == "read" else []
        return any(digest(name.rpartition("/")[2]) == self.mark for name in names)

    def forget(self) -> None:
        self.mark, self.is_alike = 0, False
        self._words.clear()

    def _says_nothing_more(self, call: Call) -> bool:
        """Whether another file has neither a new part in its name nor many new words."""
        named = self._words.learn(
            {digest(part.decode(), 1) for part in shapes.parts_in(call.path.encode("utf-8", "replace"))}
        )
        words = set(shapes.word_marks(str(call.arguments)))
        return len(self._words.learn(words)) < _NEW_WORDS * len(words) and bool(call.path) and not named


def _is_item(name: str, call: Call) -> bool:
    """Whether the file is about the number in its name, as one of a series from a template is."""
    numbers = set(_NUMBER.regex.findall(name))
    return not numbers.isdisjoint(_NUMBER.regex.findall(str(call.arguments).replace(call.path, "")))
