"""One conversation of a host: its main run and its sub-agents, for the length of one transaction."""

from __future__ import annotations

import sqlite3
import zlib
from typing import Any, NamedTuple

from unspin.engine.observe.own_text import warning
from unspin.engine.policy import Policy
from unspin.live import overrule, store
from unspin.live.chain import LiveChain
from unspin.live.live_settings import mildest
from unspin.live.run import Listener, LiveRun
from unspin.live.watch import COUNTS, ONE_SESSION, inherited_tags
from unspin.live.work_tree import Listing, list_files

_MOST_TOKENS = 64
_MOST_NEWS = 5
_MODE_OUTLASTS_EVENTS = 8


class Origin(NamedTuple):
    """Where an event comes from."""

    session: str
    """The host's name for the conversation. Sub-agents share their parent's."""
    folder: str
    """Where the host was started: any folder of the project."""
    transcript: str = ""
    """The path of the main agent's, if the event names it."""
    unattended: bool = False
    """Whether the host runs without its terminal UI. Set only at a prompt and at the end of a turn."""


class Surroundings(NamedTuple):
    """What is read from the disk for an event, before the database is locked."""

    project: str
    paused: bool = False
    files: Listing | None = None

    @classmethod
    def of(cls, origin: Origin) -> Surroundings:
        try:
            project = store.project_key(origin.folder)
        except ValueError:  # no file system allows this name
            project = store.project_key(".")
        paused = overrule.paused_until(project) is not None
        return cls(project, paused, list_files(project) if origin.unattended else None)


