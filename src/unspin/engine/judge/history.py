"""The recent steps of a run, and the counts that the rules read."""

from __future__ import annotations

from collections import deque

from unspin.engine.events import Step
from unspin.engine.fields import Fields
from unspin.engine.judge import answers
from unspin.engine.judge.allowance import Allowance
from unspin.engine.judge.exemptions import is_expected, is_ignored
from unspin.engine.judge.likeness import Grading, Likeness
from unspin.engine.judge.novelty import Comparison, Finding, Novelty
from unspin.engine.judge.records import WANTED, Excuse, Record
from unspin.engine.judge.replies import Replies
from unspin.engine.judge.waits import Waits
from unspin.engine.observe import shapes
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.outcomes import claims_no_success
from unspin.engine.observe.wrappers import is_cut
from unspin.engine.patterns import cues
from unspin.engine.policy import Policy, steps_kept

# How much a step with the same result counts. One second look is common in good work; a third is not.
_WEIGHTS: dict[Finding, float] = {"repeat": 1.4, "undo": 1.4, "nothing": 1.0, "overlap": 1.0, "echo": 0.65}
_KEPT_AFTER_PROGRESS = 0.25
_ALIKE_KEPT = 0.5
_PERHAPS_WAITING = 0.5
_AFTER_A_SLEEP = 0.6
"""The weight of a retry that sleeps first, as when a slow service is given time to start."""
_BRIEF = 200


