"""One conversation of a host: its main run and its sub-agents, for the length of one transaction."""

from __future__ import annotations

import sqlite3
import zlib
from typing import Any, NamedTuple

from unspin.engine.observe.own_text import warning
from unspin.engine.policy import Policy
from unspin.live import store
from unspin.live.live_settings import mildest
from unspin.live.run import Listener, LiveRun
from unspin.live.watch import ONE_SESSION, inherited_tags

_MOST_TOKENS = 64
_MOST_NEWS = 5
_MODE_OUTLASTS_EVENTS = 8


class Origin(NamedTuple):
    session: str
    """The host's name for the conversation. Sub-agents share their parent's."""
    folder: str
    """Any folder of the project."""


class Session:
    def __init__(
        self,
        database: sqlite3.Connection,
        host: str,
        origin: Origin,
        policy: Policy,
        now: float,
        *,
        installed_mode: str | None = None,
        listener: Listener | None = None,
    ) -> None:
        self._database = database
        self._host = host
        self._id = _identifier(origin.session)
        self._project = store.storable(origin.folder)
        self._policy = policy
        self._listener = listener
        self.now = now
        main = self._with_mildest_mode(self._load(""), installed_mode)
        self._runs = {"": main}
        self.notes: dict[str, Any] = main.notes
        """For the host's module. Keys that start with `_` are the session's own."""
        self._take_tags(main)

    @property
    def watched(self) -> bool:
        """Whether a parent process will learn of a halt."""
        return bool(self.run().tags)

    def run(self, agent: str = "") -> LiveRun:
        """The main run, or a sub-agent's."""
        agent = _identifier(agent)
        if agent not in self._runs:
            self._runs[agent] = self._load(agent)
            self._runs[agent].tags = self.run().tags
        return self._runs[agent]

    def seen(self, token: str) -> bool:
        """Whether another installed hook has already brought this event."""
        digest, seen = _digest(token), self.notes.get("_seen", [])
        if digest in seen:
            return True
        self.notes["_seen"] = [*seen, digest][-_MOST_TOKENS:]
        return False

    def person_spoke(self, text: str) -> None:
        """Lifts the halts of sub-agents too, since a host may resume one."""
        halted = store.halted_agents(self._database, self._host, self._id)
        for agent in ("", *halted):
            self.run(agent).person_spoke(text)

    def take_news(self) -> str:
        """For the main agent, once: which of its sub-agents were halted, and why."""
        return "\n".join(self.notes.pop("_news", []))

    def save(self) -> list[store.Halt]:
        """Returns the halts that are new."""
        halts = [halt for run in self._runs.values() for halt in run.new_halts]
        for halt in halts:
            store.save_halt(self._database, halt)
            if halt.agent and halt.enforced:
                self.notes["_news"] = [*self.notes.get("_news", []), _news_of(halt)][-_MOST_NEWS:]
        for run in self._runs.values():
            store.save_run(self._database, run.to_record())
        store.expire(self._database, self.now)
        return halts

    def _load(self, agent: str) -> LiveRun:
        name = _digest(f"{self._host}\0{self._id}\0{agent}")
        fresh = store.RunRecord(
            name, self._host, self._id, agent, self._project, "", self.now, started=self.now
        )
        return LiveRun(store.load_run(self._database, name) or fresh, self._policy, self.now, self._listener)

    def _with_mildest_mode(self, main: LiveRun, installed_mode: str | None) -> LiveRun:
        """Two hooks installed in different modes race for each call, so the milder holds while it fires."""
        other_mode, events_left = main.notes.pop("_mode", (None, 0))
        if events_left and mildest([other_mode, self._policy.mode]) != self._policy.mode:
            self._policy = Policy(**{**self._policy.to_dict(), "mode": other_mode})
            main = self._load("")
            main.notes["_mode"] = [other_mode, events_left - 1]
        elif installed_mode:
            main.notes["_mode"] = [self._policy.mode, _MODE_OUTLASTS_EVENTS]
        return main

    def _take_tags(self, main: LiveRun) -> None:
        """An agent that a watched agent starts from its shell inherits the tags, but they are not its own."""
        tags = inherited_tags()
        if tags != self.notes.get("_tags", ""):
            self.notes["_tags"] = tags
            tags = " ".join(
                tag
                for tag in tags.split()
                if not (ONE_SESSION in tag and store.is_tag_taken(self._database, tag, other_than=self._id))
            )
            main.tags = "" if store.is_any_in_call(self._database, tags, other_than=self._id) else tags


def _news_of(halt: store.Halt) -> str:
    return warning(
        f"Sub-agent {halt.agent} did not finish its task: it was halted. {halt.report.reason}\n"
        f"{halt.report.diagnosis.block()}\n"
        "Go on with your work, but do not hand out the same task again unchanged."
    )


def _identifier(text: str) -> str:
    return store.storable(text) if len(text) <= 200 else _digest(text)


def _digest(text: str) -> str:
    # 48 bits from two checksums: `hashlib` loads OpenSSL, which is slow.
    data = text.encode("utf-8", "surrogatepass")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]) & 0xFFFF:04x}"
