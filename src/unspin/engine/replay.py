"""Putting a recorded run through the breaker, in the order in which a host would have."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from unspin.engine.breaker import Breaker
from unspin.engine.events import AutoPrompt, Compaction, Event, PersonMessage, Restart, Step, TurnEnd
from unspin.engine.ladder import ALLOWED, Evidence, Judgement
from unspin.engine.observe.observation import Observation, observe
from unspin.engine.observe.own_text import was_refused
from unspin.engine.patterns.speech import STOP_HOOK
from unspin.engine.policy import Policy
from unspin.engine.report.diagnosis import Diagnosis
from unspin.engine.report.report import Report, is_about_steps
from unspin.engine.reviewed import ReviewedBreaker
from unspin.engine.sessions.record import SessionRecord, with_review
from unspin.engine.sessions.review import Question, Review
from unspin.engine.verdict import ALLOW, Verdict

_LARGEST_BATCH = 64
HALTS_KEPT = 20
SESSIONS_BEFORE_A_HALT = 16
_RECORDED_REFUSAL = Verdict("block", "unspin refused this call when the run was recorded.", "recorded")


class Replayed(NamedTuple):
    step: Step
    evidence: Evidence
    verdict: Verdict
    """`halt` for the step that ends the run, and for each later one until the person speaks."""
    diagnosis: Diagnosis | None
    ran: bool = True
    """False for a step that comes after a halt, and so would never have been made."""


class Span(NamedTuple):
    """The steps of one record in the journal, by number. It has none if `last` is less than `first`."""

    first: int = 1
    last: int = 0
    is_warned: bool = False
    """Whether the session rule warned at its end."""


class ReplayedHalt(NamedTuple):
    step: int
    """How many steps the run had made."""
    session: int
    report: Report
    records: int
    """The number of records in the journal at the halt."""
    is_in_journal: bool = True
    """False for a halt that came after the person had lifted an earlier one."""
    sessions: tuple[tuple[SessionRecord, Span], ...] = ()
    """The last few sessions before the halt. Empty for a halt by a step rule."""


class Replay:
    """Replays one run. Feed it the events in order, then call `finish`. Each step is returned once."""

    def __init__(
        self, policy: Policy, ask: Callable[[Question], Review] | None = None, *, is_unattended: bool = False
    ) -> None:
        """`ask` is the reviewer. With `is_unattended`, prompts in the user's role count as a script's."""
        self.breaker = ReviewedBreaker(policy) if ask else Breaker(policy)
        self._ask, self._is_unattended = ask, is_unattended
        self.reviews: list[tuple[Question, Review]] = []
        self._mark_unattended()
        self.halts: list[ReplayedHalt] = []
        """The first few halts. The person lifted each but the last."""
        self.last_turn = ALLOW
        """The verdict on the turn that the latest event other than a step ended."""
        self._batch: list[tuple[Step, Observation]] = []
        """The calls of the latest model reply, which a host announces before it runs any."""
        self._unheard: Judgement | None = None
        """The warning on an idle turn, which reaches the model with the next step."""
        self._has_restarted = False
        self.journal: list[SessionRecord] = []
        """The records of the loop that was halted first, or else of the latest."""
        self.spans: list[Span] = []
        """The steps of each record in the journal."""
        self._stretch: list[SessionRecord] = []
        """The records since the person's last prompt."""
        self._stretch_spans: list[Span] = []
        self._steps_before_stretch = 0
        self._is_journal_closed = False
        self._reviewed: dict[int, Review] = {}
        """The reviews of those records, by record number."""

    @property
    def halt(self) -> int | None:
        """How many steps the run had made when it would first have ended."""
        return self.halts[0].step if self.halts else None

    @property
    def halt_session(self) -> int | None:
        return self.halts[0].session if self.halts else None

    @property
    def report(self) -> Report | None:
        """The report of the first halt."""
        return self.halts[0].report if self.halts else None

    def feed(self, event: Event) -> list[Replayed]:
        """Judge an event, and return the steps now complete. A step waits for the rest of its batch."""
        if isinstance(event, Step):
            return self.feed_step(event, observe(event))
        settled = self.finish()
        was_halted, session = self.breaker.halted, self.breaker.chain.counts.sessions
        judgement = self._tell(event)
        judgement = self._second_opinion(event.time) or judgement
        self.last_turn, self._has_restarted = judgement.verdict, isinstance(event, Restart)
        if judgement.verdict.action == "warn":
            self._unheard = judgement
        self._keep_records(is_warned=judgement.verdict.action == "warn")
        if not was_halted:
            self._note_halt(session)
        return settled

    def _tell(self, event: Event) -> Judgement:
        breaker = self.breaker
        # Not every log marks the prompts of an outer loop or a stop hook.
        if isinstance(event, PersonMessage) and (
            self._has_restarted or STOP_HOOK.found(event.text[:99].lower())
        ):
            event = AutoPrompt(event.text, event.time)
        if isinstance(event, AutoPrompt):
            return breaker.program_prompted(event.text, event.time, scheduled=event.scheduled)
        if isinstance(event, Restart):
            return breaker.restarted(event.time)
        if isinstance(event, TurnEnd):
            return breaker.turn_ended(event)
        if isinstance(event, PersonMessage):
            self._unheard = None
            self._stretch, self._is_journal_closed = [], bool(self.halts)
            self._stretch_spans, self._steps_before_stretch, self._reviewed = [], breaker.steps, {}
            breaker.person_prompted(event.text, event.time)
            self._mark_unattended()
        elif isinstance(event, Compaction):
            breaker.compacted()
        else:
            breaker.woken()
        return ALLOWED

    def _mark_unattended(self) -> None:
        if isinstance(self.breaker, ReviewedBreaker):
            self.breaker.reviewing.is_unattended = self._is_unattended

    def _second_opinion(self, time: float | None) -> Judgement | None:
        """Ask the reviewer, if a question is due. None if the answer changes nothing."""
        breaker = self.breaker
        if not (self._ask and isinstance(breaker, ReviewedBreaker) and (question := breaker.take_question())):
            return None
        review = Review()
        if not self.halts:
            review = self._ask(question)
            self.reviews.append((question, review))
            self._reviewed[question.number] = review
        breaker.reviewed(review)
        judgement = breaker.heed_review(time)
        return None if judgement.verdict is ALLOW else judgement

    def _keep_records(self, *, is_warned: bool = False) -> None:
        for record in self.breaker.take_records():
            place, spans = record.number - 1, self._stretch_spans
            self._stretch[place:] = [with_review(record, self._reviewed.get(record.number))]
            steps_before = spans[place - 1].last if place else self._steps_before_stretch
            was_warned = any(span.is_warned for span in spans[place:])
            spans[place:] = [Span(steps_before + 1, self.breaker.steps, is_warned or was_warned)]
            if not self._is_journal_closed and (
                len(self._stretch) > 1 or len(self.journal) < 2 or self.breaker.halted
            ):
                self.journal, self.spans = self._stretch, spans

    def _note_halt(self, session: int) -> None:
        report = self.breaker.report() if self.breaker.halted else None
        if report and len(self.halts) < HALTS_KEPT:
            sessions = () if is_about_steps(report) else zip(self._stretch, self._stretch_spans, strict=True)
            self.halts.append(
                ReplayedHalt(
                    self.breaker.steps,
                    session,
                    report,
                    len(self.journal),
                    self.journal is self._stretch,
                    tuple(sessions)[-SESSIONS_BEFORE_A_HALT:],
                )
            )

    def finish(self) -> list[Replayed]:
        batch, self._batch = self._batch, []
        return self._play(batch)

    def close(self) -> None:
        """Makes the record of a turn that the log breaks off. It may still run, so it halts nothing."""
        self.breaker.pass_over(TurnEnd(""))
        self._keep_records()

    def feed_step(self, step: Step, seen: Observation) -> list[Replayed]:
        """`feed` for a step that the caller has already observed."""
        self._has_restarted = False
        joins = step.batch is not None and 0 < len(self._batch) < _LARGEST_BATCH
        settled = [] if joins and step.batch == self._batch[0][0].batch else self.finish()
        self._batch.append((step, seen))
        return settled

    def _play(self, batch: list[tuple[Step, Observation]]) -> list[Replayed]:
        breaker = self.breaker
        if breaker.halted:
            return [self._after_halt(*each) for each in batch]
        first = breaker.steps + 1
        refusals = [self._refusal(*each) for each in batch]
        played = [refusals[n] or self._result(*each, first + n) for n, each in enumerate(batch)]
        opinion = self._second_opinion(batch[-1][0].time) if played else None
        if opinion and (played[-1].verdict is ALLOW or breaker.halted):
            played[-1] = played[-1]._replace(verdict=opinion.verdict, diagnosis=opinion.diagnosis)
        if played and self._unheard:
            if played[0].verdict is ALLOW:
                played[0] = played[0]._replace(verdict=self._unheard.verdict)
            self._unheard = None
        if breaker.halted:
            self._keep_records()
            self._note_halt(breaker.chain.counts.sessions)
        return played

    def _refusal(self, step: Step, seen: Observation) -> Replayed | None:
        if step.rejected:
            return None
        breaker = self.breaker
        judgement = breaker.before_call(seen.call, step.time, step.batch)
        if judgement.verdict is ALLOW:
            return None
        evidence = judgement.evidence
        if not (evidence and was_refused(step)):
            evidence = _on_its_own(seen, breaker.steps, evidence.repeats if evidence else None)
        return Replayed(step, evidence, judgement.verdict, judgement.diagnosis)

    def _result(self, step: Step, seen: Observation, number: int) -> Replayed:
        judgement = self.breaker.after(step, seen)
        if judgement.evidence is None:
            return Replayed(step, _on_its_own(seen, number, None), _RECORDED_REFUSAL, None)
        return Replayed(step, judgement.evidence, judgement.verdict, judgement.diagnosis)

    def _after_halt(self, step: Step, seen: Observation) -> Replayed:
        """Grade a step that was recorded after the halt, so that a report can still show it."""
        played = self._refusal(step, seen) if was_refused(step) else None
        return (played or self._result(step, seen, self.breaker.steps + 1))._replace(ran=False)


def _on_its_own(seen: Observation, number: int, repeats: int | None) -> Evidence:
    return Evidence(number, seen.outcome, seen.fingerprint, False, repeats)