class Session:
    def __init__(
        self,
        database: sqlite3.Connection,
        host: str,
        origin: Origin,
        policy: Policy,
        now: float,
        *,
        surroundings: Surroundings | None = None,
        installed_mode: str | None = None,
        listener: Listener | None = None,
    ) -> None:
        self.database, self.host, self.origin, self.policy, self.now = database, host, origin, policy, now
        project, self.paused, self.files = surroundings or Surroundings(origin.folder)
        self.project = store.storable(project)
        self._id = _identifier(origin.session)
        self._listener = listener
        main = self._with_mildest_mode(self._with_pinned_policy(self._load("")), installed_mode)
        self._runs = {"": main}
        self.notes: dict[str, Any] = main.notes
        """For the host's module. Keys that start with `_` are the session's own."""
        self.chain = LiveChain.named(database, main.record.chain)
        self._take_tags(main)
        self.run("", origin.transcript)

    @property
    def watched(self) -> bool:
        """Whether a parent process will learn of a halt."""
        return any(COUNTS not in tag for tag in self.run().record.tags.split())

    @property
    def holds_settings(self) -> bool:
        """Whether no change to unspin's settings applies, as the agent reached for them after a warning."""
        return "_policy" in self.notes

    def run(self, agent: str = "", transcript: str = "") -> LiveRun:
        """The main run, or a sub-agent's. `transcript` is the path of that agent's own."""
        agent = _identifier(agent)
        if agent not in self._runs:
            main = self.run().record
            self._runs[agent] = self._load(agent)
            self._runs[agent].note(tags=main.tags, chain=main.chain)
        if transcript:
            self._runs[agent].note(transcript=store.storable(transcript[:4096]))
        return self._runs[agent]

    def seen(self, token: str) -> bool:
        """Whether another installed hook has already brought this event."""
        mark, seen = digest(token), self.notes.get("_seen", [])
        if mark in seen:
            return True
        self.notes["_seen"] = [*seen, mark][-_MOST_TOKENS:]
        return False

    def person_spoke(self, text: str) -> None:
        """Lifts the halts of sub-agents too, since a host may resume one."""
        self.notes.pop("_policy", None)
        halted = store.halted_agents(self.database, self.host, self._id)
        for agent in ("", *halted):
            self.run(agent).person_spoke(text)

    def follow_on(self, chain: LiveChain, changed: bool | None) -> None:
        """Go on from the chain's latest session, of which the work tree says `changed`."""
        run, was_cut_off = self.run(), False
        is_fresh = chain.record.latest != run.name
        if is_fresh and (record := store.load_run(self.database, chain.record.latest)):
            earlier = self._with_pinned_policy(self._live(record))
            run.take_memory_of(earlier)
            # Gemini CLI fires no hook when it gives up on its model, and no host does when it is killed.
            was_cut_off = "_in_process" in earlier.notes
            if "_policy" in earlier.notes:
                self.notes["_policy"] = earlier.notes["_policy"]
        run.next_session(changed, was_cut_off=was_cut_off, is_fresh=is_fresh, is_probe=chain.record.halted)
        self.enter(chain)

    def enter(self, chain: LiveChain | None) -> None:
        """Become the latest session of this chain, or part of none."""
        self.chain = chain
        self.run().note(chain=chain.record.name if chain else "")
        if chain:
            chain.add_session(self.run(), self.now)

    def take_news(self) -> str:
        """For the main agent, once: which of its sub-agents were halted, and a warning from its last turn."""
        return "\n".join(filter(None, [*self.notes.pop("_news", []), self.notes.pop("_turn_warning", "")]))

    def notices(self) -> str:
        """For the person: a line for each warning, block and reply during this event."""
        return "\n".join(dict.fromkeys(line for run in self._runs.values() for line in run.notices))

    def save(self) -> list[store.Halt]:
        """Returns the halts that the person has not been told of."""
        halts = [halt for run in self._runs.values() for halt in run.new_halts]
        for halt in halts:
            store.save_halt(self.database, halt)
            if halt.agent and halt.enforced:
                self.notes["_news"] = [*self.notes.get("_news", []), _news_of(halt)][-_MOST_NEWS:]
        if any(run.reached_for_settings for run in self._runs.values()):
            self.notes.setdefault("_policy", self.policy.to_dict())
        if (chain := self.chain) and chain.record.open and chain.record.latest == self.run().name:
            halts = [halt for halt in halts if halt.agent or not chain.was_halted_before]
            chain.follow(self.run(), self.now)
            chain.save()
        for run in self._runs.values():
            store.save_run(self.database, run.to_record())
        store.expire(self.database, self.now)
        return halts

    def _load(self, agent: str) -> LiveRun:
        name = digest(f"{self.host}\0{self._id}\0{agent}")
        fresh = store.RunRecord(
            name, self.host, self._id, agent, self.project, "", self.now, started=self.now
        )
        return self._live(store.load_run(self.database, name) or fresh)

    def _live(self, record: store.RunRecord) -> LiveRun:
        return LiveRun(record, self.policy, self.now, self._listener, paused=self.paused)

    def _with_pinned_policy(self, run: LiveRun) -> LiveRun:
        if not (pinned := run.notes.get("_policy")):
            return run
        self.policy = Policy(**{name: pinned[name] for name in Policy.names() if name in pinned})
        return self._live(run.record)

    def _with_mildest_mode(self, main: LiveRun, installed_mode: str | None) -> LiveRun:
        """Two hooks installed in different modes race for each call, so the milder holds while it fires."""
        other_mode, events_left = main.notes.pop("_mode", (None, 0))
        if events_left and mildest([other_mode, self.policy.mode]) != self.policy.mode:
            self.policy = Policy(**{**self.policy.to_dict(), "mode": other_mode})
            main = self._load("")
            main.notes["_mode"] = [other_mode, events_left - 1]
        elif installed_mode:
            main.notes["_mode"] = [self.policy.mode, _MODE_OUTLASTS_EVENTS]
        return main

    def _take_tags(self, main: LiveRun) -> None:
        """An agent that a watched agent starts from its shell inherits the tags, but they are not its own."""
        inherited = inherited_tags()
        if inherited == self.notes.get("_tags", ""):
            return
        self.notes["_tags"] = inherited
        tags = [
            tag
            for tag in inherited.split()
            if not (ONE_SESSION in tag and store.is_tag_taken(self.database, tag, other_than=self._id))
        ]
        if store.is_any_in_call(self.database, " ".join(tags), other_than=self._id):
            tags = [tag for tag in tags if COUNTS in tag]
        main.note(tags=" ".join(tags))


def _news_of(halt: store.Halt) -> str:
    return warning(
        f"Sub-agent {halt.agent} did not finish its task: it was halted. {halt.report.reason}\n"
        f"{halt.report.diagnosis.block()}\n"
        "Go on with your work, but do not hand out the same task again unchanged."
    )


def _identifier(text: str) -> str:
    return store.storable(text) if len(text) <= 200 else digest(text)


def digest(text: str) -> str:
    # 48 bits from two checksums: `hashlib` loads OpenSSL, which is slow.
    data = text.encode("utf-8", "surrogatepass")
    return f"{zlib.crc32(data):08x}{zlib.crc32(data[::-1]) & 0xFFFF:04x}"
