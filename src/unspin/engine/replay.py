"""Putting a recorded run through the breaker, in the order in which a host would have."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.breaker import Breaker, Evidence
from unspin.engine.events import Compaction, Event, PersonMessage, Step
from unspin.engine.observe.observation import Observation, observe
from unspin.engine.observe.own_text import is_refusal
from unspin.engine.policy import Policy
from unspin.engine.report.diagnosis import Diagnosis
from unspin.engine.report.report import Report
from unspin.engine.verdict import ALLOW, Verdict

_LARGEST_BATCH = 64
_RECORDED_REFUSAL = Verdict("block", "unspin refused this call when the run was recorded.", "recorded")


class Replayed(NamedTuple):
    step: Step
    evidence: Evidence
    verdict: Verdict
    """`halt` for the step that ends the run, and for each later one until the person speaks."""
    diagnosis: Diagnosis | None
    ran: bool = True
    """False for a step that comes after a halt, and so would never have been made."""


class Replay:
    """Feed it one run's events in order, then call `finish`. Each step comes back once, in order."""

    def __init__(self, policy: Policy) -> None:
        self._breaker = Breaker(policy)
        self._batch: list[Step] = []
        """The calls of the latest model reply, which a host announces before it runs any."""
        self.halt: int | None = None
        """How many steps the run had made when it would first have ended."""
        self.report: Report | None = None
        """Of that halt."""

    def feed(self, event: Event) -> list[Replayed]:
        """The steps that this event settles. Any event but a step settles all before it."""
        if isinstance(event, Step):
            return self._hold(event)
        settled = self.finish()
        if isinstance(event, PersonMessage):
            self._breaker.person_spoke(event.text, event.time)
        elif isinstance(event, Compaction):
            self._breaker.compacted()
        else:
            self._breaker.disturbed()
        return settled

    def finish(self) -> list[Replayed]:
        batch, self._batch = self._batch, []
        return self._play([(step, observe(step)) for step in batch])

    def _hold(self, step: Step) -> list[Replayed]:
        joins = step.batch is not None and 0 < len(self._batch) < _LARGEST_BATCH
        settled = [] if joins and step.batch == self._batch[0].batch else self.finish()
        self._batch.append(step)
        return settled

    def _play(self, batch: list[tuple[Step, Observation]]) -> list[Replayed]:
        breaker = self._breaker
        if breaker.halted:
            return [self._after_halt(*each) for each in batch]
        first = breaker.steps + 1
        refusals = [self._refusal(*each) for each in batch]
        played = [refusals[n] or self._result(*each, first + n) for n, each in enumerate(batch)]
        if breaker.halted and self.halt is None:
            self.halt, self.report = breaker.steps, breaker.report()
        return played

    def _refusal(self, step: Step, seen: Observation) -> Replayed | None:
        if step.rejected:
            return None
        breaker = self._breaker
        judgement = breaker.before_call(seen.call, step.time, step.batch)
        if judgement.verdict is ALLOW:
            return None
        evidence = judgement.evidence
        if not (evidence and is_refusal(step.output)):
            evidence = _on_its_own(seen, breaker.steps, evidence.repeats if evidence else None)
        return Replayed(step, evidence, judgement.verdict, judgement.diagnosis)

    def _result(self, step: Step, seen: Observation, number: int) -> Replayed:
        judgement = self._breaker.after(step, seen)
        if judgement.evidence is None:
            return Replayed(step, _on_its_own(seen, number, None), _RECORDED_REFUSAL, None)
        return Replayed(step, judgement.evidence, judgement.verdict, judgement.diagnosis)

    def _after_halt(self, step: Step, seen: Observation) -> Replayed:
        """What the recorded step showed is still of interest, although it would not have been made."""
        played = self._refusal(step, seen) if is_refusal(step.output) else None
        return (played or self._result(step, seen, self._breaker.steps + 1))._replace(ran=False)


def _on_its_own(seen: Observation, number: int, repeats: int | None) -> Evidence:
    return Evidence(number, seen.outcome, seen.fingerprint, False, repeats)
