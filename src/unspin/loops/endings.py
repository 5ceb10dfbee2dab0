"""How a loop ended, in words and as an exit code."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.report.diagnosis import diagnose
from unspin.engine.report.report import Report, build_report
from unspin.engine.secrets import masked
from unspin.engine.text import counted
from unspin.errors import Exit, Halted
from unspin.loops.failures import diagnosis_of
from unspin.loops.model import HARD_CAP, Loop, LoopRule
from unspin.loops.prompts import LoopMemory
from unspin.retry.causes import CAUSES

_EXITS = {
    "done": Exit.FINE,
    "not-started": Exit.FINE,
    "refused": Exit.WORK_FAILED,
    "stopped": Exit.HALTED,
    "halted": Exit.HALTED,
    "interrupted": Exit.HALTED,
    "escalated": Exit.PERSON_MUST_DECIDE,
}


class LoopEnding(NamedTuple):
    outcome: str
    tries: int
    headline: str
    report: Report | None = None
    warning: str | None = None
    """The message of the rule that ended the loop."""

    @property
    def code(self) -> Exit:
        return _EXITS[self.outcome]

    @property
    def ends_run(self) -> bool:
        """Whether the file's later loops do not start either."""
        return self.outcome in ("halted", "interrupted", "escalated")

    def text(self) -> str:
        return masked(self.headline) + (f"\n\n{self.report.markdown()}" if self.report else "")

    def to_dict(self, loop: Loop, report_file: str | None) -> dict[str, object]:
        return {
            "name": loop.name and masked(loop.name),
            "pipeline": loop.pipeline and masked(loop.pipeline),
            "outcome": self.outcome,
            "tries": self.tries,
            "message": masked(self.headline),
            "warning": self.warning and masked(self.warning),
            "report": self.report and self.report.to_dict(),
            "report_file": report_file,
        }


def not_started(loop: Loop) -> LoopEnding:
    return LoopEnding("not-started", 0, f"Not started: {loop.title}")


def done(loop: Loop, memory: LoopMemory, rule: LoopRule | None) -> LoopEnding:
    headline = f"Done: {loop.title}, on try {memory.number}{_warning(rule)}"
    return LoopEnding("done", memory.number, headline, warning=rule.warning if rule else None)


def stopped(loop: Loop, memory: LoopMemory, rule: LoopRule) -> LoopEnding:
    if rule.on != "tries":
        return _stop(loop, memory, rule, "stop", f"The rule on line {rule.line} says to stop here.")
    reason = f"No try met the goal, and the guard on line {rule.line} allows no more."
    return _stop(loop, memory, rule, "guard", reason)


def capped(loop: Loop, memory: LoopMemory) -> LoopEnding:
    reason = f"No try met the goal, and no loop gets more than {HARD_CAP}."
    return _stop(loop, memory, loop.stopping_guard, "hard-cap", reason)


def stalled(loop: Loop, memory: LoopMemory, cause: str) -> LoopEnding:
    reason = "The tries have stalled: they no longer show anything new."
    return _stop(loop, memory, loop.stopping_guard, cause, reason)


def unstartable(loop: Loop, memory: LoopMemory) -> LoopEnding:
    reason = "The check cannot be started, so it says nothing about the work."
    return _stop(loop, memory, None, "cannot-start", reason)


def refused(loop: Loop, memory: LoopMemory, what: str) -> LoopEnding:
    return LoopEnding("refused", memory.number, f"Not done: {loop.title}, because you did not approve {what}")


def halted(loop: Loop, memory: LoopMemory, halt: Halted) -> LoopEnding:
    headline = f"Halted: {loop.title}, in try {memory.number}"
    return LoopEnding("halted", memory.number, headline, halt.report)


def interrupted(loop: Loop, memory: LoopMemory) -> LoopEnding:
    headline = f"Interrupted: {loop.title}, in try {memory.number}. Any edits are still there."
    return LoopEnding("interrupted", memory.number, headline)


def unanswered(loop: Loop, memory: LoopMemory, question: str) -> LoopEnding:
    headline = (
        f"A person must decide: {loop.title} has a question, and there is no terminal to ask it on.\n\n"
        f"{question}\n\nAny edits so far are still there. To answer, run the loop again in a terminal."
    )
    return LoopEnding("escalated", memory.number, headline)


def _stop(loop: Loop, memory: LoopMemory, rule: LoopRule | None, cause: str, reason: str) -> LoopEnding:
    headline = f"Stopped: {loop.title}, after {counted(memory.number, 'try', 'tries')}{_warning(rule)}"
    if memory.reflection:
        headline += f"\n\nThe agent's last reflection:\n{memory.reflection}"
    if memory.could_not:
        headline += f"\n\nThe agent's last words:\n{memory.work}"
    warning = rule.warning if rule else None
    known = CAUSES.get(cause)
    report = build_report(
        cause,
        f"{reason} The loop's message: {warning}" if warning else reason,
        memory.tries,
        check=memory.failure.check if memory.failure else "",
        way_on="Any edits are still there. Keep or undo them, and then run the loop again.",
        diagnosis=diagnose(memory.tries, known=known) if known else diagnosis_of(loop, memory.tries),
    )
    return LoopEnding("stopped", memory.number, headline, report, warning)


def _warning(rule: LoopRule | None) -> str:
    return f": {rule.warning}" if rule and rule.warning else ""
