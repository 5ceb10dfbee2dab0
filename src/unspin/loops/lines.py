"""From text to statements: comments, indentation and blocks."""

from __future__ import annotations

import re
from collections import deque
from typing import NamedTuple

MAX_LINE_LENGTH = 10_000

_BEFORE_COMMENT = re.compile(r'(?>(?:[^"#]++|"[^"]*+"?)*)')


class LineError(Exception):
    def __init__(self, number: int, cause: str) -> None:
        super().__init__(f"{number}: {cause}")


class Line(NamedTuple):
    number: int
    indent: int
    text: str
    comment: str = ""
    """From the `#` on, with the space before it, if there is one."""

    def match(self, pattern: str) -> re.Match[str] | None:
        return match_words(pattern, self.text)

    def error(self, cause: str) -> LineError:
        return LineError(self.number, cause)


def match_words(pattern: str, text: str) -> re.Match[str] | None:
    """Match the whole text, in any letter case."""
    return re.fullmatch(pattern, text, re.IGNORECASE)


def statements(text: str) -> deque[Line]:
    lines: deque[Line] = deque()
    for number, written in enumerate(text.split("\n"), 1):
        if len(written) > MAX_LINE_LENGTH:
            raise LineError(number, f"this line is longer than the limit of {MAX_LINE_LENGTH:,} characters")
        if "\0" in written or "\x1b" in written:
            raise LineError(
                number, "this line holds a NUL or a colour code; save the file as plain UTF-8 text"
            )
        code = _BEFORE_COMMENT.match(written)
        if code and (statement := _with_plain_spaces(code[0]).strip()):
            lines.append(
                Line(
                    number,
                    len(written) - len(written.lstrip()),
                    statement,
                    written[len(code[0].rstrip()) :].rstrip(),
                )
            )
    return lines


def _with_plain_spaces(code: str) -> str:
    """Replace no-break spaces outside quotes, which text pasted from a web page often has."""
    parts = code.split('"')
    parts[::2] = [part.replace("\xa0", " ") for part in parts[::2]]
    return '"'.join(parts)


def take_block(lines: deque[Line], header: Line) -> deque[Line]:
    """Remove and return the leading lines that are deeper than the header. They need not line up."""
    block: deque[Line] = deque()
    while lines and lines[0].indent > header.indent:
        block.append(lines.popleft())
    return block
