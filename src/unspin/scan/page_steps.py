"""A run's steps as the page shows them: a letter for each step, and masked texts to open on a click."""

from __future__ import annotations

import json
import zlib
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from unspin.engine.events import AutoPrompt, Compaction, Disturbance, Event, PersonMessage, Restart, TurnEnd
from unspin.engine.observe.calls import call_of
from unspin.engine.replay import Replayed
from unspin.engine.secrets import excerpt, secrets_of_call
from unspin.engine.text import digest
from unspin.engine.verdict import Verdict
from unspin.scan.call_text import call_text

MAX_STEPS_WITH_TEXT = 20_000
MAX_STEPS_IN_FULL = 1000

# Characters kept of a text. Plain progress is most of every run, and the least looked at.
_PLAIN, _NOTABLE, _FULL = 300, 1200, 20_000
_PLAIN_TASK = 3000
# Which steps prove a halt is known only at the halt, so the latest ones wait uncut.
_HELD_STEPS, _HELD_CHARACTERS = 200, 8_000_000
_RECORDS_PER_PACK = 500
_MARKS = {"allow": ".", "warn": "w", "block": "b", "halt": "h"}
_ASIDES: dict[type, str] = {
    Compaction: "the host cut the model's memory.",
    Disturbance: "work in the background ended.",
    Restart: "a fresh session began.",
}


class PageSteps(NamedTuple):
    kinds: str
    """`p` progress, `r` repeat, `n` nothing new, `f` new failure, `x` same failure, `y` other failure,
    `w` wait, `o` unlabelled, such as a step that is halted by a limit."""
    marks: str
    """`.` allowed, `w` warned, `b` blocked, `h` halted, `a` after the halt."""
    task: str
    """The first prompt."""
    opening: str
    """A hash of the first step, which tells the run from another of the same name."""
    packs: list[bytes]
    """Compressed JSON lists of records. The key `is` of each says `step`, `session` or `task`."""


@dataclass
class _HeldStep:
    number: int
    replayed: Replayed
    asides: list[str]
    limit: int
    earlier_proof: int | None = None


class PageStepsBuilder:
    def __init__(self) -> None:
        self._kinds, self._marks = bytearray(), bytearray()
        self._task = self._opening = ""
        self._asides: list[str] = []
        self._held: deque[_HeldStep] = deque()
        self._held_characters = self._in_full = 0
        self._latest: dict[object, int] = {}
        """For a call or an edited file, the last step that was shown at length."""
        self._open: list[dict[str, Any]] = []
        self._packs: list[bytes] = []

    def add_aside(self, event: Event) -> None:
        """Keep an event that is no step, to be shown with the next step."""
        aside = _ASIDES.get(type(event), "")
        if isinstance(event, PersonMessage | AutoPrompt) and event.text:
            who = "the person" if isinstance(event, PersonMessage) else "a program"
            aside = f"{who} said: {excerpt(event.text, _NOTABLE)}" if self._task else ""
            self._task = self._task or event.text
        elif isinstance(event, TurnEnd) and event.text:
            aside = f"the agent stopped, and said: {excerpt(event.text, _PLAIN)}"
        if aside:
            self._asides = [*self._asides[-2:], aside]

    def add(self, replayed: Replayed) -> None:
        verdict = replayed.verdict
        mark = _MARKS[verdict.action] if replayed.ran else "a"
        kind = _kind_of(replayed, halts=mark == "h")
        self._kinds += kind.encode()
        self._marks += mark.encode()
        limit = _PLAIN if kind == "p" and mark in ".a" else _NOTABLE
        self._held.append(_HeldStep(len(self._kinds), replayed, self._asides, limit))
        self._held_characters += len(replayed.step.output)
        self._asides = []
        if earlier := self._held_step(replayed.evidence.repeats):
            earlier.limit = max(earlier.limit, _NOTABLE)
        self._opening = self._opening or f"{digest(repr(replayed.step)):08x}"
        if mark == "h":
            self._keep_in_full(verdict.steps)
        while len(self._held) > _HELD_STEPS or self._held_characters > _HELD_CHARACTERS:
            self._write_step()

    def finish(self) -> None:
        """Write out the steps that are still held back, at the end of the run."""
        while self._held:
            self._write_step()
        if self._task:
            self._task = excerpt(self._task, _FULL if self._marks.strip(b".") else _PLAIN_TASK)
            self._open.append({"is": "task", "n": 1, "output": self._task})
        self._latest.clear()
        self._compress()

    def finished(self) -> PageSteps:
        return PageSteps(self._kinds.decode(), self._marks.decode(), self._task, self._opening, self._packs)

    def _held_step(self, number: int | None) -> _HeldStep | None:
        position = -1 if number is None or not self._held else number - self._held[0].number
        return self._held[position] if 0 <= position < len(self._held) else None

    def _keep_in_full(self, proof: tuple[int, ...]) -> None:
        for held in self._held:
            if held.number >= min(proof, default=len(self._kinds)) and self._in_full < MAX_STEPS_IN_FULL:
                self._in_full += held.limit != _FULL
                held.limit = _FULL
            if held.number in proof:
                held.earlier_proof = max((number for number in proof if number < held.number), default=None)

    def _write_step(self) -> None:
        held = self._held.popleft()
        replayed, step = held.replayed, held.replayed.step
        self._held_characters -= len(step.output)
        if held.number > MAX_STEPS_WITH_TEXT and held.limit != _FULL:
            return
        call = call_of(step.tool, step.input)
        known = secrets_of_call(call.text, step.output)
        text, is_diff = call_text(call, held.limit, known)
        record: dict[str, Any] = {
            "tool": excerpt(step.tool, 100),
            "call": text,
            "diff": is_diff,
            "exit": step.exit_code,
            "asides": held.asides or None,
            "repeats": replayed.evidence.repeats is not None,
            "like": replayed.evidence.repeats,
        }
        if held.limit == _FULL:
            subject = call.path if is_diff else call.key
            record["like"] = record["like"] or self._latest.get(subject) or held.earlier_proof
            self._latest[subject] = held.number
        if replayed.ran and replayed.verdict.rule:
            diagnosis = replayed.diagnosis
            record |= _verdict(replayed.verdict) | {"diagnosis": diagnosis and diagnosis._asdict()}
        record |= {
            "is": "step",
            "n": held.number,
            "output": excerpt(step.output, held.limit, known),
            "limit": held.limit,
            "cut": max(len(step.output), len(text)) > held.limit,
            "full": held.limit == _FULL,
        }
        self._open.append(record)
        if len(self._open) >= _RECORDS_PER_PACK:
            self._compress()

    def _compress(self) -> None:
        if self._open:
            self._packs.append(pack_of(self._open))
            self._open = []


def pack_of(records: Iterable[dict[str, Any]]) -> bytes:
    return zlib.compress(json.dumps([*map(without_blanks, records)], separators=(",", ":")).encode())


def without_blanks(record: dict[str, Any]) -> dict[str, Any]:
    """The record without its None and False values, which the page's scripts assume for a missing key."""
    return {name: value for name, value in record.items() if value is not None and value is not False}


def _kind_of(replayed: Replayed, halts: bool) -> str:
    evidence = replayed.evidence
    if evidence.outcome == "waiting":
        return "w"
    new, repeated, other = "prn" if evidence.outcome == "success" else "fxy"
    if evidence.progress:
        return "o" if halts and new == "p" else new
    return other if evidence.repeats is None else repeated


def _verdict(verdict: Verdict) -> dict[str, Any]:
    return {"rule": verdict.rule, "proof": verdict.steps, "message": verdict.message}
