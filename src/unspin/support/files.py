"""Reading the files that people write, and writing files atomically."""

from __future__ import annotations

import codecs
import contextlib
import os
import re
import stat
from typing import Any

from unspin.engine.text import LazyPattern
from unspin.errors import BadInput, Unavailable
from unspin.support.json_values import json_object

MAX_WRITTEN_BYTES = 1 << 20
_DEEPEST_KEY = 100
_KEY_PART = r"""(?:[\w-]++|"[^"]{0,200}+"|'[^']{0,200}+')[ \t]*+\.[ \t]*+"""
_DEEP_KEY = LazyPattern(rf"(?:^|[\[{{,])[ \t]*+(?:{_KEY_PART}){{{_DEEPEST_KEY}}}")

StrPath = str | os.PathLike[str]


def encoding_of(start: bytes) -> str:
    """The encoding of a log or a settings file that starts with these bytes: UTF-8, or UTF-16 by its BOM."""
    return "utf-16" if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def decode_text(data: bytes, name: object, encoding: str = "utf-8-sig") -> str:
    """Decode UTF-8, with or without a BOM. Line ends become `\\n`."""
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise BadInput(f"{name}:{line}: this is not UTF-8 text; save the file as UTF-8") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_bytes(path: StrPath, limit: int = MAX_WRITTEN_BYTES) -> bytes:
    try:
        with open(path, "rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise BadInput(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise BadInput(f"{path}: larger than the limit of {limit // 1024:,} KiB")
    return data


def read_text(path: StrPath, limit: int = MAX_WRITTEN_BYTES) -> str:
    return decode_text(read_bytes(path, limit), path)


def read_settings_text(path: StrPath) -> str:
    """The text of an `unspin.toml`. It may be UTF-16, since earlier releases stored `expected` entries so."""
    data = read_bytes(path)
    return decode_text(data, path, encoding_of(data))


def read_object(path: str, limit: int = MAX_WRITTEN_BYTES) -> dict[str, Any]:
    """The object in another program's JSON or `.toml` file, or an empty one if it cannot be read."""
    try:
        text = read_text(path, limit) if os.path.isfile(path) else ""
        return parse_toml(text, path) if path.endswith(".toml") else json_object(text)
    except BadInput:
        return {}


def parse_toml(text: str, name: object) -> dict[str, Any]:
    import tomllib

    # The parser's memory grows with the square of a dotted key's length.
    for number, line in enumerate(text.split("\n"), 1):
        if line.count(".") > _DEEPEST_KEY and _DEEP_KEY.regex.search(line):
            raise BadInput(f"{name}:{number}: not valid TOML: nested too deeply")
    try:
        return tomllib.loads(text)
    except ValueError as error:
        raise BadInput(_toml_message(str(error), text, name)) from None
    except RecursionError:
        raise BadInput(f"{name}: not valid TOML: nested too deeply") from None


def _toml_message(error: str, text: str, name: object) -> str:
    """The parser's error, beginning with `file:line`. Before Python 3.14 only its text has the place."""
    if found := re.fullmatch(r"(.*) \(at line (\d+), column (\d+)\)", error):
        line, column = int(found[2]), int(found[3])
        is_no_break = text.split("\n")[line - 1].startswith("\xa0", column - 1)
        cause = "a no-break space stands in place of a plain one" if is_no_break else found[1]
        return f"{name}:{line}: not valid TOML: {cause} (at column {column})"
    last_line = text.rstrip().count("\n") + 1
    place = f"{name}:{last_line}" if error.endswith("(at end of document)") else name
    return f"{place}: not valid TOML: {error}"


def folded_key(key: str) -> str:
    """A TOML key in lower case and with `_` for `-`, so that `Max-Steps` is `max_steps`."""
    return key.lower().replace("-", "_")


def write_atomically(path: StrPath, content: str | bytes, *, private: bool = False) -> None:
    """Replace the file in one step. A link is followed, and permissions are kept unless `private`."""
    target = os.path.realpath(path)
    draft = f"{target}.{os.urandom(4).hex()}.tmp"
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    try:
        os.makedirs(os.path.dirname(target), exist_ok=True)
        with open(
            draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600 if private else 0o666)
        ) as file:
            if not private and os.path.exists(target):
                os.chmod(draft, stat.S_IMODE(os.stat(target).st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        with contextlib.suppress(OSError):
            os.unlink(draft)
        raise Unavailable(f"{path}: cannot be written: {error.strerror}") from None


def append_entry(path: StrPath, entry: str) -> None:
    """Append the entry in one write, on a line of its own and with the file's line ends."""
    data = entry.encode("utf-8", "replace")
    try:
        os.makedirs(os.path.dirname(path) or os.curdir, exist_ok=True)
        with open(path, "a+b", buffering=0) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 4096))
            end = file.read()
            if end and not end.endswith(b"\n"):
                data = b"\n" + data
            file.write(data.replace(b"\n", b"\r\n") if b"\r\n" in end else data)
    except OSError as error:
        raise Unavailable(f"{path}: cannot be written: {error.strerror}") from None


def remove_file(path: StrPath) -> None:
    """Remove a file, and its folder if that is left empty."""
    try:
        os.unlink(path)
    except OSError as error:
        raise Unavailable(f"{path}: cannot be removed: {error.strerror}") from None
    with contextlib.suppress(OSError):
        os.rmdir(os.path.dirname(path))


def discard_output(descriptor: int) -> None:
    """Silence a stream whose reader has left, as `head` does, so that the command can go on."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)
