"""What a session of OpenCode has spent. It prices each reply itself."""

from __future__ import annotations

import sqlite3
from collections.abc import Collection
from contextlib import closing, suppress

from unspin.hosts.table import host_named
from unspin.support.json_values import json_object, object_at, text_field
from unspin.support.prices import Usage
from unspin.transcripts.meter import Meter, dollars_at, tokens_at
from unspin.transcripts.opencode_database import connect

_SESSIONS = "SELECT id, directory, time_created FROM session WHERE parent_id IS NULL AND time_updated >= ?"
_MESSAGES = """
    WITH RECURSIVE family(id) AS (
        SELECT ? UNION SELECT session.id FROM session, family WHERE parent_id = family.id
    )
    SELECT id, time_created, time_updated, data FROM message WHERE session_id IN family AND time_updated >= ?
    -- A fork begins with copies of older messages.
    AND time_created >= (SELECT time_created FROM session WHERE session.id = session_id)
"""


def usage_in(info: object) -> Usage | None:
    """The usage in a message's `info`."""
    if not (counts := object_at(info, "tokens")):
        return None
    return Usage(
        text_field(info, "modelID"),
        tokens_at(counts, "input"),
        tokens_at(counts, "output") + tokens_at(counts, "reasoning"),
        tokens_at(counts, "cache", "read"),
        tokens_at(counts, "cache", "write"),
        cost=dollars_at(info, "cost"),
    )


class SessionMeter(Meter):
    _read_up_to = 0

    def update(self, *, is_live: bool = False) -> None:
        for path in self.files():
            with suppress(sqlite3.Error, OSError), closing(connect(path)) as database:
                # Sub-agents write side by side, so a row may arrive a little after a later one.
                rows = database.execute(_MESSAGES, (self.session, self._read_up_to - 60_000)).fetchall()
                for request, created, updated, data in rows:
                    self.count(request, created, usage_in(json_object(data)))
                    self._read_up_to = max(self._read_up_to, updated)

    def files(self) -> list[str]:
        return [self.transcript] if self.transcript else host_named("opencode").history_files()

    @classmethod
    def sessions_in(cls, path: str, folders: Collection[str], since: float) -> dict[str, float]:
        with suppress(sqlite3.Error, OSError), closing(connect(path)) as database:
            rows = database.execute(_SESSIONS, (since * 1000,))
            return {session: began / 1000 for session, folder, began in rows if folder in folders}
        return {}
