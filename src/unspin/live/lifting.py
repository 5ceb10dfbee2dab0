"""Reaching a session from outside: to lift a halt as the person's next message would, or to close it."""

from __future__ import annotations

import sqlite3
import time

from unspin.engine.events import HostError
from unspin.engine.policy import Policy
from unspin.errors import BadInput
from unspin.live import ended, journal, store
from unspin.live.chain import LiveChain
from unspin.live.database import reading, writing
from unspin.live.run import LiveRun
from unspin.live.session import Origin, Session, Surroundings
from unspin.live.watch import Watchers
from unspin.settings import load_settings


def lift(name: str) -> None:
    """Lift the halts of the run or chain of this name: its session's, its sub-agents' and its chain's."""
    ended.lift(name)
    with writing() as database:
        chain = LiveChain.named(database, name)
        record = store.load_run(database, chain.record.latest if chain else name)
        if record is None:
            return
        ended.lift(record.nearest_tag)
        if chain := chain or LiveChain.named(database, record.chain):
            chain.close()
        origin, policy = Origin(record.session, record.project), _policy_in(record.project)
        session = Session(database, record.host, origin, policy, time.time(), from_outside=True)
        session.enter(None)  # or the lifting would pass for the loop's having gone on
        session.lift()
        session.run().note(chain=record.chain)
        session.save()


def forgive(database: sqlite3.Connection, name: str) -> None:
    """Reset the count of idle sessions in this run's loop, which is not halted."""
    if record := store.load_run(database, name):
        run = LiveRun(record, _policy_in(record.project), time.time(), is_reviewed=True)
        run.chain.forgive()
        if run.reviewed:
            run.reviewed.reviewing.drop_question()
        store.save_run(database, run.to_record())


def _policy_in(project: str) -> Policy:
    try:
        return load_settings(project).policy
    except BadInput:
        return Policy()


def stored_run(name: str, policy: Policy) -> LiveRun | None:
    with reading() as database:
        record = store.load_run(database, name)
    return record and LiveRun(record, policy, time.time())


def close_session(
    name: str,
    policy: Policy,
    *,
    error: HostError | None = None,
    halt: str = "",
    review_seconds: float | None = None,
    watchers: Watchers | None = None,
) -> None:
    """Give its ending and its record to a run whose host has exited without telling a hook.

    `halt` is why `supervise` ended it. With `watchers` the night goes on, and its reviewer may be asked.
    """
    if (run := stored_run(name, policy)) is None:
        return
    record = run.record
    origin = Origin(record.session, record.project, unattended=run.awaits_its_end)
    project = origin.find_project()
    stored_tree = journal.stored_tree(project, record.nearest_tag) if origin.unattended else None
    around = Surroundings.of(project, policy, stored_tree)._replace(project=record.project)
    with writing() as database:
        session = Session(
            database,
            record.host,
            origin,
            policy,
            time.time(),
            surroundings=around,
            watchers=watchers,
            from_outside=not watchers,
            review_seconds=review_seconds,
        )
        run, chain = session.run(), session.chain
        # The record of an earlier session was made when the next began.
        if run.awaits_its_end and (not chain or chain.record.latest == name):
            if chain and watchers and not halt:  # The loop goes on, so later changes are its script's.
                tree, _ = chain.tree.catch_up(session.take_look(), policy, record.updated)
            else:
                tree = chain.tree.in_session(session.take_look(), policy) if chain else None
            error = error or (HostError("") if session.conversation.in_process else None)
            run.close_turn(tree, time.time() if halt else record.updated, error, halt)
        session.conversation.in_process, session.conversation.prompt = False, None
        run.settle()
        session.save()
