"""Opening a file by its content: compressed or not, text or a database."""

from __future__ import annotations

import gzip
import io
import sys
import zlib
from collections import deque
from collections.abc import Generator, Iterator

from unspin.support.files import encoding_of
from unspin.transcripts.json_records import Record, json_records
from unspin.transcripts.skips import NO_TRANSCRIPT, Skips, Unreadable

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

STDIN = "-"

_GZIP_MARK = b"\x1f\x8b"
_ZSTD_MARK = b"\x28\xb5\x2f\xfd"  # Codex compresses sessions that are a week old.
_DATABASE_MARK = b"SQLite format 3\0"
_DUMP_MARKS = ("BEGIN TRANSACTION;", "PRAGMA ", "CREATE TABLE ")


def open_file(path: str) -> io.BufferedReader:
    try:
        return open(0, "rb", closefd=False) if path == STDIN else open(path, "rb")
    except OSError as error:
        raise Unreadable(f"cannot be read: {error.strerror}") from None


def last_text(file: io.BufferedReader) -> str:
    """The end of a text file, however long that is."""
    text = io.TextIOWrapper(file, encoding_of(file.peek(512)[:512]), "replace")
    end = "".join(deque(iter(lambda: text.read(1 << 16), ""), maxlen=2))
    if "\0" in end:
        raise Unreadable(f"{NO_TRANSCRIPT}: it is not text")
    return end


def read_records(file: io.BufferedReader, skips: Skips) -> Generator[Record]:
    """A fault midway ends the records and is noted in `skips`, so what came before it still counts."""
    try:
        mark = file.peek(len(_ZSTD_MARK))
        if mark.startswith(_GZIP_MARK):
            yield from _records(gzip.GzipFile(fileobj=file), None, skips)
        elif mark.startswith(_ZSTD_MARK):
            yield from _records(zstd.ZstdFile(file), None, skips)
        else:
            yield from _records(
                file, file.name if isinstance(file.name, str) and file.seekable() else None, skips
            )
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
