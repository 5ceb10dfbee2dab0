"""The last warning before a halt, and the agent's reply to it: `# unspin: REASON`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from unspin.engine.judge.records import Record

_HEAD_START = 6
"""At most this much of what came before a reply is still held against the agent."""


class Replies:
    """A reply moves one finding to the slow ladder. No other is heard until that finding is long gone."""

    def __init__(self, window: int) -> None:
        self._window = window
        self.last_call = 0
        """The step of the latest warning which said that a halt is near."""
        self.explained = 0.0
        """The count of the finding that the agent has explained."""
        self._offered: list[int] = []
        """The results that the latest warning was about, if a reply may lift it."""
        self.last_warning = 0
        self._covered: list[int] = []
        self._covered_at = 0

    def are_heard(self, number: int) -> bool:
        return not self._covered or number - self._covered_at > self._window

    def warned(self, number: int, proof: Sequence[Record]) -> None:
        """The proof is empty for a warning that no reply lifts."""
        self._offered, self.last_warning = [record.shape or record.failure for record in proof], number

    def honour(self, number: int) -> bool:
        if not self._offered or number - self.last_warning > _HEAD_START or not self.are_heard(number):
            return False
        self.explained = min(len(self._offered), _HEAD_START)
        self._covered, self._covered_at, self._offered = sorted(set(self._offered)), number, []
        self.last_call = 0
        return True

    def covers(self, record: Record) -> bool:
        is_meant = (record.shape or record.failure) in self._covered or record.finding == "nothing"
        return is_meant and not self.are_heard(record.number)

    def count(self, record: Record, previous: Record) -> None:
        self.explained += 1 + (previous.finding == "rework")
        self._covered_at = record.number

    def to_state(self) -> list[Any]:
        return [
            self.explained,
            self.last_call,
            self.last_warning,
            self._covered_at,
            self._offered,
            self._covered,
        ]

    def restore(self, state: Any) -> None:
        self.explained = float(state[0])
        self.last_call, self.last_warning, self._covered_at = map(int, state[1:4])
        self._offered, self._covered = (list(map(int, marks)) for marks in state[4:])
