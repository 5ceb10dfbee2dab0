"""What a run spent, in all and after it would have been halted."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.events import Step, TurnEnd
from unspin.engine.sessions.record import total


class Cost(NamedTuple):
    """Time, tokens and dollars are `None` where the log does not tell."""

    steps: int = 0
    seconds: float | None = None
    tokens: int | None = None
    dollars: float | None = None
    sessions: int = 0

    def plus(self, other: Cost) -> Cost:
        return Cost(
            self.steps + other.steps,
            total([self.seconds, other.seconds]),
            total([self.tokens, other.tokens]),
            total([self.dollars, other.dollars]),
            self.sessions + other.sessions,
        )

    def plus_tokens(self, tokens: int | None) -> Cost:
        return self._replace(tokens=total([self.tokens, tokens]))


class _Steps:
    """A count of steps and their tokens. It changes in place, since it does so at every step."""

    steps = 0
    tokens: int | None = None

    def add(self, tokens: int | None) -> None:
        self.steps += 1
        if tokens is not None:
            self.tokens = (self.tokens or 0) + tokens


class ReplayCost:
    """The steps, time, tokens and dollars of a run that is being replayed, in all and after its halt."""

    def __init__(self) -> None:
        self.steps = 0
        self.turn = _Steps()
        self.clock: float | None = None
        self.after_halt = Cost()
        self.is_shared_out = False
        """Whether a halt fell within a turn, whose dollars were then shared out."""
        self._turn_began_halted = False
        self._earlier_turns = Cost()
        self._turn_after_halt = _Steps()
        self._turn_is_timed = False

    @property
    def whole(self) -> Cost:
        return self._earlier_turns.plus(Cost(self.turn.steps, tokens=self.turn.tokens))

    def add(self, step: Step, *, after_halt: bool) -> None:
        self.steps += 1
        self.turn.add(step.tokens)
        if after_halt:
            self._turn_after_halt.add(step.tokens)
            self.after_halt = self.after_halt.plus(Cost(1, self._seconds_until(step.time), step.tokens))
        if step.time is not None:
            self.clock, self._turn_is_timed = max(step.time, self.clock or 0), True

    def begin_turn(self, time: float | None, *, halted: bool, fresh: bool) -> None:
        self.clock, self._turn_began_halted = time or self.clock, halted
        if halted and fresh:
            self.after_halt = self.after_halt.plus(Cost(sessions=1))

    def end_turn(self, end: TurnEnd, *, halted: bool, after_halt: bool) -> None:
        """Add a turn's totals. `after_halt` is whether the run was halted before its end; `halted`, now."""
        turn, late = self.turn, self._turn_after_halt
        # What is on no step went into the last reply, or is known only as a total.
        rest = None if end.tokens is None else max(end.tokens - (turn.tokens or 0), 0)
        self._earlier_turns = self._earlier_turns.plus(
            Cost(turn.steps, None, total([turn.tokens, rest]), end.cost)
        )
        if self._turn_began_halted:
            seconds = (
                self._seconds_until(end.time) if self._turn_is_timed or end.seconds is None else end.seconds
            )
            self.after_halt = self.after_halt.plus(Cost(0, seconds, rest, end.cost))
        elif after_halt and turn.steps:
            rest = rest if turn.tokens else None
            tokens = total([turn.tokens, rest])
            share = (total([late.tokens, rest]) or 0) / tokens if tokens else late.steps / turn.steps
            self.after_halt = self.after_halt.plus(Cost(0, None, rest, end.cost and end.cost * share))
            self.is_shared_out |= bool(end.cost and share)
        self.turn, self._turn_after_halt = _Steps(), _Steps()
        self._turn_began_halted, self._turn_is_timed = halted, False
        self.clock = max(end.time or 0, self.clock or 0) or None

    def _seconds_until(self, time: float | None) -> float | None:
        return None if time is None or self.clock is None else max(time - self.clock, 0)
