"""OpenCode's database, or a SQL dump of it, as the records that `opencode export` prints.

The database also holds the user's credentials, so SQLite itself is told to refuse all but three tables.
"""

from __future__ import annotations

import contextlib
import io
import json
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

from unspin.transcripts.json_records import MAX_DOCUMENT, MAX_LINE, Record, numbered_lines
from unspin.transcripts.skips import NO_TRANSCRIPT, Skips, Unreadable

_TABLES = ("session", "message", "part")
_FILLS_TABLE = re.compile(
    rf"\s*(?:CREATE TABLE(?: IF NOT EXISTS)?|INSERT\s+INTO)\s+[`\"']?(?:{'|'.join(_TABLES)})[`\"' (]"
)
_INDEXES = (
    "CREATE INDEX by_session ON message (session_id, time_created, id)",
    "CREATE INDEX by_message ON part (message_id, id)",
)


def database_records(source: str | io.BufferedIOBase, skips: Skips) -> Iterator[Record]:
    with _faults_noted(skips), contextlib.closing(connect(source)) as database:
        yield from _sessions(database, skips)


def dump_records(text: TextIO, skips: Skips) -> Iterator[Record]:
    with _faults_noted(skips), contextlib.closing(sqlite3.connect("")) as database:
        database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, MAX_LINE)
        database.set_authorizer(_may_load)
        for number, statement in _statements(text, skips):
            try:
                if _FILLS_TABLE.match(statement):
                    database.execute(statement)
            except (sqlite3.Error, ValueError):
                skips.line(number, "not a statement that a dump of OpenCode's database holds")
        for index in _INDEXES:
            database.execute(index)
        yield from _sessions(database, skips)


@contextlib.contextmanager
def _faults_noted(skips: Skips) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, UnicodeDecodeError) as error:
        if str(error).startswith("no such"):
            raise Unreadable(f"{NO_TRANSCRIPT}: a database, but not OpenCode's") from None
        skips.rest(f"the database cannot be read: {error}")


def connect(source: str | io.BufferedIOBase) -> sqlite3.Connection:
    if isinstance(source, str):
        # Even a read-only connection creates the log files of a closed database, unless it is immutable.
        path = Path(source).resolve()
        mode = "mode=ro" if os.path.exists(f"{path}-wal") else "immutable=1"
        # A reader that rebuilds the log's index locks it, and an OpenCode that starts just then exits.
        mode += "&readonly_shm=1" * os.path.exists(f"{path}-shm")
        return sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True)
    image = bytearray(source.read(MAX_DOCUMENT + 1))
    if len(image) > MAX_DOCUMENT:
        raise Unreadable(f"a database of over {MAX_DOCUMENT >> 20} MiB must be given as a plain file")
    image[18:20] = b"\1\1"  # SQLite cannot open an image in memory that is marked as having a log.
    database = sqlite3.connect(":memory:")
    database.deserialize(image)
    return database


def _statements(text: TextIO, skips: Skips) -> Iterator[tuple[int, str]]:
    lines: list[str] = []
    size = quotes = 0
    for number, line in numbered_lines(text, skips):
        lines.append(line)
        size, quotes = size + len(line), quotes + line.count("'")
        if (line.rstrip().endswith(";") and quotes % 2 == 0) or size > MAX_LINE:
            yield number - len(lines) + 1, "".join(lines)
            lines, size, quotes = [], 0, 0


def _may_load(action: int, first: str | None, second: str | None, *_: str | None) -> int:
    """Allow a SQL dump to fill tables with values, and nothing else."""
    if action == sqlite3.SQLITE_FUNCTION:
        allowed = second in ("replace", "char", "unistr")
    else:
        allowed = action not in (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_RECURSIVE, sqlite3.SQLITE_ATTACH)
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _may_read(action: int, table: str | None, *_: str | None) -> int:
    allowed = action == sqlite3.SQLITE_SELECT or (action == sqlite3.SQLITE_READ and table in _TABLES)
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _sessions(database: sqlite3.Connection, skips: Skips) -> Iterator[Record]:
    database.set_authorizer(_may_read)
    database.text_factory = lambda data: data.decode("utf-8", "replace")
    columns = [column[0] for column in database.execute("SELECT * FROM session LIMIT 0").description]
    rules = "permission" if "permission" in columns else "NULL"  # Older versions have none.
    sessions = database.execute(
        f"SELECT id, parent_id, directory, {rules} FROM session ORDER BY time_created, id"
    )
    for session, parent, folder, stored in sessions.fetchall():
        info = {"id": session, "parentID": parent, "directory": folder}
        info["permission"] = dict(_parsed([(session, stored or "[]")], skips)).get(session)
        yield None, {"info": info, "messages": []}
        messages = "SELECT id, data FROM message WHERE session_id = ? ORDER BY time_created, id"
        for message, info in _parsed(database.execute(messages, (session,)), skips):
            parts = database.execute("SELECT id, data FROM part WHERE message_id = ? ORDER BY id", (message,))
            yield None, {"info": info, "parts": [part for _, part in _parsed(parts, skips)]}


def _parsed(rows: Iterable[tuple[str, str]], skips: Skips) -> Iterator[tuple[str, Any]]:
    for row_id, data in rows:
        try:
            yield row_id, json.loads(data)
        except (TypeError, ValueError, RecursionError):
            skips.line(None, f"row {str(row_id)[:60]}: not valid JSON")
