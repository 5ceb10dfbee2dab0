"""What is kept of each recent step."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Literal

from unspin.engine.events import Outcome
from unspin.engine.fields import Fields
from unspin.engine.judge.entries import NO_ENTRIES, Entries, entries_for
from unspin.engine.judge.likeness import Grade, Grading
from unspin.engine.judge.novelty import DIFFERING, Comparison, Finding
from unspin.engine.observe.observation import Observation
from unspin.engine.observe.tools import Kind
from unspin.engine.report.attempts import Attempt, attempt_from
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
_LONGEST_PATH = 200


class Record(Fields):
    number: int
    turn: int
    """The calls of one model reply share a turn, and are one attempt."""
    key: int
    aim: int
    """A checksum that is equal for calls that try the same thing: one command, or one tool on one file."""
    fingerprint: int
    failure: int
    """The checksum of what refused the call, or else the result's fingerprint."""
    kind: Kind
    outcome: Outcome
    finding: Finding
    grade: Grade
    shape: int
    weight: float
    failed: bool
    progress: bool
    """Whether its grade is `new`."""
    is_shell: bool
    excuse: Excuse = ""
    refused: bool = False
    is_script_rerun: bool = False
    """Whether the agent's own script, run again after a change, gave the same output and no good news."""
    figures: tuple[float, ...] = ()
    """The numbers in a failure that came before."""
    position: int = 0
    is_the_task: bool = False
    """Whether the agent is at work on this failure, as far as can be told."""
    _attempt: Attempt
    _entries: Entries = NO_ENTRIES
    _path: str

    def __init__(self) -> None:
        self.like: int | None = None
        """The earlier step that it is the same as, or alike to."""
        self._seen: Observation | None = None
        self._stored: dict[str, Any] = {}

    @classmethod
    def of(
        cls, number: int, turn: int, seen: Observation, comparison: Comparison, grading: Grading
    ) -> Record:
        record, call = cls(), seen.call
        record.number, record.turn, record.finding = number, turn, comparison.finding
        record.failure = comparison.obstacle or seen.fingerprint
        record.key, record.kind, record.is_shell = call.key, call.kind, call.command is not None
        record.fingerprint, record.outcome = seen.fingerprint, seen.outcome
        record.aim = call.key if record.is_shell or call.kind == "run" else digest(call.tool + call.path)
        record.grade, record.shape, record.like = grading.grade, grading.shape, grading.like
        record.failed, record.progress, record.weight = (
            seen.failed,
            record.grade == "new",
            float(grading.weight),
        )
        record._seen, record._path = seen, call.path
        return record

    @property
    def differs(self) -> bool:
        """Whether the step showed or changed something, so that other calls may now get other results."""
        return self.progress or self.finding in DIFFERING

    @property
    def attempt(self) -> Attempt:
        """The step as a report shows it. Masking is slow, so it waits until the step is shown or stored."""
        if self._seen is not None and not hasattr(self, "_attempt"):
            self._attempt = attempt_from(self._seen, self.number, with_output=self._keeps_output)
        return self._attempt

    @property
    def entries(self) -> Entries:
        """The entries that `allow` would write for this step."""
        self._let_go_of_result()
        return self._entries

    @property
    def edited_path(self) -> str:
        if self.kind != "edit" or self.failed:
            return ""
        return self._path if self._seen is None else excerpt(self._path, _LONGEST_PATH)

    @property
    def _keeps_output(self) -> bool:
        return self.outcome != "success" or not self.progress or self.is_script_rerun

    def _let_go_of_result(self) -> None:
        """Makes all that needs the whole result, of which only a masked part is kept."""
        if self._seen is not None:
            if self._keeps_output or self.finding == "recheck":
                self._entries = entries_for(self._seen)
            self._attempt, self._path = self.attempt, excerpt(self._path, _LONGEST_PATH)
            self._seen = None

    def refused_again(self, number: int, turn: int) -> Record:
        """The record of a later call that was refused because it would have had this result."""
        record = Record.from_state(self.to_state())
        record._stored = {}
        record.number, record.turn, record.finding, record.refused = number, turn, "repeat", True
        record.grade, record.progress, record.weight = "same", False, 1.0
        record._attempt = self.attempt._replace(number=number, note="refused by unspin, not run")
        return record

    def to_state(self) -> dict[str, Any]:
        self._let_go_of_result()
        return self._stored or super().to_state()

    def restore(self, state: Mapping[str, Any]) -> None:
        """A record never changes, so it is saved again as it was read, which spares each hook call time."""
        super().restore(state)
        self._stored = dict(state)
