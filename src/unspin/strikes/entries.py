"""The lines of a ledger. Another tool reads and writes them too, so keys may be added, but no kinds."""

from __future__ import annotations

import codecs
import json
from collections.abc import Iterator
from typing import Any

from unspin.engine.text import unknown_name
from unspin.errors import BadInput, Unavailable
from unspin.support.files import decode_text
from unspin.support.json_values import text_field

Entry = dict[str, Any]
"""One line of a ledger. `kind` and `check` are valid; any other key may be missing, or of any type."""

VERSION = 2
KINDS = ("strike", "pass", "reset")
MAX_LEDGER_BYTES = 64 << 20
MAX_LINES = 500_000
MAX_LINE_CHARACTERS = 1 << 20

_MERGE_MARKERS = ("<<<<<<<", "|||||||", "=======", ">>>>>>>")
_ADVICE = "Repair or delete that line; nothing is counted until then."
_MERGE_ADVICE = (
    "Delete the marker lines and keep the entries of both sides. "
    "`strikes.jsonl merge=union` in .gitattributes prevents this."
)


class _NoEntry(Exception):
    pass


def read_bytes(path: str) -> bytes:
    """The ledger's content, which is empty if there is no such file yet."""
    try:
        with open(path, "rb") as file:
            data = file.read(MAX_LEDGER_BYTES + 1)
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise Unavailable(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > MAX_LEDGER_BYTES:
        raise _too_large(path)
    return data


def parse_entries(data: bytes, path: str) -> Iterator[Entry]:
    """The entries in order. Raises Unavailable at a bad line, since skipping it could give a wrong count."""
    decode = json.JSONDecoder().raw_decode
    lines = _decoded(data, path).removesuffix("\n").split("\n", MAX_LINES)
    if len(lines) > MAX_LINES:
        raise _too_large(path)
    for number, line in enumerate(lines, 1):
        # A union merge can leave a byte-order mark in the middle of the file.
        if not (line := line.strip(" \t\ufeff")):
            continue
        try:
            if len(line) > MAX_LINE_CHARACTERS:
                raise _NoEntry(f"it is longer than {MAX_LINE_CHARACTERS:,} characters")
            value, end = decode(line)
            if end < len(line):
                raise _NoEntry("more text follows the JSON value")
            entry = value if _is_entry(value) else _tidied(value)
        except _NoEntry as cause:
            raise Unavailable(f"{path}:{number}: this line is not an entry ({cause}). {_ADVICE}") from None
        except (ValueError, RecursionError):
            if line.startswith(_MERGE_MARKERS):
                raise Unavailable(f"{path}:{number}: this line is a merge marker. {_MERGE_ADVICE}") from None
            raise Unavailable(f"{path}:{number}: this line is torn, or is not JSON. {_ADVICE}") from None
        yield entry


def line_to_append(entry: Entry, data: bytes) -> bytes:
    """The bytes that add `entry` to a ledger that holds `data`, with that ledger's own line end."""
    line_end = b"\r\n" if data.endswith(b"\r\n") else b"\n"
    lacks_line_end = data not in (b"", codecs.BOM_UTF8) and not data.endswith(b"\n")
    return (line_end if lacks_line_end else b"") + json.dumps(entry).encode("ascii") + line_end


def _too_large(path: str) -> Unavailable:
    limits = f"{MAX_LEDGER_BYTES >> 20} MiB or {MAX_LINES:,} lines"
    return Unavailable(f"{path}: larger than the limit of {limits}. Move it aside to start anew.")


def _decoded(data: bytes, path: str) -> str:
    try:
        return decode_text(data, path)
    except BadInput as error:
        raise Unavailable(f"{error}, or delete a torn line.") from None


def _is_entry(value: Any) -> bool:
    return (
        type(value) is dict
        and value.get("kind") in KINDS
        and type(name := value.get("check")) is str
        and name.strip() != ""
    )


def _tidied(value: object) -> Entry:
    """Normalise a hand-typed entry, whose keys and kind may be in another letter case."""
    if not isinstance(value, dict):
        raise _NoEntry("it is not a JSON object")
    entry = {key.strip().lower(): item for key, item in value.items()}
    entry["kind"] = kind = text_field(entry, "kind").strip().lower()
    if kind not in KINDS:
        from unspin.engine.secrets import excerpt

        raise _NoEntry(unknown_name("kind", excerpt(kind, 60), KINDS) if kind else 'it has no "kind"')
    if not _is_entry(entry):
        raise _NoEntry('it has no name under "check"')
    return entry
