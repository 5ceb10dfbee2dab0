"""Opening a file by its content: compressed or not, text or a database."""

from __future__ import annotations

import contextlib
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Generator, Iterator

from unspin.support.files import encoding_of
from unspin.transcripts.json_records import Record, json_records, numbered_lines, plain
from unspin.transcripts.skips import NO_TRANSCRIPT, Skips, Unreadable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STDIN = "-"

_GZIP_MARK = b"\x1f\x8b"
_ZSTD_MARK = b"\x28\xb5\x2f\xfd"  # Codex compresses sessions that are a week old.
_DATABASE_MARK = b"SQLite format 3\0"
_HEAD_BYTES = 16_384
_OPENS_JSON = re.compile(r"[\s\[]*+\{")
_DUMP_MARKS = ("BEGIN TRANSACTION;", "PRAGMA ", "CREATE TABLE ")


def open_file(path: str) -> io.BufferedReader:
    try:
        return open(0, "rb", closefd=False) if path == STDIN else open(path, "rb")
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from None


def text_head(path: str) -> str | None:
    """The start of a text file. None for JSON, binary data, or a stream that can be read only once."""
    if path == STDIN or not os.path.isfile(path):
        return None
    head = None
    with open_file(path) as file, _faults_noted(Skips()):  # Reading its records will name a fault.
        start = _unpacked(file).read(_HEAD_BYTES)
        head = start.decode(encoding_of(start), "replace")
    if head is None or _OPENS_JSON.match(head) or "\0" in head[:512]:
        return None
    return "".join(plain(line) + "\n" for line in head.splitlines())


def read_lines(file: io.BufferedReader, skips: Skips) -> Generator[Record]:
    """The lines of a text, without terminal codes."""
    with _faults_noted(skips):
        data = _unpacked(file)
        text = io.TextIOWrapper(data, encoding_of(data.peek(512)[:512]), "replace")
        for number, line in numbered_lines(text, skips):
            if "\0" in line and number == 1:
                raise Unreadable(f"{NO_TRANSCRIPT}: it is not text")
            yield number, plain(line)


def read_records(file: io.BufferedReader, skips: Skips) -> Generator[Record]:
    with _faults_noted(skips):
        data = _unpacked(file)
        is_plain = data is file and isinstance(file.name, str) and file.seekable()
        yield from _records(data, file.name if is_plain else None, skips)


def _unpacked(file: io.BufferedReader) -> io.BufferedReader | gzip.GzipFile | zstd.ZstdFile:
    mark = file.peek(len(_ZSTD_MARK))
    if mark.startswith(_GZIP_MARK):
        return gzip.GzipFile(fileobj=file)
    return zstd.ZstdFile(file) if mark.startswith(_ZSTD_MARK) else file


@contextlib.contextmanager
def _faults_noted(skips: Skips) -> Iterator[None]:
    """A fault midway ends the reading and is noted in `skips`, so what came before it still counts."""
    try:
        yield
    except EOFError:
        skips.rest("the compressed data ends early")
    except (gzip.BadGzipFile, zlib.error, zstd.ZstdError):
        skips.rest("the compressed data is damaged")
    except UnicodeError:
        skips.rest("the UTF-16 text is damaged")
    except OSError as error:
        skips.rest(f"cannot be read: {error.strerror}")


def _records(
    data: io.BufferedReader | gzip.GzipFile | zstd.ZstdFile, plain_path: str | None, skips: Skips
) -> Iterator[Record]:
    start = data.peek(512)[:512]
    if start.startswith(_DATABASE_MARK):
        from unspin.transcripts.opencode_database import database_records

        return database_records(plain_path or data, skips)
    encoding = encoding_of(start)
    if not start:
        raise Unreadable(f"{NO_TRANSCRIPT}: it is empty")
    opening = start.decode(encoding, "replace").lstrip()
    if "\0" in opening and not opening.startswith("{"):
        raise Unreadable(f"{NO_TRANSCRIPT}: it is not text")
    text = io.TextIOWrapper(data, encoding, "replace")
    if opening.startswith(_DUMP_MARKS):
        from unspin.transcripts.opencode_database import dump_records

        return dump_records(text, skips)
    return json_records(text, skips)
