"""One agent's run, as it is carried from one hook process to the next."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

from unspin.engine.breaker import Breaker
from unspin.engine.events import HostError, Step, TreeChange, TurnEnd
from unspin.engine.fields import Fields
from unspin.engine.ladder import Judgement
from unspin.engine.observe import own_text
from unspin.engine.observe.calls import call_of
from unspin.engine.observe.observation import observe
from unspin.engine.observe.writes import written_paths
from unspin.engine.policy import Policy
from unspin.engine.report.attempts import attempt_from
from unspin.engine.report.report import WARNED, Report
from unspin.engine.secrets import excerpt
from unspin.engine.sessions.chain import Chain
from unspin.engine.sessions.judge import CUT_OFF
from unspin.engine.sessions.record import SessionRecord
from unspin.engine.text import LazyPattern, one_line
from unspin.engine.verdict import ALLOW, Verdict
from unspin.errors import UnspinError
from unspin.live import overrule
from unspin.live.clock import Clock
from unspin.live.faults import note_fault
from unspin.live.store import Halt, RunRecord
from unspin.strikes.enforcement import refusal

if TYPE_CHECKING:
    from unspin.engine.reviewed import ReviewedBreaker

Listener = Callable[[str, Verdict, Verdict | None], object]
"""Is given the tool, the verdict, and the verdict that the mode withheld, unless all is fine."""

_Breaker = TypeVar("_Breaker", bound=Breaker)

_SEVERITY = ("allow", "warn", "block", "would halt", "halt")
_REMEMBERED_CALLS = 64
_BATCH_SECONDS = 2.0
_OWN_SETTINGS = LazyPattern(r"unspin\.toml|unspin\W{1,3}uninstall|\.claude\W{1,4}settings")
_NOTICES = {"warn": "unspin warned the agent", "block": "unspin blocked a call"}


class Conversation(Fields):
    """What is kept for a main agent and its sub-agents together."""

    in_process: bool = False
    """Whether a process of the host has had a prompt, and has not exited."""
    is_attended: bool = False
    """Whether a person was present at its latest prompt."""
    tags: str = ""
    """The tags in its environment, some of which may belong to an agent that started it."""
    seen: tuple[str, ...] = ()
    """Hashes of the latest events, to skip the copies when several hooks are installed."""
    prompt: tuple[str, float, int] | None = None
    """The latest prompt: its hash, its time, and how many hooks reported it."""
    ending: tuple[str, int] | None = None
    """The latest end of a turn: its hash, and how many hooks reported it."""
    news: tuple[str, ...] = ()
    """Messages for the main agent about its halted sub-agents."""
    turn_warning: str = ""
    last_words: str = ""
    """What the agent said when it stopped to wait for work in the background."""
    policy: dict[str, Any] | None = None
    """The settings, frozen until the person's next prompt, if the agent touched them after a warning."""
    mode: tuple[str, int] | None = None
    """The mode of an installed hook, and for how many more events it applies."""
    late_note: str | None = None
    """The note that went with a prompt, if the host may have dropped it. It is then sent again."""
    answered: int = 0
    """The number of the owner's latest answer that it has been told."""


