"""The cells of a table's column whose heading speaks of a secret."""

from __future__ import annotations

from collections.abc import Iterator

from unspin.engine.secrets.names import Suspicion, suspicion_of
from unspin.engine.text import LazyPattern

_HINTS = ("pass", "secret", "token", "key", "pwd")
_HEADINGS = LazyPattern(
    r'(?m)(?:^|(?<=: "))[ |│]{0,9}+"?[\w -]{1,40}+"?(?P<separator>[,;|│\t])'
    r'(?>(?:[\w" -]{1,60}+(?P=separator)){0,40})[\w" -]{0,60}+$'
)


def secret_cells(text: str, lowered: str) -> Iterator[tuple[int, int]]:
    """Where each such cell starts and ends. The table goes on while its lines have as many cells."""
    end = 0
    if "\n" not in text or not any(map(lowered.__contains__, _HINTS)):
        return
    while headings := _HEADINGS.regex.search(text, end):
        separator, end = headings["separator"], headings.end()
        names = [name.strip(' "') for name in headings[0].split(separator)]
        is_secret = [suspicion_of(name) is Suspicion.SURE and name.count(" ") < 3 for name in names]
        # A list of names in source code has one on each line, or a comma at the end.
        while any(is_secret) and (names[-1] or separator in "|│") and end < len(text):
            last = text.find("\n", end + 1)
            line = text[end + 1 : last if last >= 0 else None]
            if line.count(separator) == len(names) - 1:
                yield from _cells(line.split(separator), is_secret, end + 1)
            elif not line or line.strip("-+=─┼├┤ "):
                break
            end += 1 + len(line)


def _cells(cells: list[str], is_secret: list[bool], start: int) -> Iterator[tuple[int, int]]:
    for cell, wanted in zip(cells, is_secret, strict=True):
        if wanted and cell.strip("-:= "):
            yield start + len(cell) - len(cell.lstrip()), start + len(cell.rstrip())
        start += len(cell) + 1
