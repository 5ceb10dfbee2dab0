"""The last warning before a halt, and the agent's reply to it: `# unspin: REASON`."""

from __future__ import annotations

from collections.abc import Sequence

from unspin.engine.fields import Fields
from unspin.engine.judge.records import Record

_HEAD_START = 6
"""At most this much of what came before a reply is still held against the agent."""


class Replies(Fields):
    """A reply moves one finding to the slow ladder. No other is heard until that finding is long gone."""

    last_call: int = 0
    """The step of the latest warning which said that a halt is near."""
    last_warning: int = 0
    explained: float = 0.0
    """The count of the finding that the agent has explained."""
    _offered: tuple[int, ...] = ()
    """The results that the latest warning was about, if a reply may lift it."""
    _covered: tuple[int, ...] = ()
    _covered_at: int = 0

    def __init__(self, window: int) -> None:
        self._window = window

    def are_heard(self, number: int) -> bool:
        return not self._covered or number - self._covered_at > self._window

    def warned(self, number: int, proof: Sequence[Record]) -> None:
        """The proof is empty for a warning that no reply lifts."""
        self._offered, self.last_warning = tuple(each.shape or each.failure for each in proof), number

    def honour(self, number: int) -> bool:
        if not self._offered or number - self.last_warning > _HEAD_START or not self.are_heard(number):
            return False
        self.explained = min(len(self._offered), _HEAD_START)
        self._covered, self._covered_at, self._offered = self._offered, number, ()
        self.last_call = 0
        return True

    def covers(self, record: Record) -> bool:
        # The sleeps between the explained calls belong to them.
        is_meant = (record.shape or record.failure) in self._covered or record.finding == "nothing"
        return is_meant and not self.are_heard(record.number)

    def count(self, record: Record) -> None:
        self.explained += 1
        self._covered_at = record.number
