"""The owner's answers to a project's agents. Each is kept, word for word, until the work has moved on."""

from __future__ import annotations

import sqlite3
from typing import NamedTuple

from unspin.engine.sessions.record import SessionRecord
from unspin.live import store

LONGEST = 2500
"""Characters. Hosts cut what a hook adds to a prompt at about four times that."""
_MOST_KEPT = 3
_MOST_SESSIONS = 5
"""After so many with progress the work has moved on, even if it changes no file."""


class Answer(NamedTuple):
    project: str
    run: str
    """The latest of the loop that was answered."""
    task: str
    question: str
    text: str
    time: float
    number: int | None = None


def save(database: sqlite3.Connection, answer: Answer) -> None:
    store.save_row(database, "answers", ", ".join(Answer._fields), answer)


def standing(database: sqlite3.Connection, project: str) -> list[Answer]:
    """Oldest first."""
    query = f"SELECT {', '.join(Answer._fields)} FROM answers WHERE project = ? ORDER BY number"
    return [Answer(*row) for row in database.execute(query, (project,))][-_MOST_KEPT:]


def use_up(database: sqlite3.Connection, run: store.RunRecord, told: int, record: SessionRecord) -> None:
    """For a session that was told the answers up to this number. A lone one may have had another job."""
    if record.result != "progress" or record.is_aside or record.question or record.was_turned_away:
        return
    theirs, is_of_a_loop = "project = ? AND number <= ?", bool(run.nights) or record.number > 1
    database.execute(f"UPDATE answers SET sessions = sessions + 1 WHERE {theirs}", (run.project, told))
    database.execute(
        f"DELETE FROM answers WHERE {theirs} AND (sessions >= ? OR (? AND (? OR task = ?)))",
        (run.project, told, _MOST_SESSIONS, bool(record.files), is_of_a_loop, run.task),
    )