class LiveRun:
    """One agent's breaker and stored state. A call with an id counts once, however many hooks report it."""

    def __init__(
        self,
        record: RunRecord,
        policy: Policy,
        now: float,
        listener: Listener | None = None,
        *,
        paused: bool = False,
        is_reviewed: bool = False,
    ) -> None:
        self._listener, self._paused = listener, paused
        self.record = record
        self.night = ""
        """The id of the night that it is part of, if any."""
        self.shut_out = ""
        """Why all its prompts and calls are refused, whatever the mode. Empty if they are not."""
        self.new_halts: list[Halt] = []
        self.notices: list[str] = []
        """For the person: a line for each warning, block and reply during this event."""
        self.reached_for_settings = False
        """Whether, after a warning, a call named the files that configure unspin."""
        self._is_reviewed = is_reviewed and not record.agent
        state, self._breaker = _restored(record, policy, _reviewed() if self._is_reviewed else Breaker)
        self.notes: dict[str, Any] = state.get("notes", {})
        """The host module's own state: JSON values of bounded size, and no secrets."""
        # Before format 3 these were notes whose names began with an underscore.
        earlier = {name[1:]: self.notes.pop(name) for name in list(self.notes) if name.startswith("_")}
        self.conversation = Conversation.from_state(state.get("conversation", earlier))
        self.record_before: SessionRecord | None = self.chain.latest
        """The latest of the journal's records before this event."""
        self._open: dict[str, list[Any]] = state.get("open", {})
        self._closed: list[str] = state.get("closed", [])
        self._batch: int = state.get("batch", 0)
        self._batch_began: float | None = state.get("batch_began")
        self._steps_before = self._breaker.steps
        self._clock = _clock_of(record, state.get("clock"), now)
        self._time = self._clock.seconds
        if paused:
            self._breaker.disturbed()
        if paused and self.reviewed:
            self.reviewed.reviewing.drop_question()

    @property
    def name(self) -> str:
        return self.record.name

    @property
    def halted(self) -> bool:
        is_enforced = self._breaker.policy.mode == "enforce" and not self._paused
        return bool(self.shut_out) or (self._breaker.halted and is_enforced)

    @property
    def open_calls(self) -> list[str]:
        """The ids of the calls that have begun and have no result yet."""
        return list(self._open)

    @property
    def is_editing(self) -> bool:
        """Whether a call that writes files is under way."""
        return any(call[2:] == [True] for call in self._open.values())

    @property
    def chain(self) -> Chain:
        return self._breaker.chain

    @property
    def reviewed(self) -> ReviewedBreaker | None:
        """Its breaker, if it has a reviewer."""
        return cast("ReviewedBreaker", self._breaker) if self._is_reviewed else None

    @property
    def idle(self) -> int:
        return self.chain.counts.idle

    @property
    def outcome(self) -> str:
        return report.outcome if self.halted and (report := self.report()) else ""

    @property
    def is_in_turn(self) -> bool:
        return self._breaker.is_in_turn

    @property
    def awaits_its_end(self) -> bool:
        """Whether no hook has reported the end of its latest turn."""
        return self.is_in_turn or self.chain.activity.is_addition

    def report(self) -> Report | None:
        return self._breaker.report()

    def take_records(self) -> list[SessionRecord]:
        """Take the new records of sessions, with their times moved from the run's clock to the machine's."""
        lag = self._clock.wall - self._time
        return [each._replace(start=each.start and each.start + lag) for each in self._breaker.take_records()]

    def note(self, **fields: Any) -> None:
        """Set fields of the run's record."""
        self.record = self.record._replace(**fields)

    def before(
        self,
        tool: str,
        arguments: object,
        call_id: str = "",
        *,
        batch: str | int | None = None,
        folder: str = "",
    ) -> Verdict:
        """Judge a call before it runs in `folder`. Without `batch`, calls that overlap are one batch."""
        if self.shut_out:
            return Verdict("halt", own_text.refusal(f"Stop now: {self.shut_out}"))
        if call_id in self._open or call_id in self._closed:
            return ALLOW
        command = arguments.get("command") if isinstance(arguments, dict) else None
        command = command if isinstance(command, str) else ""
        forbidden = overrule.refusal(command) if "unspin" in command else None
        if self._paused:
            if not forbidden:
                return ALLOW
            return self._recorded(
                tool, Judgement(Verdict("block", own_text.refusal(forbidden)), reason=forbidden)
            )
        if self._breaker.warned and _OWN_SETTINGS.regex.search(str(arguments)):
            self.reached_for_settings = True
        batch = self._overlapping_batch() if batch is None else batch
        judgement = self._breaker.before(tool, arguments, time=self._time, batch=batch)
        if judgement.verdict.action == "allow" and (
            reason := forbidden or self._stopped_check(command, folder)
        ):
            # Counted as a failure, so that an agent which keeps at it is halted in the end.
            judgement = self._breaker.after(
                Step(tool, arguments, reason, None, True, self._time, None, batch)
            )
            verdict = judgement.verdict
            action = verdict.action if verdict.action == "halt" else "block"
            judgement = judgement._replace(
                verdict=Verdict(action, own_text.refusal(reason), verdict.rule), reason=reason
            )
        if judgement.verdict.action != "allow":
            self._close(call_id)
        elif call_id:
            # Only the time limit of a `supervise` asks whether it writes.
            writes = bool(self.record.nights and written_paths(call_of(tool, arguments)))
            begun = call_id, [tool[:100], batch, writes]
            self._open = dict([*self._open.items(), begun][-_REMEMBERED_CALLS:])
        return self._recorded(tool, judgement)

    def after(self, step: Step, call_id: str = "") -> Verdict:
        """Judge a finished call. Its time is filled in here, and so is its batch if it has none."""
        if call_id in self._closed or self._paused:
            self._close(call_id)
            return ALLOW
        batch = step.batch
        if batch is None and call_id in self._open:
            batch = self._open[call_id][1]
        elif batch is None and not call_id:
            batch = self._batch or None
        self._close(call_id)
        self._batch_began = None
        seen = observe(step := step._replace(time=self._time, batch=batch))
        judgement = self._breaker.after(step, seen)
        if judgement.evidence and judgement.evidence.outcome in ("failure", "blocked"):
            self.note(last_error=attempt_from(seen, 0).gist)
        return self._recorded(step.tool, judgement)

    def person_prompted(self, text: str) -> None:
        self._breaker.person_prompted(text, self._time)
        self.note(verdict="allow")
        self._begin_turn(text)

    def lift(self) -> None:
        """Lift the halt as a person's prompt would, but begin no turn and keep the journal going."""
        latest = self.chain.latest
        self._breaker.person_prompted("", self._time)
        self.chain.latest, self.chain.activity.is_prompted = latest, False
        self.note(verdict="allow")

    def program_prompted(self, text: str, *, scheduled: bool = False) -> None:
        self._begin_turn(text)
        if not self._paused:
            self._recorded("", self._breaker.program_prompted(text, self._time, scheduled=scheduled))
        elif self.reviewed:
            self.reviewed.reviewing.is_unattended = True

    def heed_review(self) -> Verdict:
        """Apply a review that arrived since the last session. It may halt the loop."""
        if self.reviewed and self.reviewed.reviewing.on_sessions:
            return self._recorded("", self.reviewed.heed_review())
        return ALLOW

    def woken(self) -> None:
        self._breaker.woken()

    def take_memory_of(self, earlier: LiveRun) -> None:
        """Go on with the breaker of the chain's session before this one."""
        self._breaker, self._clock, self._time = earlier._breaker, earlier._clock, earlier._time
        self._batch, self._steps_before = earlier._batch + 1, earlier._breaker.steps

    def close_turn(
        self, tree: TreeChange | None, ended: float, error: HostError | None, halt: str = ""
    ) -> None:
        """End a turn whose end fired no hook. `halt` is why unspin ended it from outside."""
        # Without a call or a last word, nothing tells an idle session from an outage.
        if self._breaker.steps == self.chain.activity.steps_before:
            error = error or HostError("")
        end = self._turn_end("", self._time - max(self._clock.wall - ended, 0), error, tree)
        if halt:
            self._breaker.cut_short(halt, end)
        self._end(end)
        self.settle()

    def next_session(self, *, is_trial: bool) -> None:
        """A loop starts the agent again."""
        if is_trial:
            self._breaker.begin_trial()
            self.note(verdict="allow")
        self._breaker.restarted(self._time)

    def handover(self) -> str:
        """A note for the model, after an idle turn, on what was tried."""
        return "" if self._paused else self._breaker.handover() or ""

    def send_back(self) -> str:
        """The message, given once, for an agent that is about to stop stuck or after bypassing a check."""
        if message := self._breaker.send_back() or "":
            self._note_ending()
            self.notices.append(
                f"unspin sent the agent back to say plainly that it ended {self.record.ending}."
            )
        return message

    def turn_ended(
        self, words: str, *, error: HostError | None = None, tree: TreeChange | None = None
    ) -> Verdict:
        # With no prompt since the last ending, another hook has made the agent go on.
        verdict = self._end(self._turn_end(words, self._time, error, tree)._replace(continued=True))
        self.settle()
        return verdict

    def settle(self) -> None:
        """Note that the agent has stopped: no call is under way, and its ending is known."""
        self._open, self._batch_began = {}, None
        self._note_ending()

    def compacted(self) -> None:
        self._breaker.compacted()

    def disturbed(self) -> None:
        """Note that background work ended, after which any call may give a new result."""
        self._breaker.disturbed()

    def stop_reason(self) -> str:
        """The short form of the halt's report, for the person."""
        if self.shut_out or (report := self._breaker.report()) is None:
            return self.shut_out and f"unspin halted this session: {self.shut_out}"
        name = self.night or self.name
        if_wrong = f"If this halt was wrong: unspin allow {name}\n" if report.finding else ""
        return f"{report.summary()}\n{report.way_on}\n{if_wrong}Full report: unspin report {name}"

    def to_record(self) -> RunRecord:
        state = {
            "breaker": self._breaker.to_state(),
            "notes": self.notes,
            "conversation": self.conversation.to_state(),
            "open": self._open,
            "closed": self._closed,
            "batch": self._batch,
            "batch_began": self._batch_began,
            "clock": self._clock,
        }
        text = json.dumps(state, separators=(",", ":"))
        in_call = bool(self._open) or self._batch_began is not None
        steps = self.record.steps + self._breaker.steps - self._steps_before
        return self.record._replace(updated=self._clock.wall, steps=steps, in_call=in_call, state=text)

    def _turn_end(self, words: str, time: float, error: HostError | None, tree: TreeChange | None) -> TurnEnd:
        if error is None:
            return TurnEnd(words, time, tree=tree)
        self.note(last_error=one_line(excerpt(error.words, 1000)) or self.record.last_error or CUT_OFF)
        return TurnEnd(error.words, time, error=True, tree=tree, status=error.status)

    def _end(self, end: TurnEnd) -> Verdict:
        """End the turn. While unspin is paused, it is recorded but not judged."""
        if self._paused:
            self._breaker.pass_over(end._replace(unlisted=True))
            return ALLOW
        return self._recorded("", self._breaker.turn_ended(end))

    def _begin_turn(self, prompt: str) -> None:
        self._open, self._batch_began = {}, None
        self.note(ending="", task=self.record.task or task_of(prompt))

    def _note_ending(self) -> None:
        ending = self._breaker.ending()
        self.note(ending=ending)
        if ending != "clean":
            self._note_report(self._breaker.ending_report())
        elif (earlier := self.record.parsed_report()) and earlier.heading != WARNED:
            self.note(report="")

    def _note_report(self, report: Report | None) -> None:
        if report:
            self.note(report=json.dumps(report.to_dict()))

    def _overlapping_batch(self) -> int:
        if self._batch_began is None or self._time - self._batch_began > _BATCH_SECONDS:
            self._batch += 1
            self._batch_began = self._time
        return self._batch

    def _close(self, call_id: str) -> None:
        if call_id:
            self._open.pop(call_id, None)
            self._closed = [*self._closed, call_id][-_REMEMBERED_CALLS:]

    def _stopped_check(self, command: str, folder: str) -> str | None:
        if self._breaker.policy.mode != "enforce" or not command:
            return None
        try:
            return refusal(command, folder or self.record.project)
        except UnspinError as error:
            note_fault(self.record.host, error)
            return None

    def _recorded(self, tool: str, judgement: Judgement) -> Verdict:
        record, verdict, withheld = self.record, judgement.verdict, judgement.withheld
        if verdict.action in ("block", "halt"):
            self._batch_began = None  # no result will come to end the batch
        if self._listener and (withheld or verdict.action != "allow"):
            self._listener(tool, verdict, withheld)
        if verdict.action in _NOTICES:
            self.notices.append(f"{_NOTICES[verdict.action]}: {one_line(judgement.reason, 200)}")
        if judgement.reply:
            self.notices.append(
                f"unspin let the agent go on, as it replied: {one_line(judgement.reply, 200)}"
            )
        if (withheld or verdict).action in _NOTICES:
            self._note_report(self._breaker.warning_report())
        reached: str = "would halt" if withheld and withheld.action == "halt" else verdict.action
        most_severe = max(record.verdict, reached, key=_SEVERITY.index)
        self.note(
            warnings=record.warnings + (verdict.action == "warn"),
            blocks=record.blocks + (verdict.action == "block"),
            verdict=most_severe,
            ending="halted" if self.halted else "",
        )
        if (
            most_severe != record.verdict
            and most_severe.endswith("halt")
            and (report := self._breaker.report())
        ):
            self.new_halts.append(Halt(*record[:6], self._clock.wall, most_severe == "halt", report))
        return verdict


