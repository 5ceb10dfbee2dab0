"""The runs, chains and halts in the database."""

from __future__ import annotations

import functools
import json
import os
import sqlite3
from collections.abc import Callable
from typing import NamedTuple

from unspin.engine.report.report import Report, with_outcome
from unspin.engine.secrets.stored import remasked
from unspin.live.database import reading
from unspin.support.paths import main_checkout, project_folder

KEEP_DAYS = 30

# Stored names, in the order of the fields of the records below. Renaming a field changes no format.
_RUN_COLUMNS = (
    "name, host, session, agent, project, tags, updated, steps, warnings, blocks, verdict, in_call, state, "
    "started, task, ending, last_error, transcript, chain, report, nights"
)
_CHAIN_COLUMNS = (
    "name, host, project, tags, task, started, updated, sessions, fruitless, halted, probe_at, latest, "
    "state, open, night, outcome"
)
_HALT_COLUMNS = "run, host, session, agent, project, tags, time, enforced, report, night"


class RunRecord(NamedTuple):
    name: str
    """unspin's own short name for the run."""
    host: str
    session: str
    agent: str
    """Empty, except for a sub-agent."""
    project: str
    tags: str
    """The tags of the processes that watch the run, separated by spaces."""
    updated: float
    steps: int = 0
    warnings: int = 0
    blocks: int = 0
    verdict: str = "allow"
    """The most severe since the person's last prompt; `would halt` if the mode did not enforce a halt."""
    in_call: bool = False
    state: str = ""
    started: float = 0.0
    task: str = ""
    """The first prompt, masked and on one line."""
    ending: str = ""
    """How the last turn ended: `clean`, `stuck`, `bypassed` or `halted`. Empty during a turn."""
    last_error: str = ""
    """The gist of the latest failed step, or of the error on which the host ended."""
    transcript: str = ""
    chain: str = ""
    report: str = ""
    """As JSON: the report of a bad ending, or else of the latest warning or block."""
    nights: str = ""
    """The nights of every `supervise` above it, whose budgets it counts towards."""

    @property
    def nearest_tag(self) -> str:
        """The tag of the process that started the run. If that is `supervise`, it is the night's name."""
        return self.tags.rpartition(" ")[2]

    def parsed_report(self) -> Report | None:
        return _report(self.report)


class ChainRecord(NamedTuple):
    """Sessions that a program starts one after another on the same job."""

    name: str
    host: str
    project: str
    tags: str
    """The night of the `supervise` that it runs under, if any."""
    task: str
    started: float
    updated: float
    sessions: int = 0
    idle: int = 0
    """How many of its latest sessions in a row were idle."""
    halted: bool = False
    trial_at: float | None = None
    """From when a halted chain may try one session again."""
    latest: str = ""
    """The run that holds the chain's memory."""
    state: str = ""
    open: bool = True
    """Whether another session may join it."""
    night: str = ""
    """The night that it belongs to: its own name, or that of its `supervise`."""
    outcome: str = ""
    """The outcome of its halt. It stays when the halt is lifted."""


class Halt(NamedTuple):
    run: str
    host: str
    session: str
    agent: str
    project: str
    tags: str
    time: float
    enforced: bool
    """False if the mode only recorded it."""
    report: Report
    night: str = ""


def project_key(folder: str) -> str:
    """The project around `folder`, as runs and halts name it."""
    return os.path.realpath(project_folder(folder))


def family_of(folder: str) -> Callable[[str], bool]:
    """A test of whether a project is the one around `folder`, or another git worktree of it."""
    main = main_checkout(project_key(folder))

    @functools.cache
    def is_member(project: str) -> bool:
        # A worktree that was removed is known only by having lain inside the checkout.
        removed = project.startswith(main + os.sep) and not os.path.exists(project)
        return removed or main_checkout(project) == main

    return is_member


def recent_runs(limit: int) -> list[RunRecord]:
    """The runs that made a step, newest first."""
    with reading() as database:
        rows = database.execute(
            f"SELECT {_RUN_COLUMNS} FROM runs WHERE steps ORDER BY updated DESC LIMIT ?", (limit,)
        )
        return [_to_show(RunRecord(*row)) for row in rows]


def runs(*, project: str | None = None, tag: str = "", below: str = "") -> list[RunRecord]:
    """The runs that have a task or a step, newest first, and without their bulky `state`.

    `below` names a `supervise`, and includes the agents that its agents started.
    """
    columns = _RUN_COLUMNS.replace(" state,", " '',")
    with reading() as database:
        rows = database.execute(
            f"SELECT {columns} FROM runs WHERE project = coalesce(?, project) AND instr(tags, ?)"
            " AND instr(nights, ?) AND (steps OR task != '') ORDER BY updated DESC",
            (project and storable(project), tag, below),
        )
        return [_to_show(RunRecord(*row)) for row in rows]


def chains() -> list[ChainRecord]:
    """Newest first."""
    with reading() as database:
        found = find_chains(database, "1")
    return [chain._replace(task=remasked(chain.task)) for chain in found]


