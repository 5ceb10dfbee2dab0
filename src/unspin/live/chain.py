"""A loop's row in the database, and when a halted loop may go on. The breaker judges its sessions."""

from __future__ import annotations

import json
import sqlite3

from unspin.engine.fields import Fields
from unspin.live import store
from unspin.live.net_effect import TreeMemory
from unspin.live.run import LiveRun

FIRST_PAUSE_SECONDS = 600
"""The wait before a halted loop's first trial session. Each further wait is twice as long."""
LONGEST_PAUSE_SECONDS = 6 * 3600


class ChainState(Fields):
    folder: str = ""
    """A hash of the folder where its sessions start."""
    prompted: float = 0.0
    """When its latest session began."""
    probes: int | None = None
    """How many waits for a trial session it has had since it last made progress. The name is stored."""
    refused: str = ""
    """The run of the latest prompt that was refused."""


class LiveChain:
    """A row of `chains`, for the length of one transaction."""

    def __init__(self, database: sqlite3.Connection, record: store.ChainRecord) -> None:
        self._database, self.record = database, record
        try:
            stored = json.loads(record.state)
            self.state, self.tree = (
                ChainState.from_state(stored),
                TreeMemory.from_state(stored.get("files", {})),
            )
        except (ValueError, TypeError, AttributeError):
            self.state, self.tree = ChainState(), TreeMemory()

    @classmethod
    def named(cls, database: sqlite3.Connection, name: str) -> LiveChain | None:
        found = store.find_chains(database, "name = ?", name) if name else []
        return cls(database, found[0]) if found else None

    @classmethod
    def open_in(cls, database: sqlite3.Connection, project: str, night: str = "") -> list[LiveChain]:
        """The loops that a session may join, latest first: this night's, or else the unsupervised ones."""
        return [
            cls(database, each)
            for each in store.find_chains(database, "project = ? AND open AND tags = ?", project, night)
        ]

    def is_trial_due(self, now: float) -> bool:
        return self.record.trial_at is not None and now >= self.record.trial_at

    def add_session(self, run: LiveRun, now: float) -> None:
        self.state.prompted = now
        self.record = self.record._replace(sessions=self.record.sessions + 1, latest=run.name, halted=False)

    def follow(self, run: LiveRun, now: float) -> None:
        """Copy the idle count, the halt and the outcome from the run of the loop's latest session."""
        record = self.record._replace(idle=run.idle, halted=run.halted, outcome=run.outcome, updated=now)
        if not run.halted:
            record = record._replace(trial_at=None)
        elif not self.record.halted and record.open and not record.tags:
            record = record._replace(trial_at=now + self._next_pause())
        self.record = record

    def close(self) -> None:
        self.record = self.record._replace(open=False, halted=False, trial_at=None)
        self.state, self.tree = ChainState(), TreeMemory()
        self.save()

    def save(self) -> None:
        state = json.dumps({**self.state.to_state(), "files": self.tree.to_state()})
        store.save_chain(self._database, self.record._replace(state=state))

    def _next_pause(self) -> float:
        """The seconds until the next trial session: none after a single session, which may be run by hand."""
        probes = self.state.probes
        if probes is None:
            probes = -1 if self.record.sessions == 1 else 0
        self.state.probes = probes + 1
        return (
            0.0 if probes < 0 else float(min(FIRST_PAUSE_SECONDS << min(probes, 16), LONGEST_PAUSE_SECONDS))
        )
