"""The stored questions to a reviewer. A hook writes one, and reads the answer that another process adds."""

from __future__ import annotations

import os
import sqlite3
from typing import Any, NamedTuple

from unspin.engine.sessions.review import Question, Review
from unspin.live import store
from unspin.live.database import reading, writing

_COLUMNS = (
    "name, night, chain, run, watchers, asked, deadline, answered, word, reason, cost, tokens, "
    "subject, number, question"
)
_LOST = "no answer came: the process that asked it was ended"


class Place(NamedTuple):
    """The night, loop and run that a question is about."""

    night: str
    chain: str
    run: str
    watchers: str
    """The `supervise` runs whose budgets pay for it. If the last word names one, that one asks it."""


class Asked(NamedTuple):
    name: str
    place: Place
    question: Question
    review: Review | None
    """None while the answer may still come."""


def save_question(
    database: sqlite3.Connection, place: Place, question: Question, now: float, seconds: float
) -> str:
    """Store a question, and return its name. With no answer after `seconds`, it counts as lost."""
    name = os.urandom(8).hex()
    store.save_row(
        database, "reviews", _COLUMNS, (name, *place, now, now + seconds, None, "", "", 0, 0, *question)
    )
    return name


def save_answer(name: str, review: Review, now: float) -> None:
    with writing() as database:
        database.execute(
            "UPDATE reviews SET answered = ?, word = ?, reason = ?, cost = ?, tokens = ? WHERE name = ?",
            (now, *review, name),
        )


def named(database: sqlite3.Connection, name: str, now: float) -> Asked | None:
    return next(iter(_find(database, now, "name = ?", name)), None)


def of_night(night: str, run: str, now: float) -> list[Asked]:
    """The night's questions, oldest first, with those that its latest `run` asked before it was a loop."""
    with reading() as database:
        return _find(database, now, "night = ? OR (night = '' AND run = ?)", night, run)


def unanswered(supervised: str, now: float) -> list[Asked]:
    with reading() as database:
        found = _find(database, now, "answered IS NULL AND instr(watchers, ?)", supervised)
    return [each for each in found if each.place.watchers.endswith(supervised)]


def spent_below(database: sqlite3.Connection, supervised: str, since: float) -> dict[str, tuple[float, int]]:
    """The dollars and tokens of each question."""
    query = "SELECT name, cost, tokens FROM reviews WHERE asked >= ? AND instr(watchers, ?)"
    return {name: (cost, tokens) for name, cost, tokens in database.execute(query, (since, supervised))}


def _find(database: sqlite3.Connection, now: float, condition: str, *values: str) -> list[Asked]:
    query = f"SELECT {_COLUMNS} FROM reviews WHERE {condition} ORDER BY rowid"
    return [_asked(row, now) for row in database.execute(query, values)]


def _asked(row: tuple[Any, ...], now: float) -> Asked:
    deadline, answered = row[6:8]
    review = Review(*row[8:12]) if answered else Review("", _LOST) if now > deadline else None
    return Asked(row[0], Place(*row[1:5]), Question(*row[12:]), review)
