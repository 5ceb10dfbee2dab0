"""One conversation of a host: its main run and its sub-agents, for the length of one transaction."""

from __future__ import annotations

import sqlite3
import zlib
from collections.abc import Callable
from typing import Any, NamedTuple

from unspin.engine.events import HostError, TreeChange
from unspin.engine.observe.own_text import warning
from unspin.engine.policy import Policy
from unspin.engine.sessions.judge import relative
from unspin.engine.sessions.record import SessionRecord
from unspin.engine.verdict import Verdict
from unspin.errors import Unavailable
from unspin.live import answers, journal, overrule, store
from unspin.live.chain import LiveChain
from unspin.live.database import reading
from unspin.live.gate import GO
from unspin.live.live_settings import mildest
from unspin.live.run import Listener, LiveRun
from unspin.live.watch import Watchers
from unspin.live.work_tree import Look, look_at

_MOST_TOKENS = 64
_MOST_NEWS = 5
_MODE_OUTLASTS_EVENTS = 8
_SECONDS_TO_START_REVIEW = 30


class Origin(NamedTuple):
    """Where an event comes from."""

    session: str
    """The host's name for the conversation. Sub-agents share their parent's."""
    folder: str
    """Where the host was started: any folder of the project."""
    transcript: str = ""
    """The path of the main agent's transcript, if the event names it."""
    unattended: bool = False
    """Whether the host runs without its terminal UI. Set only at a prompt and at the end of a turn."""
    is_prompt: bool = False

    def find_project(self) -> str:
        try:
            return store.project_key(self.folder)
        except ValueError:  # no file system allows this name
            return store.project_key(".")


