"""The shape of a result: its words without numbers, ids, element refs and the words of its own call."""

from __future__ import annotations

from itertools import filterfalse, islice
from typing import NamedTuple
from zlib import crc32

from unspin.engine.observe.calls import Call
from unspin.engine.patterns import cues

_SEPARATORS = b"\t\n\r \"'`()[]{}<>,;:=/\\?&$%!"
_JOINERS = b".-_"


def _table(separators: bytes, *, lettered: bool) -> bytes:
    """With `lettered`, every other sign becomes a letter, so that `isalpha` means "has no digit"."""
    return bytes(
        32 if byte in separators else 97 + byte % 26 if lettered and not bytes([byte]).isalnum() else byte
        for byte in range(256)
    )


_WORDS = _table(_SEPARATORS + _JOINERS, lettered=True)
# On a page, a number in brackets or after an underscore is the ref of an element.
_WORDS_OF_A_PAGE = _table((_SEPARATORS + _JOINERS).translate(None, b"[]_"), lettered=True)
_NAMES = _table(_SEPARATORS + b"|*#@^", lettered=False).lower()
# A longer result is like another only if it is equal. Comparing its words is slow, and stopped no real run.
_LONGEST_OUTPUT, _LONGEST_PAGE = 2000, 4000
_LONGEST_CALL = 2000
_LONGEST_LIST = 12_000
_MOST_NAMES = 500
_MOST_FIGURES = 12
_LONGEST_NAMES = 600
_SEVERAL = 3
_LONGEST_LABEL = 12
_MOST_LINES = 400
_TAIL = 1200


class Shape(NamedTuple):
    words: int
    """Equal for results that differ only in their values."""
    answer: int
    """Equal for those that also agree in the numbers that the call did not give."""
    numbers: list[bytes]
    is_prose: bool
    """Whether a page has far more words than numbers, unlike a table of figures or the board of a game."""


def shape_of(plain: bytes, asked: bytes, *, as_set: bool, echoed: frozenset[int] = frozenset()) -> Shape:
    """The shape of a result without noise. `echoed` has the checksums of further words to leave out."""
    if len(plain) > (_LONGEST_OUTPUT if as_set else _LONGEST_PAGE):
        return Shape(mark := crc32(plain), mark, [], False)
    table = _WORDS if as_set else _WORDS_OF_A_PAGE
    # A drawing, such as a maze, is made of runs of dots.
    words = plain.replace(b"..", b"zz").translate(table).split()
    asked_words = set(asked.translate(table).split())
    numbers = list(filterfalse(asked_words.__contains__, filter(bytes.isdigit, words)))
    if as_set:
        marks = map(crc32, filter(bytes.isalpha, set(words) - asked_words))
        mark, is_prose = sum(set(marks) - echoed if echoed else marks) & 0xFFFFFFFF, False
    else:
        names = list(filterfalse(asked_words.__contains__, filter(bytes.isalpha, words)))
        mark, is_prose = crc32(b" ".join(names)), len(names) > 3 * len(numbers)
    return Shape(mark, crc32(b" ".join(numbers), mark), numbers, is_prose)


def parts_of_page(plain: bytes, shape: Shape) -> set[int]:
    """The checksums of a page's lines without their digits, and of the numbers that it shows."""
    lines = plain.translate(None, b"0123456789 \t\r").split(b"\n", _MOST_LINES)
    return {*map(crc32, lines), *map(crc32, shape.numbers[:_MOST_LINES])}


def asked_in(call: Call) -> bytes:
    """The words of a call, without the names of its arguments."""
    arguments = call.arguments
    values = arguments.values() if isinstance(arguments, dict) else [arguments]
    text = call.text or " ".join(str(value)[:_LONGEST_CALL] for value in values)
    return text[:_LONGEST_CALL].encode("utf-8", "replace")


def word_marks(text: str, without: str = "") -> frozenset[int]:
    """The checksums of the words of `text` that are not among those of `without`."""
    words = _words(text)
    return frozenset(map(crc32, set(words).difference(_words(without)) if without else words))


def _words(text: str) -> list[bytes]:
    return text[:_LONGEST_CALL].encode("utf-8", "replace").translate(_WORDS).split()


def names_in(data: bytes) -> list[bytes]:
    """Whole names, such as `acme-logs` or `a.png`, each once and in lower case."""
    names = dict.fromkeys(data[:_LONGEST_LIST].translate(_NAMES).split())
    return [name.strip(b".") for name in islice(names, _MOST_NAMES)]


def parts_in(data: bytes) -> list[bytes]:
    """The parts that names are made of: `getUser_v2` has get, user, v and 2."""
    parts = cues.NAME_PART.regex.findall(data[:_LONGEST_NAMES].decode("latin-1"))
    return " ".join(parts).encode().lower().split()


def ids_in(text: str) -> list[bytes]:
    """The ids in a result that has several, such as a batch from a queue. A single id only tags a request."""
    ids = cues.ID.regex.findall(text, 0, _TAIL)
    return [each.encode() for each in ids] if len(set(ids)) >= _SEVERAL else []


def figures_in(text: str, echoed: frozenset[int]) -> list[float]:
    """The last numbers of a failure that may measure something.

    One that the agent itself gave is 0, and a time is negative, since it is better only if it falls.
    """
    tail = text[-_TAIL:]
    found = (
        each
        for each in reversed(list(cues.FIGURE.regex.finditer(tail)))
        if not cues.NO_MEASURE.regex.search(tail, max(0, each.start() - _LONGEST_LABEL), each.start())
    )
    return [
        float(each[0].replace(",", "")) * (-1 if each[1] else 1) * echoed.isdisjoint(word_marks(each[0]))
        for each in islice(found, _MOST_FIGURES)
    ][::-1]


def position_in(text: str) -> int:
    """The first line number that a failure names, or 0. It rises as an agent fixes a file from the top."""
    found = cues.POSITION.regex.search(text, 0, _TAIL)
    return int(found[1]) if found else 0


def share_in(text: str) -> int:
    """The last progress figure in the text, such as `45%` or `3 of 12`, in millionths. 0 if it has none."""
    for done, whole in reversed(cues.SHARE.regex.findall(text[-_TAIL:])):
        if (share := float(done) / (float(whole or 100) or 1)) <= 1:
            return round(share * 1_000_000)
    return 0
