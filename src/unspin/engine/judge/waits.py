"""Telling a wait from a loop: by a job that says it is running, or by real pauses between the looks."""

from __future__ import annotations

from unspin.engine.fields import Fields
from unspin.engine.judge import answers
from unspin.engine.judge.records import Excuse, Record
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.outcomes import fails_as_pending, has_ended
from unspin.engine.observe.pauses import pause_asked_for, pause_of

_BRIEF = 200
_JOB_IN_SIGHT = 12
"""For this many steps after a job was seen running, a look at anything may be a look at that job."""
_REAL_PAUSE = 10
_SILENT_PAUSE = 30
"""A gap this long before a look at something outside is a pause, although no call shows it."""
_LONGEST_ASKED_PAUSE = 600
_FULL_POLL_SECONDS = 20
_LEAST_POLL = 0.2
"""Quick polls count less, so that a build of a few minutes can be polled every second."""
_STILL_MOVING = 0.25
"""A poll whose numbers move counts this much, since the job may be alive or only a clock."""


class Waits(Fields):
    polls: float = 0.0
    """The weighted count of polls since the last progress."""
    seconds: float = 0.0
    time: float | None = None
    _slept: float | None = None
    """How long the calls just before this one slept, if they did. 0 if they do not say."""
    _job_seen: int = 0
    _is_waiting: bool = False

    def __init__(self, long_gap: float) -> None:
        self._long_gap = long_gap
        self._gap: float | None = None

    def begin(self, time: float | None) -> None:
        self._gap = None if time is None or self.time is None else max(0.0, time - self.time)
        self.time = time

    def excuse(self, seen: Observation, record: Record) -> Excuse:
        """Says `live` if the step is a wait, and `patient` if it may be one."""
        call, text = seen.call, seen.result.text
        if call.kind == "idle" and not seen.failed:
            return "live" if call.pauses and self._is_waiting else "patient" if self._pauses(seen) else ""
        is_paced = call.kind != "poll" and self._pauses(seen)
        is_slow = self._pause(seen) >= _REAL_PAUSE
        if seen.failed:
            if fails_as_pending(seen.result):
                return "live"
            if seen.may_pass or 0 < (pause_asked_for(text[-600:]) or 0) <= _LONGEST_ASKED_PAUSE:
                return "live" if is_slow else "patient"
            if seen.outcome == "blocked" or not is_paced:
                return ""
            return "live" if is_slow else "patient"
        if record.grade == "alike" and _is_over(seen):
            return ""
        if seen.outcome == "waiting":
            return "live"
        if has_ended(seen.result) or (call.kind == "poll" and seen.result.exit_code is not None):
            return ""
        in_sight = self._job_in_sight(record.number)
        # The log of a background build may be read after short sleeps.
        if is_slow or (is_paced and in_sight) or (call.kind == "poll" and not text):
            return "live"
        # Beside looks at a job, these are clicks on a page that is still loading.
        may_wait = (
            self._pauses(seen)
            or (self._gap or 0) >= self._long_gap
            or (in_sight and call.kind in ("read", "poll"))
            or (call.kind == "nudge" and len(text) < _BRIEF)
        )
        return "patient" if may_wait else ""

    def count(self, seen: Observation, record: Record) -> None:
        """One more poll of a wait. The sleep between two polls adds only its time."""
        gap = self._gap if self._gap is not None else pause_of(seen.call) or None
        weight = _STILL_MOVING if record.grade == "alike" and not seen.failed else 1.0
        if self.polls:
            self.seconds += (gap or 0) * weight
        if seen.call.kind != "idle":
            pause = None if gap is None else gap + (self._slept or 0)
            self.polls += weight * (
                1 if pause is None else min(1, max(_LEAST_POLL, pause / _FULL_POLL_SECONDS))
            )

    def end(self, seen: Observation, record: Record) -> None:
        call = seen.call
        if record.progress:
            self.polls = self.seconds = 0.0
        if seen.outcome == "waiting" or record.excuse == "live" or call.goes_to_background:
            self._job_seen = record.number
        if call.kind == "idle" and call.pauses:
            self._slept = (self._slept or 0) + (pause_of(call) or self._gap or 0)
        else:
            self._slept = None
        if call.kind != "idle":
            self._is_waiting = seen.outcome == "waiting" or record.excuse == "live"

    def person_prompted(self) -> None:
        self.polls, self.seconds, self._slept = 0.0, 0.0, None

    def _pauses(self, seen: Observation) -> bool:
        return seen.call.pauses or self._slept is not None

    def _pause(self, seen: Observation) -> float:
        """The seconds that the agent let pass before this look. A slow command or model is no pause."""
        call, gap = seen.call, self._gap or 0
        if self._pauses(seen):
            return (self._slept or 0) + (pause_of(call) or gap)
        if seen.failed:  # A program may back off by itself between tries, with no call that shows it.
            return gap if gap >= self._long_gap else 0
        return gap if gap >= _SILENT_PAUSE and answers.looks_outside(seen) else 0

    def _job_in_sight(self, number: int) -> bool:
        return self._job_seen > 0 and number - self._job_seen <= _JOB_IN_SIGHT


def _is_over(seen: Observation) -> bool:
    """Whether the result shows an end or a fault that no waiting fixes."""
    return has_ended(seen.result) or answers.is_bad_news(seen)