def task_of(prompt: str) -> str:
    return one_line(excerpt(prompt, 2000), 200)


def reviewed_breaker_of(record: RunRecord, policy: Policy) -> ReviewedBreaker:
    return _restored(record, policy, _reviewed())[1]


def _reviewed() -> type[ReviewedBreaker]:
    from unspin.engine.reviewed import ReviewedBreaker  # Most hooks have no reviewer.

    return ReviewedBreaker


def _restored(record: RunRecord, policy: Policy, kind: type[_Breaker]) -> tuple[dict[str, Any], _Breaker]:
    if record.state:
        try:
            state = json.loads(record.state)
            return state, kind.from_state(policy, state["breaker"])
        except (ValueError, TypeError, KeyError) as error:
            note_fault(record.host, f"the state of run {record.name} was unreadable, and began anew: {error}")
    return {}, kind(policy)


def _clock_of(record: RunRecord, stored: list[float] | None, now: float) -> Clock:
    if stored is None:
        return Clock.started(now)
    earlier = Clock(*stored)
    clock = earlier.advanced(now)
    jump = clock.jump_since(earlier)
    # Between calls the machine may have been restarted, which is no fault.
    if jump < 0 or (jump and record.in_call):
        way = "back" if jump < 0 else "ahead"
        note_fault(record.host, f"the clock jumped {way} during a run; the jump was not counted as time")
    return clock