def last_fired(*, host: str | None = None, tag: str = "") -> float | None:
    query = "SELECT max(updated) FROM runs WHERE host = coalesce(?, host) AND instr(tags, ?)"
    with reading() as database:
        latest: float | None = database.execute(query, (host, tag)).fetchone()[0]
        return latest


def fired_by_project(host: str) -> list[tuple[str, float]]:
    """Each project in which this host's hook has fired, with the last time."""
    with reading() as database:
        query = "SELECT project, max(updated) FROM runs WHERE host = ? GROUP BY project"
        return database.execute(query, (host,)).fetchall()


def halts(*, tag: str = "") -> list[Halt]:
    """The halts, newest first, including those of sub-agents and those that were not enforced."""
    with reading() as database:
        query = f"SELECT {_HALT_COLUMNS} FROM halts WHERE instr(tags, ?) ORDER BY number DESC"
        rows = database.execute(query, (tag,)).fetchall()
    return [
        Halt._make((*row, bool(enforced), with_outcome(report), night))
        for *row, enforced, text, night in rows
        if (report := _report(text))
    ]


def load_run(database: sqlite3.Connection, name: str) -> RunRecord | None:
    row = database.execute(f"SELECT {_RUN_COLUMNS} FROM runs WHERE name = ?", (name,)).fetchone()
    return RunRecord(*row) if row else None


def find_chains(database: sqlite3.Connection, condition: str, *values: object) -> list[ChainRecord]:
    rows = database.execute(
        f"SELECT {_CHAIN_COLUMNS} FROM chains WHERE {condition} ORDER BY updated DESC", values
    )
    found = (ChainRecord(*row) for row in rows)
    return [chain._replace(halted=bool(chain.halted), open=bool(chain.open)) for chain in found]


def halted_agents(database: sqlite3.Connection, host: str, session: str) -> list[str]:
    rows = database.execute(
        "SELECT agent FROM runs WHERE session = ? AND host = ? AND verdict = 'halt' AND agent != ''",
        (session, host),
    )
    return [agent for (agent,) in rows]


def reason_of_halt(database: sqlite3.Connection, night: str, since: float) -> str:
    """The reason of the night's latest halt from that time on. Empty if there was none."""
    query = (
        "SELECT report FROM halts WHERE enforced AND agent = '' AND night = ? AND time >= ? ORDER BY -number"
    )
    row = database.execute(query, (night, since)).fetchone()
    return report.reason if row and (report := _report(row[0])) else ""


def is_any_in_call(database: sqlite3.Connection, tags: str, *, other_than: str) -> bool:
    query = "SELECT 1 FROM runs WHERE tags = ? AND in_call AND session != ?"
    return database.execute(query, (tags, other_than)).fetchone() is not None


def is_tag_taken(database: sqlite3.Connection, tag: str, *, other_than: str) -> bool:
    query = "SELECT 1 FROM runs WHERE instr(tags, ?) AND session != ?"
    return database.execute(query, (tag, other_than)).fetchone() is not None


def save_run(database: sqlite3.Connection, run: RunRecord) -> None:
    save_row(database, "runs", _RUN_COLUMNS, run)


def delete_run(database: sqlite3.Connection, name: str) -> None:
    database.execute("DELETE FROM runs WHERE name = ? AND NOT steps AND chain = ''", (name,))


def save_halt(database: sqlite3.Connection, halt: Halt) -> None:
    save_row(database, "halts", _HALT_COLUMNS, (*halt[:-2], json.dumps(halt.report.to_dict()), halt.night))


def save_chain(database: sqlite3.Connection, chain: ChainRecord) -> None:
    save_row(database, "chains", _CHAIN_COLUMNS, chain)


def delete_chain(database: sqlite3.Connection, name: str) -> None:
    database.execute("DELETE FROM chains WHERE name = ?", (name,))


def expire(database: sqlite3.Connection, now: float) -> None:
    oldest = now - KEEP_DAYS * 86400
    database.execute("DELETE FROM runs WHERE updated < ?", (oldest,))
    database.execute("DELETE FROM chains WHERE updated < ?", (oldest,))
    database.execute("DELETE FROM halts WHERE time < ?", (oldest,))
    database.execute("DELETE FROM answers WHERE time < ?", (oldest,))


def storable(text: str) -> str:
    """The text with lone surrogates escaped, which SQLite refuses. A file's name may hold them."""
    return text.encode("utf-8", "backslashreplace").decode()


def save_row(database: sqlite3.Connection, table: str, columns: str, row: tuple[object, ...]) -> None:
    database.execute(f"INSERT OR REPLACE INTO {table} ({columns}) VALUES ({', '.join('?' * len(row))})", row)


def _to_show(run: RunRecord) -> RunRecord:
    return run._replace(task=remasked(run.task), last_error=remasked(run.last_error))


def _report(text: str) -> Report | None:
    """The stored report, or None if it is damaged."""
    try:
        return Report.from_dict(remasked(json.loads(text)))
    except (ValueError, TypeError, KeyError):
        return None
