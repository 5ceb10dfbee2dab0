"""The stored records of sessions, and what `supervise` knows of each of its nights."""

from __future__ import annotations

import json
import sqlite3
from typing import NamedTuple

from unspin.engine.sessions.record import SessionRecord
from unspin.live import store
from unspin.live.database import reading

_NIGHT_COLUMNS = (
    "name, project, command, process, started, ended, exit_code, outcome, cost, tokens, "
    "check_command, check_code, check_output"
)

_AGES = {"journal": "time", "nights": "coalesce(ended, started)", "trees": "updated", "reviews": "asked"}
"""The tables that expire as the journal grows, each with the time that counts."""


class Entry(NamedTuple):
    chain: str
    run: str
    record: SessionRecord
    is_priced: bool = False
    """Whether its cost is final. A hook cannot wait for the host to write its transcript."""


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
    """That of the supervised command, if it ended by itself."""
    outcome: str = ""
    cost: float | None = None
    """With the agents that its agents started."""
    tokens: int | None = None
    check_command: str = ""
    """That of `--done-when`, if it was run."""
    check_code: int | None = None
    check_output: str = ""


def save_entry(
    database: sqlite3.Connection, chain: store.ChainRecord, run: str, record: SessionRecord, now: float
) -> None:
    """A record that is made again keeps its place."""
    database.execute(
        "INSERT INTO journal (chain, number, night, run, time, record) VALUES (?, ?, ?, ?, ?, ?)"
        " ON CONFLICT (chain, number) DO UPDATE"
        " SET record = excluded.record, time = excluded.time, priced = 0",
        (chain.name, record.number, chain.night, run, now, json.dumps(record.to_dict())),
    )
    oldest = now - store.KEEP_DAYS * 86400
    for table, column in _AGES.items():
        database.execute(f"DELETE FROM {table} WHERE {column} < ?", (oldest,))


def save_prices(database: sqlite3.Connection, entries: list[Entry]) -> None:
    """Only the two figures, since a hook may have added to the record meanwhile."""
    database.executemany(
        "UPDATE journal SET record = json_set(record, '$.cost', ?, '$.tokens', ?), priced = 1"
        " WHERE chain = ? AND number = ?",
        [(each.record.cost, each.record.tokens, each.chain, each.record.number) for each in entries],
    )


def delete_entries(database: sqlite3.Connection, chain: str) -> None:
    database.execute("DELETE FROM journal WHERE chain = ?", (chain,))


def entries(night: str) -> list[Entry]:
    """In their order. One that is damaged must not hide the others."""
    with reading() as database:
        query = "SELECT chain, run, record, priced FROM journal WHERE night = ? ORDER BY place"
        rows = database.execute(query, (night,)).fetchall()
    return [
        Entry(chain, run, record, bool(priced))
        for chain, run, text, priced in rows
        if (record := _record(text))
    ]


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


def stored_tree(project: str, night: str) -> str:
    """The latest look at the project's files: of this `supervise`, or with no `night` of hooks alone."""
    with reading() as database:
        query = "SELECT files FROM trees WHERE project = ? AND night = ?"
        row = database.execute(query, (store.storable(project), night)).fetchone()
    return row[0] if row else ""


def save_tree(database: sqlite3.Connection, project: str, night: str, files: str, now: float) -> None:
    store.save_row(database, "trees", "project, night, updated, files", (project, night, now, files))


def _record(text: str) -> SessionRecord | None:
    try:
        return SessionRecord.from_dict(json.loads(text))
    except (ValueError, TypeError, AttributeError):
        return None
