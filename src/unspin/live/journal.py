"""The stored records of sessions, and what `supervise` knows of each of its nights."""

from __future__ import annotations

import json
import sqlite3
from contextlib import suppress
from typing import NamedTuple

from unspin.engine.secrets.stored import STAMP, remasked
from unspin.engine.sessions.record import SessionRecord
from unspin.errors import Unavailable
from unspin.live import store
from unspin.live.database import reading

_NIGHT_COLUMNS = (
    "name, project, command, process, started, ended, exit_code, outcome, cost, "
    "check_command, check_code, check_output, waits_for, waits_until"
)

_AGES = {"journal": "time", "nights": "coalesce(ended, started)", "trees": "updated", "reviews": "asked"}
"""The tables that expire as the journal grows, each with the time that counts."""


class Entry(NamedTuple):
    chain: str
    run: str
    record: SessionRecord
    is_priced: bool = False
    """Whether its cost is final. A hook cannot wait for the host to write its transcript."""
    place: int = 0
    night: str = ""
    time: float = 0.0


class Supervised(NamedTuple):
    """One run of `supervise`."""

    name: str
    project: str
    command: str
    """The whole line that starts it again, masked."""
    process: int
    started: float
    ended: float | None = None
    exit_code: int | None = None
    """The supervised command's exit code, if it ended by itself."""
    outcome: str = ""
    cost: float | None = None
    """In dollars, including the agents that its agents started."""
    check_command: str = ""
    """The command of `--done-when`, if it was run."""
    check_code: int | None = None
    check_output: str = ""
    waits_for: str = ""
    """`limit`, `outage` or `answer`, while the loop is suspended."""
    waits_until: float | None = None


def save_entry(
    database: sqlite3.Connection, chain: store.ChainRecord, run: str, record: SessionRecord, now: float
) -> None:
    """Store a session's record, in its old place if it has one, and delete what has expired."""
    database.execute(
        "INSERT INTO journal (chain, number, night, run, time, record) VALUES (?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (chain, number) DO UPDATE"
        " SET record = excluded.record, time = excluded.time, priced = 0",
        (chain.name, record.number, chain.night, run, now, json.dumps(record.to_dict() | STAMP)),
    )
    oldest = now - store.KEEP_DAYS * 86400
    for table, column in _AGES.items():
        database.execute(f"DELETE FROM {table} WHERE {column} < ?", (oldest,))


def save_prices(database: sqlite3.Connection, entries: list[Entry]) -> None:
    """Store only the cost and tokens of these entries, since a hook may have changed the rest."""
    database.executemany(
        "UPDATE journal SET record = json_set(record, '$.cost', ?, '$.tokens', ?), priced = 1"
        " WHERE chain = ? AND number = ?",
        [(each.record.cost, each.record.tokens, each.chain, each.record.number) for each in entries],
    )


def delete_entries(database: sqlite3.Connection, chain: str) -> None:
    database.execute("DELETE FROM journal WHERE chain = ?", (chain,))


def entries(night: str, from_place: int = 0) -> list[Entry]:
    """The night's entries, oldest first."""
    with reading() as database:
        return find_entries(database, "night = ? AND place >= ? ORDER BY place", night, from_place)


def find_entries(database: sqlite3.Connection, condition: str, *values: object) -> list[Entry]:
    """The entries that meet an SQL condition. A damaged one is skipped."""
    query = f"SELECT chain, run, record, priced, place, night, time FROM journal WHERE {condition}"
    return [
        Entry(chain, run, record, bool(priced), *rest)
        for chain, run, text, priced, *rest in database.execute(query, values)
        if (record := _record(text))
    ]


def sessions_lost(database: sqlite3.Connection, night: str) -> int:
    """How many sessions met a limit or an outage, or failed before any work. No budget counts them."""
    failed = find_entries(database, """night = ? AND NOT instr(record, '"host_error": ""')""", night)
    return sum(
        record.was_turned_away or (record.result == "error" and bool(record.last_words))
        for record in (entry.record for entry in failed)
        if not record.continued or record.was_turned_away
    )


def lengths() -> dict[str, int]:
    """How many records each night has."""
    with reading() as database:
        return dict(database.execute("SELECT night, count(*) FROM journal GROUP BY night").fetchall())


def save_supervised(database: sqlite3.Connection, night: Supervised) -> None:
    store.save_row(database, "nights", _NIGHT_COLUMNS, night)
    if night.ended:
        database.execute("DELETE FROM trees WHERE night = ?", (night.name,))


def supervised() -> list[Supervised]:
    with reading() as database:
        return [Supervised(*row) for row in database.execute(f"SELECT {_NIGHT_COLUMNS} FROM nights")]


def is_over(database: sqlite3.Connection, night: str) -> bool:
    return database.execute("SELECT 1 FROM nights WHERE name = ? AND ended", (night,)).fetchone() is not None


def stored_tree(project: str, night: str) -> str:
    """The latest listing of the project's files, or an empty text. `night` is empty without `supervise`."""
    with suppress(Unavailable), reading() as database:  # The write that follows says what is wrong.
        query = "SELECT files FROM trees WHERE project = ? AND night = ?"
        if row := database.execute(query, (store.storable(project), night)).fetchone():
            return str(row[0])
    return ""


def save_tree(database: sqlite3.Connection, project: str, night: str, files: str, now: float) -> None:
    store.save_row(database, "trees", "project, night, updated, files", (project, night, now, files))


def _record(text: str) -> SessionRecord | None:
    try:
        return SessionRecord.from_dict(remasked(json.loads(text)))
    except (ValueError, TypeError, AttributeError):
        return None
