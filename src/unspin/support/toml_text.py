"""Changing one setting in a TOML file that a person wrote, and leaving all else in it as it is."""

from __future__ import annotations

import json
import os
import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from unspin.errors import BadInput, Unavailable
from unspin.support.files import folded_key, parse_toml, read_bytes, read_settings_text, write_atomically
from unspin.support.paths import state_folder

_LOCK_SECONDS = 30
_TOKEN = re.compile(
    r"""#[^\n]*"""
    r'''|"""(?:[^\\]|\\.)*?"{3,5}'''
    r"""|'''.*?'{3,5}|"(?:[^"\\]|\\.)*"|'[^']*'|[\w-]+|\S""",
    re.DOTALL,
)


@contextmanager
def turn_to_write() -> Iterator[None]:
    """Lock the settings against other writers. It uses SQLite, since the plugin has no `filelock`."""
    path = os.path.join(state_folder(), "settings.lock")
    try:
        os.makedirs(state_folder(), mode=0o700, exist_ok=True)
        with closing(sqlite3.connect(path, _LOCK_SECONDS, isolation_level=None)) as lock:
            lock.execute("BEGIN EXCLUSIVE")
            yield
    except (OSError, sqlite3.Error) as error:
        raise Unavailable(f"{path}: cannot be locked: {error}. Nothing was recorded.") from None


def add_to_list(path: str, key: str, entries: Sequence[str], *, note: str, heading: str) -> None:
    """Add texts to the top-level list `key`, each with the comment `note`. A new list gets `heading`."""
    text, before, name = _load(path, key)
    lines = "".join(f"    {_quoted(entry)},  # {note}\n" for entry in entries)
    if name in before:
        text = _with_list_extended(text, name, lines)
    else:
        text = _with_lines_appended(text, f"# {heading}\n{key} = [\n{lines}]\n")
    old = before.get(name, [])
    if not isinstance(old, list) or parse_toml(text, path) != {**before, name: [*old, *entries]}:
        raise BadInput(
            f"{path}: `{key}` is not a plain list here, so add this to it by hand:\n{lines.rstrip()}"
        )
    _save(path, text)


def set_number(path: str, key: str, number: str, *, note: str) -> None:
    """Give the top-level `key` this value. A new line gets the comment `note`."""
    text, before, name = _load(path, key)
    if name in before:
        text = re.sub(rf"""(?m)^(\s*["']?{name}["']?\s*=\s*)[^\s#]+""", rf"\g<1>{number}", text, count=1)
    else:
        text = _with_lines_appended(text, f"{key} = {number}  # {note}\n")
    if parse_toml(text, path) != {**before, name: float(number)}:
        raise BadInput(f"{path}: `{key}` is not a plain number here, so set it to {number} by hand")
    _save(path, text)


def _load(path: str, key: str) -> tuple[str, dict[str, Any], str]:
    """The file's text and values, and the key as it is written there."""
    text = read_settings_text(path) if os.path.exists(path) else ""
    values = parse_toml(text, path)
    return text, values, next((name for name in values if folded_key(name) == key), key)


def _with_lines_appended(text: str, lines: str) -> str:
    return text + ("" if not text.strip() else "\n" if text.endswith("\n") else "\n\n") + lines


def _save(path: str, text: str) -> None:
    """Write the file as UTF-8, with the line ends that it had."""
    is_crlf = os.path.exists(path) and b"\r" in read_bytes(path)
    write_atomically(path, text.replace("\n", "\r\n") if is_crlf else text)


def _quoted(entry: str) -> str:
    if ('"' in entry or "\\" in entry) and "'" not in entry and entry.isprintable():
        return f"'{entry}'"  # easier to read than escapes
    return json.dumps(entry, ensure_ascii=False).replace("\x7f", "\\u007f")


def _with_list_extended(text: str, name: str, lines: str) -> str:
    tokens = [token for token in _TOKEN.finditer(text) if not token[0].startswith("#")]
    words = [token[0] for token in tokens]
    for start, word in enumerate(words):
        if word.strip("\"'") == name and words[start + 1 : start + 3] == ["=", "["]:
            end = words.index("]", start)
            last, close = tokens[end - 1], tokens[end].start()
            comma = "" if last[0] in ("[", ",") else ","
            return f"{text[: last.end()]}{comma}{text[last.end() : close].rstrip()}\n{lines}{text[close:]}"
    return text