class Surroundings(NamedTuple):
    """What is read from the disk for an event, before the database is locked."""

    project: str
    paused: bool = False
    look: Look | None = None
    at_gate: bytes = GO
    """The answer of `supervise` to this prompt."""
    shut_out: str = ""
    """Why all prompts and calls of the session are refused. Empty if they are not."""

    @classmethod
    def of(cls, project: str, policy: Policy, stored_tree: str | None) -> Surroundings:
        """The work tree is compared with `stored_tree`. With None it is not read."""
        look = None if stored_tree is None else look_at(project, stored_tree)
        if look:
            look.work(policy)  # Now, since other projects wait while the database is locked.
        return cls(project, overrule.paused_until(project) is not None, look)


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
        watchers: Watchers | None = None,
        installed_mode: str | None = None,
        listener: Listener | None = None,
        from_outside: bool = False,
        review_seconds: float | None = None,
        last_error: Callable[[store.RunRecord], HostError | None] = lambda run: None,
    ) -> None:
        """`from_outside`: this process is not the host's, so its environment says nothing of the session.

        `review_seconds`: it has a reviewer, which may take so long. `last_error` looks up what ended a run
        for which no hook fired.
        """
        self.database, self.host, self.origin, self.policy, self.now = database, host, origin, policy, now
        project, self.paused, self._look, self.at_gate, self._shut_out = surroundings or Surroundings(
            origin.folder
        )
        self.project = store.storable(project)
        self.folder = digest(origin.folder)
        """A hash of the folder where the host was started."""
        self.watchers = watchers or Watchers.inherited()
        self._id = _identifier(origin.session)
        self._listener, self._from_outside, self.review_seconds = listener, from_outside, review_seconds
        self._last_error = last_error
        self.refused_before = 0.0
        """If this event is a refused prompt: when the one before it was."""
        self.questions: list[str] = []
        """The names of the questions for the reviewer that this event has stored."""
        main = self._with_mildest_mode(self._with_pinned_policy(self._load("")), installed_mode)
        self._runs = {"": main}
        self.notes: dict[str, Any] = main.notes
        """The host module's own state."""
        self.conversation = main.conversation
        self.chain = LiveChain.named(database, main.record.chain)
        self._earlier: dict[str, LiveRun] = {}
        self._earlier_halts: list[store.Halt] = []
        if not from_outside:
            self._take_tags(main)
        self._name_night()
        self.run("", origin.transcript)

    @property
    def watched(self) -> bool:
        """Whether a parent process will learn of a halt."""
        return bool(self.run().record.tags)

    @property
    def night(self) -> str:
        """The name of the night whose `supervise` command started this session, if one did."""
        record = self.run().record
        return next((tag for tag in record.tags.split()[-1:] if tag in record.nights.split()), "")

    @property
    def holds_settings(self) -> bool:
        """Whether unspin's settings are frozen, because the agent touched them after a warning."""
        return self.conversation.policy is not None

    def run(self, agent: str = "", transcript: str = "") -> LiveRun:
        """The main run, or a sub-agent's. `transcript` is the path of that agent's own."""
        agent = _identifier(agent)
        if agent not in self._runs:
            main = self.run().record
            self._runs[agent] = self._load(agent)
            self._runs[agent].note(tags=main.tags, chain=main.chain, nights=main.nights)
        if transcript:
            self._runs[agent].note(transcript=store.storable(transcript[:4096]))
        return self._runs[agent]

    def seen(self, token: str) -> bool:
        """Whether another installed hook has already reported this event."""
        mark, seen = digest(token), self.conversation.seen
        if mark in seen:
            return True
        self.conversation.seen = (*seen, mark)[-_MOST_TOKENS:]
        return False

    def person_prompted(self, text: str) -> None:
        for run in self._runs_to_lift():
            run.person_prompted(text)

    def lift(self) -> None:
        for run in self._runs_to_lift():
            run.lift()

    def _runs_to_lift(self) -> list[LiveRun]:
        """Unfreeze the settings. Returns the main run and the halted sub-agents, which may be resumed."""
        self.conversation.policy = None
        return [self.run(agent) for agent in ("", *store.halted_agents(self.database, self.host, self._id))]

    def take_look(self) -> Look | None:
        """Return this event's listing of the work tree, and store it for the next to compare with."""
        if self._look and self._look.stored:
            journal.save_tree(self.database, self.project, self.night, self._look.stored, self.now)
        return self._look

    def new_chain(self, *, is_open: bool = True) -> LiveChain:
        record, night = self.run().record, self.night
        name = (
            night
            if night and not LiveChain.named(self.database, night)
            else digest(f"{record.name} {self.now}")
        )
        row = store.ChainRecord(name, self.host, self.project, night, record.task, self.now, self.now)
        return LiveChain(self.database, row._replace(night=night or name, open=is_open))

    def latest_of(self, chain: LiveChain) -> LiveRun:
        """The run of the chain's latest session, which holds its memory."""
        name = chain.record.latest
        if name == self.run().name:
            return self.run()
        if name not in self._earlier:
            record = store.load_run(self.database, name) or self.run().record._replace(name=name, state="")
            self._earlier[name] = self._with_pinned_policy(self._live(record))
        return self._earlier[name]

    def close_latest(self, chain: LiveChain, tree: TreeChange | None) -> None:
        """Ends the turn of the chain's latest session, for which no hook has fired."""
        run = self.latest_of(chain)
        # Gemini CLI fires no hook when it gives up on its model, and no host does when it is killed.
        error = self._last_error(run.record)
        if run is not self.run() and run.conversation.in_process:
            error = error or HostError("")
        run.close_turn(tree, chain.record.updated, error)
        self._write_journal(chain, run, run.take_records())
        self._follow_latest(run, chain, chain.record.updated)

    def heed_review(self, chain: LiveChain, *, is_outdated: bool = False) -> None:
        """Apply a review that arrived since the loop's latest session, or drop it if `is_outdated`."""
        if chain.record.halted or not self.review_seconds:
            return
        run = self.latest_of(chain)
        if run.reviewed and is_outdated:
            run.reviewed.reviewing.drop_question()
        self.pass_on(run.heed_review(), run)
        self._follow_latest(run, chain, self.now)

    def pass_on(self, verdict: Verdict, run: LiveRun) -> None:
        """Keep a warning on a turn that is over for the agent's next turn."""
        if verdict.action == "warn":
            self.conversation.turn_warning = verdict.message
            self.run().notices += run.notices

    def _follow_latest(self, run: LiveRun, chain: LiveChain, time: float) -> None:
        self._earlier_halts += self._save_halts(run, chain)
        chain.follow(run, time)
        if run.halted and run is not self.run():  # Otherwise it may still be running, beside this one.
            store.save_run(self.database, run.to_record())

    def follow_on(self, chain: LiveChain) -> None:
        """Go on from the chain's latest session."""
        run, earlier = self.run(), self.latest_of(chain)
        if earlier is not run:
            run.take_memory_of(earlier)
            self.conversation.policy = earlier.conversation.policy or self.conversation.policy
        run.next_session(is_trial=chain.record.halted)
        self.enter(chain)

    def enter(self, chain: LiveChain | None) -> None:
        """Become the latest session of this chain, or part of none."""
        self.chain = chain
        self.run().note(chain=chain.record.name if chain else "")
        if chain:
            chain.add_session(self.run(), self.now)
        self._name_night()

    def keep_records(self) -> None:
        """Write the new records to the journal. Turns that a stop hook continues get a chain of their own."""
        run = self.run()
        records = run.take_records()
        if records and not self.chain and (self.night or records[-1].continued):
            self.enter(chain := self.new_chain(is_open=False))
            records = [*filter(None, [run.record_before]), *records]
            chain.record = chain.record._replace(started=records[0].start or self.now)
        self._write_journal(self.chain, run, records)
        self._name_night()

    def notices(self) -> str:
        """For the person: a line for each warning, block and reply during this event."""
        return "\n".join(dict.fromkeys(line for run in self._runs.values() for line in run.notices))

    def save(self) -> list[store.Halt]:
        """Store all that this event changed. Returns the halts that the person has not been told of."""
        self.keep_records()
        self._save_question()
        halts = [*self._earlier_halts]
        for run in self._runs.values():
            halts += self._save_halts(run, self.chain)
        news = (_news_of(halt) for halt in halts if halt.agent and halt.enforced)
        self.conversation.news = (*self.conversation.news, *news)[-_MOST_NEWS:]
        if self.conversation.policy is None and any(run.reached_for_settings for run in self._runs.values()):
            self.conversation.policy = self.policy.to_dict()
        if (chain := self.chain) and chain.record.latest == self.run().name:
            chain.follow(self.run(), self.now)
            chain.save()
        for run in self._runs.values():
            store.save_run(self.database, run.to_record())
        store.expire(self.database, self.now)
        return halts

    def _save_question(self) -> None:
        run, chain = self.run(), self.chain
        if not (run.reviewed and (question := run.reviewed.take_question())):
            return
        if self._from_outside or self.paused:
            run.reviewed.reviewing.drop_question()
        else:
            from unspin.live import reviews  # Most hooks have no reviewer.

            night = chain.record.night if chain else self.night
            # One that a `supervise` must not take ends in another word than its name.
            watchers = " ".join([*self.watchers.nights, *["hook"] * (not self.watchers.night)])
            place = reviews.Place(night, run.record.chain, run.name, watchers)
            seconds = (self.review_seconds or 0) + _SECONDS_TO_START_REVIEW
            name = reviews.save_question(self.database, place, question, self.now, seconds)
            run.reviewed.reviewing.ticket = name
            self.questions.append(name)

    def _write_journal(self, chain: LiveChain | None, run: LiveRun, records: list[SessionRecord]) -> None:
        for record in records:
            if chain:
                journal.save_entry(
                    self.database, chain.record, run.name, relative(record, self.project), self.now
                )
            if run.conversation.answered:
                answers.use_up(self.database, run.record, run.conversation.answered, record)

    def _save_halts(self, run: LiveRun, chain: LiveChain | None) -> list[store.Halt]:
        """Store the run's new halts, and return those to notify of: a failed trial session is no news."""
        halts = [halt._replace(night=chain.record.night if chain else self.night) for halt in run.new_halts]
        run.new_halts = []
        for halt in halts:
            store.save_halt(self.database, halt)
        return [halt for halt in halts if halt.agent or not chain or chain.state.probes is None]

    def _name_night(self) -> None:
        run, chain = self.run(), self.chain
        is_loop = chain and run.chain.latest and (chain.record.sessions > 1 or run.chain.latest.number > 1)
        run.night = self.night or (chain.record.night if chain and is_loop else "")

    def _load(self, agent: str) -> LiveRun:
        name = _run_name(self.host, self._id, agent)
        fresh = store.RunRecord(
            name, self.host, self._id, agent, self.project, "", self.now, started=self.now
        )
        return self._live(store.load_run(self.database, name) or fresh)

    def _live(self, record: store.RunRecord) -> LiveRun:
        is_reviewed = bool(self.review_seconds)
        run = LiveRun(
            record, self.policy, self.now, self._listener, paused=self.paused, is_reviewed=is_reviewed
        )
        run.shut_out = self._shut_out
        if run.reviewed and (ticket := run.reviewed.reviewing.ticket):
            from unspin.live import reviews

            if (asked := reviews.named(self.database, ticket, self.now)) is None:
                run.reviewed.reviewing.drop_question()
            elif asked.review:
                run.reviewed.reviewed(asked.review)
        return run

    def _with_pinned_policy(self, run: LiveRun) -> LiveRun:
        if not (pinned := run.conversation.policy):
            return run
        self.policy = Policy(**{name: pinned[name] for name in Policy.names() if name in pinned})
        return self._live(run.record)

    def _with_mildest_mode(self, main: LiveRun, installed_mode: str | None) -> LiveRun:
        """The run under the mildest mode of the hooks that fire for it, since they race for each call."""
        other_mode, events_left = main.conversation.mode or ("", 0)
        main.conversation.mode = None
        if events_left and mildest([other_mode, self.policy.mode]) != self.policy.mode:
            self.policy = Policy(**{**self.policy.to_dict(), "mode": other_mode})
            main = self._load("")
            main.conversation.mode = other_mode, events_left - 1
        elif installed_mode:
            main.conversation.mode = self.policy.mode, _MODE_OUTLASTS_EVENTS
        return main

    def _take_tags(self, main: LiveRun) -> None:
        """Give the run the tags in its environment, unless it only inherited them from another agent."""
        watchers = self.watchers
        if (inherited := " ".join(watchers.tags)) == self.conversation.tags:
            return
        self.conversation.tags = inherited
        tags = " ".join(
            tag
            for tag in watchers.tags
            if not (
                tag in watchers.of_one_session and store.is_tag_taken(self.database, tag, other_than=self._id)
            )
        )
        is_started_by_an_agent = store.is_any_in_call(self.database, tags, other_than=self._id)
        main.note(tags="" if is_started_by_an_agent else tags, nights=" ".join(watchers.nights))


def is_person_present(host: str, origin: Origin) -> bool:
    """Whether a person is present in the session. Only prompts tell, so the stored run is asked too."""
    if origin.is_prompt and not origin.unattended:
        return True
    try:
        with reading() as database:
            record = store.load_run(database, _run_name(host, _identifier(origin.session), ""))
    except Unavailable:
        return not origin.unattended
    state = record and LiveRun(record, Policy(), record.updated).conversation
    return bool(state and state.is_attended and state.in_process)


def _run_name(host: str, session: str, agent: str) -> str:
    return digest(f"{host}\0{session}\0{agent}")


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
