"""Reading a host's transcript from its end, so that a hook call costs the same however long the run."""

from __future__ import annotations

import os
from collections.abc import Iterator
from itertools import islice
from typing import Any

from unspin.support.json_values import json_object

MAX_TAIL_BYTES = 8 << 20
MAX_TAIL_LINES = 20_000

_FIRST_READ = 1 << 14
_LINE_START = 1000


def records_from_end(path: object, *marks: bytes) -> Iterator[dict[str, Any]]:
    """The JSON lines with one of `marks` near their start, newest first. Broken lines are skipped."""
    if not isinstance(path, str) or not os.path.isfile(path):
        return
    try:
        for line in islice(_lines_from_end(path), MAX_TAIL_LINES):
            start = line[:_LINE_START]
            if any(mark in start for mark in marks) and (
                record := json_object(line.decode(errors="replace"))
            ):
                yield record
    except OSError:
        return


def _lines_from_end(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        position = file.seek(0, os.SEEK_END)
        floor, size, unfinished = max(0, position - MAX_TAIL_BYTES), _FIRST_READ, b""
        while position > floor:
            size = min(size, position - floor)
            position = file.seek(position - size)
            unfinished, *lines = (file.read(size) + unfinished).split(b"\n")
            yield from reversed(lines)
            size *= 2
        if not floor:
            yield unfinished
