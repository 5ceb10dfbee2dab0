"""A run's steps as the page shows them: one letter each, and masked excerpts to open on a click."""

from __future__ import annotations

import json
import zlib
from typing import Any, NamedTuple

from unspin.engine.events import Compaction, Disturbance, PersonMessage, Step
from unspin.engine.observe.calls import call_of
from unspin.engine.replay import Replayed
from unspin.engine.secrets import excerpt

MAX_STEPS_WITH_TEXT = 20_000

# Characters kept of a call and of its result. Plain progress is most of every run and the least looked at.
_PLAIN_LIMITS = (200, 240)
_NOTABLE_LIMITS = (600, 1200)
_STEPS_PER_PACK = 500
_MARKS = {"allow": ".", "warn": "w", "block": "b", "halt": "h"}
_ASIDES = {Compaction: "the host cut the model's memory.", Disturbance: "work in the background ended."}


class PageSteps(NamedTuple):
    kinds: str
    """A letter a step: `p` progress, `r` repeat, `f` new failure, `x` repeated failure, `w` wait."""
    marks: str
    """A letter a step: `.` allowed, `w` warned, `b` blocked, `h` halted, `a` after the halt."""
    task: str
    """The start of the person's first message."""
    packs: list[bytes]
    """The steps' texts, in order: compressed JSON lists."""


class PageStepsBuilder:
    def __init__(self) -> None:
        self._kinds = bytearray()
        self._marks = bytearray()
        self._task = ""
        self._asides: list[str] = []
        self._open: list[dict[str, Any]] = []
        self._packs: list[bytes] = []

    def add_aside(self, event: PersonMessage | Compaction | Disturbance) -> None:
        """Shown with the next step."""
        if isinstance(event, PersonMessage):
            words = excerpt(event.text, 300)
            self._task = self._task or words
            aside = f"the person said: {words}" if words else "the person spoke."
        else:
            aside = _ASIDES[type(event)]
        self._asides = [*self._asides[-2:], aside]

    def add(self, replayed: Replayed) -> None:
        mark = _MARKS[replayed.verdict.action] if replayed.ran else "a"
        kind = _kind_of(replayed)
        self._kinds += kind.encode()
        self._marks += mark.encode()
        if len(self._kinds) <= MAX_STEPS_WITH_TEXT:
            details = _details(replayed, _PLAIN_LIMITS if kind == "p" and mark in ".a" else _NOTABLE_LIMITS)
            if mark not in ".a":
                details |= _verdict(replayed)
            self._open.append({**details, "asides": self._asides} if self._asides else details)
        self._asides = []
        if len(self._open) == _STEPS_PER_PACK:
            self.pack()

    def finished(self) -> PageSteps:
        self.pack()
        return PageSteps(self._kinds.decode(), self._marks.decode(), self._task, self._packs)

    def pack(self) -> None:
        if self._open:
            self._packs.append(zlib.compress(json.dumps(self._open, separators=(",", ":")).encode()))
            self._open = []


def _kind_of(replayed: Replayed) -> str:
    evidence = replayed.evidence
    if evidence.outcome == "waiting":
        return "w"
    if evidence.outcome == "success":
        return "p" if evidence.progress else "r"
    return "f" if evidence.progress else "x"


def _details(replayed: Replayed, limits: tuple[int, int]) -> dict[str, Any]:
    step = replayed.step
    details = {
        "tool": excerpt(step.tool, 100),
        "call": excerpt(_call_text(step), limits[0]),
        "output": excerpt(step.output, limits[1]),
        "exit": step.exit_code,
        "repeats": replayed.evidence.repeats,
    }
    return {name: value for name, value in details.items() if value is not None}


def _verdict(replayed: Replayed) -> dict[str, Any]:
    verdict, diagnosis = replayed.verdict, replayed.diagnosis
    return {
        "rule": verdict.rule,
        "proof": verdict.steps,
        "message": verdict.message,
        "diagnosis": diagnosis._asdict() if diagnosis else None,
    }


def _call_text(step: Step) -> str:
    return call_of(step.tool, step.input).text or json.dumps(step.input, ensure_ascii=False)