class History(Fields):
    novelty: Novelty
    likeness: Likeness
    allowance: Allowance
    waits: Waits
    replies: Replies
    records: deque[Record]
    since: int = 0
    """The last step before the person's latest message."""
    stale: float = 0.0
    """The leaky count of steps with the same result as before."""
    alike: float = 0.0
    """The leaky count of steps with the same result, or one alike."""
    without_progress: float = 0.0
    _counted_turn: int = 0

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.novelty = Novelty(policy.window)
        self.likeness = Likeness(policy.window)
        self.allowance = Allowance()
        self.waits = Waits(policy.pause_seconds)
        self.replies = Replies(policy.window)
        self.records = deque(maxlen=steps_kept(policy))

    def add(self, step: Step, seen: Observation, number: int, turn: int) -> Record:
        self.waits.begin(step.time)
        if answers.was_cancelled(seen):
            record = Record.of(number, turn, seen, Comparison("nothing"), Grading("same"))
            record.excuse = "cancelled"
            self.records.append(record)
            return record
        comparison = self.novelty.judge(seen, number)
        grading = self.likeness.grade(seen, comparison, number)
        if seen.call.is_screenshot and self._may_show_another_picture(seen):
            comparison, grading = Comparison("news"), Grading("new")
        record = Record.of(number, turn, seen, comparison, grading)
        if record.finding == "recheck" and record.kind == "run" and record.outcome == "success":
            record.is_script_rerun = self.novelty.runs_own_script(seen.call) and claims_no_success(
                seen.result.text
            )
        if seen.failed:
            self._measure(seen, record)
        elif record.kind == "run":
            self._notice_flakiness(record)
        record.excuse = self._excuse(step, seen, record, grading)
        # Another way to fail, or a second look that finds all as it was, is no way out.
        if self.stale and record.differs and not record.failed and record.finding != "recheck":
            self.stale *= _KEPT_AFTER_PROGRESS
        if record.progress:
            self._progressed(record)
        elif record.excuse == "live":
            if turn != self._counted_turn:
                self.waits.count(seen, record)
            self._counted_turn = turn
        else:
            self._count(record)
        self.waits.end(seen, record)
        self.records.append(record)
        return record

    def add_refusal(self, like: Record, number: int, turn: int) -> None:
        record = like.refused_again(number, turn)
        self._count(record)
        self.records.append(record)

    def honour_reply(self, number: int) -> bool:
        if is_honoured := self.replies.honour(number):
            self.stale = self.alike = self.without_progress = 0.0
        return is_honoured

    def hear(self, text: str) -> None:
        """Takes from a prompt the lists to work through, the repeats asked for and the task."""
        if text:
            self.likeness.lists.hear(text)
            self.allowance.hear(text)

    def person_prompted(self, text: str, number: int) -> None:
        self.novelty.person_prompted(number)
        self.hear(text)
        self.waits.person_prompted()
        self.replies = Replies(self.policy.window)
        self.since, self.stale, self.alike, self.without_progress = number, 0.0, 0.0, 0.0

    def _progressed(self, record: Record) -> None:
        self.without_progress = 0
        if self.alike:
            self.alike = max(0.0, min(self.alike - 1, self.alike * (_ALIKE_KEPT if record.weight else 1)))

    def _may_show_another_picture(self, seen: Observation) -> bool:
        """Whether this screenshot follows an action. Pictures cannot be compared, so it is then new."""
        acted = bool(self.records) and self.records[-1].kind != "read" and not self.records[-1].failed
        return acted and not seen.failed and len(seen.result.text) < _BRIEF

    def _measure(self, seen: Observation, record: Record) -> None:
        """Notes the figures and line number of a repeated failure, and whether it is the task."""
        if not record.progress:
            text = seen.result.text
            record.figures = tuple(
                shapes.figures_in(text, self.likeness.edited | shapes.word_marks(seen.call.text))
            )
            record.position = shapes.position_in(text)
            is_crash = "pass" not in text and not cues.CHECK.regex.search(seen.call.text)
            record.is_the_task = not cues.FIRST_LINES.regex.search(seen.call.text) and (
                self.allowance.is_to_be_mended(text, is_crash=is_crash)
            )

    def _notice_flakiness(self, record: Record) -> None:
        """Allows repeats of a check that failed and then passed with nothing in between."""
        previous = self.records[-1] if self.records else None
        if previous and previous.key == record.key and previous.outcome == "failure" and not previous.excuse:
            self.allowance.saw_flake()

    def _excuse(self, step: Step, seen: Observation, record: Record, grading: Grading) -> Excuse:
        policy = self.policy
        if (policy.ignore_tools or policy.ignore_commands) and is_ignored(seen.call, policy):
            return "requested"
        if policy.expected and is_expected(seen, policy):
            return "expected" if seen.failed else "requested"
        if grading.is_listed:
            return "listed"
        if record.progress:
            return ""
        waiting = self.waits.excuse(seen, record)
        # A person who asks for the status again and again wants the same look each time.
        if (record.finding == "asked" and waiting != "live") or self.allowance.spend(record.key):
            return "requested"
        if waiting != "live" and self.replies.covers(record):
            return "explained"
        if not waiting and seen.failed and self._outlived_a_change(record) and is_cut(step.output):
            return "cut"
        if waiting == "patient" and seen.failed and seen.call.command and seen.call.pauses:
            record.weight *= _AFTER_A_SLEEP
        return waiting or ("patient" if self._follows_a_missed_edit(seen, record) else "")

    def _follows_a_missed_edit(self, seen: Observation, record: Record) -> bool:
        """Whether a file is read again just after an edit failed, which is the right thing to do."""
        previous = self.records[-1] if self.records else record
        return (
            record.finding == "echo" and previous.kind == "edit" and previous.failed and bool(seen.call.path)
        )

    def _outlived_a_change(self, record: Record) -> bool:
        return bool(record.like and self.novelty.changed_since(record.like))

    def _count(self, record: Record) -> None:
        if record.excuse in WANTED or record.turn == self._counted_turn:
            return
        self._counted_turn = record.turn
        if record.excuse == "explained":
            self.replies.count(record)
            return
        is_patient = record.excuse == "patient"
        if record.grade == "alike":
            weight = record.weight * (_PERHAPS_WAITING if is_patient and record.kind != "nudge" else 1)
            self.alike += weight
            self.without_progress += weight
            return
        self.without_progress += 1
        self.alike += 0 if is_patient else record.weight
        # A failure that outlives a change has a rule of its own, with a more patient limit.
        if not record.excuse and not (record.failed and self._outlived_a_change(record)):
            self.stale += _WEIGHTS.get("repeat" if record.failed else record.finding, 0)
