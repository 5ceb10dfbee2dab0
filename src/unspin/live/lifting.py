"""Reaching a session from outside: to lift a halt as the person's next message would, or to close it."""

from __future__ import annotations

import time

from unspin.engine.policy import Policy
from unspin.errors import BadInput
from unspin.live import store
from unspin.live.chain import LiveChain
from unspin.live.database import writing
from unspin.live.session import Origin, Session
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
        session = Session(database, record.host, Origin(record.session, record.project), policy, time.time())
        before = store.load_run(database, session.run().name) or record
        session.person_spoke("")
        # This process is not the host's, and no turn begins.
        session.run().note(tags=before.tags, ending=before.ending)
        session.notes["_tags"] = before.tags
        session.save()


def close_session(name: str, policy: Policy) -> None:
    """Give its ending to a run whose host has exited without telling a hook."""
    with writing() as database:
        if (record := store.load_run(database, name)) and not record.ending:
            session = Session(
                database, record.host, Origin(record.session, record.project), policy, time.time()
            )
            session.run().settle()
            session.run().note(tags=record.tags)
            session.notes["_tags"] = record.tags
            session.save()
