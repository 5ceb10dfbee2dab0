"""One agent's run, as it is carried from one hook process to the next."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from unspin.engine.breaker import Breaker, Judgement
from unspin.engine.events import Step
from unspin.engine.observe import own_text
from unspin.engine.policy import Policy
from unspin.engine.verdict import ALLOW, Verdict
from unspin.errors import UnspinError
from unspin.live.clock import Clock
from unspin.live.faults import note_fault
from unspin.live.store import Halt, RunRecord
from unspin.strikes.enforcement import refusal

Listener = Callable[[str, Verdict, Verdict | None], object]
"""Hears the tool, the verdict and what the mode withheld, unless there is nothing to hear."""

_STERNNESS = ("allow", "warn", "block", "would halt", "halt")
_REMEMBERED_CALLS = 64
_BATCH_SECONDS = 2.0


class LiveRun:
    """A call with an id counts once, however many installed hooks report it."""

    def __init__(self, record: RunRecord, policy: Policy, now: float, listener: Listener | None) -> None:
        self._listener = listener
        self._record = record
        self.tags = record.tags
        self.new_halts: list[Halt] = []
        state, self._breaker = _restored(record, policy)
        self.notes: dict[str, Any] = state.get("notes", {})
        """For the host's module: JSON values of bounded size, and no secrets."""
        self._open: dict[str, list[Any]] = state.get("open", {})
        self._closed: list[str] = state.get("closed", [])
        self._batch: int = state.get("batch", 0)
        self._batch_began: float | None = state.get("batch_began")
        self._clock = _clock_of(record, state.get("clock"), now)
        self._time = self._clock.seconds

    @property
    def name(self) -> str:
        return self._record.name

    @property
    def halted(self) -> bool:
        return self._breaker.halted and self._breaker.policy.mode == "enforce"

    def before(
        self,
        tool: str,
        arguments: object,
        call_id: str = "",
        *,
        batch: str | int | None = None,
        folder: str = "",
    ) -> Verdict:
        """Without `batch`, calls that overlap share one. `folder` is where a command will run."""
        if call_id in self._open or call_id in self._closed:
            return ALLOW
        batch = self._overlapping_batch() if batch is None else batch
        judgement = self._breaker.before(tool, arguments, time=self._time, batch=batch)
        if judgement.verdict.action == "allow" and (reason := self._stopped_check(arguments, folder)):
            # Counted as a failure, so that an agent which keeps at it is halted in the end.
            judgement = self._breaker.after(
                Step(tool, arguments, reason, None, True, self._time, None, batch)
            )
            verdict = judgement.verdict
            action = verdict.action if verdict.action == "halt" else "block"
            judgement = judgement._replace(verdict=Verdict(action, own_text.refusal(reason), verdict.rule))
        if judgement.verdict.action != "allow":
            self._close(call_id)
        elif call_id:
            self._open = dict([*self._open.items(), (call_id, [tool[:100], batch])][-_REMEMBERED_CALLS:])
        return self._recorded(tool, judgement)

    def after(self, step: Step, call_id: str = "") -> Verdict:
        """The step's time is filled in here, and so is its batch if it has none."""
        if call_id in self._closed:
            return ALLOW
        batch = step.batch
        if batch is None and call_id in self._open:
            batch = self._open[call_id][1]
        elif batch is None and not call_id:
            batch = self._batch or None
        self._close(call_id)
        self._batch_began = None
        return self._recorded(step.tool, self._breaker.after(step._replace(time=self._time, batch=batch)))

    def person_spoke(self, text: str) -> None:
        self._breaker.person_spoke(text, self._time)
        self._open, self._batch_began = {}, None
        self._record = self._record._replace(verdict="allow")

    def compacted(self) -> None:
        self._breaker.compacted()

    def disturbed(self) -> None:
        """Something ended in the background, so no result is known any more."""
        self._breaker.disturbed()

    def stop_reason(self) -> str:
        """The short form of the halt's report, for the person."""
        report = self._breaker.report()
        return (
            f"{report.summary()}\n{report.way_on}\nFull report: unspin report {self.name}" if report else ""
        )

    def to_record(self) -> RunRecord:
        state = {
            "breaker": self._breaker.to_state(),
            "notes": self.notes,
            "open": self._open,
            "closed": self._closed,
            "batch": self._batch,
            "batch_began": self._batch_began,
            "clock": self._clock,
        }
        text = json.dumps(state, separators=(",", ":"))
        in_call = bool(self._open) or self._batch_began is not None
        return self._record._replace(
            tags=self.tags, updated=self._clock.wall, steps=self._breaker.steps, in_call=in_call, state=text
        )

    def _overlapping_batch(self) -> int:
        if self._batch_began is None or self._time - self._batch_began > _BATCH_SECONDS:
            self._batch += 1
            self._batch_began = self._time
        return self._batch

    def _close(self, call_id: str) -> None:
        if call_id:
            self._open.pop(call_id, None)
            self._closed = [*self._closed, call_id][-_REMEMBERED_CALLS:]

    def _stopped_check(self, arguments: object, folder: str) -> str | None:
        command = arguments.get("command") if isinstance(arguments, dict) else None
        if self._breaker.policy.mode != "enforce" or not isinstance(command, str):
            return None
        try:
            return refusal(command, folder or self._record.project)
        except UnspinError as error:
            note_fault(self._record.host, error)
            return None

    def _recorded(self, tool: str, judgement: Judgement) -> Verdict:
        record, verdict, withheld = self._record, judgement.verdict, judgement.withheld
        if verdict.action in ("block", "halt"):
            self._batch_began = None  # no result will come to end the batch
        if self._listener and (withheld or verdict.action != "allow"):
            self._listener(tool, verdict, withheld)
        reached: str = "would halt" if withheld and withheld.action == "halt" else verdict.action
        sternest = max(record.verdict, reached, key=_STERNNESS.index)
        self._record = record._replace(
            warnings=record.warnings + (verdict.action == "warn"),
            blocks=record.blocks + (verdict.action == "block"),
            verdict=sternest,
        )
        if sternest != record.verdict and sternest.endswith("halt") and (report := self._breaker.report()):
            self.new_halts.append(Halt(*record[:5], self.tags, self._clock.wall, sternest == "halt", report))
        return verdict


def _restored(record: RunRecord, policy: Policy) -> tuple[dict[str, Any], Breaker]:
    if record.state:
        try:
            state = json.loads(record.state)
            return state, Breaker.from_state(policy, state["breaker"])
        except (ValueError, TypeError, KeyError) as error:
            note_fault(record.host, f"the state of run {record.name} was unreadable, and began anew: {error}")
    return {}, Breaker(policy)


def _clock_of(record: RunRecord, stored: list[float] | None, now: float) -> Clock:
    if stored is None:
        return Clock.started(now)
    earlier = Clock(*stored)
    clock = earlier.advanced(now)
    jump = clock.jump_since(earlier)
    # Between calls the machine may have been restarted, which is no fault.
    if jump < 0 or (jump and record.in_call):
        way = "back" if jump < 0 else "ahead"
        note_fault(record.host, f"the clock jumped {way} during a run; the jump was not counted as time")
    return clock
