"""Reading the attempts that `unspin check` is given. No message repeats any of the input."""

from __future__ import annotations

import json
import sys

from unspin.engine.checker import fault_of
from unspin.errors import BadInput
from unspin.support.files import decode_text, read_text

MAX_BYTES = 1 << 20
MAX_LINE_BYTES = 16 << 10


class _DuplicateKey(Exception):
    pass


def read_attempts(path: str) -> list[dict[str, object]]:
    """The attempts in a file, or on stdin for `-`."""
    if path != "-":
        return parse_attempts(read_text(path, MAX_BYTES), path)
    data = sys.stdin.buffer.read(MAX_BYTES + 1) if sys.stdin else b""
    if len(data) > MAX_BYTES:
        raise BadInput(f"stdin: larger than the limit of {MAX_BYTES >> 10:,} KiB")
    return parse_attempts(decode_text(data, "stdin"), "stdin")


def parse_attempts(text: str, name: str) -> list[dict[str, object]]:
    attempts = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            if len(line.encode()) > MAX_LINE_BYTES:
                raise BadInput(f"longer than the limit of {MAX_LINE_BYTES >> 10} KiB")
            if line.strip():
                attempts.append(_parse_attempt(line))
        except BadInput as cause:
            raise BadInput(f"{name}:{number}: {cause}") from None
    return attempts


def _parse_attempt(line: str) -> dict[str, object]:
    try:
        attempt: dict[str, object] = json.loads(line, object_pairs_hook=_without_duplicates)
    except _DuplicateKey:
        raise BadInput("duplicate key; give each field once") from None
    except json.JSONDecodeError as error:
        raise BadInput(f"not valid JSON at column {error.colno}; write one object on each line") from None
    except (ValueError, RecursionError):
        raise BadInput("a value is nested too deeply, or a number is too long") from None
    if fault := fault_of(attempt):
        raise BadInput(fault)
    return attempt


def _without_duplicates(pairs: list[tuple[str, object]]) -> dict[str, object]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        raise _DuplicateKey
    return fields
