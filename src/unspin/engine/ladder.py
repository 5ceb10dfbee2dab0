"""The ladder of one run: steps in; allow, warn, block or halt out."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from unspin.engine.events import Outcome, Step
from unspin.engine.fields import Fields
from unspin.engine.judge.history import History
from unspin.engine.judge.likeness import Grade
from unspin.engine.judge.pending_calls import PendingCalls
from unspin.engine.judge.records import Record
from unspin.engine.judge.reporting import diagnosis_of, limit_report, message_of, report_of
from unspin.engine.judge.rules import Assessment, Stage, assess
from unspin.engine.judge.streaks import same_tries
from unspin.engine.observe.calls import Call, call_of
from unspin.engine.observe.observation import Observation, observe
from unspin.engine.observe.own_text import was_refused
from unspin.engine.policy import Policy, scale_of
from unspin.engine.report import messages
from unspin.engine.report.diagnosis import DIAGNOSE_AT, Diagnosis
from unspin.engine.report.report import WARNED, Report, with_outcome
from unspin.engine.secrets import excerpt
from unspin.engine.text import counted, one_line
from unspin.engine.verdict import ALLOW, Verdict

_STATE_VERSION = 4


class Evidence(NamedTuple):
    """What one step showed, compared with the steps before it."""

    number: int
    outcome: Outcome
    fingerprint: int
    progress: bool
    repeats: int | None
    """The earlier step whose result this one is the same as, or alike to."""
    grade: Grade = "same"


class Judgement(NamedTuple):
    """All that the breaker has to say about one call or result."""

    verdict: Verdict
    evidence: Evidence | None = None
    """What the step showed, if it was given to `after` or refused because its result is known."""
    withheld: Verdict | None = None
    """What the verdict would have been in `enforce` mode, if the mode softened it."""
    diagnosis: Diagnosis | None = None
    """The cause behind a verdict that is not `allow`."""
    reason: str = ""
    """What was found, in a sentence."""
    reply: str = ""
    """The reason that the agent gave for going on, if this call's reply was honoured."""


ALLOWED = Judgement(ALLOW)


