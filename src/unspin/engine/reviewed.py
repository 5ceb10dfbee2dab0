"""The breaker of a run that has a reviewer. It makes the questions, and an adapter brings the answers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from unspin.engine.breaker import Breaker
from unspin.engine.events import Step, TurnEnd
from unspin.engine.judge.records import Record
from unspin.engine.ladder import ALLOWED, Judgement
from unspin.engine.observe.observation import Observation
from unspin.engine.policy import Policy
from unspin.engine.report import messages
from unspin.engine.report.report import REVIEW_RULE, Report
from unspin.engine.sessions.outcomes import as_try
from unspin.engine.sessions.review import SESSIONS, STEPS_AFTER_WARNING, Question, Review, Reviewing
from unspin.engine.verdict import ALLOW, Verdict


class ReviewedBreaker(Breaker):
    """Call `take_question` after each event, and `reviewed` whenever that is answered or has failed."""

    reviewing: Reviewing

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self.reviewing = Reviewing()
        self._question: Question | None = None

    def take_question(self) -> Question | None:
        """The question that the latest events made due, if any. Only one is open at a time."""
        question, self._question = self._question, None
        return question if self.reviewing.subject and not self.halted else None

    def reviewed(self, review: Review) -> None:
        """The answer takes effect at the next step or end of a turn, or at `heed_review`."""
        self.reviewing.take(Review() if self.reviewing.is_overruled(review, self.policy) else review)

    def heed_review(self, time: float | None = None) -> Judgement:
        """Acts on an answer that is in. One about sessions waits until none is under way."""
        reviewing, chain = self.reviewing, self.chain
        if self.halted:
            return ALLOWED
        if on_steps := reviewing.on_steps:
            reviewing.on_steps = ()
            return self._heed_on_steps(Review(on_steps[0], on_steps[1]), time)
        if not reviewing.on_sessions or self.is_in_turn or chain.latest is None:
            return ALLOWED
        review, reviewing.on_sessions = Review(reviewing.on_sessions[0], reviewing.on_sessions[1]), ()
        if review.is_bad:
            return self._halt_loop(reviewing.report(review, [as_try(chain.latest)]))
        if review.word:
            chain.excuse(reviewing.excusable)
        return self._halt_loop(chain.report()) if chain.must_halt and not review.word else ALLOWED

    def last_question(self) -> Question | None:
        """About the session on which a run has ended, unless that was passed over."""
        latest = self.chain.latest
        is_known = latest is not None and latest.result != "error" and bool(self.reviewing.digests)
        return self.reviewing.of_latest("ending") if is_known else None

    def last_report(self, review: Review) -> Report | None:
        """If the answer to `last_question` is a bad ending."""
        latest, reviewing = self.chain.latest, self.reviewing
        if (
            review.word in ("blocked", "circling")
            and latest
            and not reviewing.is_overruled(review, self.policy)
        ):
            return reviewing.report(review, [as_try(latest)])
        return None

    def after(self, step: Step, seen: Observation | None = None) -> Judgement:
        judgement = super().after(step, seen)
        if judgement.evidence is None or self.halted:
            return judgement
        is_quiet = judgement.verdict is ALLOW and judgement.withheld is None  # A step rule speaks first.
        if is_quiet and (opinion := self.heed_review(step.time)) is not ALLOWED:
            return opinion._replace(evidence=judgement.evidence)
        latest, activity = self.chain.latest, self.chain.activity
        number = latest.number + (not activity.is_addition) if latest else 1
        self._ask(
            self.reviewing.about_steps(number, self._history.records, activity.changes - activity.reworks)
        )
        return judgement

    def person_prompted(self, text: str, time: float | None = None) -> None:
        super().person_prompted(text, time)
        self.reviewing = Reviewing()
        self.reviewing.hear(text)

    def program_prompted(self, text: str, time: float | None = None, *, scheduled: bool = False) -> Judgement:
        judgement = super().program_prompted(text, time, scheduled=scheduled)
        self.reviewing.is_unattended, self.reviewing.is_scheduled = True, scheduled
        self.reviewing.hear(text)
        return judgement

    def restarted(self, time: float | None = None) -> Judgement:
        self.reviewing.is_unattended = True
        return super().restarted(time)

    def begin_trial(self) -> None:
        """A trial after the reviewer's halt is the reviewer's to judge, be it busy or idle."""
        counts, report = self.chain.counts, self.report()
        ended = counts.ended
        super().begin_trial()
        self.reviewing.drop_question()
        if report and report.rule == REVIEW_RULE:
            self.chain.forgive()
            counts.ended, self.reviewing.unasked = ended, SESSIONS

    def _by_session_rule(self, is_idle: bool) -> Judgement:
        """Asks the reviewer where the session rule would halt."""
        chain = self.chain
        if (opinion := self.heed_review()) is not ALLOWED:
            return opinion
        must_halt = is_idle and chain.must_halt
        if must_halt and not (self.reviewing.is_unattended and chain.may_await_review):
            return super()._by_session_rule(is_idle)
        self._ask(self.reviewing.about_sessions(chain.counts.idle, must_halt))
        return ALLOWED if must_halt or chain.counts.excused else super()._by_session_rule(is_idle)

    def _heed_on_steps(self, review: Review, time: float | None) -> Judgement:
        """Acts on an answer about steps. One in some hundreds is wrong, so only two in a row halt."""
        reviewing = self.reviewing
        was_warned = bool(reviewing.warned_at)
        reviewing.warned_at = reviewing.steps * (review.is_bad and not was_warned)
        if not (review.is_bad and self._history.records):
            return ALLOWED
        tries = [each.attempt for each in list(self._history.records)[-STEPS_AFTER_WARNING:]]
        report = reviewing.report(review, tries, of_steps=True)
        if was_warned:
            judgement = self._halt_loop(report)
            if self.halted:
                self.cut_short(report.reason, TurnEnd("", time))
            return judgement
        self._standing.warned = True
        message = messages.warning(report.reason, report.diagnosis, messages.HALT_IS_NEAR)
        verdict = Verdict("warn", message, REVIEW_RULE, (self.steps,))
        return self._softened(Judgement(verdict, diagnosis=report.diagnosis, reason=report.reason))

    def _ask(self, question: Question | None) -> None:
        self._question = question or self._question

    def _amended(
        self, judgement: Judgement, seen: Observation, latest: Record, time: float | None
    ) -> Judgement:
        self.reviewing.add_step(seen, latest)
        return super()._amended(judgement, seen, latest, time)

    def _record(self, end: TurnEnd, halt: str = "") -> bool:
        activity = self.chain.activity
        self.reviewing.is_unattended |= end.continued and not (activity.is_prompted or activity.is_addition)
        is_idle = super()._record(end, halt)
        if self.chain.latest:
            self.reviewing.add_session(self.chain.latest, self.chain.counts.idle)
        return is_idle

    def _forgive_check_in(self) -> None:
        super()._forgive_check_in()
        self.reviewing.is_after_pause = True

    def restore(self, state: Mapping[str, Any]) -> None:
        """The run may have had no reviewer when it was saved."""
        super().restore({"reviewing": {}, **state})
