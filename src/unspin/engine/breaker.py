"""The breaker of one run: the ladder for its steps, and above that its turns and their chain."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from unspin.engine.events import Ending, Step, TurnEnd
from unspin.engine.judge.exemptions import is_ignored
from unspin.engine.judge.records import Record
from unspin.engine.judge.turns import Turns
from unspin.engine.ladder import ALLOWED, Judgement, Ladder
from unspin.engine.observe.observation import Observation
from unspin.engine.policy import Policy
from unspin.engine.report import turns as wording
from unspin.engine.report.report import CHAIN_RULE, Report
from unspin.engine.verdict import Verdict


class Breaker(Ladder):
    """What every adapter talks to: events in, verdicts out."""

    def __init__(self, policy: Policy) -> None:
        super().__init__(policy)
        self._turns = Turns(policy)

    @property
    def sessions(self) -> int:
        return self._turns.chain.sessions

    @property
    def fruitless(self) -> int:
        """How many turns or sessions in a row were fruitless."""
        return self._turns.chain.fruitless

    @property
    def warned(self) -> bool:
        """Whether there has been a warning since the person last spoke."""
        return self._turns.standing.warned

    def after(self, step: Step, seen: Observation | None = None) -> Judgement:
        self._allow_for_check_in(step.time)
        return super().after(step, seen)

    def person_spoke(self, text: str, time: float | None = None) -> None:
        super().person_spoke(text, time)
        self._turns.person_spoke(text)

    def program_spoke(self, text: str, time: float | None = None, *, scheduled: bool = False) -> Judgement:
        """Ends a turn that is still open. It lifts no halt, and only real work forgives repeats."""
        judgement = self._end_open_turn()
        if self._turns.chain.program_spoke(text):
            self._history.hear(text)
            self._turns.standing.hear(text)
        if self._turns.chain.moved_on:
            self._history.person_spoke("", self.steps)
        self._allow_for_check_in(time, scheduled)
        return judgement

    def restarted(self, time: float | None = None) -> Judgement:
        """A fresh session goes on with the job: the breaker remembers, but the model must read all again."""
        judgement = self._end_open_turn()
        if self._turns.chain.moved_on:
            self._forget_steps()
        self._turns.chain.restarted()
        self._turns.standing.begin()
        self._session_began, self._started = self.steps, time
        self._pending.forget_all()
        self.compacted()
        self._history.likeness.last_change = self.steps + 1
        self._allow_for_check_in(time)
        return judgement

    def turn_ended(self, end: TurnEnd) -> Judgement:
        """`allow`; or, in a chain of fruitless turns, `warn` and then `halt`."""
        chain, limit = self._turns.chain, self.policy.chain_limit
        self._allow_for_check_in(end.time and end.time - (end.seconds or 0))
        was_warned = chain.weight >= limit - 1
        is_fruitless = chain.end(end)
        if self.halted:
            return self._halt_in_force(refusing=False)
        if not is_fruitless or chain.weight < limit - 1:
            return ALLOWED
        self._turns.standing.warned = True
        if chain.weight >= limit and was_warned:
            report = wording.chain_report(chain.fruitless, chain.tries, chain.blocker, limit)
            return self._softened(self._halt(report, refusing=False))
        reason = wording.chain_reason(chain.fruitless, chain.tries)
        message = wording.warning(wording.IN_A_CHAIN, reason)
        return self._softened(Judgement(Verdict("warn", message, CHAIN_RULE), reason=reason))

    def handover(self) -> str:
        """What a fresh session is told of the fruitless ones before it, if there were any."""
        chain = self._turns.chain
        if not chain.tries or self.policy.mode == "log":
            return ""
        is_last = self.policy.mode == "enforce" and chain.weight >= self.policy.chain_limit - 1
        return wording.handover(chain.fruitless, chain.tries, chain.blocker, is_last)

    def probe(self) -> None:
        """Lifts a halt for one session. If that is fruitless, the chain is halted again."""
        self.halted, self._report = False, None
        self._reset_ladder()
        self._turns.chain.probe()

    def ending(self) -> Ending:
        """How the turn would end if the agent stopped now."""
        standing = self._turns.standing
        if self.halted:
            return "halted"
        return "bypassed" if standing.bypass else "stuck" if standing.failures else "clean"

    def ending_report(self) -> Report | None:
        """The report on any ending but a clean one."""
        return self._report if self.halted else self._turns.ending_report()

    def send_back(self) -> str:
        """The message for an agent that is about to stop stuck or bypassed. It is given once."""
        standing = self._turns.standing
        if self.halted or standing.was_sent_back or self.policy.mode == "log":
            return ""
        report = self._turns.ending_report()
        standing.was_sent_back = report is not None
        return wording.send_back(report) if report else ""

    def _allow_for_check_in(self, time: float | None, scheduled: bool = False) -> None:
        """A check-in is idle by design, and repeats what the last one did."""
        if self._turns.chain.is_check_in(time) or scheduled:
            self._turns.chain.forgive()
            self._forget_steps()

    def _forget_steps(self) -> None:
        """For a turn that meets the project's standing faults as if for the first time."""
        self._history.person_spoke("", self.steps)
        self._history.records.clear()
        self._warning = None

    def _end_open_turn(self) -> Judgement:
        """A session without a call or a word may have met an outage, and counts for nothing."""
        if self._turns.chain.has_calls:
            return self.turn_ended(TurnEnd(""))
        return self._halt_in_force(refusing=False) if self.halted else ALLOWED

    def _amended(
        self, judgement: Judgement, seen: Observation, latest: Record, time: float | None
    ) -> Judgement:
        """Follows the step for its turn and chain, whose warnings come before the ladder's."""
        notice = self._turns.add(seen, latest, time)
        if steps := judgement.verdict.steps:
            failed = [record for record in self._history.records if record.failed and record.number in steps]
            is_command = bool(failed) and failed[-1].kind == "run"
            self._turns.standing.warn(
                [record.attempt for record in failed], failed[-1].key if failed else 0, is_command
            )
        if notice is None or judgement.verdict.action == "halt" or is_ignored(seen.call, self.policy):
            return judgement
        message = wording.warning(notice.advice, notice.reason)
        return Judgement(Verdict("warn", message, notice.rule, (latest.number,)), reason=notice.reason)

    def to_state(self) -> dict[str, Any]:
        return super().to_state() | {"turns": self._turns.to_state()}

    def _restore(self, state: Mapping[str, Any]) -> None:
        super()._restore(state)
        if "turns" in state:
            self._turns.restore(state["turns"])
