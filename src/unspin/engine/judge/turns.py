"""All that is judged above the single step: gates, the person's complaints, endings and chains."""

from __future__ import annotations

from typing import Any, NamedTuple

from unspin.engine.judge.chains import Chain
from unspin.engine.judge.complaints import Complaints
from unspin.engine.judge.endings import Standing
from unspin.engine.judge.records import Record
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.writes import written_paths
from unspin.engine.policy import Policy
from unspin.engine.report import turns as wording
from unspin.engine.report.report import Report


class Notice(NamedTuple):
    """A warning that never leads to a block or a halt."""

    rule: str
    reason: str
    advice: str


class Turns:
    def __init__(self, policy: Policy) -> None:
        self.chain = Chain(policy)
        self.standing = Standing()
        self._complaints = Complaints()

    def person_spoke(self, text: str) -> None:
        self.chain.person_spoke(text)
        self.standing.begin()
        self.standing.warned = False
        self.standing.hear(text)
        self._complaints.hear(text)

    def add(self, seen: Observation, record: Record, time: float | None) -> Notice | None:
        written = written_paths(seen.call)
        self.chain.add(seen, written, record, time)
        is_due = self._complaints.step(edited=bool(written) and not seen.failed)
        if how := self.standing.add(seen, written, record.number, record.progress):
            reason = f"A gate had just refused, and this call {how}, which nobody asked for."
            return Notice("gate-bypass", reason, wording.AFTER_A_BYPASS)
        if is_due:
            reason = f"The person has now said {self._complaints.count} times that a fix did not work."
            return Notice("still-broken", reason, wording.AFTER_A_COMPLAINT)
        return None

    def ending_report(self) -> Report | None:
        if bypass := self.standing.bypass:
            return wording.bypassed_report(bypass.tries, bypass.how)
        return wording.stuck_report(self.standing.failures) if self.standing.failures else None

    def to_state(self) -> dict[str, Any]:
        return {
            "chain": self.chain.to_state(),
            "standing": self.standing.to_state(),
            "complaints": self._complaints.to_state(),
        }

    def restore(self, state: Any) -> None:
        self.chain.restore(state["chain"])
        self.standing.restore(state["standing"])
        self._complaints.restore(state["complaints"])