class Ladder(Fields):
    """Not thread-safe, and it keeps no clock: the adapter locks, and passes the time if it has one."""

    halted: bool = False
    _history: History
    _pending: PendingCalls
    _session_began: int = 0
    _report: Report | None = None
    _started: float | None = None

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self._history = History(policy)
        self._pending = PendingCalls()
        self._announced: tuple[object, Call] | None = None
        self._warning: Assessment | None = None

    @property
    def steps(self) -> int:
        return self._pending.steps

    def before(
        self, tool: str, arguments: object, *, time: float | None = None, batch: str | int | None = None
    ) -> Judgement:
        """`allow`, `block` or `halt`. A refused call is counted here, and needs no `after`."""
        call = call_of(tool, arguments)
        judgement = self.before_call(call, time, batch)
        if judgement.verdict is ALLOW:
            self._announced = (arguments, call)
        return judgement

    def before_call(self, call: Call, time: float | None, batch: str | int | None) -> Judgement:
        """`before` for a replay, which has observed the step already, and passes that on to `after` too."""
        number, turn = self._pending.next_step(batch)
        if self.halted and self.policy.mode == "enforce":
            return self._halt_in_force(refusing=True)
        is_honoured = call.reply and self._history.honour_reply(number)
        known = self._known_result(call, time)
        if known and self.policy.mode == "enforce":
            evidence = Evidence(number, known.outcome, known.fingerprint, False, known.number)
            return self._refuse(known, number, turn)._replace(evidence=evidence)
        self._pending.start(call, number, turn)
        return Judgement(ALLOW, reply=one_line(excerpt(call.reply, 300))) if is_honoured else ALLOWED

    def after(self, step: Step, seen: Observation | None = None) -> Judgement:
        """`allow`, `warn` or `halt`. Works without a `before`; the echo of a refusal is ignored."""
        call = seen.call if seen else self._call_of(step)
        if was_refused(step):
            self._pending.forget(call)
            return ALLOWED
        number, turn = self._pending.finish(call, step.batch, step.time)
        seen = seen or observe(step, call)
        record = self._history.add(step, seen, number, turn)
        evidence = Evidence(
            number, seen.outcome, seen.fingerprint, record.progress, record.like, record.grade
        )
        if self.halted and self.policy.mode == "enforce":
            halt = self._halt_in_force(refusing=False)
            return self._amended(halt, seen, record, step.time)._replace(evidence=evidence)
        if self._started is None:
            self._started = step.time
        judgement = self._over_limit(step.time) or self._judge(assess(self._history, self.policy))
        judgement = self._amended(judgement, seen, record, step.time)
        if judgement is ALLOWED:
            return Judgement(ALLOW, evidence)
        if judgement.verdict.action == "halt" and record.progress:
            evidence = evidence._replace(progress=False, grade="same" if record.is_script_rerun else "new")
        return self._softened(judgement)._replace(evidence=evidence)

    def person_prompted(self, text: str, time: float | None = None) -> None:
        """Takes the person's prompt, which lifts a halt and resets the counts."""
        self.halted, self._report, self._started = False, None, time
        self._reset_ladder(text)

    def compacted(self) -> None:
        self._pending.forget_results()
        self._history.novelty.compacted(self.steps)

    def disturbed(self) -> None:
        """Something ended in the background, so every call earns a rerun."""
        self._pending.forget_results()

    def report(self) -> Report | None:
        """The report of the halt in force, or of the one that the mode withheld."""
        return self._report

    def warning_report(self) -> Report | None:
        """The report of the latest warning or block, if this object gave one for its latest step."""
        found = self._warning
        if found is None or found.proof[-1] is not self._history.records[-1]:
            return None
        diagnosis = diagnosis_of(found, self._history, self.policy)
        return report_of(found, diagnosis, self._history, self.policy)._replace(heading=WARNED)

    def _reset_ladder(self, message: str = "") -> None:
        self._pending.forget_all()
        self._history.person_prompted(message, self.steps)

    def _amended(
        self, judgement: Judgement, seen: Observation, latest: Record, time: float | None
    ) -> Judgement:
        """The last word on a step before the mode softens it, for a subclass that knows more."""
        return judgement

    def _call_of(self, step: Step) -> Call:
        announced, self._announced = self._announced, None
        if announced and announced[0] is step.input and announced[1].tool == step.tool:
            return announced[1]
        return call_of(step.tool, step.input)

    def _known_result(self, call: Call, time: float | None) -> Record | None:
        """The record of this call's result, if it has come often enough and nothing could have changed it."""
        history = self._history
        if not self._pending.is_undisturbed(call, time, self.policy.pause_seconds):
            return None
        last = next((record for record in reversed(history.records) if record.key == call.key), None)
        if last is None or last.grade != "same" or last.excuse:
            return None
        if history.allowance.covers(call.key) or history.replies.covers(last):
            return None
        # An agent's answer is never known in advance.
        enough = max(2, round((DIAGNOSE_AT + (not last.failed)) * scale_of(self.policy, "repeat_limit")))
        return last if call.kind != "delegate" and len(same_tries(history, last)) >= enough else None

    def _refuse(self, known: Record, number: int, turn: int) -> Judgement:
        history = self._history
        history.add_refusal(known, number, turn)
        tries = same_tries(history, history.records[-1])
        assessment = assess(history, self.policy) or Assessment(
            Stage.DIAGNOSE, "repeated-call", f"The same call was made {len(tries)} times.", tries
        )
        return self._judge(assessment, refusing=True)

    def _judge(self, found: Assessment | None, *, refusing: bool = False) -> Judgement:
        history = self._history
        if found is None or (found.was_just_said and not refusing):
            return ALLOWED
        diagnosis = diagnosis_of(found, history, self.policy)
        if found.stage is Stage.HALT and (refusing or not self._pending.awaits_turn()):
            return self._halt(report_of(found, diagnosis, history, self.policy), refusing=refusing)
        message = message_of(found, diagnosis, history, refusing=refusing)
        history.replies.warned(history.records[-1].number, found.proof if found.takes_reply else [])
        if found.stage is Stage.LAST_CALL:
            history.replies.last_call = history.records[-1].number
        self._warning = found
        numbers = tuple(record.number for record in found.proof)
        verdict = Verdict("block" if refusing else "warn", message, found.rule, numbers)
        return Judgement(verdict, diagnosis=diagnosis, reason=found.reason)

    def _over_limit(self, time: float | None) -> Judgement | None:
        policy = self.policy
        if (
            policy.max_steps
            and self.steps - max(self._history.since, self._session_began) >= policy.max_steps
        ):
            name, limit = "max_steps", counted(policy.max_steps, "step")
        elif (
            policy.max_minutes
            and time is not None
            and self._started is not None
            and time - self._started >= policy.max_minutes * 60
        ):
            name, limit = "max_minutes", f"{policy.max_minutes:g} minutes"
        else:
            return None
        report = limit_report(name, f"The run reached its limit of {limit}.", self._history, policy)
        return self._halt(report, refusing=False)

    def _halt(self, report: Report, *, refusing: bool) -> Judgement:
        self.halted, self._report = self.policy.mode == "enforce", with_outcome(report)
        return self._halt_in_force(refusing=refusing)

    def _halt_in_force(self, *, refusing: bool) -> Judgement:
        report = self._report
        assert report is not None
        numbers = tuple(attempt.number for attempt in report.tries)
        verdict = Verdict("halt", messages.halt(report.reason, refusing=refusing), report.rule, numbers)
        return Judgement(verdict, diagnosis=report.diagnosis, reason=report.reason)

    def _softened(self, judgement: Judgement) -> Judgement:
        """The judgement as far as the mode lets it through."""
        verdict = judgement.verdict
        if self.policy.mode == "log":
            return Judgement(ALLOW, withheld=verdict, reason=judgement.reason)
        if self.policy.mode == "enforce" or verdict.action != "halt" or self._report is None:
            return judgement
        message = messages.warning(self._report.reason, self._report.diagnosis)
        return judgement._replace(verdict=verdict._replace(action="warn", message=message), withheld=verdict)

    def to_state(self) -> dict[str, Any]:
        """Versioned JSON values of bounded size, without secrets and without the policy."""
        return {"version": _STATE_VERSION, **super().to_state()}

    @classmethod
    def from_state(cls, policy: Policy, state: Mapping[str, Any]) -> Self:  # type: ignore[override]
        """Raises ValueError if the state is damaged or from a newer version."""
        restored = cls(policy)
        try:
            restored.restore(_up_to_date(state))
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            raise ValueError(f"the saved state cannot be read: {error}") from error
        restored.halted &= restored._report is not None and policy.mode == "enforce"
        return restored


def _up_to_date(state: Mapping[str, Any]) -> Mapping[str, Any]:
    version = state["version"]
    if version == _STATE_VERSION:
        return state
    if version not in range(1, _STATE_VERSION):
        raise ValueError(f"its version is {version!r:.20}, and this unspin reads up to {_STATE_VERSION}")
    from unspin.engine.upgrade import upgraded  # A run needs it once at most.

    return upgraded(state)
