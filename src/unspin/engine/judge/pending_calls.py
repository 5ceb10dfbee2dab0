"""Numbering the calls, pairing each with its result, and knowing which results nothing has disturbed."""

from __future__ import annotations

from typing import NamedTuple

from unspin.engine.fields import Fields
from unspin.engine.observe.calls import Call
from unspin.engine.text import digest

_MOST = 64


class _Pending(NamedTuple):
    """A call whose result is not in yet."""

    key: int
    number: int
    turn: int
    tool: int


class PendingCalls(Fields):
    steps: int = 0
    _turn: int = 0
    _batch: str | None = None
    _pending: list[_Pending]
    _undisturbed: dict[int, float | None]
    """The calls after which nothing happened that could change their result, and when each ended."""

    def __init__(self) -> None:
        self._pending, self._undisturbed = [], {}

    def next_step(self, batch: str | int | None) -> tuple[int, int]:
        """Gives a new call its step number and its turn."""
        self.steps += 1
        name = _name_of(batch)
        if name is None or name != self._batch:
            self._turn += 1
            if name is not None:
                self._pending.clear()
        self._batch = name
        return self.steps, self._turn

    def start(self, call: Call, number: int, turn: int) -> None:
        self._pending.append(_Pending(call.key, number, turn, digest(call.tool)))
        if len(self._pending) > _MOST:
            del self._pending[0]
        if call.may_change:
            self._disturb(call)

    def finish(self, call: Call, batch: str | int | None, time: float | None) -> tuple[int, int]:
        """The number and turn that the call was given, or new ones if it was never announced."""
        place = self.forget(call) or self._rewritten(call, batch) or self.next_step(batch)
        if call.may_change:
            self._disturb(call)
        elif len(self._undisturbed) >= _MOST:
            del self._undisturbed[next(iter(self._undisturbed))]
        self._undisturbed[call.key] = time
        return place

    def forget(self, call: Call) -> tuple[int, int] | None:
        found = None
        for entry in self._pending:
            # An older call with this key may be one whose result never came.
            if entry.key == call.key and (found is None or entry.turn != found.turn):
                found = entry
        if found is None:
            return None
        self._pending.remove(found)
        return found.number, found.turn

    def awaits_turn(self) -> bool:
        """Whether other results of the latest model reply are still to come."""
        return bool(self._pending) and self._batch is not None and self._pending[-1].turn == self._turn

    def is_undisturbed(self, call: Call, time: float | None, pause: float) -> bool:
        if call.key not in self._undisturbed:
            return False
        ended = self._undisturbed[call.key]
        return time is None or ended is None or abs(time - ended) < pause

    def forget_results(self) -> None:
        self._undisturbed.clear()

    def forget_all(self) -> None:
        self._pending.clear()
        self._undisturbed.clear()
        self._batch = None

    def _rewritten(self, call: Call, batch: str | int | None) -> tuple[int, int] | None:
        """The number and turn of a pending call whose arguments another hook has since changed."""
        for entry in self._pending:
            if (entry.turn, entry.tool) == (self._turn, digest(call.tool)) and _name_of(batch) == self._batch:
                self._pending.remove(entry)
                return entry.number, entry.turn
        return None

    def _disturb(self, call: Call) -> None:
        known = self._undisturbed
        self._undisturbed = {call.key: known[call.key]} if call.key in known else {}


def _name_of(batch: str | int | None) -> str | None:
    return None if batch is None else str(batch)[:200]
