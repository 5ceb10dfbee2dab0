"""Adding to a list in a TOML file that a person wrote, and leaving all else in it as it is."""

from __future__ import annotations

import codecs
import json
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from unspin.errors import BadInput, Unavailable
from unspin.support.files import encoding_of, parse_toml, read_text, write_atomically
from unspin.support.paths import state_folder

_TURN_SECONDS = 30
_TOKEN = re.compile(
    r"""#[^\n]*"""
    r'''|"""(?:[^\\]|\\.)*?"{3,5}'''
    r"""|'''.*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'|[\w-]+|\S""",
    re.DOTALL,
)
_MARKS = ((codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_LE, "utf-16-le"), (codecs.BOM_UTF16_BE, "utf-16-be"))


@contextmanager
def turn_to_write() -> Iterator[None]:
    """Writers of settings take turns. SQLite's lock works everywhere, and ends with its process."""
    path = os.path.join(state_folder(), "settings.lock")
    try:
        os.makedirs(state_folder(), mode=0o700, exist_ok=True)
        with closing(sqlite3.connect(path, _TURN_SECONDS, isolation_level=None)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield
    except (OSError, sqlite3.Error) as error:
        raise Unavailable(f"{path}: cannot be locked: {error}. Nothing was recorded.") from None


def add_to_list(path: str, key: str, entries: Sequence[str], *, note: str, heading: str) -> None:
    """Add texts to the top-level list `key`, each with the comment `note`. A new list gets `heading`."""
    text, data = "", b""
    if os.path.exists(path):
        text = read_text(path)
        with open(path, "rb") as file:
            data = file.read()
    before = parse_toml(text, path)
    name = next((name for name in before if name.lower() == key), key)
    lines = "".join(f"    {_quoted(entry)},  # {note}\n" for entry in entries)
    if name in before:
        text = _extended(text, name, lines)
    else:
        gap = "" if not text.strip() else "\n" if text.endswith("\n") else "\n\n"
        text += f"{gap}# {heading}\n{key} = [\n{lines}]\n"
    old = before.get(name, [])
    if not isinstance(old, list) or parse_toml(text, path) != {**before, name: [*old, *entries]}:
        raise BadInput(
            f"{path}: `{key}` is not a plain list here, so add this to it by hand:\n{lines.rstrip()}"
        )
    mark, encoding = next((pair for pair in _MARKS if data.startswith(pair[0])), (b"", "utf-8"))
    line_end = "\r\n" if "\r\n" in data.decode(encoding_of(data)) else "\n"
    write_atomically(path, mark + text.replace("\n", line_end).encode(encoding))


def _quoted(entry: str) -> str:
    if ('"' in entry or "\\" in entry) and "'" not in entry and entry.isprintable():
        return f"'{entry}'"  # easier to read than escapes
    return json.dumps(entry, ensure_ascii=False).replace("\x7f", "\\u007f")


def _extended(text: str, name: str, lines: str) -> str:
    tokens = [token for token in _TOKEN.finditer(text) if not token[0].startswith("#")]
    words = [token[0] for token in tokens]
    for start, word in enumerate(words):
        if word.strip("\"'") == name and words[start + 1 : start + 3] == ["=", "["]:
            end = words.index("]", start)
            last, close = tokens[end - 1], tokens[end].start()
            comma = "" if last[0] in ("[", ",") else ","
            return f"{text[: last.end()]}{comma}{text[last.end() : close].rstrip()}\n{lines}{text[close:]}"
    return text
