"""Which sessions belong to one chain, and when a halted chain may go on. The breaker judges the chain."""

from __future__ import annotations

import json
import sqlite3
from typing import Any

from unspin.live import store
from unspin.live.run import LiveRun

FIRST_PAUSE_SECONDS = 600
"""Before a halted chain's first probe. Each further pause is twice as long."""
LONGEST_PAUSE_SECONDS = 6 * 3600

_IDLE_SECONDS = 10
_CLOCK_TOLERANCE_SECONDS = 3


def is_scheduled(gap: float, period: float) -> bool:
    """A loop starts its next session soon. A scheduler waits, and starts it whole minutes after the last."""
    off_the_minute = abs(period - 60 * max(1, round(period / 60)))
    return gap > _IDLE_SECONDS and off_the_minute < _CLOCK_TOLERANCE_SECONDS


class LiveChain:
    """A row of `chains`, for the length of one transaction."""

    def __init__(self, database: sqlite3.Connection, record: store.ChainRecord) -> None:
        self._database, self.record = database, record
        try:
            self.state: dict[str, Any] = dict(json.loads(record.state))
        except (ValueError, TypeError):
            self.state = {}

    @classmethod
    def named(cls, database: sqlite3.Connection, name: str) -> LiveChain | None:
        found = store.find_chains(database, "name = ? AND open", name) if name else []
        return cls(database, found[0]) if found else None

    @classmethod
    def open_in(cls, database: sqlite3.Connection, project: str, tag: str) -> LiveChain | None:
        """A project has one for each `supervise`, and one for all sessions that nobody supervises."""
        found = store.find_chains(database, "project = ? AND open AND tags = ?", project, tag)
        return cls(database, found[0]) if found else None

    def is_followed_closely(self, now: float, longest_gap: float) -> bool:
        gap, period = now - self.record.updated, now - self.state.get("prompted", now)
        return 0 <= gap < longest_gap and (self.record.halted or not is_scheduled(gap, period))

    def is_probe_due(self, now: float) -> bool:
        return self.record.probe_at is not None and now >= self.record.probe_at

    @property
    def was_halted_before(self) -> bool:
        """Whether the person has already been told of a halt that no work has followed."""
        return "probes" in self.state

    def add_session(self, run: LiveRun, now: float) -> None:
        self.state["prompted"] = now
        self.record = self.record._replace(sessions=self.record.sessions + 1, latest=run.name, halted=False)

    def follow(self, run: LiveRun, now: float) -> None:
        """Take over what the breaker of the latest session has found."""
        record = self.record._replace(fruitless=run.fruitless, halted=run.halted, updated=now)
        if not run.halted:
            record = record._replace(probe_at=None)
        elif not self.record.halted and not record.tags:
            record = record._replace(probe_at=now + self._next_pause())
        self.record = record

    def recover(self) -> None:
        self.state.pop("probes", None)

    def close(self) -> None:
        self.record = self.record._replace(open=False, halted=False, probe_at=None)
        self.state = {}
        self.save()

    def save(self) -> None:
        store.save_chain(self._database, self.record._replace(state=json.dumps(self.state)))

    def _next_pause(self) -> float:
        """One halted session is no loop yet: the person may be running the same command again by hand."""
        probes = self.state.get("probes", -1 if self.record.sessions == 1 else 0)
        self.state["probes"] = probes + 1
        return (
            0.0 if probes < 0 else float(min(FIRST_PAUSE_SECONDS << min(probes, 16), LONGEST_PAUSE_SECONDS))
        )
