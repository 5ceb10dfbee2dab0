"""The session rule: `chain_limit` idle sessions in a row halt. A continued turn counts as one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from unspin.engine.events import TurnEnd
from unspin.engine.fields import Fields
from unspin.engine.judge.memory import FadingSet
from unspin.engine.judge.records import Record
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.writes import is_notes
from unspin.engine.policy import Policy
from unspin.engine.report.attempts import Attempt
from unspin.engine.report.report import Report
from unspin.engine.sessions import outcomes
from unspin.engine.sessions.activity import Activity
from unspin.engine.sessions.grouping import Job, words_of
from unspin.engine.sessions.judge import Words, as_tidying, assess, counts_as_idle
from unspin.engine.sessions.record import SessionRecord, record_of, standing_failure, with_addition
from unspin.engine.text import digest

_IDLE_KEPT = 5
_READ = 1500
_MOST_UNCOUNTED_STEPS = 250
_MOST_UNCOUNTED_CHARACTERS = 400_000
# Idle sessions in a row, in multiples of `chain_limit`: those that a reviewer may excuse, and those that
# may pass while it has yet to answer.
_MOST_EXCUSED = 5
_MOST_UNANSWERED = 2


class Counts(Fields):
    sessions: int = 1
    idle: int = 0
    """How many sessions or turns in a row were idle."""
    excused: int = 0
    """How many of the idle sessions a reviewer has excused."""
    ended: float | None = None
    """The time of the latest sign of life."""
    has_used_a_tool: bool = False
    has_tidied: bool = False
    """Whether the latest session only tidied up after the one before it."""
    has_open_question: bool = False
    """Whether the session before the idle ones asked for something."""
    is_on_trial: bool = False
    """Whether this is the one trial session after a halt. If it is idle, the loop is halted again."""
    needs_steps: bool = False
    """Whether the last turn left a failure or rework, whose repeats the step rules go on counting."""


class Chain(Fields):
    """The turns and sessions of one loop, which share a memory."""

    counts: Counts
    _activity: Activity
    job: Job
    latest: SessionRecord | None = None
    _idle: list[SessionRecord]
    """The first of the idle sessions in a row, and the last few."""
    _failure: Attempt | None = None
    _known: FadingSet
    _said: FadingSet

    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.counts = Counts()
        self._activity = Activity.from_state({"is_session": True})
        self.job = Job()
        self._idle = []
        self._known = FadingSet(512)
        self._said = FadingSet(1024)
        self._uncounted: list[tuple[Observation, list[str], bool]] = []
        self._uncounted_characters = 0

    @property
    def activity(self) -> Activity:
        """What the session has done so far."""
        self._count_steps()
        return self._activity

    def to_state(self) -> dict[str, Any]:
        self._count_steps()
        return super().to_state()

    def person_prompted(self, text: str, time: float | None, steps: int) -> None:
        self.forgive()
        self.latest = None
        self._begin(
            steps, start=time, is_session=True, is_attended=True, is_prompted=True, is_question=_asks(text)
        )

    def program_prompted(self, text: str, time: float | None, steps: int) -> bool:
        """Whether the prompt is another than the last one."""
        if self.activity.is_addition or steps > self.activity.steps_before:
            self._begin(steps)
        activity, mark = self.activity, self.job.mark
        if text:
            activity.is_another_job, activity.named, activity.has_new_item = self.job.hear(text)
        activity.is_driven, activity.is_prompted, activity.is_attended = True, True, False
        activity.is_question = _asks(text)
        activity.start = time or activity.start
        return self.job.mark != mark

    def restarted(self, time: float | None, steps: int) -> None:
        self.counts.sessions += 1
        self._begin(steps, start=time, is_session=True, is_driven=True, is_prompted=True)

    def woken(self, steps: int) -> None:
        """Something ended in the background. A turn that this begins belongs to the one before it."""
        if self.latest and not self.is_open(steps):
            self.activity.is_addition = True

    def is_open(self, steps: int) -> bool:
        return self._activity.is_prompted or steps > self._activity.steps_before

    def is_check_in(self, time: float | None) -> bool:
        """Whether a program's turn, before its first call, follows a long pause. It notes the time too."""
        if not self._activity.is_driven or self._activity.has_results or time is None:
            return False
        ended, self.counts.ended = self.counts.ended, time
        return ended is not None and time - ended >= self._policy.chain_minutes * 60

    def forgive(self) -> None:
        self.counts.idle, self.counts.excused, self._idle, self._failure = 0, 0, [], None
        self.counts.is_on_trial = self.counts.has_open_question = False

    def begin_trial(self) -> None:
        """Lets one trial session through. The pause before it does not make it a scheduled check-in."""
        self.counts.is_on_trial, self.counts.ended = True, None

    def add(self, seen: Observation, written: list[str], step: Record, time: float | None) -> None:
        self.counts.ended = time or self.counts.ended
        self._activity.start, self._activity.has_results = self._activity.start or time, True
        self._uncounted.append((seen, written, step.finding in ("rework", "undo")))
        self._uncounted_characters += len(seen.result.text) + len(seen.call.text)
        if (
            len(self._uncounted) >= _MOST_UNCOUNTED_STEPS
            or self._uncounted_characters >= _MOST_UNCOUNTED_CHARACTERS
        ):
            self._count_steps()
        if self.job.mark and any(is_notes(path, self._policy) for path in written):
            self.job.note(seen.call.text or " ".join(_texts_in(seen.call.arguments)))

    def end(self, end: TurnEnd, history: Sequence[Record], steps: int, halt: str = "") -> bool:
        """Makes the record `latest`. Whether it counted as idle. `halt` says what cut the session short."""
        activity, counts, previous = self.activity, self.counts, self.latest
        calls = steps - activity.steps_before
        own_steps = [each for each in history if each.number > activity.steps_before]
        counts.has_used_a_tool |= calls > 0 or (end.unlisted and end.calls != 0)
        is_first = previous is None and not activity.is_attended
        may_be_a_sample = activity.is_session and not counts.has_used_a_tool
        assessed = assess(
            activity,
            calls,
            end,
            self._hear(end.text),
            self._policy,
            is_first=is_first,
            may_be_a_sample=may_be_a_sample,
        )
        if halt:
            assessed = assessed._replace(result="halted", why=halt)
        record = record_of(previous.number + 1 if previous else 1, assessed, activity, own_steps, calls, end)
        if previous and activity.is_addition:
            record = with_addition(previous, record)
        elif previous and record.tidies:
            # Nobody tidies up after tidying: then that is the job.
            record = record._replace(tidies=False) if counts.has_tidied else as_tidying(record, previous)
        counts.has_tidied = assessed.tidies
        is_driven = activity.is_driven or (end.continued and not activity.is_prompted)
        is_idle = (is_driven or is_first) and not activity.is_addition and counts_as_idle(record)
        if is_idle:
            counts.idle += 1
            self._idle = [*self._idle[:1], *self._idle[1:][2 - _IDLE_KEPT :], record]
            self._failure = standing_failure(own_steps)
        elif record.result == "progress" and not record.is_aside:
            self.forgive()
            counts.has_open_question = bool(record.question)
        self._known.learn(set(activity.made))
        self.latest = record
        counts.ended = end.time or counts.ended
        counts.needs_steps = _is_stuck(record, activity)
        self._begin(steps, start=end.time, is_addition=bool(halt))
        return is_idle

    def adopt(self, record: SessionRecord) -> SessionRecord | None:
        """Takes in a session with another prompt, which has only tidied up after the latest."""
        if previous := self.latest:
            self.counts.sessions += 1
            self.counts.ended = None
            self.latest = as_tidying(record, previous)._replace(number=previous.number + 1)
        return self.latest

    def excuse(self, idle: int) -> None:
        """The first so many of the idle sessions in a row do not count."""
        most = (_MOST_EXCUSED - 1) * self._policy.chain_limit
        self.counts.excused = max(self.counts.excused, min(idle, self.counts.idle, most))

    @property
    def idle_left(self) -> int:
        """How many more idle sessions halt the chain."""
        return self._policy.chain_limit + self.counts.excused - self.counts.idle

    @property
    def must_halt(self) -> bool:
        return bool(self._idle) and (self.idle_left <= 0 or self.counts.is_on_trial)

    @property
    def may_await_review(self) -> bool:
        """Whether a halt may be put off until a reviewer has answered. It cannot excuse a host's error."""
        limit, counts = self._policy.chain_limit, self.counts
        most = min(_MOST_EXCUSED * limit, counts.excused + _MOST_UNANSWERED * limit)
        return counts.idle < most and not counts.is_on_trial and self._idle[-1].result != "error"

    def report(self) -> Report:
        outcome = outcomes.outcome_of(self._idle, self._failure)
        if outcome == "idle" and self.counts.has_open_question:
            outcome = "blocked"
        return outcomes.idle_report(
            self.counts.idle, self._idle, outcome, self._failure, self._policy.chain_limit
        )

    def reason(self) -> str:
        return outcomes.idle_reason(self.counts.idle, self._idle[-1])

    def handover(self) -> str:
        if not self._idle or self.counts.excused:
            return ""
        is_last = self.counts.is_on_trial or self.idle_left <= 1
        return outcomes.handover(
            self.counts.idle, self._idle[-1], self._failure, is_last and self._policy.mode == "enforce"
        )

    def _hear(self, text: str) -> Words:
        self.job.note(text, is_written=False)
        words = words_of(text[:_READ])
        pairs = {digest(f"{first} {second}") for first, second in zip(["", *words], words, strict=False)}
        return Words(len(pairs), len(self._said.learn(pairs)) / max(len(pairs), 1))

    def _count_steps(self) -> None:
        """Adds the latest steps to the activity. That is slow, and a run of one session never needs it."""
        steps, self._uncounted, self._uncounted_characters = self._uncounted, [], 0
        for seen, written, is_rework in steps:
            self._activity.add(seen, written, is_rework, self._known, self._policy)

    def _begin(self, steps: int, **fields: object) -> None:
        self._count_steps()
        self._activity = Activity.from_state({"steps_before": steps, **fields})


def _is_stuck(record: SessionRecord, activity: Activity) -> bool:
    """Whether the session ended on rework or a failure. One that asks is left to the session rule."""
    if activity.changes:
        return activity.changes <= activity.reworks and bool(record.files or record.failure)
    has_only_failed = record.result != "progress" or 0 < activity.new_results <= activity.new_failures
    return record.result == "halted" or (
        has_only_failed and bool(record.failure) and not (record.question or record.refused)
    )


def _asks(text: str) -> bool:
    return len(text) < _READ and ("?" in text or "\uff1f" in text)


def _texts_in(arguments: object, depth: int = 3) -> list[str]:
    if isinstance(arguments, dict | list) and depth:
        values = arguments.values() if isinstance(arguments, dict) else arguments
        return [text for value in values for text in _texts_in(value, depth - 1)]
    return [arguments] if isinstance(arguments, str) else []
