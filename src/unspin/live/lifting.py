"""Reaching a session from outside: to lift a halt as the person's next message would, or to close it."""

from __future__ import annotations

import sqlite3
import time

from unspin.engine.policy import Policy
from unspin.errors import BadInput
from unspin.live import journal, store
from unspin.live.chain import LiveChain
from unspin.live.database import reading, writing
from unspin.live.session import Origin, Session
from unspin.live.work_tree import look_at
from unspin.settings import load_settings


def lift(name: str) -> None:
    """Lift the halts of the run or chain of this name: its session's, its sub-agents' and its chain's."""
    with writing() as database:
        chain = LiveChain.named(database, name)
        record = store.load_run(database, chain.record.latest if chain else name)
        if record is None:
            return
        if chain := chain or LiveChain.named(database, record.chain):
            chain.close()
        try:
            policy = load_settings(record.project).policy
        except BadInput:
            policy = Policy()
        session = _session_of(database, record, policy)
        session.enter(None)  # or the lifting would pass for the loop's having gone on
        before = session.run().record
        session.person_spoke("")
        session.run().note(ending=before.ending, chain=record.chain)  # No turn begins.
        session.save()


def close_session(name: str, policy: Policy, halt: str = "", review_seconds: float | None = None) -> None:
    """Give its ending and its record to a run whose host has exited without telling a hook.

    `halt` is why `supervise` ended it.
    """
    with reading() as database:
        record = store.load_run(database, name)
    if record is None:
        return
    stored = journal.stored_tree(record.project, record.tags.rpartition(" ")[2])
    look = look_at(record.project, stored) if stored else None
    with writing() as database:
        session = _session_of(database, record, policy, review_seconds)
        run, chain = session.run(), session.chain
        # The record of an earlier session was made when the next began.
        if run.awaits_its_end and (not chain or chain.record.latest == name):
            tree = chain.tree.in_session(look, policy) if chain else None
            ended = time.time() if halt else record.updated
            run.close_turn(tree, ended, was_cut_off=session.conversation.in_process, halt=halt)
        run.settle()
        session.save()


def _session_of(
    database: sqlite3.Connection, record: store.RunRecord, policy: Policy, review_seconds: float | None = None
) -> Session:
    origin = Origin(record.session, record.project)
    return Session(
        database, record.host, origin, policy, time.time(), from_outside=True, review_seconds=review_seconds
    )
