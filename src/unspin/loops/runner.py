"""Running one loop or stage: its tries, its rules and its questions to a person."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from unspin.engine.secrets import masked
from unspin.engine.text import counted, one_line
from unspin.errors import Halted
from unspin.hosts.launching import Rights
from unspin.loops import endings
from unspin.loops.agents import READ_ONLY, rights_to_act
from unspin.loops.calls import Interrupted, LoopCalls, LoopOptions
from unspin.loops.endings import LoopEnding
from unspin.loops.failures import FailedTry, cannot_start, refusal, stall_in
from unspin.loops.model import HARD_CAP, Loop, LoopRule
from unspin.loops.outline import describe_check
from unspin.loops.person import NobodyToAsk, Person
from unspin.loops.prompts import LoopMemory, act_prompt, plan_prompt, reflect_prompt
from unspin.support.units import duration

_PLAN_GATE = "a human approves the plan first"
_REVIEW_GATE = "a human reviews before stopping"


class LoopRun:
    def __init__(
        self, loop: Loop, folder: Path, options: LoopOptions, person: Person, tell: Callable[[str], None]
    ) -> None:
        self._loop = loop
        self._stop_early = options.stop_early
        self._person = person
        self._tell = tell
        self._calls = LoopCalls(folder, options, self._note)
        self._memory = LoopMemory()
        self._rights = READ_ONLY
        self._needs_approval = loop.human_plan

    def run(self) -> LoopEnding:
        loop = self._loop
        try:
            if loop.gate and not self._person.decide(f"Go ahead with this: {loop.gate}?").yes:
                return endings.refused(loop, self._memory, loop.gate)
            self._rights = self._ask_for_rights()
            return self._make_tries()
        except NobodyToAsk as question:
            return endings.unanswered(loop, self._memory, str(question))
        except Halted as halt:
            return endings.halted(loop, self._memory, halt)
        except Interrupted:
            return endings.interrupted(loop, self._memory)

    def _ask_for_rights(self) -> Rights:
        asked = dict.fromkeys(self._loop.ask_before if self._loop.acts else ())
        approved = [right for right in asked if self._person.grants(f"Allow this in the loop: {right}?")]
        return rights_to_act(self._loop, approved)

    def _make_tries(self) -> LoopEnding:
        has_estimated = False
        while True:
            before = self._calls.seconds
            if ending := self._next_try():
                return ending
            # A try that ended at a refused plan says nothing of what a whole one costs.
            if not has_estimated and not self._needs_approval:
                self._tell(_estimate(self._memory.number, self._calls.seconds - before, self._loop.ceiling))
                has_estimated = True

    def _next_try(self) -> LoopEnding | None:
        memory = self._memory
        memory.number += 1
        memory.work = ""
        self._calls.refuse_stopped(self._loop.checks)
        failure = self._cycle()
        memory.reflection = memory.hint = ""
        if failure is None:
            rule = self._loop.rule("pass", "pass_and_goal")
            self._follow(rule)
            if rule and not rule.stops and memory.number < self._loop.ceiling:
                memory.failure = None
                return None
            failure = self._review()
            if failure is None:
                return endings.done(self._loop, memory, rule)
        return self._after_failure(failure)

    def _cycle(self) -> FailedTry | None:
        """Run one cycle's steps. The checks run again at the end if the agent acted after them."""
        failure, observed = None, False
        for phase in self._loop.cycle:
            if phase == "observe":
                failure, observed = self._observe(), True
                self._memory.failure = failure
            # A plan gate holds even where the cycle has no plan before its act.
            elif (phase == "plan" or self._needs_approval) and (rejection := self._plan()):
                return rejection
            if phase == "act":
                self._act()
                observed = False
        if self._needs_approval and (rejection := self._plan()):
            return rejection
        return failure or (None if observed else self._observe())

    def _plan(self) -> FailedTry | None:
        self._note("plan")
        memory = self._memory
        memory.plan = self._calls.agent("plan", plan_prompt(self._loop, memory, self._rights), READ_ONLY)
        if self._needs_approval:
            if rejection := self._ask(_PLAN_GATE, f"{memory.plan}\n\nDo you approve this plan?"):
                return rejection
            self._needs_approval = False
        return None

    def _act(self) -> None:
        self._note("act")
        prompt = act_prompt(self._loop, self._memory, self._rights)
        self._memory.work = self._calls.agent("act", prompt, self._rights)

    def _observe(self) -> FailedTry | None:
        for check in self._loop.checks:
            described = describe_check(check)
            self._note(f"check {one_line(masked(described))}")
            if check.kind == "human":
                failure = self._ask(described, f"Do you confirm this: {check.text}?")
            else:
                failure = self._calls.check(check)
            if failure:
                return failure
        return None

    def _review(self) -> FailedTry | None:
        loop = self._loop
        if not loop.ends_in_review:
            return None
        lead = "The checks pass." if loop.checks else "This loop has no check."
        question = f"{self._memory.work}\n\n{lead} Is the goal met: {loop.goal}?".lstrip()
        return self._ask(_REVIEW_GATE, question)

    def _after_failure(self, failure: FailedTry) -> LoopEnding | None:
        loop, memory = self._loop, self._memory
        memory.failure = failure
        memory.tries.append(failure.attempt(memory.number, one_line(memory.work, 200)))
        self._note(": ".join(filter(None, [f"failed ({failure.how})", memory.tries[-1].gist])))
        if cannot_start(failure, memory.tries, may_install=self._rights.whole_shell):
            return endings.unstartable(loop, memory)
        is_refused = failure.check == _PLAN_GATE
        blocked = is_refused or memory.could_not
        guard = _guard_due(loop, memory.number)
        rule = guard or (loop.rule("blocked") if blocked else None) or loop.rule("fail")
        if rule and rule.stops:
            self._follow(rule)
            return endings.stopped(loop, memory, rule)
        if memory.number >= HARD_CAP:
            return endings.capped(loop, memory)
        if self._stop_early and (reason := stall_in(memory.tries)):
            return endings.stalled(loop, memory, reason)
        if is_refused and rule is None:
            return endings.refused(loop, memory, "the plan")
        self._follow(rule)
        return None

    def _follow(self, rule: LoopRule | None) -> None:
        """Do the rule's actions up to a `stop`. `plan` and `act` are skipped: each try is a whole cycle."""
        if rule is None:
            return
        memory = self._memory
        for action in rule.actions:
            if action.verb in ("stop", "stop_warn"):
                return
            if action.verb == "reflect":
                self._note("reflect")
                prompt = reflect_prompt(self._loop, memory, action.text)
                memory.reflection = self._calls.agent("reflect", prompt, READ_ONLY)
            elif action.verb == "ask_human" and (self._person.present or not rule.stops):
                said = f"The agent says:\n{memory.work}\n\n" if memory.could_not else ""
                memory.hint = self._person.advise(
                    f"{said}Line {rule.line} asks for you after try {memory.number}."
                )

    def _ask(self, gate: str, question: str) -> FailedTry | None:
        answer = self._person.decide(question)
        return None if answer.yes else refusal(gate, answer.remark)

    def _note(self, text: str) -> None:
        self._tell(f"try {self._memory.number} of {self._loop.ceiling}: {text}")


def _guard_due(loop: Loop, number: int) -> LoopRule | None:
    """The `after N tries` rule that applies after this try. One that stops comes before any other."""
    due = [guard for guard in loop.guards if guard.tries <= number]
    return max(due, key=lambda guard: (guard.stops, guard.tries), default=None)


def _estimate(number: int, seconds: float, ceiling: int) -> str:
    left = ceiling - number
    return (
        f"Try {number} took {duration(max(seconds, 1))}; "
        f"the remaining {counted(left, 'try', 'tries')} could take about {duration(max(seconds * left, 1))}."
    )
