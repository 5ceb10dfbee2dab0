"""The owner's answers to a project's agents. Each is kept, word for word, until the work has moved on."""

from __future__ import annotations

import sqlite3
from typing import NamedTuple

from unspin.engine.sessions.record import SessionRecord
from unspin.live import store

LONGEST = 2500
"""The most characters in an answer. Hosts cut what a hook adds to a prompt at about four times that."""
_MOST_KEPT = 3
_MOST_SESSIONS = 5
"""After this many sessions with progress an answer is dropped, even if they changed no file."""


class Answer(NamedTuple):
    project: str
    run: str
    """The latest run of the loop that was answered."""
    task: str
    question: str
    text: str
    time: float
    number: int | None = None


def save(database: sqlite3.Connection, answer: Answer) -> None:
    store.save_row(database, "answers", ", ".join(Answer._fields), answer)


def standing(database: sqlite3.Connection, project: str) -> list[Answer]:
    """The project's answers that sessions are still told, oldest first."""
    query = f"SELECT {', '.join(Answer._fields)} FROM answers WHERE project = ? ORDER BY number"
    return [Answer(*row) for row in database.execute(query, (project,))][-_MOST_KEPT:]


def use_up(database: sqlite3.Connection, run: store.RunRecord, told: int, record: SessionRecord) -> None:
    """Drop the answers up to number `told` once this session has moved the work on.

    A single session outside a loop counts only if it had the same task as the one that asked.
    """
    if record.result != "progress" or record.is_aside or record.question or record.was_turned_away:
        return
    theirs, is_of_a_loop = "project = ? AND number <= ?", bool(run.nights) or record.number > 1
    database.execute(f"UPDATE answers SET sessions = sessions + 1 WHERE {theirs}", (run.project, told))
    database.execute(
        f"DELETE FROM answers WHERE {theirs} AND (sessions >= ? OR (? AND (? OR task = ?)))",
        (run.project, told, _MOST_SESSIONS, bool(record.files), is_of_a_loop, run.task),
    )
