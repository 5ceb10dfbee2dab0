"""What an edit takes out of a file and what it puts in, so that rework can be told from new work."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple
from zlib import crc32

from unspin.engine.observe.calls import Call
from unspin.engine.observe.writes import written_paths
from unspin.engine.text import LazyPattern, digest

_OLD_AND_NEW = (
    ("old_string", "new_string"),
    ("old_str", "new_str"),
    ("oldString", "newString"),
    ("oldText", "newText"),
    ("old_text", "new_text"),
    ("old", "new"),
    ("search", "replace"),
)
# A shorter text, such as `pass` or `}`, stands in too many places to be one place.
_DISTINCT_LENGTH = 12
_LONGEST_PATCH = 50_000
_MOST_LINES = 100
_LONGEST_SWAP = 1000
_ONLY_WORDS = bytes(
    byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256)
)
_SWITCHES = (b"true", b"false", b"on", b"off", b"yes", b"no", b"none", b"null")
_SED = LazyPattern(
    r"""\b(?:sed|perl) [^"'\n]{0,40}(?:(?:''|"") )?["']"""
    r"(?:[\d,]{0,12}s([/|#@])(?P<old>(?>(?:\\.|(?!\1).)+))\1(?P<new>(?>(?:\\.|(?!\1).)*))\1"
    r"""|/(?P<deleted>(?>(?:\\.|[^/])+))/[^"']{0,80}d["'])"""
)
# Stored fingerprints hold the name that this finds, so it cannot give way to the shell parser.
_REDIRECTED = LazyPattern(r"(?<![>\d&])> ?(?!/dev/)[\"']?(?:[\w.~/-]*/)?([\w.-]+)")


class Change(NamedTuple):
    leaves: int
    """The checksum of the text that it replaces."""
    reaches: int
    """The checksum of the new text."""
    is_empty: bool
    removes: set[int]
    """The checksums of the lines that it takes out."""
    adds: set[int]
    swap: int
    """Equal for edits that replace the same words anywhere, as in a rename. 0 if very short or long."""


def change_of(call: Call) -> Change | None:
    texts, path = old_and_new(call.arguments), digest(call.path)
    # Some agents edit only with sed. Without its texts, a second edit of one file would count as rework.
    if call.command and not texts and (texts := _sides_of_sed(call.text)):
        path = digest(" ".join(written_paths(call)))
    return _change(*texts, path) if texts else None


@lru_cache(maxsize=1)  # Several rules ask about each step.
def _change(old_text: str, new_text: str, path: int) -> Change:
    old, new = digest(old_text, path), digest(new_text, path)
    before, after = _distinct_lines(old_text, path), _distinct_lines(new_text, path)
    return Change(old, new, old == new, before - after, after - before, _swap(old_text, new_text))


def written_file(call: Call) -> str:
    """The name of the file that this edit writes whole, if it does."""
    if call.command:
        found = _REDIRECTED.regex.search(call.text, 0, 500)
        return found[1] if found else ""
    verb = f"{call.tool} {call.arguments.get('command') if isinstance(call.arguments, dict) else ''}".lower()
    # A long document is written in many parts, which are no drafts of one text.
    return "" if "append" in verb or "insert" in verb else call.path.rpartition("/")[2]


def _swap(old: str, new: str) -> int:
    if not _DISTINCT_LENGTH <= max(len(old), len(new)) <= _LONGEST_SWAP:
        return 0
    before, after = _words(old), _words(new)
    # To change one number or switch after another is guessing, and no rename.
    if all(word[:1].isdigit() or word.lower() in _SWITCHES for word in before ^ after):
        return 0
    return crc32(b" ".join([*sorted(before - after), b">", *sorted(after - before)]))


def _words(text: str) -> set[bytes]:
    return set(text.encode("utf-8", "replace").translate(_ONLY_WORDS).split())


def _distinct_lines(text: str, path: int) -> set[int]:
    lines = text.encode("utf-8", "replace").translate(None, b" \t").split(b"\n", _MOST_LINES)[:_MOST_LINES]
    return {crc32(line, path) for line in lines if len(line) >= _DISTINCT_LENGTH}


def old_and_new(arguments: object) -> tuple[str, str] | None:
    if isinstance(arguments, str):
        return _sides_of_patch(arguments)
    if not isinstance(arguments, dict):
        return None
    for old, new in _OLD_AND_NEW:
        if old in arguments:
            return str(arguments[old]), str(arguments.get(new) or "")
    for value in arguments.values():
        # `MultiEdit`, and the edit tools of pi and of file servers, take a list of `edits`.
        if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
            return old_and_new({name: text for name, text in value[0].items() if isinstance(text, str)})
        if isinstance(value, str) and value.startswith("*** Begin Patch"):
            return _sides_of_patch(value)
    return None


def _sides_of_sed(command: str) -> tuple[str, str] | None:
    found = _SED.regex.search(command, 0, _LONGEST_SWAP) if "-i" in command or "-pi" in command else None
    if found is None:
        return None
    return (found["old"] or found["deleted"]).replace("\\", ""), (found["new"] or "").replace("\\", "")


@lru_cache(maxsize=1)
def _sides_of_patch(patch: str) -> tuple[str, str] | None:
    # A patch that only renames a file has equal sides, and would count as an edit without effect.
    if len(patch) > _LONGEST_PATCH or "\n*** Update File: " not in patch or "\n*** Move to: " in patch:
        return None
    lines = patch.split("\n")
    old = [line[1:] for line in lines if line[:1] in " -"]
    new = [line[1:] for line in lines if line[:1] in " +"]
    return "\n".join(old), "\n".join(new)
