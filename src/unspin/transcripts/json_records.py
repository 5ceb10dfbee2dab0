"""The JSON values in a file, whether it holds one a line or is one document."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from itertools import chain, pairwise
from typing import Any, TextIO

from unspin.engine.text import without_terminal_codes
from unspin.transcripts.skips import Skips, Unreadable

MAX_LINE = 64 << 20
MAX_DOCUMENT = 256 << 20
MAX_LINES_BEFORE_JSON = 1000

Record = tuple[int | None, Any]
"""The line on which a value starts, and the value."""

_LINES_TO_TELL = 8
_BLANKS = re.compile(r"\s*")
_OPENS_DOCUMENT = re.compile(r'[\s\[]*+(?:\{\s*(?:"|$)|$)')
_decoder = json.JSONDecoder(strict=False)
_NOT_JSON = (ValueError, RecursionError)


def json_records(text: TextIO, skips: Skips) -> Iterator[Record]:
    """The values in a text. Bad lines go to `skips`, except a cut last one, which may still be written."""
    lines = numbered_lines(text, skips)
    for number, line in lines:
        if _OPENS_DOCUMENT.match(line) and not _is_json(line.rstrip().removesuffix(",")):
            opening = _opening(chain([(number, line)], lines))
            if _is_damaged_log([line for _, line in opening]):
                yield from _line_values(chain(opening, lines), skips)
            else:
                yield from _documents(_whole(_joined(opening), text), number, skips)
            return
        values = list(_line_values(iter([(number, line)]), skips))
        if values:
            yield from values
            yield from _line_values(lines, skips)
        elif number >= MAX_LINES_BEFORE_JSON:
            return


def numbered_lines(text: TextIO, skips: Skips) -> Iterator[tuple[int, str]]:
    number = 0
    while line := text.readline(MAX_LINE):
        number += 1
        if len(line) == MAX_LINE and not line.endswith("\n"):
            skips.line(number, f"longer than the limit of {MAX_LINE >> 20} MiB")
            while line and not line.endswith("\n"):
                line = text.readline(1 << 20)
        elif not line.isspace():
            yield number, line


def plain(line: str) -> str:
    """A line without the codes that a terminal or `script` has added."""
    return without_terminal_codes(line).removeprefix("^D").lstrip("\x04\x08")


def _line_values(lines: Iterator[tuple[int, str]], skips: Skips) -> Iterator[Record]:
    for number, line in lines:
        try:
            value = _decoder.decode(line)
        except _NOT_JSON:
            yield from _salvaged(number, line, skips)
        else:
            yield number, value


def _salvaged(number: int, line: str, skips: Skips) -> Iterator[Record]:
    # Joining files leaves byte order marks in the middle, a crash zero bytes, and splitting an array commas.
    bare = plain(line).strip("\ufeff\0\x1a\x1e \t\n,")
    try:
        if bare:
            yield number, _decoder.decode(bare)
    except _NOT_JSON as error:
        if bare == "{" or not bare.startswith("{"):
            skips.plain_line(number)
        elif line.endswith("\n") or isinstance(error, RecursionError):
            skips.line(number, _fault(error))


def _opening(lines: Iterator[tuple[int, str]]) -> list[tuple[int, str]]:
    opening, size = [], 0
    for number, line in lines:
        opening.append((number, line))
        size += len(line)
        if len(opening) > _LINES_TO_TELL or size > MAX_LINE:
            break
    return opening


def _is_damaged_log(opening: list[str]) -> bool:
    """Whether these are damaged JSON lines. A document never has two whole objects on adjacent lines."""
    whole = [line.startswith("{") and _is_json(line) for line in opening]
    return any(map(all, pairwise([*whole, len(opening) <= _LINES_TO_TELL])))


def _joined(lines: list[tuple[int, str]]) -> str:
    """The lines as one text, with their blank lines restored so that an error gets its true line number."""
    return lines[0][1] + "".join(
        "\n" * (after - before - 1) + line for (before, _), (after, line) in pairwise(lines)
    )


def _whole(opening: str, text: TextIO) -> str:
    pieces, size = [opening], len(opening)
    while piece := text.read(1 << 20):
        size += len(piece)
        if size > MAX_DOCUMENT:
            raise Unreadable(f"a JSON document larger than the limit of {MAX_DOCUMENT >> 20} MiB")
        pieces.append(piece)
    return "".join(pieces)


def _documents(text: str, number: int, skips: Skips) -> Iterator[Record]:
    """Values that span lines: usually one, but `jq` prints one after another."""
    first_line, position = number, 0
    while blanks := _BLANKS.match(text, position):
        start = blanks.end()
        if start == len(text):
            return
        number += text.count("\n", position, start)
        try:
            value, position = _decoder.raw_decode(text, start)
        except _NOT_JSON as error:
            skips.rest(_fault(error), first_line + getattr(error, "lineno", 1) - 1)
            return
        yield number, value
        number += text.count("\n", start, position)


def _is_json(line: str) -> bool:
    try:
        _decoder.decode(line)
    except _NOT_JSON:
        return False
    return True


def _fault(error: Exception) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not valid JSON: {error.msg.removesuffix(' at').removesuffix(' starting').lower()}"
    return "JSON nested too deeply" if isinstance(error, RecursionError) else "a number is too long"
