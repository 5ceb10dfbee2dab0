"""The breaker of one run: the ladder for its steps, and above that its turns and their chain."""

from __future__ import annotations

from collections import deque

from unspin.engine.events import Ending, Step, TurnEnd
from unspin.engine.judge.complaints import Complaints
from unspin.engine.judge.endings import Standing
from unspin.engine.judge.exemptions import is_ignored
from unspin.engine.judge.records import Record
from unspin.engine.ladder import ALLOWED, Judgement, Ladder
from unspin.engine.observe.calls import Call
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.writes import written_paths
from unspin.engine.policy import Policy
from unspin.engine.report import turns as wording
from unspin.engine.report.report import CHAIN_RULE, Report
from unspin.engine.sessions.chain import Chain
from unspin.engine.sessions.record import SessionRecord
from unspin.engine.verdict import Verdict


class Breaker(Ladder):
    """What every adapter talks to: events in, verdicts and the records of sessions out."""

    chain: Chain
    _standing: Standing
    _complaints: Complaints

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self.chain = Chain(policy)
        self._standing = Standing()
        self._complaints = Complaints()
        self._records: deque[SessionRecord] = deque(maxlen=4)

    @property
    def warned(self) -> bool:
        """Whether there has been a warning since the person last spoke."""
        return self._standing.warned

    @property
    def is_in_turn(self) -> bool:
        return self.chain.is_open(self.steps)

    def take_records(self) -> list[SessionRecord]:
        """The session records made since the last call. One replaces an earlier one with its number."""
        records = list(self._records)
        self._records.clear()
        return records

    def before_call(self, call: Call, time: float | None, batch: str | int | None) -> Judgement:
        was_halted = self.halted
        judgement = super().before_call(call, time, batch)
        if self.halted and not was_halted:
            self.cut_short(judgement.reason, TurnEnd("", time))
        return judgement

    def after(self, step: Step, seen: Observation | None = None) -> Judgement:
        was_halted = self.halted
        if step.time is not None:
            self._allow_for_check_in(step.time)
        judgement = super().after(step, seen)
        if self.halted and not was_halted:
            self.cut_short(judgement.reason, TurnEnd("", step.time))
        return judgement

    def person_prompted(self, text: str, time: float | None = None) -> None:
        super().person_prompted(text, time)
        self.chain.person_prompted(text, time, self.steps)
        self._standing.begin()
        self._standing.warned = False
        self._standing.hear(text)
        self._complaints.hear(text)

    def program_prompted(self, text: str, time: float | None = None, *, scheduled: bool = False) -> Judgement:
        """Takes a program's prompt. It ends an open turn, but lifts no halt and forgives no failure."""
        judgement = self._end_open_turn()
        if self.chain.latest and not self.chain.counts.needs_steps:
            self._forget_steps()
        if self.chain.program_prompted(text, time, self.steps):
            self._history.hear(text)
            self._standing.hear(text)
        self._allow_for_check_in(time, scheduled)
        return judgement

    def restarted(self, time: float | None = None) -> Judgement:
        """A fresh session goes on with the job: the breaker remembers, but the model must read all again."""
        judgement = self._end_open_turn()
        if self.chain.latest and not self.chain.counts.needs_steps:
            self._forget_steps()
        self.chain.restarted(time, self.steps)
        self._standing.begin()
        self._session_began, self._started = self.steps, time
        self._pending.forget_all()
        self.compacted()
        self._history.likeness.last_change = self.steps + 1
        self._allow_for_check_in(time)
        return judgement

    def woken(self) -> None:
        """Something ended in the background. The turn that this may begin is no new try at the job."""
        self.disturbed()
        self.chain.woken(self.steps)

    def turn_ended(self, end: TurnEnd) -> Judgement:
        """`allow`; or, in a chain of idle sessions, `warn` and then `halt`."""
        self._allow_for_check_in(end.time and end.time - (end.seconds or 0))
        is_idle = self._record(end)
        return self._halt_in_force(refusing=False) if self.halted else self._by_session_rule(is_idle)

    def cut_short(self, reason: str, end: TurnEnd) -> None:
        """Makes the record of a session that is halted in mid-turn."""
        self._record(end, reason)

    def pass_over(self, end: TurnEnd) -> None:
        """Makes the record of a turn that is not to count."""
        self._record(end)
        self.chain.forgive()

    def handover(self) -> str:
        """What a fresh session is told of the idle ones before it, if there were any."""
        return "" if self.policy.mode == "log" else self.chain.handover()

    def begin_trial(self) -> None:
        """Lifts a halt for one session. If that is idle, the chain is halted again."""
        self.halted, self._report = False, None
        self._reset_ladder()
        self.chain.begin_trial()

    def ending(self) -> Ending:
        """How the turn would end if the agent stopped now."""
        if self.halted:
            return "halted"
        return "bypassed" if self._standing.bypass else "stuck" if self._standing.failures else "clean"

    def ending_report(self) -> Report | None:
        """The report on any ending but a clean one."""
        if self.halted:
            return self._report
        if bypass := self._standing.bypass:
            return wording.bypassed_report(bypass.tries, bypass.how)
        return wording.stuck_report(self._standing.failures) if self._standing.failures else None

    def send_back(self) -> str:
        """The message for an agent that is about to stop stuck or bypassed. It is given once."""
        if self.halted or self._standing.was_sent_back or self.policy.mode == "log":
            return ""
        report = self.ending_report()
        self._standing.was_sent_back = report is not None
        return wording.send_back(report) if report else ""

    def _record(self, end: TurnEnd, halt: str = "") -> bool:
        is_idle = self.chain.end(end, self._history.records, self.steps, halt)
        self._records.extend(filter(None, [self.chain.latest]))
        return is_idle

    def _by_session_rule(self, is_idle: bool) -> Judgement:
        chain = self.chain
        if not is_idle or not (chain.must_halt or chain.idle_left == 1):
            return ALLOWED
        if chain.must_halt:
            return self._halt_loop(chain.report())
        self._standing.warned = True
        message = wording.warning(wording.IN_A_CHAIN, chain.reason())
        return self._softened(Judgement(Verdict("warn", message, CHAIN_RULE), reason=chain.reason()))

    def _halt_loop(self, report: Report) -> Judgement:
        self._standing.warned = True
        return self._softened(self._halt(report, refusing=False))

    def _allow_for_check_in(self, time: float | None, scheduled: bool = False) -> None:
        if self.chain.is_check_in(time) or scheduled:
            self._forgive_check_in()

    def _forgive_check_in(self) -> None:
        """Clears the counts: a scheduled check-in may rightly do nothing, or repeat the last one."""
        self.chain.forgive()
        self._forget_steps()

    def _forget_steps(self) -> None:
        """Forgets the recent steps, so that the next turn meets the project's known faults afresh."""
        self._history.person_prompted("", self.steps)
        self._history.records.clear()
        self._warning = None

    def _end_open_turn(self) -> Judgement:
        """Ends the turn under way. One without a call may have met an outage, and does not count."""
        if self.steps > self.chain.activity.steps_before:
            return self.turn_ended(TurnEnd(""))
        return self._halt_in_force(refusing=False) if self.halted else ALLOWED

    def _amended(
        self, judgement: Judgement, seen: Observation, latest: Record, time: float | None
    ) -> Judgement:
        """Follows the step for its turn and chain. Gates and complaints warn before the ladder does."""
        written = written_paths(seen.call)
        self.chain.add(seen, written, latest, time)
        is_complaint_due = self._complaints.step(edited=bool(written) and not seen.failed)
        way_round = self._standing.add(seen, written, latest.number, latest.progress)
        if steps := judgement.verdict.steps:
            failed = [record for record in self._history.records if record.failed and record.number in steps]
            is_command = bool(failed) and failed[-1].kind == "run"
            self._standing.warn(
                [record.attempt for record in failed], failed[-1].key if failed else 0, is_command
            )
        if (
            not (way_round or is_complaint_due)
            or judgement.verdict.action == "halt"
            or is_ignored(seen.call, self.policy)
        ):
            return judgement
        if way_round:
            rule, advice = "gate-bypass", wording.AFTER_A_BYPASS
            reason = f"A gate had just refused, and this call {way_round}, which nobody asked for."
        else:
            rule, advice = "still-broken", wording.AFTER_A_COMPLAINT
            reason = f"The person has now said {self._complaints.count} times that a fix did not work."
        return Judgement(
            Verdict("warn", wording.warning(advice, reason), rule, (latest.number,)), reason=reason
        )
