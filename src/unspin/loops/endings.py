"""How a loop ended, in words and as an exit code."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.report.report import Report, build_report
from unspin.engine.secrets import masked
from unspin.engine.text import counted
from unspin.errors import Exit, Halted
from unspin.loops.failures import diagnosis_of
from unspin.loops.model import HARD_CAP, Loop, LoopRule
from unspin.loops.prompts import LoopMemory


class LoopEnding(NamedTuple):
    code: Exit
    headline: str
    report: Report | None = None
    ends_run: bool = False
    """The file's later loops do not start either."""

    def text(self) -> str:
        return masked(self.headline) + (f"\n\n{self.report.markdown()}" if self.report else "")


def done(loop: Loop, memory: LoopMemory, rule: LoopRule | None) -> LoopEnding:
    return LoopEnding(Exit.FINE, f"Done: {loop.title}, on try {memory.number}{_warning(rule)}")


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


def refused(loop: Loop, what: str) -> LoopEnding:
    return LoopEnding(Exit.WORK_FAILED, f"Not done: {loop.title}, because you did not approve {what}")


def halted(loop: Loop, memory: LoopMemory, halt: Halted) -> LoopEnding:
    headline = f"Halted: {loop.title}, in try {memory.number}"
    return LoopEnding(Exit.HALTED, headline, halt.report, ends_run=True)


def interrupted(loop: Loop, memory: LoopMemory) -> LoopEnding:
    headline = f"Interrupted: {loop.title}, in try {memory.number}. Any edits are still there."
    return LoopEnding(Exit.HALTED, headline, ends_run=True)


def unanswered(loop: Loop, question: str) -> LoopEnding:
    headline = (
        f"A person must decide: {loop.title} has a question, and there is no terminal to ask it on.\n\n"
        f"{question}\n\nAny edits so far are still there. To answer, run the loop again in a terminal."
    )
    return LoopEnding(Exit.PERSON_MUST_DECIDE, headline, ends_run=True)


def _stop(loop: Loop, memory: LoopMemory, rule: LoopRule | None, cause: str, reason: str) -> LoopEnding:
    headline = f"Stopped: {loop.title}, after {counted(memory.number, 'try', 'tries')}{_warning(rule)}"
    if memory.reflection:
        headline += f"\n\nThe agent's last reflection:\n{memory.reflection}"
    report = build_report(
        cause,
        reason,
        memory.tries,
        check=memory.failure.check if memory.failure else "",
        way_on="Any edits are still there. Keep or undo them, and then run the loop again.",
        diagnosis=diagnosis_of(loop, memory.tries),
    )
    return LoopEnding(Exit.HALTED, headline, report)


def _warning(rule: LoopRule | None) -> str:
    return f": {rule.warning}" if rule and rule.warning else ""
