"""What is kept of each recent step."""

from __future__ import annotations

from operator import attrgetter
from typing import Any, Literal, get_args

from unspin.engine.events import Outcome
from unspin.engine.judge.entries import NO_ENTRIES, Entries, entries_for, entries_from_state
from unspin.engine.judge.likeness import Grade, Grading
from unspin.engine.judge.novelty import DIFFERING, Comparison, Finding
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.tools import Kind
from unspin.engine.report.attempts import Attempt, attempt_from, checked
from unspin.engine.secrets import excerpt
from unspin.engine.text import digest

Excuse = Literal["", "patient", "live", "requested", "cut", "listed", "cancelled", "expected", "explained"]
"""
Why a step without progress weighs less, or nothing:
patient    it may be a wait: a pause, the look after one, or a retry of a fault that may pass
live       it waits: for a job that is known to be running, or with real pauses
requested  the person asked for it, or the policy ignores or expects it
cut        the host left out the part of the result that a change may have touched
listed     it takes the next item of a list
cancelled  the host did not run it, since another call of the batch failed
expected   the policy expects this failure
explained  the agent has given a reason for it
"""

WANTED = ("requested", "expected")
"""No rule counts a step with one of these excuses."""

# A record is stored as a list in this order, with each word as it is spelt in its type.
_FIELDS = {
    **dict.fromkeys(("number", "turn", "key", "aim", "fingerprint", "failure"), int),
    **dict.fromkeys(("kind", "outcome", "finding", "excuse"), str),
    **dict.fromkeys(("refused", "is_shell", "is_probe"), bool),
}
_LATER_FIELDS = {"grade": str, "shape": int, "weight": float, "position": int, "is_the_task": bool}
_STORED_TYPES = [*_FIELDS.values(), str, list, *_LATER_FIELDS.values(), list, list]
_NAMES = (*_FIELDS, *_LATER_FIELDS)
_first_of, _later_of = attrgetter(*_FIELDS), attrgetter(*_LATER_FIELDS)
STORED_WORDS = {
    "kind": get_args(Kind),
    "outcome": get_args(Outcome),
    "finding": get_args(Finding),
    "excuse": get_args(Excuse),
    "grade": get_args(Grade),
}


class Record:
    __slots__ = (*_NAMES, "failed", "figures", "like", "progress", "_attempt", "_entries", "_path", "_seen")

    number: int
    turn: int
    """The calls of one model reply share a turn, and are one attempt."""
    key: int
    aim: int
    """Equal for calls that try the same thing: one command, or one tool on one file."""
    fingerprint: int
    failure: int
    """Its obstacle if it met one, or else its fingerprint."""
    kind: Kind
    outcome: Outcome
    finding: Finding
    excuse: Excuse
    refused: bool
    is_shell: bool
    is_probe: bool
    """It ran a script of the agent's own again after a change, with the same output and no good news."""
    grade: Grade
    shape: int
    weight: float
    figures: list[float]
    """The numbers in a failure that came before."""
    position: int
    is_the_task: bool
    """The agent is at work on this failure, as far as can be told."""
    like: int | None
    """The earlier step that it is the same as, or alike to. It is not stored."""
    failed: bool
    progress: bool
    """Its grade is `new`."""
    _attempt: Attempt | None
    _entries: Entries
    _path: str
    _seen: Observation | None

    def __init__(
        self, number: int, turn: int, seen: Observation, comparison: Comparison, grading: Grading
    ) -> None:
        call = seen.call
        self.number, self.turn, self.finding = number, turn, comparison.finding
        self.failure = comparison.obstacle or seen.fingerprint
        self.key, self.kind, self.is_shell = call.key, call.kind, call.command is not None
        self.fingerprint, self.outcome = seen.fingerprint, seen.outcome
        self.aim = call.key if self.is_shell or call.kind == "run" else digest(call.tool + call.path)
        self.grade, self.shape, self.like = grading[:3]
        self.failed, self.progress = seen.failed, self.grade == "new"
        self.weight, self.position, self.is_the_task, self.figures = float(grading.weight), 0, False, []
        self.excuse, self.refused, self.is_probe = "", False, False
        self._seen, self._attempt, self._entries, self._path = seen, None, NO_ENTRIES, call.path

    @property
    def differs(self) -> bool:
        """Whether it is new or alike in a way that may have changed what other calls get."""
        return self.finding in DIFFERING or self.progress

    @property
    def attempt(self) -> Attempt:
        """Masking is slow, so it waits until the step is shown or stored. Plain progress keeps no output."""
        if self._seen is not None:
            with_output = self.outcome != "success" or not self.progress or self.is_probe
            self._attempt = attempt_from(self._seen, self.number, with_output=with_output)
            if with_output or self.finding == "recheck":
                self._entries = entries_for(self._seen)
            self._seen, self._path = None, excerpt(self._path, 200)
        assert self._attempt is not None
        return self._attempt

    @property
    def entries(self) -> Entries:
        """Made with the attempt, from the whole result: what is kept of that is cut and masked."""
        return self._entries if self.attempt else NO_ENTRIES

    @property
    def edited_path(self) -> str:
        return self._path if self.kind == "edit" and not self.failed and self.attempt else ""

    def refused_again(self, number: int, turn: int) -> Record:
        """The record of a later call that was refused because it would have had this result."""
        record = Record.from_state(self.to_state())
        record.number, record.turn, record.finding, record.refused = number, turn, "repeat", True
        record.grade, record.progress, record.weight = "same", False, 1.0
        record._attempt = self.attempt._replace(number=number, note="refused by unspin, not run")
        return record

    def to_state(self) -> list[Any]:
        attempt = list(self.attempt)
        return [*_first_of(self), self._path, attempt, *_later_of(self), self.figures, list(self._entries)]

    @classmethod
    def from_state(cls, state: Any) -> Record:
        first = len(_FIELDS)
        if len(state) == first + 2:  # version 1
            state = [*state, "new" if state[8] in DIFFERING else "same", state[4], 1.0, 0, True, []]
        if len(state) == len(_STORED_TYPES) - 1:  # before steps had entries
            state = [*state, list(NO_ENTRIES)]
        if list(map(type, state)) != _STORED_TYPES:
            raise ValueError("a step's record is damaged")
        record = cls.__new__(cls)
        record._path, attempt, *later, figures, entries = state[first:]
        record._entries = entries_from_state(entries)
        record.figures, record.like = list(map(float, figures)), None
        for name, value in zip(_NAMES, state[:first] + later, strict=True):
            setattr(record, name, value)
        if any(getattr(record, name) not in words for name, words in STORED_WORDS.items()):
            raise ValueError("a step's record holds an unknown word")
        record.failed, record.progress = record.outcome in ("failure", "blocked"), record.grade == "new"
        record._seen, record._attempt = None, checked(Attempt(*attempt))
        return record
