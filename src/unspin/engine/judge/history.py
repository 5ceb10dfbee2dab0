"""The recent steps of a run, and the counts that the rules read."""

from __future__ import annotations

from collections import deque
from typing import Any

from unspin.engine.events import Step
from unspin.engine.judge.allowance import Allowance
from unspin.engine.judge.novelty import Comparison, Finding, Novelty
from unspin.engine.judge.records import Excuse, Record
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.outcomes import claims_no_success, fails_as_pending, has_ended
from unspin.engine.observe.wrappers import is_cut
from unspin.engine.policy import Policy, steps_kept

# How much a step without progress counts. One second look is common in good work; a third is not.
_WEIGHTS: dict[Finding, float] = {
    "repeat": 1.4,
    "undo": 1.4,
    "nothing": 1.0,
    "overlap": 1.0,
    "echo": 0.65,
    "absent": 0.25,
}
_REWORDED_FAILURE = 1.4
_KEPT_AFTER_PROGRESS = 0.25
_FORGOTTEN = 0.2
_BRIEF = 200
_JOB_IN_SIGHT = 12
"""For this many steps after a job was seen running, a look at anything may be a look at that job."""
_FULL_POLL_SECONDS = 20
_LEAST_POLL = 0.2


class History:
    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.novelty = Novelty(policy.window)
        self.allowance = Allowance()
        self.records: deque[Record] = deque(maxlen=steps_kept(policy))
        self.since = 0
        """The last step before the person's latest message."""
        self.stale = 0.0
        """The leaky count of steps that showed nothing new."""
        self.without_progress = 0
        self.polls = 0.0
        """Of a running job, since the last progress."""
        self.progress_time: float | None = None
        self.time: float | None = None
        self._counted_turn = 0
        self._paused = False
        self._job_seen = 0

    def add(self, step: Step, seen: Observation, number: int, turn: int, ignored: bool) -> Comparison:
        comparison = self.novelty.judge(seen, number)
        if seen.call.is_screenshot and self._may_show_another_picture(seen):
            comparison = Comparison("news")
        record = Record(number, turn, seen, comparison)
        gap = step.time - self.time if step.time is not None and self.time is not None else None
        self.time = step.time
        if record.progress:
            self._progressed(record)
        if record.finding == "recheck" and record.kind == "run" and record.outcome == "success":
            record.is_probe = self.novelty.runs_own_script(seen.call) and claims_no_success(seen.result.text)
        if ignored:
            record.excuse = "requested"
        elif not record.progress:
            record.excuse = self._excuse(step, seen, comparison, number, gap)
            self._count(record, comparison.repeats, gap)
        elif seen.failed and (seen.may_pass or seen.call.pauses or self._paused):
            record.excuse = "patient"
        self._follow_job(seen, record)
        self._paused = seen.call.kind == "idle" and seen.call.pauses
        self.records.append(record)
        return comparison

    def add_refusal(self, like: Record, number: int, turn: int) -> None:
        record = like.refused_again(number, turn)
        self._count(record, like.number, None)
        self.records.append(record)

    def person_spoke(self, text: str, number: int) -> None:
        self.novelty.person_spoke(number)
        self.allowance.hear(text)
        self.since, self.stale, self.without_progress, self.polls = number, 0.0, 0, 0.0
        self.progress_time, self._paused = None, False

    def _progressed(self, record: Record) -> None:
        self.without_progress, self.polls, self.progress_time = 0, 0.0, self.time
        # Another way to fail, or a second look that finds all as it was, is no way out.
        if self.stale and not record.failed and record.finding != "recheck":
            self.stale = self.stale * _KEPT_AFTER_PROGRESS if self.stale > _FORGOTTEN else 0.0

    def _may_show_another_picture(self, seen: Observation) -> bool:
        """Only the words beside a picture can be compared, so after any action it is taken as new."""
        acted = bool(self.records) and self.records[-1].kind != "read" and not self.records[-1].failed
        return acted and not seen.failed and len(seen.result.text) < _BRIEF

    def _follow_job(self, seen: Observation, record: Record) -> None:
        if seen.outcome == "waiting" or record.excuse == "live" or seen.call.goes_to_background:
            self._job_seen = record.number
        elif self._job_in_sight(record.number) and (seen.failed or has_ended(seen.result)):
            self._job_seen = 0

    def _job_in_sight(self, number: int) -> bool:
        return self._job_seen > 0 and number - self._job_seen <= _JOB_IN_SIGHT

    def _excuse(
        self, step: Step, seen: Observation, comparison: Comparison, number: int, gap: float | None
    ) -> Excuse:
        call = seen.call
        if self._waits_for_live_job(seen, number):
            return "requested" if self.allowance.spend(call.key) else "live"
        if comparison.finding == "asked" or self.allowance.spend(call.key):
            return "requested"
        if seen.may_pass:
            return "patient"
        if seen.failed and self._outlived_a_change(comparison.repeats) and is_cut(step.output):
            return "cut"
        return "patient" if self._may_be_a_wait(seen, number, gap) and not has_ended(seen.result) else ""

    def _outlived_a_change(self, repeats: int | None) -> bool:
        return bool(repeats and self.novelty.changed_since(repeats))

    def _waits_for_live_job(self, seen: Observation, number: int) -> bool:
        call = seen.call
        if seen.failed:
            return fails_as_pending(seen.result)
        if seen.outcome == "waiting" or (call.kind == "idle" and call.pauses and self._last_look_was_live()):
            return True
        is_paced = call.kind != "poll" and (call.pauses or self._paused)
        return is_paced and self._job_in_sight(number) and not has_ended(seen.result)

    def _may_be_a_wait(self, seen: Observation, number: int, gap: float | None) -> bool:
        call = seen.call
        if seen.failed:
            return seen.outcome != "blocked" and call.kind != "poll" and (call.pauses or self._paused)
        return (
            call.pauses
            or self._paused
            or (gap is not None and gap >= self.policy.pause_seconds)
            or (self._job_in_sight(number) and call.kind in ("read", "poll"))
            or (call.kind == "nudge" and len(seen.result.text) < _BRIEF)
        )

    def _last_look_was_live(self) -> bool:
        looks = (record for record in reversed(self.records) if record.kind != "idle")
        return next((record.outcome == "waiting" for record in looks), False)

    def _count(self, record: Record, repeats: int | None, gap: float | None) -> None:
        if record.excuse == "requested" or record.turn == self._counted_turn:
            return
        self._counted_turn = record.turn
        if record.excuse == "live":
            if self.progress_time is None:
                self.progress_time = self.time
            share = 1.0 if gap is None else min(1.0, max(_LEAST_POLL, gap / _FULL_POLL_SECONDS))
            self.polls += share
            return
        self.without_progress += 1
        # A failure that outlives a change has a rule of its own, with a more patient limit.
        if record.excuse or (record.failed and self._outlived_a_change(repeats)):
            return
        is_reworded = record.failed and record.finding == "overlap"
        self.stale += _REWORDED_FAILURE if is_reworded else _WEIGHTS[record.finding]

    def to_state(self) -> dict[str, Any]:
        return {
            "novelty": self.novelty.to_state(),
            "allowance": self.allowance.to_state(),
            "records": [record.to_state() for record in self.records],
            "counts": [self.since, self.without_progress, self._counted_turn, self._job_seen],
            "weights": [self.stale, self.polls],
            "times": [self.progress_time, self.time],
            "paused": self._paused,
        }

    def restore(self, state: Any) -> None:
        self.novelty.restore(state["novelty"])
        self.allowance.restore(state["allowance"])
        self.records.extend(map(Record.from_state, state["records"]))
        self.since, self.without_progress, self._counted_turn, self._job_seen = map(int, state["counts"])
        self.stale, self.polls = map(float, state["weights"])
        self.progress_time, self.time = (None if time is None else float(time) for time in state["times"])
        self._paused = bool(state["paused"])
